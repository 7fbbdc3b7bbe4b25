//! `superk loglik`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use superk::Number;

use super::content::Content;
use super::flags::{self, Common, float_in};
use super::terminal::Result;
use super::values::ValueFlags;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: ValueFlags,
    /// The mean [default: its maximum-likelihood value]
    #[arg(long, value_name = "M", allow_hyphen_values = true, value_parser = float_in(f64::MIN..=f64::MAX, "a finite number"))]
    mu: Option<f64>,
    /// The standard deviation [default: its maximum-likelihood value]
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = float_in(f64::MIN_POSITIVE..=f64::MAX, "a number above 0"))]
    sigma: Option<f64>,
    /// Write each value's density, as text or .npy
    #[arg(long, value_name = "FILE", requires_all = ["mu", "sigma"])]
    densities: Option<PathBuf>,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (mut context, values, mut output) =
            self.source.begin(&self.common, Content::results(self.json))?;
        let mut densities = context.optional_output(self.densities.as_deref(), Content::Values)?;
        let format = flags::format(None, self.densities.as_deref());
        let sink = densities.as_mut().map(|output| (format, output));
        let found = superk::loglik(&values, self.mu, self.sigma, sink, &context.resources)?;
        let results = [
            ("n", Number::Integer(found.values.count.into())),
            ("mu", Number::Float(found.mu)),
            ("sigma", Number::Float(found.sigma)),
            ("loglik", Number::Float(found.loglik)),
        ];
        self.source.write(&results, self.json, &mut output)?;
        let parameters = json!({"mu": found.mu, "sigma": found.sigma});
        let summary = self.source.summarize("loglik", parameters, found.values);
        context.finish([output].into_iter().chain(densities), summary)
    }
}
