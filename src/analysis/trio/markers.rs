//! A parent's *markers*: its solid k-mers that the other lacks.
//!
//! One merge of the parents' tables gives a small table of both kinds, in which a k-mer's count says
//! whose it is.

use crate::dna::with_words;
use crate::error::{Error, Result, Setting};
use crate::resources::Runtime;
use crate::sample::Loaded;
use crate::spill::{SpillFile, SpillPolicy};
use crate::table::{Collector, Entry, Merge, Table, TaggedEntry, of_each_kmer};

pub(super) struct Markers {
    /// The number of the mother's markers, and of the father's.
    pub kmers: [u64; 2],
    /// Whether most markers of both parents are barely solid. Errors thin out so fast with their
    /// count, while true markers lie around the coverage of a haplotype.
    pub seem_errors: bool,
}

impl Markers {
    /// Finds the markers, and returns them with their table, in which the mother's have a count of
    /// 1 and the father's of 2. A parent without markers is refused, since no read could go to
    /// either.
    pub fn find(parents: Vec<Loaded>, solid: [u32; 2], runtime: Runtime) -> Result<(Self, Table)> {
        let spill = SpillPolicy::new(runtime.host_memory()? / 8, runtime.folder);
        let spill_file = SpillFile::new(&spill);
        let (table, barely_solid) = with_words!(parents[0].table.k, W => merge::<W>(&parents, solid, &spill_file, runtime))?;
        let histogram = table.histogram_in(runtime)?;
        let kmers = [1, 2].map(|count| histogram.distinct(count..=count));
        if let Some(parent) = kmers.iter().position(|&kmers| kmers == 0) {
            let other = &parents[1 - parent].table.name;
            let cause = format!(
                "it has no solid k-mer that {other} lacks, so no read can be told to come from it; \
                 are the two of one individual?"
            );
            return Err(Error::refusal(&parents[parent].table.name, cause, &[Setting::Solid]));
        }
        let seem_errors =
            (0..2).all(|parent| solid[parent] > 1 && 2 * barely_solid[parent] > kmers[parent]);
        Ok((Self { kmers, seem_errors }, Table { name: "the markers".into(), ..table }))
    }
}

/// The table of markers, and how many of each parent have just its solid count.
fn merge<const W: usize>(
    parents: &[Loaded],
    solid: [u32; 2],
    spill_file: &SpillFile,
    runtime: Runtime,
) -> Result<(Table, [u64; 2])> {
    let tables = Vec::from_iter(parents.iter().map(|parent| parent.table.clone()));
    let mut collector = Collector::new(spill_file);
    let mut barely_solid = [0; 2];
    Merge::<W, TaggedEntry<W>>::new(&tables, runtime)?
        .windows::<(Vec<Entry<W>>, [u64; 2])>(runtime)
        .parallel(|window| {
            let (markers, barely_solid) = &mut window.work;
            markers.clear();
            *barely_solid = [0; 2];
            window.entries.retain(|&TaggedEntry { count, table, .. }| {
                parents[table as usize].kept.contains(&count)
            });
            for equal in of_each_kmer(&window.entries) {
                if let [TaggedEntry { kmer, count, table }] = *equal
                    && count >= solid[table as usize]
                {
                    markers.push(Entry { kmer, count: table + 1 });
                    barely_solid[table as usize] += u64::from(count == solid[table as usize]);
                }
            }
            Ok(())
        })
        .ordered(|window| {
            let (markers, own) = &window.work;
            barely_solid = [0, 1].map(|parent| barely_solid[parent] + own[parent]);
            collector.push(markers)
        })
        .run(runtime.pool)?;
    Ok((collector.into_table::<W>(&tables[0]), barely_solid))
}
