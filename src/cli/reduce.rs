//! `superk reduce`.

use clap::Args;
use serde_json::json;
use superk::Number;

use super::content::Content;
use super::flags::Common;
use super::terminal::Result;
use super::values::ValueFlags;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub source: ValueFlags,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (context, values, mut output) =
            self.source.begin(&self.common, Content::results(self.json))?;
        let found = superk::reduce(&values, &context.resources)?;
        let results = [
            ("count", Number::Integer(found.values.count.into())),
            ("sum", found.sum),
            ("min", found.min),
            ("max", found.max),
            ("mean", Number::Float(found.mean)),
            ("sd", Number::Float(found.sd)),
        ];
        self.source.write(&results, self.json, &mut output)?;
        context.finish([output], self.source.summarize("reduce", json!({}), found.values))
    }
}
