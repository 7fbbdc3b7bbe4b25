//! `superk filter`.

use std::path::PathBuf;
use std::slice;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{Common, float_in};
use super::pairs::{self, Pairs};
use super::tables::{self, TableOptions};
use crate::analysis::filter::{Dealer, Threshold};
use crate::error::Result;

const DEFAULT_K: usize = 31;

#[derive(Args)]
#[command(mut_arg("k", tables::with_default_k(DEFAULT_K)))]
pub(super) struct Arguments {
    /// Sequences, counted on the spot (@FILE for several files), or a KFF table
    table: PathBuf,
    /// FASTA, FASTQ or BAM, plain or compressed; `-` or nothing for standard input; @FILE for a list
    /// of paths
    pub reads: Vec<PathBuf>,
    /// Keep a read if the table has at least this many of its k-mers
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_hits: u64,
    /// ...and at least this share of them
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    #[arg(value_parser = float_in(0.0..=1.0, "a share from 0 to 1"))]
    min_share: f64,
    /// Count simple k-mers, such as those of poly-A and microsatellites, like all others [default:
    /// only if over half of the table's are simple]
    #[arg(long)]
    keep_simple: bool,
    /// Keep the other reads instead
    #[arg(long)]
    invert: bool,
    #[command(flatten)]
    pairs: Pairs,
    /// Write here, not to standard output; .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the mates here, not after their partners
    #[arg(long, value_name = "FILE", conflicts_with = "unpaired")]
    mates_output: Option<PathBuf>,
    /// With --mates-output, write the reads that have no mate here; without it they are an error
    #[arg(long, value_name = "FILE", requires = "mates_output")]
    singles_output: Option<PathBuf>,
    #[command(flatten)]
    tables: TableOptions,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut context = Context::new(&self.common, Some(&self.reads))?;
        context.options.parsing = self.tables.parsing.resolve();
        let table = context.add_inputs(slice::from_ref(&self.table))?;
        let folder = self.tables.folder()?;
        let mut reads = self.pairs.open(&mut context, self.tables.unpaired, &folder)?;
        let [first, second] =
            reads.have_qualities().map(|has| if has { Content::Fastq } else { Content::Fasta });
        let mut outputs = vec![context.output(self.output.as_deref(), first)?];
        outputs.extend(context.optional_output(self.mates_output.as_deref(), second)?);
        outputs.extend(context.optional_output(self.singles_output.as_deref(), first)?);

        let mut tables = self.tables.open(vec![table], DEFAULT_K, &context, &folder)?;
        let table = tables.next()?;
        let Self { min_hits, min_share, invert, keep_simple, .. } = self;
        let rule = Threshold { min_hits, min_share, invert, keep_simple };
        let saving = rule.gpu_saving(&table, &context.sources[0], tables.runtime);
        let index = tables.index(table, tables.device_for(reads.first(), saving)?, 0)?;
        let rule = rule.suited_to(&index, tables.runtime)?;
        let dealer = Dealer { index: &index, rule: &rule, runtime: tables.runtime };
        let dealt = dealer.run(&mut reads, &mut outputs)?;

        let mut parameters = tables.parameters();
        parameters["min_hits"] = json!(min_hits);
        parameters["min_share"] = json!(min_share);
        parameters["invert"] = json!(invert);
        parameters["keep_simple"] = json!(rule.keep_simple);
        context.inform(match (rule.keep_simple, keep_simple) {
            (false, _) => "simple k-mers are set aside",
            (true, true) => "simple k-mers count",
            (true, false) => "simple k-mers count, since over half of the table's are simple",
        });
        let mut totals = pairs::report(&reads, &dealt, &mut parameters, &context);
        totals.push(("reads_kept", dealt.reads[0]));
        context.finish(
            outputs,
            Summary { command: "filter", parameters, device: index.device(), totals },
        )
    }
}
