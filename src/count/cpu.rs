//! Counting on the CPU: in each pass records go to bins, and each thread counts a bin at a time.

mod counter;
mod hash_table;
mod levels;
mod packer;
mod sections;

use super::record::Record;
use super::tally::Tally;
use super::task::{ColumnVolume, Found, Task, total};
use super::volume::Content;
use crate::error::Result;
use crate::split::cpu::Share;
use crate::table::{Block, Entry};
use levels::Levels;

/// Past this many passes, scratch files for the records cost less.
const MOST_PASSES: u64 = 32;
/// Records of more bytes take up to `SPARING_PASSES` passes even if memory allows fewer. A pass
/// costs a small part of the run, and saves much memory.
const SMALL_PASS: u64 = 2 << 30;
/// The same where a large table is made, which takes much memory anyway.
const SMALL_PASS_BESIDE_TABLE: u64 = 8 << 30;
const SPARING_PASSES: u64 = 5;
/// The part of a pass's time that making its records takes.
const PACKING: f64 = 0.5;

pub(super) fn count<const W: usize>(
    task: &Task<W>,
    mut volumes: Vec<ColumnVolume>,
) -> Result<Found> {
    let held = task.memory.held;
    let bytes = expected_records(task, &volumes) * size_of::<Record<W>>() as u64;
    let (room, small_pass) = match task.rule.makes_large_table() {
        true => (held / 2, SMALL_PASS_BESIDE_TABLE),
        false => (held - held / 32, SMALL_PASS),
    };
    let passes = task
        .passes_on_host(bytes, room, task.most_passes(&volumes, bytes, MOST_PASSES))?
        .max(bytes.div_ceil(small_pass).min(task.most_passes(&volumes, bytes, SPARING_PASSES)));
    // Shares are uneven where few minimizers have most k-mers.
    let room = room.min((2 * bytes / passes) as usize + held / 16);
    let records = task.spill.with_room(room);
    let spill = task.spill.with_room(held - room);

    let mut found = Found { tally: Tally::new(task.rule), blocks: Vec::new(), spill };
    for pass in 0..passes {
        let advance = |done| task.runtime.monitor.note_pass(pass as usize, passes as usize, done);
        let share = Share::new(pass, passes);
        let bins = task.runtime.monitor.timed("split", || {
            packer::pack(task, &volumes, share, &records, |done| advance(PACKING * done))
        })?;
        if pass + 1 == passes {
            volumes.clear();
        }
        let advance = |done| advance(PACKING + (1.0 - PACKING) * done);
        task.runtime
            .monitor
            .timed("count", || Levels::count(task, bins, &records, &mut found, &advance))?;

        let table = found.blocks.iter().map(Block::len).sum::<usize>() * size_of::<Entry<W>>();
        let to_come = table as f64 * (passes - pass - 1) as f64 / (pass + 1) as f64;
        task.expect_table(to_come, found.spill.room())?;
    }
    Ok(found)
}

/// A little more than the records that these volumes give, if their sequence is not repetitive.
fn expected_records<const W: usize>(task: &Task<W>, volumes: &[ColumnVolume]) -> u64 {
    let (k, window) = (task.params.k as u64, task.params.window() as u64);
    let longest = Record::<W>::longest(task.params.k) as u64;
    let records = total(volumes, |label| match label.content {
        Content::Entries { count } => count as u64,
        Content::Bases { positions } => {
            // Each read ends a run, and has k positions at which no k-mer starts.
            let reads = ((positions as u64 - label.kmers) / k).min(label.kmers);
            let cuts = if window > longest { label.kmers / longest } else { 0 };
            (2 * label.kmers / (window + 1) + reads + cuts).min(label.kmers)
        }
    });
    records + records / 16
}
