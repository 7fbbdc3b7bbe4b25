//! `superk scan`.

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::flags::{self, Common};
use super::values::{FormatName, Source};
use crate::error::Result;
use crate::gpu::Sums;
use crate::numeric::Writer;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: Source,
    /// Leave each value out of its own sum, so that the first is 0
    #[arg(long)]
    exclusive: bool,
    /// Sum integers as floats too, which .npy output of mixed values needs
    #[arg(long)]
    float: bool,
    /// The output format [default: by the extension, else text]
    #[arg(long)]
    format: Option<FormatName>,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let is_npy = flags::format(self.format, self.source.output.as_deref()) == FormatName::Npy;
        let mut opened = self.source.open(&self.common, Content::Values.in_format(self.format))?;
        // Writing the sums takes longer than making them, on either device.
        let (job, output) = opened.job(0.0)?;
        let sums = if self.exclusive { Sums::Exclusive } else { Sums::Inclusive };
        let count = job.scan(sums, self.float, Writer::new(output, is_npy)?)?;
        let parameters = json!({"exclusive": self.exclusive, "float": self.float});
        opened.finish("scan", parameters, count, None)
    }
}
