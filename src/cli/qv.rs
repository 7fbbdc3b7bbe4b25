//! `superk qv`.

use std::path::PathBuf;
use std::slice;

use clap::Args;
use serde_json::{Map, Value, json};

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Common};
use super::plot::{self, Chart, Mark, Scale};
use super::tables::{self, TableOptions};
use crate::analysis::qv::{Assessment, Details, Quality, Spectrum, spell};
use crate::error::Result;
use crate::input::Reads;
use crate::output::Output;
use crate::table::{Copies, Histogram, Index};

const DEFAULT_K: usize = 21;

#[derive(Args)]
#[command(mut_arg("k", tables::with_default_k(DEFAULT_K)))]
pub(super) struct Arguments {
    /// The reads, counted on the spot (@FILE for several files), or a KFF table of their counts
    table: PathBuf,
    /// An assembly's sequences; each file gets a row
    #[arg(value_name = "ASSEMBLY", required = true)]
    assemblies: Vec<PathBuf>,
    /// The least count of a k-mer that a complete assembly has [default: where the spectrum first
    /// stops falling]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    solid: Option<u64>,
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
    tables: TableOptions,
    #[command(flatten)]
    common: Common,
}

/// What the assemblies come to.
struct Answer {
    rows: Vec<(String, Quality)>,
    solid_kmers: u64,
    spectrum: Option<Spectrum>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut context = Context::new(&self.common, Some(&self.assemblies))?;
        let table = context.add_inputs(slice::from_ref(&self.table))?;
        let mut output = context.output(self.output.as_deref(), Content::results(self.json))?;
        let mut details = Details {
            per_sequence: context.optional_output(self.per_sequence.as_deref(), Content::Rows)?,
            errors: context.optional_output(self.errors.as_deref(), Content::Bed)?,
        };
        let mut spectrum = context.optional_output(self.spectrum.as_deref(), Content::Rows)?;
        let mut chart = context.optional_output(self.plot.as_deref(), Content::Plot)?;
        context.options.parsing = self.tables.parsing.resolve();
        let folder = self.tables.folder()?;

        let first = Reads::open(context.sources[..1].to_vec(), context.options.clone())?;
        let mut tables = self.tables.open(vec![table], DEFAULT_K, &context, &folder)?;
        let table = tables.next()?;
        let device = tables.device_for(&first, Index::GPU_SAVING)?;
        let index = tables.index(table, device, Copies::BYTES)?;
        let solid = self.solid.unwrap_or_else(|| index.histogram.solid());
        let wants_spectrum = spectrum.is_some() || chart.is_some();
        let assessment = Assessment::new(&index, solid, wants_spectrum, tables.runtime)?;
        let answer = assess(assessment, first, &mut details, &context)?;

        let is_json = flags::is_json(self.json, self.output.as_deref());
        output.write(answer.render(index.k, is_json).as_bytes())?;
        if let Some((output, found)) = spectrum.as_mut().zip(answer.spectrum.as_ref()) {
            write_spectrum(found, output)?;
        }
        if let Some((output, found)) = chart.as_mut().zip(answer.spectrum.as_ref()) {
            draw(found, &index, solid, output)?;
        }
        if answer.solid_kmers == 0 {
            context.warn(format_args!(
                "no k-mer of {} has a count of {solid} or more, so completeness is NA; see --solid",
                index.name
            ));
        }

        let (_, total) = answer.rows.last().expect("there is an assembly");
        let totals = vec![
            ("kmers", total.tally.kmers),
            ("missing", total.tally.missing),
            ("solid_kmers", answer.solid_kmers),
        ];
        let mut parameters = tables.parameters();
        parameters["solid"] = json!(solid);
        context.inform(format_args!("k-mers are solid from a count of {solid}"));
        let summary = Summary { command: "qv", parameters, device: index.device(), totals };
        let outputs = [Some(output), details.per_sequence, details.errors, spectrum, chart];
        context.finish(outputs.into_iter().flatten(), summary)
    }
}

