//! Counting on the GPU. Records stay on the card while there is room, and are counted in rounds of
//! as many bins as fit.

mod counter;
mod gather;
mod growing_list;
mod packer;
mod plan;
mod records;
mod rounds;
mod table;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::time::Instant;

use super::task::{Found, OnCard, Task};
use crate::error::Result;
use crate::gpu::{Gpu, Module, Sort};
use crate::input::{CardBatch, CardUse};
use crate::pipeline::{ScratchStates, lock};
use crate::split::gpu::GpuSplit;

use packer::RecordPacker;
use plan::{ReadingPlan, Workload};
use records::PassCollector;
use rounds::RoundCounter;

/// What reading leaves to be counted.
struct Collected<const W: usize> {
    records: PassCollector<W>,
    /// The k-mers that were read, with their weights.
    kmers: u64,
    /// The k-mers in the records, weights aside.
    positions: u64,
}

pub(super) fn count<const W: usize>(task: &Task<W>, gpu: &'static Gpu) -> Result<Found> {
    let plan = ReadingPlan::new(gpu.free_memory()?.min(task.memory.card), task.memory.threads);
    let collected = gpu.while_loading(&modules(task), || collect(task, gpu, plan))?;
    count_collected(collected, task, gpu, plan)
}

/// Reads the input. All memory of the card but that of the records is free again afterwards.
fn collect<const W: usize>(
    task: &Task<W>,
    gpu: &'static Gpu,
    plan: ReadingPlan,
) -> Result<Collected<W>> {
    let collector = PassCollector::new(gpu, plan.records, task, plan.threads);
    let packers = ScratchStates::new(|| RecordPacker::new(gpu, task.params, plan.packer));
    // FASTQ has at least two bytes a base.
    let resident = Some(2 * RecordPacker::<W>::positions_within(plan.card_packer));
    let card = CardUse { room: plan.reader, resident, ..CardUse::new(gpu, plan.threads) };
    // One packer keeps up with the card's reader, and each other would only take memory.
    let card_packer = Mutex::new(RecordPacker::new(gpu, task.params, plan.card_packer)?);
    let visit = &|batch: &CardBatch| lock(&card_packer).add_from_card(batch, &collector);
    task.read(plan.threads, Some(OnCard { card, visit }), |batch, weights| {
        packers.lend(|packer| packer.add(batch, weights, &collector))
    })?;
    let mut packed = packers.each(task.pool, |packer| packer.finish(&collector))?;
    packed.push(lock(&card_packer).finish(&collector)?);
    drop((packers, card_packer));
    Ok(Collected {
        records: collector,
        kmers: packed.iter().map(|(kmers, _)| kmers).sum(),
        positions: packed.iter().map(|(_, positions)| positions).sum(),
    })
}

/// Counts the records in what the card has free now.
fn count_collected<const W: usize>(
    collected: Collected<W>,
    task: &Task<W>,
    gpu: &'static Gpu,
    plan: ReadingPlan,
) -> Result<Found> {
    let read = Instant::now();
    let Collected { mut records, kmers, positions } = collected;

    // Rounds in very little room would each search all records on the card for a few of them.
    let spare = loop {
        let spare = plan.spare(gpu.free_memory()?, records.bytes_on_card());
        if spare >= records.bytes_on_card() / 4 {
            break spare;
        }
        records.move_some_to_host()?;
    };
    let records = records.close();
    let workload = Workload {
        records: records.len(),
        has_host_records: records.has_host_records(),
        positions,
        k: task.params.k,
        keeps_entries: !task.kept.is_empty(),
    };
    let mut rounds = RoundCounter::within(spare, workload, task, gpu)?;
    rounds.count_pass(records, 0, positions)?;
    let (histogram, blocks) = rounds.finish(plan.usable)?;
    Ok(Found { kmers, histogram, blocks, read })
}

/// The modules of kernels that counting needs, beside the reader's.
fn modules<const W: usize>(task: &Task<W>) -> Vec<&'static Module> {
    let mut modules =
        vec![GpuSplit::module(task.params), &records::MODULES[0], &counter::MODULES[W - 1]];
    if !task.kept.is_empty() {
        modules.extend(table::MODULES);
        modules.extend(Sort::modules_for_pairs());
        modules.extend(crate::table::modules_for_writing());
    }
    modules
}
