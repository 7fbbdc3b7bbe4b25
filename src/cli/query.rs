//! `superk query`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{Common, Scratch};
use super::parsing::ParsingFlags;
use super::tables::Memory;
use crate::error::{Error, Result};
use crate::input::{Reads, Source};
use crate::output::{Output, Text};
use crate::resources::Runtime;
use crate::table::{Index, IndexPlan, Table};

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
    memory: Memory,
    #[command(flatten)]
    scratch: Scratch,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let source = Source::new(&self.table)?;
        let input = self.reads.as_ref().or(self.list.as_ref());
        let mut context = Context::new(&self.common, input.map(std::slice::from_ref))?;
        if source.is_standard_input() && context.sources.iter().any(Source::is_standard_input) {
            return Err(Error::Usage("standard input can be read only once".into()));
        }
        context.protect(&source)?;
        let mut output = context.output(self.output.as_deref(), Content::Rows)?;
        let folder = self.scratch.folder()?;
        let table = Table::open_all(&[source], &Default::default(), &folder)?.remove(0);
        let parameters = json!({"k": table.k, "forward": table.forward});
        let (device, totals) = if self.reads.is_some() {
            context.options.parsing = self.parsing.resolve();
            let reads = Reads::open(context.sources.clone(), context.options.clone())?;
            let runtime = self.memory.runtime(&context, &folder);
            let plan = IndexPlan::on(context.reading_device(&reads, Index::GPU_SAVING)?);
            let index = Index::build(table, &plan, runtime)?;
            index.profile(&reads, &mut output, runtime)?;
            (index.device(), context.read_totals(&reads, None))
        } else {
            let runtime = self.memory.runtime(&context, &folder);
            let mut kmers = self.kmers.len() as u64;
            if self.list.is_none() {
                look_up(&table, &self.kmers, &mut output, runtime)?;
            }
            for list in &context.sources {
                match table.look_up_list(list, &context.options, &mut output, runtime)? {
                    0 => context.warn(format_args!("{} has no k-mers", list.name)),
                    listed => kmers += listed,
                }
            }
            (context.cpu_only("a query of k-mers"), vec![("kmers", kmers)])
        };
        context.finish([output], Summary { command: "query", parameters, device, totals })
    }
}

fn look_up(table: &Table, kmers: &[String], output: &mut Output, runtime: Runtime) -> Result<()> {
    let kmers = Vec::from_iter(kmers.iter().map(String::as_bytes));
    let mut text = Text::default();
    for (kmer, count) in kmers.iter().zip(table.look_up(&kmers, runtime)?) {
        text.row(kmer, &[count.into()]);
    }
    output.write(text.bytes())
}