/// The context's sources are the assemblies, the first of which is open.
fn assess(
    mut assessment: Assessment,
    first: Reads,
    details: &mut Details,
    context: &Context,
) -> Result<Answer> {
    details.write_headers()?;
    let later = context.sources[1..].iter();
    let later = later.map(|source| Reads::open(vec![source.clone()], context.options.clone()));
    let mut rows = Vec::new();
    for assembly in [Ok(first)].into_iter().chain(later) {
        let assembly = assembly?;
        let quality = assessment.add(&assembly, details)?;
        context.note_read(&assembly, Some(quality.tally.kmers));
        rows.push((assembly.name.to_string(), quality));
    }
    if rows.len() > 1 {
        rows.push(("all".into(), assessment.total()));
    }
    Ok(Answer { rows, solid_kmers: assessment.solid_kmers(), spectrum: assessment.spectrum()? })
}

impl Answer {
    fn render(&self, k: usize, is_json: bool) -> String {
        const COLUMNS: [&str; 8] = [
            "assembly",
            "missing",
            "kmers",
            "qv",
            "error_rate",
            "solid_found",
            "solid",
            "completeness",
        ];
        // Each cell as text, and as JSON, in which a float that is not finite becomes null.
        let whole = |number: u64| (number.to_string(), json!(number));
        let float = |number: f64| (spell(number), json!(number));
        let rows = self.rows.iter().map(|&(ref name, Quality { tally, solid_found })| {
            [
                (name.clone(), json!(name)),
                whole(tally.missing),
                whole(tally.kmers),
                float(tally.qv(k)),
                float(tally.error_rate(k)),
                whole(solid_found),
                whole(self.solid_kmers),
                float(solid_found as f64 / self.solid_kmers as f64),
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
}

fn write_spectrum(spectrum: &Spectrum, output: &mut Output) -> Result<()> {
    output.write(b"copies\tcount\tkmers\n")?;
    for (copies, histogram) in spectrum.iter().enumerate() {
        for (count, kmers) in histogram.rows() {
            output.write(format!("{copies}\t{count}\t{kmers}\n").as_bytes())?;
        }
    }
    Ok(())
}

/// The axes hold the solid k-mers. The far more numerous errors of the reads are cut off.
fn draw(spectrum: &Spectrum, index: &Index, solid: u64, output: &mut Output) -> Result<()> {
    const NAMES: [&str; 6] =
        ["not in the assembly", "1 copy", "2 copies", "3 copies", "4 copies", "more copies"];
    /// The most points of a line.
    const POINTS: u32 = 1000;
    let has_solid = |least: &u32| index.histogram.distinct(*least..) > 0;
    let least = u32::try_from(solid).ok().filter(has_solid).unwrap_or(1);
    let width = quantile(&index.histogram, least, 0.95).saturating_mul(2).max(10);
    let step = width.div_ceil(POINTS);
    let heights = spectrum.each_ref().map(|histogram| {
        let mut heights = vec![0.0; (width / step) as usize + 1];
        for (count, kmers) in histogram.rows().take_while(|&(count, _)| count <= width) {
            heights[(count / step) as usize] += kmers as f64 / f64::from(step);
        }
        heights
    });
    let shown = heights.iter().flat_map(|heights| heights.iter().skip((least / step) as usize));
    let ceiling = 1.1 * shown.copied().fold(1.0, f64::max);
    let line = |(name, heights): (&str, Vec<f64>)| {
        let counts = (0..).map(|point| f64::from(point) * f64::from(step));
        // A line that is cut off begins at the ceiling, so that the cut does not look like a peak.
        let first = heights.iter().rposition(|&height| height > ceiling).unwrap_or(0);
        let capped = heights.into_iter().map(|height| height.min(ceiling));
        (name.into(), counts.zip(capped).skip(first).collect())
    };
    let most_copies = spectrum.iter().rposition(|kmers| kmers.distinct(..) > 0).unwrap_or(0);
    let chart = Chart {
        title: format!("K-mers by their copies in the assembly (k={})", index.k),
        x: ("Count in the reads".into(), Scale::Whole),
        y: ("Distinct k-mers".into(), Scale::Linear),
        mark: Mark::Line,
        series: NAMES.into_iter().zip(heights).take(most_copies + 1).map(line).collect(),
    };
    plot::write(&[chart], output)
}

/// The count that this share of the k-mers with a count of `least` or more do not exceed.
fn quantile(histogram: &Histogram, least: u32, share: f64) -> u32 {
    let mut left = share * histogram.distinct(least..) as f64;
    let mut rows = histogram.rows().filter(|&(count, _)| count >= least);
    let reached = rows.find(|&(_, kmers)| {
        left -= kmers as f64;
        left <= 0.0
    });
    reached.map_or(least, |(count, _)| count)
}
