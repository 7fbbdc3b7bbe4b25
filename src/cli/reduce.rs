//! `superk reduce`.

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::flags::Common;
use super::values::Source;
use crate::error::{Error, Result};
use crate::gpu::Number;

/// The nanoseconds that the CPU takes to draw and reduce a value.
pub(super) const SAVING: f64 = 3.0;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: Source,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut opened = self.source.open(&self.common, Content::results(self.json))?;
        let (job, _) = opened.job(SAVING)?;
        let found = job.summarize(false, None)?;
        let results = [
            ("count", Number::Integer(found.count.into())),
            ("sum", found.sum().map_err(|cause| Error::input(job.values.name(), cause))?),
            ("min", found.min),
            ("max", found.max),
            ("mean", Number::Float(found.mean())),
            ("sd", Number::Float(found.spread(None))),
        ];
        opened.write_results(&results, self.json)?;
        opened.finish("reduce", json!({}), found.count, None)
    }
}
