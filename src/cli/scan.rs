//! `superk scan`.

use clap::Args;
use serde_json::json;
use superk::{Sums, ValueFormat};

use super::content::Content;
use super::flags::{self, Common};
use super::terminal::Result;
use super::values::ValueFlags;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: ValueFlags,
    /// Leave each value out of its own sum, so that the first is 0
    #[arg(long)]
    exclusive: bool,
    /// Sum integers as floats too, which .npy output of mixed values needs
    #[arg(long)]
    float: bool,
    /// The output format [default: by the extension, else text]
    #[arg(long)]
    format: Option<ValueFormat>,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let format = flags::format(self.format, self.source.output.as_deref());
        let (context, values, mut output) =
            self.source.begin(&self.common, Content::Values.in_format(self.format))?;
        let sums = if self.exclusive { Sums::Exclusive } else { Sums::Inclusive };
        let read =
            superk::scan_into(&values, sums, self.float, format, &mut output, &context.resources)?;
        let parameters = json!({"exclusive": self.exclusive, "float": self.float});
        context.finish([output], self.source.summarize("scan", parameters, read))
    }
}
