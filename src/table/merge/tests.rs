//! The merge in rounds, against a sorted list.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::Rounds;
use crate::dna::{decode_word, with_words};
use crate::error::Result;
use crate::resources::Resources;
use crate::table::reference::{Counts, counts, kff_table};
use crate::table::tests::{as_kff, in_blocks, open};
use crate::table::{Table, TableSet, TaggedEntry, of_each_kmer};
use crate::testing;

/// A k-mer, its table and its count.
type MergedRow = (String, u32, u64);

/// The entries as they come, and the number of rounds. The memory allows only small buffers.
fn merged(tables: Vec<Table>, kept: RangeInclusive<u32>) -> Result<(Vec<MergedRow>, usize)> {
    Resources::new().threads(3).memory(1 << 10).run(|runtime| {
        let mut set = TableSet::new(1 << 16, runtime);
        tables.into_iter().try_for_each(|table| set.add(table, &kept, runtime))?;
        let mut rows = Vec::new();
        let mut count = 0;
        with_words!(set.k, W => {
            let row = |&TaggedEntry { kmer, table, count }: &TaggedEntry<W>| {
                let letters = kmer.map(decode_word).as_flattened()[..set.k].to_vec();
                (String::from_utf8(letters).unwrap(), table, u64::from(count))
            };
            let by_kmer = |window: &_| {
                Ok(Vec::from_iter(of_each_kmer(window).map(|equal| Vec::from_iter(equal.iter().map(row)))))
            };
            let mut rounds = Rounds::<W>::new(&set, 0, runtime)?;
            while let Some(windows) = rounds.next(by_kmer)? {
                count += 1;
                rows.extend(windows.into_iter().flatten());
            }
        });
        assert!(rows.is_sorted_by(|left, right| left[0].0 < right[0].0), "a k-mer was cut in two");
        assert_eq!(runtime.monitor.progress().bytes_read, set.bytes());
        Ok((rows.concat(), count))
    })
}

#[test]
fn rounds_give_every_entry_once_and_in_order() {
    let rng = &mut Rng::with_seed(1);
    for (k, length, kept, least_rounds) in
        [(3, 40, 1..=u32::MAX, 1), (31, 3000, 2..=2, 1), (200, 9000, 1..=u32::MAX, 2)]
    {
        let genome = testing::dna(rng, length, b"ACGT");
        let samples: [Counts; 7] = [
            vec![genome.clone()],
            vec![],
            vec![genome.clone(), genome[length / 2..].into()],
            // Its k-mers all lie at one end of the order.
            vec![testing::dna(rng, length, b"AAAC")],
            vec![genome[..k].into(), vec![b'T'; k + 1]],
            vec![testing::dna(rng, length, b"ACGT"); 2],
            vec![genome.clone(); 3],
        ]
        .map(|sequences| counts(&sequences, k, true));
        let mut expected = Vec::new();
        let mut tables = Vec::new();
        for (number, sample) in (0..).zip(&samples) {
            let used = sample.iter().filter(|&(_, &count)| kept.contains(&(count as u32)));
            expected.extend(used.map(|(kmer, &count)| (kmer.clone(), number, count)));
            let counted = in_blocks(sample, k, true);
            tables.push(if number % 3 == 0 { counted } else { open(&as_kff(&counted)).unwrap() });
        }
        expected.sort();
        let (rows, rounds) = merged(tables, kept).unwrap();
        assert!(rows == expected, "k={k}");
        assert!(rounds >= least_rounds, "k={k}");
    }
}

#[test]
fn rounds_take_any_number_of_sections_and_check_them() {
    let of_sections = |sections: &[&[(u8, u32)]]| open(&kff_table(4, sections)).unwrap();
    // There are so many sections that the later tables are copied.
    let tables = vec![of_sections(&[&[(1, 5), (3, 0)], &[(0, 7)], &[(2, 1)]]); 1400];
    let rows_of = |(kmer, count): (&'static str, u64)| {
        (0..1400).map(move |table| (kmer.into(), table, count))
    };
    let expected = [("AAAA", 7), ("AAAC", 5), ("AAAG", 1)].into_iter().flat_map(rows_of);
    assert!(merged(tables, 1..=u32::MAX).unwrap().0.into_iter().eq(expected));

    let sound = as_kff(&of_sections(&[&[(0, 1), (1, 0xEEEE)]]));
    let mut damaged = sound.clone();
    damaged[sound.iter().position(|&byte| byte == 0xEE).unwrap()] = 0;
    for (table, cause) in [
        (of_sections(&[&[(1, 1)], &[(1, 2)]]), "twice"),
        (of_sections(&[&[(2, 1), (1, 1)]]), "do not rise"),
        (of_sections(&[&[(255, 1)]]), "strands"),
        (open(&damaged).unwrap(), "checksum"),
    ] {
        let message = merged(vec![open(&sound).unwrap(), table], 1..=u32::MAX).unwrap_err();
        assert!(message.to_string().contains(cause), "{message}");
    }
}
