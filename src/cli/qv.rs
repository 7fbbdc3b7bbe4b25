//! `superk qv`.

mod plot;

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value, json};
use superk::{AssemblyQuality, Histogram, Occurrences, Output, Qv, QvDetails, QvOptions, Sink};

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Common, Least};
use super::tables::{self, TableFlags};
use super::terminal::Result;

const COLUMNS: [&str; 8] =
    ["assembly", "missing", "kmers", "qv", "error_rate", "solid_found", "solid", "completeness"];

#[derive(Args)]
#[command(mut_arg("k", tables::with_default_k(21)))]
pub(super) struct Arguments {
    /// The reads, counted on the spot, or a KFF table of their counts. Mates go together, and
    /// A,B or @FILE joins further files
    table: PathBuf,
    /// An assembly's sequences; each file gets a row
    #[arg(value_name = "ASSEMBLY", required = true)]
    assemblies: Vec<PathBuf>,
    /// The least count of a k-mer that a complete assembly has; auto is the bottom of the valley
    /// before the reads' coverage peak, or 1 for a genome
    #[arg(long, value_name = "N|auto", default_value = "auto", value_parser = flags::solid)]
    solid: Least,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
    /// Also write the quality of each sequence
    #[arg(long, value_name = "FILE")]
    per_sequence: Option<PathBuf>,
    /// Also write the bases under missing k-mers, as BED
    #[arg(long, value_name = "FILE")]
    errors: Option<PathBuf>,
    /// Also write how many k-mers have each number of copies and each count
    #[arg(long, value_name = "FILE")]
    spectrum: Option<PathBuf>,
    /// Draw that spectrum
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    tables: TableFlags,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut context = Context::new(&self.common, &self.tables.bounds)?;
        let operands = context.operands([&self.table].into_iter().chain(&self.assemblies))?;
        let mut operands = operands.unpaired(self.tables.unpaired);
        let reads = operands.take_sample().expect("the argument is required");
        let assemblies = operands.into_samples();
        let is_json = flags::is_json(self.json, self.output.as_deref());
        let mut output = context.output(self.output.as_deref(), Content::results(is_json))?;
        let mut details = Details {
            per_sequence: context.optional_output(self.per_sequence.as_deref(), Content::Rows)?,
            errors: context.optional_output(self.errors.as_deref(), Content::Bed)?,
        };
        details.write_header()?;
        let mut spectrum = context.optional_output(self.spectrum.as_deref(), Content::Rows)?;
        let mut chart = context.optional_output(self.plot.as_deref(), Content::Plot)?;

        let mut options = QvOptions::new()
            .counting(self.tables.options())
            .spectrum(spectrum.is_some() || chart.is_some());
        if let Least::Count(solid) = self.solid {
            options = options.solid(solid);
        }
        let found = superk::qv_with_details(
            &reads,
            &assemblies,
            &options,
            &mut details,
            &context.resources,
        )?;

        output.write(render(&found, is_json).as_bytes())?;
        if let Some((output, by_copies)) = spectrum.as_mut().zip(found.spectrum.as_ref()) {
            write_spectrum(by_copies, output)?;
        }
        if let Some((output, by_copies)) = chart.as_mut().zip(found.spectrum.as_ref()) {
            plot::draw(&found, by_copies, output)?;
        }
        let AssemblyQuality { occurrences, solid_kmers, .. } = found.total;
        let totals = vec![
            ("kmers", occurrences.kmers),
            ("missing", occurrences.missing),
            ("solid_kmers", solid_kmers),
        ];
        let mut parameters = self.tables.parameters(found.k, found.forward, &context);
        parameters["solid"] = json!(found.solid);
        let outputs = [Some(output), details.per_sequence, details.errors, spectrum, chart];
        let summary = Summary { command: "qv", parameters, input: None, totals };
        context.finish(outputs.into_iter().flatten(), summary)
    }
}

/// The files that follow all assemblies.
struct Details {
    per_sequence: Option<Output>,
    errors: Option<Output>,
}

impl Details {
    fn write_header(&mut self) -> Result<()> {
        let header = b"name\tmissing\tkmers\tqv\terror_rate\n";
        self.per_sequence.as_mut().map_or(Ok(()), |output| output.write(header))
    }
}

impl Sink for Details {
    fn start_over(&mut self) -> bool {
        [self.per_sequence.as_mut(), self.errors.as_mut()].start_over()
            && self.write_header().is_ok()
    }
}

impl QvDetails for Details {
    fn error(&mut self, sequence: &[u8], bases: Range<u64>) -> Result<()> {
        let Some(output) = &mut self.errors else { return Ok(()) };
        output.write(sequence)?;
        output.write(format!("\t{}\t{}\n", bases.start, bases.end).as_bytes())
    }

    fn sequence(&mut self, name: &[u8], occurrences: Occurrences, k: usize) -> Result<()> {
        let Some(output) = &mut self.per_sequence else { return Ok(()) };
        let Occurrences { missing, kmers, .. } = occurrences;
        let qv = as_text(occurrences.qv(k));
        let error_rate = as_text(occurrences.error_rate(k));
        output.write(name)?;
        output.write(format!("\t{missing}\t{kmers}\t{qv}\t{error_rate}\n").as_bytes())
    }
}

/// A number as a column has it.
fn as_text(number: f64) -> String {
    if number.is_nan() { "NA".into() } else { number.to_string() }
}

/// A name as a column has it: a tab, a line's end or another control character is escaped.
fn escape(name: &str) -> String {
    let escaped = |letter: char| match letter.is_control() {
        true => letter.escape_default().to_string(),
        false => letter.into(),
    };
    name.chars().map(escaped).collect()
}

fn render(found: &Qv, is_json: bool) -> String {
    // Each cell as text, and as JSON, in which a float that is not finite becomes null.
    let whole = |number: u64| (number.to_string(), json!(number));
    let float = |number: f64| (as_text(number), json!(number));
    let total = Some(&found.total).filter(|_| found.assemblies.len() > 1);
    let rows = found.assemblies.iter().chain(total).map(|row| {
        [
            (escape(&row.name), json!(row.name)),
            whole(row.occurrences.missing),
            whole(row.occurrences.kmers),
            float(row.occurrences.qv(found.k)),
            float(row.occurrences.error_rate(found.k)),
            whole(row.solid_found),
            whole(row.solid_kmers),
            float(row.completeness()),
        ]
    });
    if is_json {
        let keys = || COLUMNS.into_iter().map(String::from);
        let objects = rows.map(|row| Map::from_iter(keys().zip(row.map(|(_, value)| value))));
        return format!("{:#}\n", Value::from_iter(objects));
    }
    let lines = rows.map(|row| row.map(|(text, _)| text).join("\t") + "\n");
    COLUMNS.join("\t") + "\n" + &String::from_iter(lines)
}

fn write_spectrum(by_copies: &[Histogram], output: &mut Output) -> Result<()> {
    output.write(b"copies\tcount\tkmers\n")?;
    for (copies, histogram) in by_copies.iter().enumerate() {
        for (count, kmers) in histogram.rows() {
            output.write(format!("{copies}\t{count}\t{kmers}\n").as_bytes())?;
        }
    }
    Ok(())
}
