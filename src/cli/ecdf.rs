//! `superk ecdf`.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanCount;
use serde_json::json;

use super::content::Content;
use super::flags::{Common, between, float_in};
use super::plot::{self, Chart, Mark, Scale};
use super::values::Source;
use crate::error::Result;
use crate::output::Text;

/// The points of a plot, whatever is printed.
const DRAWN: usize = 2000;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: Source,
    /// How many evenly spaced X, from the minimum to the maximum
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = between(2, 100_000_000))]
    points: usize,
    /// Print the smallest value with F ≥ P for each of these P instead
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = float_in(0.0..=1.0, "a share from 0 to 1"))]
    quantiles: Vec<f64>,
    /// Draw the curve
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut opened = self.source.open(&self.common, Content::Rows)?;
        let mut plot = opened.context.optional_output(self.plot.as_deref(), Content::Plot)?;
        let (job, output) = opened.job(if self.quantiles.is_empty() { 12.0 } else { 60.0 })?;
        let mut sample = job.sample()?;
        let rows = job.pool.install(|| match self.quantiles.is_empty() {
            true => sample.curve(self.points),
            false => sample.quantiles(&self.quantiles),
        })?;
        let mut text = Text::default();
        for (first, second) in rows {
            text.clear();
            text.floats(&[first, second]);
            output.write(text.bytes())?;
        }
        let count = sample.count() as u64;
        if let Some(output) = &mut plot {
            let chart = Chart {
                title: format!("Cumulative distribution of {} values", HumanCount(count)),
                x: (self.source.label().into(), Scale::Linear),
                y: ("Share at or below".into(), Scale::Linear),
                mark: Mark::Steps,
                series: vec![(String::new(), job.pool.install(|| sample.curve(DRAWN))?)],
            };
            plot::write(&[chart], output)?;
        }
        let parameters = json!({"points": self.points, "quantiles": self.quantiles});
        opened.finish("ecdf", parameters, count, plot)
    }
}
