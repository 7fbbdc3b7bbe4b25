//! `superk combine`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use superk::{CombineOptions, CountOptions, CountRule, Operation};

use super::context::{Context, Summary};
use super::flags::{self, Common, KeptCounts, Scratch, TableOutput};
use super::terminal::Result;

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
        let mut context = Context::new(&self.common, &self.scratch.bounds())?;
        let tables = context.operands(&self.tables)?.unpaired(true).into_samples();
        let mut output = context.output(self.table.output.as_deref(), self.table.content())?;
        context.note_cpu_only("combine");
        let options = CombineOptions::new(operation)
            .counts(counts)
            .kept(self.kept.apply(CountOptions::new()));
        let format = self.table.format();
        let combined =
            superk::combine_into(&tables, &options, format, &mut output, &context.resources)?;

        let (min_count, max_count) = self.kept.describe(&context.account());
        let parameters = json!({
            "operation": flags::name(operation),
            "counts": flags::name(counts),
            "min_count": min_count,
            "max_count": max_count,
            "k": combined.k,
            "forward": combined.forward,
        });
        let totals = vec![("tables", tables.len() as u64), ("kmers_written", combined.kmers_kept)];
        context.finish([output], Summary { command: "combine", parameters, input: None, totals })
    }
}
