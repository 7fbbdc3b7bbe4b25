//! `superk trio`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, slice};

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::Common;
use super::pairs::{self, Pairs};
use super::tables::{self, TableOptions};
use crate::analysis::filter::{Dealer, ReadSet};
use crate::analysis::trio::{BINS, Markers};
use crate::error::{InFile, Result};
use crate::output::{Folder, Output};
use crate::table::{Index, IndexPlan};

const DEFAULT_K: usize = 21;

#[derive(Args)]
#[command(mut_arg("k", tables::with_default_k(DEFAULT_K)))]
pub(super) struct Arguments {
    /// The mother's reads, counted on the spot (@FILE for several files), or a KFF table of them
    mother: PathBuf,
    /// The same of the father
    father: PathBuf,
    /// The child's reads: FASTA, FASTQ or BAM, plain or compressed
    #[arg(required = true)]
    reads: Vec<PathBuf>,
    /// The folder for the maternal, paternal and unknown reads; it must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The least count of a parent's marker [default: where that parent's spectrum first stops
    /// falling]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    solid: Option<u64>,
    #[command(flatten)]
    pairs: Pairs,
    #[command(flatten)]
    tables: TableOptions,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut context = Context::new(&self.common, Some(&self.reads))?;
        context.options.parsing = self.tables.parsing.resolve();
        let mother = context.add_inputs(slice::from_ref(&self.mother))?;
        let father = context.add_inputs(slice::from_ref(&self.father))?;
        let folder = self.tables.folder()?;
        let mut reads = self.pairs.open(&mut context, self.tables.unpaired, &folder)?;
        let filled = folder_to_fill(&self.output);
        let bins = Folder::create(&filled)?;
        let mut outputs = create_outputs(&bins, &reads, &mut context)?;

        let mut tables = self.tables.open(vec![mother, father], DEFAULT_K, &context, &folder)?;
        let parents = [tables.next()?, tables.next()?];
        let (markers, table) = Markers::find(&parents, tables.kept(), self.solid, tables.runtime)?;
        for (parent, _) in parents.into_iter().zip(markers.kmers).filter(|&(_, kmers)| kmers == 0) {
            context.warn(format_args!(
                "{} has no solid k-mer that the other parent lacks, so every read is unknown; see \
                 --solid",
                parent.name
            ));
        }
        let plan = IndexPlan::on(tables.device_for(reads.first(), Index::GPU_SAVING)?);
        let index = Index::build(table, &plan, tables.runtime)?;
        let dealer = Dealer { index: &index, rule: &markers, runtime: tables.runtime };
        let dealt = dealer.run(&mut reads, &mut outputs)?;

        let mut parameters = tables.parameters();
        let mut totals = pairs::report(&reads, &dealt, &mut parameters, &context);
        totals.extend(["maternal_markers", "paternal_markers"].into_iter().zip(markers.kmers));
        totals.extend(
            ["maternal_reads", "paternal_reads", "unknown_reads"].into_iter().zip(dealt.reads),
        );
        let [maternal, paternal] = markers.solid;
        parameters["solid"] = json!({"mother": maternal, "father": paternal});
        context.inform(format_args!(
            "k-mers are solid from a count of {maternal} in the mother, and of {paternal} in the father"
        ));
        context.finish(
            outputs,
            Summary { command: "trio", parameters, device: index.device(), totals },
        )?;
        bins.keep();
        if filled != self.output {
            fs::rename(&filled, &self.output).in_file(self.output.display())?;
        }
        Ok(())
    }
}

/// A folder that does not exist is filled under a hidden name, which the next run clears if this
/// one is killed.
fn folder_to_fill(path: &Path) -> PathBuf {
    match path.file_name() {
        Some(name) if path.symlink_metadata().is_err() => {
            path.with_file_name([OsStr::new(".superk-"), name].join(OsStr::new("")))
        }
        _ => path.into(),
    }
}

fn create_outputs(folder: &Folder, reads: &ReadSet, context: &mut Context) -> Result<Vec<Output>> {
    let [first, second] = reads.have_qualities();
    let sides: &[_] = match reads.outputs_a_bin() {
        1 => &[("", first)],
        count => &[("_1", first), ("_2", second), ("", first)][..count],
    };
    let mut outputs = Vec::new();
    for bin in BINS {
        for &(suffix, has_qualities) in sides {
            let (extension, content) =
                if has_qualities { ("fq", Content::Fastq) } else { ("fa", Content::Fasta) };
            let name = format!("{bin}{suffix}.{extension}.gz");
            folder.add(&name)?;
            outputs.push(context.output(Some(&folder.join(&name)), content)?);
        }
    }
    Ok(outputs)
}
