//! `superk combine`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::{Context, Summary};
use super::flags::{self, Common, KeptCounts, Scratch, TableOutput};
use crate::error::Result;
use crate::system;
use crate::table::{Combination, CountRule, Operation, Table, combine, saturation_warning};

#[derive(Args)]
pub(super) struct Arguments {
    operation: Operation,
    /// KFF tables of counts, from superk or KMC; @FILE for a list of paths
    #[arg(value_name = "TABLE", required = true)]
    tables: Vec<PathBuf>,
    /// Which count a k-mer gets from the tables that have it [default: min for intersect, else sum]
    #[arg(long)]
    counts: Option<CountRule>,
    #[command(flatten)]
    kept: KeptCounts,
    #[command(flatten)]
    table: TableOutput,
    #[command(flatten)]
    scratch: Scratch,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let operation = self.operation;
        let counts = self.counts.unwrap_or(operation.default_counts());
        let combination = Combination { operation, counts, kept: self.kept.range()? };
        let mut context = Context::new(&self.common, Some(&self.tables))?;
        let folder = self.scratch.folder()?;
        let mut output = context.output(self.table.output.as_deref(), self.table.content())?;
        let device = context.cpu_only("combine");
        system::allow_open_files();
        let tables = Table::open_all(&context.sources, &context.options, &folder)?;
        let runtime = context.runtime(&folder);
        let combined = combine(&combination, &tables, self.table.format(), &mut output, runtime)?;
        if let Some(warning) = saturation_warning(combined.saturated) {
            context.warn(warning);
        }
        let parameters = json!({
            "operation": flags::name(operation),
            "counts": flags::name(counts),
            "min_count": combination.kept.start(),
            "max_count": combination.kept.end(),
            "k": tables[0].k,
            "forward": tables[0].forward,
        });
        let totals = vec![("tables", tables.len() as u64), ("kmers_written", combined.written)];
        context.finish([output], Summary { command: "combine", parameters, device, totals })
    }
}
