//! `superk query`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::{Context, Summary};
use super::flags::{Common, Scratch};
use crate::dna::{Batch, is_sequence_byte};
use crate::error::{Error, Result};
use crate::input::{Reads, Source};
use crate::output::{Output, Text};
use crate::table::Table;

#[derive(Args)]
pub(super) struct Arguments {
    /// A KFF table of counts, from superk or KMC
    table: PathBuf,
    /// The k-mers to look up
    #[arg(value_name = "KMER", required_unless_present = "reads")]
    kmers: Vec<String>,
    /// Print the counts of the k-mers of each record of this file instead
    #[arg(long, value_name = "FILE", conflicts_with = "kmers")]
    reads: Option<PathBuf>,
    /// Break the reads at bases below this Phred quality
    #[arg(long, value_name = "Q", default_value_t = 0, value_parser = super::flags::quality())]
    min_quality: u8,
    /// Write here, not to standard output; .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    scratch: Scratch,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let source = Source::new(&self.table)?;
        let mut context =
            Context::new(&self.common, self.reads.as_ref().map(std::slice::from_ref))?;
        context.protect(&source)?;
        let mut output = context.output(self.output.as_deref())?;
        let device = context.cpu_only("query");
        let table = Table::open(&source, &Default::default(), &self.scratch.folder()?)?;
        let totals = if self.reads.is_some() {
            context.options.min_quality = self.min_quality;
            let reads = Reads::open(context.sources.clone(), context.options.clone())?;
            table.profile(&reads, &context.pool, &mut output)?;
            context.read_totals(&reads, None)
        } else {
            look_up(&table, &self.kmers, &mut output)?;
            vec![("kmers", self.kmers.len() as u64)]
        };
        let parameters = json!({"k": table.k, "forward": table.forward});
        context.finish([output], Summary { command: "query", parameters, device, totals })
    }
}

fn look_up(table: &Table, kmers: &[String], output: &mut Output) -> Result<()> {
    let is_kmer = |kmer: &String| kmer.len() == table.k && kmer.bytes().all(is_sequence_byte);
    if let Some(other) = kmers.iter().find(|kmer| !is_kmer(kmer)) {
        let Table { name, k, .. } = table;
        return Err(Error::Usage(format!("{name} holds {k}-mers, and {other:?} is not one")));
    }
    let batch = Batch::of(kmers.iter().map(String::as_bytes)).expect("every byte is allowed");
    let (counts, mut text) = (table.counts(&batch)?, Text::default());
    for (row, kmer) in kmers.iter().enumerate() {
        text.row(kmer.as_bytes(), &[counts[batch.row(row).start].into()]);
    }
    output.write(text.bytes())
}
