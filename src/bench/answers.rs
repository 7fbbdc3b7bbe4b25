//! Times the commands that draw an answer from the counts of some reads.
//!
//! Each takes the k-mers that occur twice or more. `qv` and `filter` look the reads up in those.

use std::slice;
use std::time::Instant;

use super::commands::{K, Run, Trial};
use crate::analysis::filter::{Dealer, ReadSet, Threshold};
use crate::analysis::qv::{Assessment, Details};
use crate::analysis::survey::{SurveyOptions, survey};
use crate::analysis::unitigs;
use crate::count::Counted;
use crate::error::Result;
use crate::output::Output;
use crate::resources::Runtime;
use crate::table::{Copies, Index, IndexPlan};

/// It writes the genome's size.
pub(super) fn survey_genome(trial: &Trial, runtime: Runtime, output: &mut Output) -> Result<Run> {
    let mut counting = trial.counting(runtime)?;
    let counted = counting.histogram()?;
    finish(counting.reads.totals().bases, counted, |Counted { histogram, .. }| {
        let size = survey(&histogram, &SurveyOptions::new(K))?.genome_size;
        output.write(size.to_string().as_bytes())
    })
}

/// It writes the numbers that the quality follows from.
pub(super) fn assess(trial: &Trial, runtime: Runtime, output: &mut Output) -> Result<Run> {
    with_table(trial, runtime, |Counted { table, device, .. }| {
        let plan = IndexPlan { extra_bytes: Copies::BYTES, ..IndexPlan::on(device) };
        let index = Index::build(table, &plan, runtime)?;
        let mut assessment = Assessment::new(&index, index.histogram.solid(), false, runtime)?;
        let quality = assessment.add(&trial.open()?, &mut Details::default())?;
        output.write(format!("{quality:?}").as_bytes())
    })
}

/// It writes the reads that have a k-mer of their own, as most with an error do.
pub(super) fn filter(trial: &Trial, runtime: Runtime, output: &mut Output) -> Result<Run> {
    with_table(trial, runtime, |Counted { table, device, .. }| {
        let dealer = Dealer {
            index: &Index::build(table, &IndexPlan::on(device), runtime)?,
            rule: &Threshold { min_hits: 1, min_share: 1.0, invert: true, keep_simple: false },
            runtime,
        };
        dealer.run(&mut ReadSet::of(trial.open()?), slice::from_mut(output)).map(drop)
    })
}

pub(super) fn compact(trial: &Trial, runtime: Runtime, output: &mut Output) -> Result<Run> {
    with_table(trial, runtime, |Counted { table, device, .. }| {
        unitigs::write(table, device, unitigs::Format::Fasta, output, runtime).map(drop)
    })
}

fn with_table(
    trial: &Trial,
    runtime: Runtime,
    answer: impl FnOnce(Counted) -> Result<()>,
) -> Result<Run> {
    let mut counting = trial.counting(runtime)?;
    let counted = counting.table()?;
    finish(counting.reads.totals().bases, counted, answer)
}

/// All that follows counting is the last stage.
fn finish(bases: u64, counted: Counted, answer: impl FnOnce(Counted) -> Result<()>) -> Result<Run> {
    let [read, count] = [0, 1].map(|stage| counted.stages[stage].1);
    let started = Instant::now();
    answer(counted)?;
    Ok(Run { bases, stages: [read, count, started.elapsed().as_secs_f64()] })
}
