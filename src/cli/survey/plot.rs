//! The picture of a survey: the spectrum, the model, the errors and the peaks, under the estimates.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use superk::{Heights, Survey};

use crate::cli::plot::{self, COLOURS, Drawn, Panel, Scale};

pub(super) const HEIGHT: u32 = 560;

pub(super) fn draw(panel: &Panel, survey: &Survey) -> Drawn {
    let mut panel = panel.margin(12, 0, 0, 0).titled(&headline(survey), ("sans-serif", 22))?;
    panel = panel.margin(4, 0, 0, 0).titled(&details(survey), ("sans-serif", 16))?;
    if let Some(warning) = survey.warnings.first() {
        let gist = warning.split([':', ';', ',']).next().unwrap_or(warning);
        let style = ("sans-serif", 16).into_font().color(&COLOURS[1]);
        panel = panel.margin(4, 0, 0, 0).titled(&format!("Warning: {gist}"), style)?;
    }
    // The errors may be a hundred times higher than the peaks, and are cut off.
    let genome = survey.curves.iter().map(|at| at.model.max(at.observed - at.errors));
    let top = 1.3 * genome.fold(1.0, f64::max);
    let last = survey.curves.last().map_or(1.0, |at| at.count);
    let mut chart = plot::axes(
        &mut ChartBuilder::on(&panel),
        ("Count: how often a k-mer occurs in the reads", &Scale::Whole, 0.0..last),
        ("Distinct k-mers", &Scale::Whole, 0.0..top),
    )?;
    let curve = |height: fn(&Heights) -> f64| {
        survey.curves.iter().map(move |at| (at.count, height(at).min(top)))
    };
    for (name, height, colour) in [
        ("Observed", (|at| at.observed) as fn(&Heights) -> f64, COLOURS[5].mix(0.6)),
        ("Errors", |at| at.errors, COLOURS[1].mix(0.9)),
    ] {
        let area = chart.draw_series(AreaSeries::new(curve(height), 0.0, colour))?;
        area.label(name)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 16, y + 5)], colour.filled()));
    }
    let line = BLACK.stroke_width(2);
    let model = chart.draw_series(LineSeries::new(curve(|at| at.model), line))?;
    model.label("Model").legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], line));

    let style = TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Center, VPos::Top));
    for &(copies, count) in survey.peaks.iter().filter(|peak| peak.1 < last) {
        let ends = [(count, 0.0), (count, 0.86 * top)];
        chart.draw_series(DashedLineSeries::new(ends, 5, 4, BLACK.mix(0.6).into()))?;
        let name = match (survey.ploidy, copies) {
            (2, 1) => "heterozygous",
            (2, 2) => "homozygous",
            (1, 1) => "single copy",
            _ => "repeats",
        };
        let label = EmptyElement::at((count, top))
            + Text::new(name, (0, 6), style.clone())
            + Text::new(format!("{count:.1}×"), (0, 24), style.clone());
        chart.draw_series([label])?;
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).label_font(("sans-serif", 16));
    legend.background_style(WHITE.mix(0.85)).draw()
}

fn headline(survey: &Survey) -> String {
    let size = survey.genome_size as f64;
    let (unit, name) = match size {
        1e9.. => (1e9, "Gb"),
        1e6.. => (1e6, "Mb"),
        _ => (1e3, "kb"),
    };
    let decimals = if size < 10.0 * unit { 2 } else { 1 };
    let repeats = 100.0 * survey.repeat_size as f64 / size;
    let genome = format!("Genome of {:.decimals$} {name}, {repeats:.0}% repeats", size / unit);
    match survey.ploidy {
        1 => genome,
        _ => format!("{genome}, {:.2}% heterozygosity", 100.0 * survey.heterozygosity),
    }
}

fn details(survey: &Survey) -> String {
    let errors = survey.error_rate.map_or("unknown".into(), |rate| format!("{:.2}%", 100.0 * rate));
    let fit = 100.0 * survey.fit;
    format!(
        "k={}, coverage {:.1}× a haplotype, read errors {errors}, fit {fit:.0}%",
        survey.k, survey.coverage
    )
}
