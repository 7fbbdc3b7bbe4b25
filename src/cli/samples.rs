//! The samples of `compare` and `matrix`: their names, and their tables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::allocator::release_freed;
use super::content::Content;
use super::context::Context;
use super::flags::{self, Common};
use super::tables::{self, TableOptions};
use crate::count;
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::Source;
use crate::output::Output;
use crate::resources::Runtime;
use crate::system;
use crate::table::TableSet;

const DEFAULT_K: usize = 31;
const COMPRESSIONS: [&str; 7] = ["gz", "bgz", "bgzf", "bz2", "xz", "zst", "zstd"];
const FORMATS: [&str; 11] =
    ["kff", "fa", "fas", "fasta", "ffn", "fna", "fsa", "mfa", "fq", "fastq", "bam"];

#[derive(Args)]
#[command(mut_arg("k", tables::with_default_k(DEFAULT_K)))]
pub(super) struct SampleOptions {
    /// One for each sample: a KFF table, or sequences that are counted on the spot; @FILE for a
    /// list of samples
    #[arg(value_name = "TABLE", required = true)]
    paths: Vec<PathBuf>,
    /// Write here, not to standard output; .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub tables: TableOptions,
    #[command(flatten)]
    common: Common,
}

/// The tables of all samples, ready to be merged.
pub(super) struct Samples {
    pub set: TableSet,
    /// The card on which any was counted, or else the CPU.
    pub device: Device,
    /// As a report gives them.
    pub parameters: Value,
}

impl SampleOptions {
    /// A context whose sources are the samples, their names, and the output.
    pub fn begin(&self) -> Result<(Context, Vec<String>, Output)> {
        let mut context = Context::new(&self.common, Some(&self.paths))?;
        let names = names(&context.sources)?;
        let output = context.output(self.output.as_deref(), Content::results(self.json))?;
        Ok((context, names, output))
    }

    pub fn is_json(&self) -> bool {
        flags::is_json(self.json, self.output.as_deref())
    }

    /// Opens or counts each sample, and then sets the progress bar to follow their merge.
    pub fn load(&self, context: &Context, runtime: Runtime) -> Result<Samples> {
        system::allow_open_files();
        let files = context.sources.iter().map(|source| vec![source.clone()]).collect();
        let mut tables = self.tables.open(files, DEFAULT_K, context, runtime.folder)?;
        // Those that have been counted stay in a part of the memory, and the next gets the rest.
        let memory = runtime.host_memory()?;
        let held = memory.saturating_sub(count::least_memory(runtime.device)) / 4;
        tables.runtime.memory = Some(memory - held);
        let mut set = TableSet::new(tables.kept(), held, runtime);
        for source in &context.sources {
            let table = tables.next()?;
            if table.is_empty() {
                context.warn(format_args!("the sample {} has no k-mer", source.name));
            }
            set.add(table, runtime)?;
        }
        release_freed(runtime.pool);
        if let Device::Cpu = tables.device {
            context.cpu_only("the merge of tables");
        }
        context.restart_progress(set.bytes());
        Ok(Samples { set, device: tables.device, parameters: tables.parameters() })
    }
}

/// Refuses names that could not be told apart in the output.
fn names(sources: &[Source]) -> Result<Vec<String>> {
    let names = Vec::from_iter(sources.iter().map(|source| name_of(&source.name)));
    let mut files = HashMap::new();
    for (&name, Source { name: file, .. }) in names.iter().zip(sources) {
        if name.contains(char::is_control) {
            return Err(Error::Usage(format!(
                "{file:?}: a sample's name cannot hold a tab or another control character"
            )));
        }
        if let Some(earlier) = files.insert(name, file) {
            return Err(Error::Usage(format!(
                "two samples have the name '{name}': {earlier} and {file}; rename or link one"
            )));
        }
    }
    Ok(names.into_iter().map(String::from).collect())
}

/// A file's name without the extensions of its format and its compression.
fn name_of(path: &str) -> &str {
    let name = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path);
    without(without(name, &COMPRESSIONS), &FORMATS)
}

fn without<'a>(name: &'a str, extensions: &[&str]) -> &'a str {
    let is_known = |end: &str| extensions.iter().any(|known| known.eq_ignore_ascii_case(end));
    match name.rsplit_once('.') {
        Some((stem, end)) if !stem.is_empty() && is_known(end) => stem,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_one_format_and_one_compression() {
        for (path, name) in [
            ("x.y/001.kff", "001"),
            ("GCF_5.2_genomic.fna.gz", "GCF_5.2_genomic"),
            ("a.FASTQ.BZ2", "a"),
            ("a.fq.kff", "a.fq"),
            ("a.gz.fa", "a.gz"),
            ("strain.1", "strain.1"),
            ("a.1.zst", "a.1"),
            (".fa", ".fa"),
        ] {
            assert_eq!(name_of(path), name);
        }
    }
}
