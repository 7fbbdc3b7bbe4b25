//! `superk compare`.

mod heat_map;

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::Summary;
use super::samples::{SampleOptions, Samples};
use crate::analysis::compare::{Comparison, Overlap};
use crate::error::Result;
use crate::output::{Output, Piece};
use crate::pipeline::Pipeline;
use crate::resources::Runtime;

const COLUMNS: [&str; 8] =
    ["a", "b", "shared", "distinct_a", "distinct_b", "jaccard", "a_in_b", "b_in_a"];

#[derive(Args)]
pub(super) struct Arguments {
    /// Draw a heat map of the Jaccard indices
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    samples: SampleOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Self { plot, samples } = self;
        let (mut context, names, mut output) = samples.begin()?;
        let mut chart = context.optional_output(plot.as_deref(), Content::Plot)?;
        if names.len() == 1 {
            context.warn("there is only one sample, and so no pair");
        }
        let folder = samples.tables.folder()?;
        let runtime = samples.tables.runtime(&context, &folder);
        Comparison::check_room(names.len(), runtime)?;
        let Samples { set, device, parameters } = samples.load(&context, runtime)?;
        let comparison = Comparison::of(&set, &*context.options.progress, runtime)?;

        Pairs::new(&comparison, &names, samples.is_json()).write(&mut output, runtime)?;
        if let Some(output) = &mut chart {
            heat_map::draw(&comparison, &names, set.k, output)?;
        }
        let count = names.len() as u64;
        let totals = vec![
            ("samples", count),
            ("pairs", count * (count - 1) / 2),
            ("distinct_kmers", comparison.distinct),
        ];
        let summary = Summary { command: "compare", parameters, device, totals };
        context.finish([Some(output), chart].into_iter().flatten(), summary)
    }
}

/// The rows of the result. There may be millions, so JSON is a list with an object on each line.
struct Pairs<'a> {
    comparison: &'a Comparison,
    /// As the format spells them.
    names: Vec<String>,
    /// What comes before each column's value.
    prefixes: [String; COLUMNS.len()],
    is_json: bool,
}

impl<'a> Pairs<'a> {
    /// The most threads that format rows, which bounds their memory.
    const THREADS: usize = 8;

    fn new(comparison: &'a Comparison, names: &[String], is_json: bool) -> Self {
        let spell = |name: &String| if is_json { json!(name).to_string() } else { name.clone() };
        let prefixes = std::array::from_fn(|column| match (is_json, column) {
            (false, 0) => String::new(),
            (false, _) => "\t".into(),
            (true, 0) => format!("\n{{\"{}\":", COLUMNS[column]),
            (true, _) => format!(",\"{}\":", COLUMNS[column]),
        });
        Self { comparison, names: names.iter().map(spell).collect(), prefixes, is_json }
    }

    fn write(&self, output: &mut Output, runtime: Runtime) -> Result<()> {
        let header = if self.is_json { "[".into() } else { COLUMNS.join("\t") + "\n" };
        output.write(header.as_bytes())?;
        let codec = output.codec();
        let mut samples = 0..self.names.len();
        Pipeline::new(|(a, _): &mut (usize, Piece)| {
            Ok(samples.next().map(|next| *a = next).is_some())
        })
        .parallel(|(a, piece)| {
            piece.text.clear();
            let mut row = String::new();
            for b in *a + 1..self.names.len() {
                row.clear();
                self.render(*a, b, &mut row).expect("a string takes any text");
                piece.text.push(row.as_bytes());
            }
            piece.compress(codec)
        })
        .ordered(|(_, piece)| output.write_piece(piece))
        .on_at_most(Self::THREADS)
        .run(runtime.pool)?;
        output.write(if self.is_json { b"\n]\n" } else { b"" })
    }

    fn render(&self, a: usize, b: usize, row: &mut String) -> std::fmt::Result {
        let overlap @ Overlap { shared, distinct_a, distinct_b } = self.comparison.overlap(a, b);
        if self.is_json && (a, b) != (0, 1) {
            row.push(',');
        }
        for (prefix, sample) in self.prefixes.iter().zip([a, b]) {
            write!(row, "{prefix}{}", self.names[sample])?;
        }
        for (prefix, number) in self.prefixes[2..].iter().zip([shared, distinct_a, distinct_b]) {
            write!(row, "{prefix}{number}")?;
        }
        let shares = [overlap.jaccard(), overlap.a_in_b(), overlap.b_in_a()];
        for (prefix, share) in self.prefixes[5..].iter().zip(shares) {
            match (self.is_json, share.is_nan()) {
                (true, _) => write!(row, "{prefix}{}", json!(share))?,
                (false, true) => write!(row, "{prefix}NA")?,
                (false, false) => write!(row, "{prefix}{share}")?,
            }
        }
        row.write_char(if self.is_json { '}' } else { '\n' })
    }
}
