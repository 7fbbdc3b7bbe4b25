//! `superk combine`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Common, Scratch, TableOutput};
use crate::error::Result;
use crate::system;
use crate::table::{Operation, Table, combine, saturation_warning};

#[derive(Args)]
pub(super) struct Arguments {
    operation: Operation,
    /// KFF tables of counts, from superk or KMC; @FILE for a list of paths
    #[arg(value_name = "TABLE", required = true)]
    tables: Vec<PathBuf>,
    #[command(flatten)]
    table: TableOutput,
    #[command(flatten)]
    scratch: Scratch,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut context = Context::new(&self.common, Some(&self.tables))?;
        let folder = self.scratch.folder()?;
        let mut output = context.output(self.table.output.as_deref(), Content::Table)?;
        let device = context.cpu_only("combine");
        system::allow_open_files();
        let tables = Table::open_all(&context.sources, &context.options, &folder)?;
        let runtime = context.runtime(&folder);
        let combined = combine(self.operation, &tables, self.table.format(), &mut output, runtime)?;
        if let Some(warning) = saturation_warning(combined.saturated) {
            context.warn(warning);
        }
        let operation = flags::name(self.operation);
        let parameters =
            json!({"operation": operation, "k": tables[0].k, "forward": tables[0].forward});
        let totals = vec![("tables", tables.len() as u64), ("kmers_written", combined.written)];
        context.finish([output], Summary { command: "combine", parameters, device, totals })
    }
}
