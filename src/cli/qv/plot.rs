//! The plot of the k-mers by their copies in the assemblies.

use superk::{Histogram, Output, Qv};

use crate::cli::plot::{self, Chart, Mark, Scale};
use crate::cli::terminal::Result;

/// The axes hold the solid k-mers. The far more numerous errors of the reads are cut off.
pub(super) fn draw(found: &Qv, spectrum: &[Histogram; 6], output: &mut Output) -> Result<()> {
    const NAMES: [&str; 6] =
        ["not in the assembly", "1 copy", "2 copies", "3 copies", "4 copies", "more copies"];
    /// The most points of a line.
    const POINTS: u32 = 1000;
    let has_solid = |least: &u32| found.histogram.distinct(*least..) > 0;
    let least = Some(found.solid).filter(has_solid).unwrap_or(1);
    let width = quantile(&found.histogram, least, 0.95).saturating_mul(2).max(10);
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
        title: format!("K-mers by their copies in the assembly (k={})", found.k),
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
