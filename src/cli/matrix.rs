//! `superk matrix`.

use clap::Args;
use serde_json::json;

use super::context::Summary;
use super::flags::between;
use super::samples::{SampleOptions, Samples};
use crate::analysis::matrix::{KMER_COLUMN, Matrix};
use crate::error::{Error, Result};

#[derive(Args)]
pub(super) struct Arguments {
    /// Write only the k-mers that at least this many samples have
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = between(0, u32::MAX as usize))]
    min_samples: usize,
    #[command(flatten)]
    samples: SampleOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Self { min_samples, samples } = self;
        let (context, names, mut output) = samples.begin()?;
        let is_json = samples.is_json();
        if is_json && names.iter().any(|name| name == KMER_COLUMN) {
            return Err(Error::Usage(format!(
                "in JSON, no sample can have the name '{KMER_COLUMN}' of the first column"
            )));
        }
        if min_samples > names.len() {
            context.warn("--min-samples is above the number of samples, so there are no rows");
        }
        let folder = samples.tables.folder()?;
        let runtime = samples.tables.runtime(&context, &folder);
        let Samples { set, device, mut parameters } = samples.load(&context, runtime)?;
        let matrix = Matrix { set: &set, names: &names, min_samples, is_json };
        let rows = matrix.write(&mut output, &*context.options.progress, runtime)?;

        parameters["min_samples"] = json!(min_samples);
        let totals = vec![("samples", names.len() as u64), ("kmers_written", rows)];
        context.finish([output], Summary { command: "matrix", parameters, device, totals })
    }
}
