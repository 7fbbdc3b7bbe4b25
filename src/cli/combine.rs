//! `superk combine`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::{Context, Summary};
use super::count::warn_of_saturation;
use super::flags::{self, Common, Scratch, TableOutput};
use crate::error::Result;
use crate::system;
use crate::table::{Combination, Operation, Table};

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
        let (mut context, folder) =
            (Context::new(&self.common, Some(&self.tables))?, self.scratch.folder()?);
        let mut output = context.output(self.table.output.as_deref())?;
        let device = context.cpu_only("combine");
        system::allow_open_files();
        let tables =
            context.sources.iter().map(|source| Table::open(source, &context.options, &folder));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let combination = Combination {
            operation: self.operation,
            tables: &tables,
            folder: &folder,
            pool: &context.pool,
        };
        let (written, saturated) = combination.write(self.table.format(), &mut output)?;
        warn_of_saturation(&context, saturated);
        let operation = flags::name(self.operation);
        let parameters =
            json!({"operation": operation, "k": tables[0].k, "forward": tables[0].forward});
        let totals = vec![("tables", tables.len() as u64), ("kmers_written", written)];
        context.finish([output], Summary { command: "combine", parameters, device, totals })
    }
}
