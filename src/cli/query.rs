//! `superk query`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{Bounds, Common};
use super::parsing::ParsingFlags;
use super::terminal::Result;

#[derive(Args)]
pub(super) struct Arguments {
    /// A KFF table of counts, from superk or KMC
    table: PathBuf,
    /// The k-mers to look up
    #[arg(value_name = "KMER", required_unless_present_any = ["reads", "list"])]
    kmers: Vec<String>,
    /// Take the k-mers from this file instead, one a line
    #[arg(long = "kmers", value_name = "FILE", conflicts_with_all = ["kmers", "reads"])]
    list: Option<PathBuf>,
    /// Print the counts of the k-mers of each record of this file instead
    #[arg(long, value_name = "FILE", conflicts_with = "kmers")]
    reads: Option<PathBuf>,
    #[command(flatten)]
    parsing: ParsingFlags,
    /// Write here, not to standard output; .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut context = Context::new(&self.common, &self.bounds)?;
        let file = self.reads.as_ref().or(self.list.as_ref());
        let asked = file.map(|path| context.sample([path])).transpose()?;
        let table = context.sample([&self.table])?;
        let mut output = context.output(self.output.as_deref(), Content::Rows)?;
        let resources = &context.resources;
        let (k, forward, input, kmers) = match &asked {
            Some(reads) if self.reads.is_some() => {
                let parsing = self.parsing.resolve();
                let found =
                    superk::query_reads_into(&table, reads, parsing, &mut output, resources)?;
                (found.k, found.forward, Some(found.input), None)
            }
            Some(lists) => {
                let found = superk::query_list_into(&table, lists, &mut output, resources)?;
                (found.k, found.forward, None, Some(found.input.reads))
            }
            None => {
                let table = table.open_table(resources)?;
                for (kmer, count) in self.kmers.iter().zip(table.get_many(&self.kmers, resources)?)
                {
                    output.write(format!("{kmer}\t{count}\n").as_bytes())?;
                }
                (table.k(), table.is_forward(), None, Some(self.kmers.len() as u64))
            }
        };
        context.note_cpu_only("a query of k-mers");
        let totals = Vec::from_iter(kmers.map(|kmers| ("kmers", kmers)));
        let parameters = json!({"k": k, "forward": forward});
        context.finish([output], Summary { command: "query", parameters, input, totals })
    }
}
