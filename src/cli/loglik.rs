//! `superk loglik`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::flags::{self, Common, float_in};
use super::values::{FormatName, Source};
use crate::error::{Error, Result};
use crate::gpu::Number;
use crate::numeric::{Normal, Writer};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: Source,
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
        let mut opened = self.source.open(&self.common, Content::results(self.json))?;
        let mut densities =
            opened.context.optional_output(self.densities.as_deref(), Content::Values)?;
        let is_npy =
            flags::format::<FormatName>(None, self.densities.as_deref()) == FormatName::Npy;
        let writer = densities.as_mut().map(|output| Writer::new(output, is_npy)).transpose()?;
        let (job, _) = opened.job(super::reduce::SAVING)?;
        let given = self.mu.zip(self.sigma).map(|(mu, sigma)| Normal { mu, sigma });
        let found = job.summarize(true, given.zip(writer))?;
        let (Normal { mu, sigma }, loglik) = Normal::fit(&found, self.mu, self.sigma);
        if sigma == 0.0 {
            return Err(Error::input(
                job.values.name(),
                "all values are equal, so the likelihood has no maximum; give --sigma",
            ));
        } else if !loglik.is_finite() {
            return Err(Error::input(
                job.values.name(),
                "overflow: the log-likelihood is too far below 0 for a double",
            ));
        }
        let parameters = json!({"mu": mu, "sigma": sigma});
        let [mu, sigma, loglik] = [mu, sigma, loglik].map(Number::Float);
        let results = [
            ("n", Number::Integer(found.count.into())),
            ("mu", mu),
            ("sigma", sigma),
            ("loglik", loglik),
        ];
        opened.write_results(&results, self.json)?;
        opened.finish("loglik", parameters, found.count, densities)
    }
}
