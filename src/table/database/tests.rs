use std::fs;

use fastrand::Rng;

use crate::input::database::{Header, writers};
use crate::table::probe::{check_jellyfish, check_kmc};
use crate::table::reference::{Counts, canonical};
use crate::testing::dna;
use crate::{Resources, Sample};

const KS: [usize; 16] = [1, 2, 3, 4, 5, 8, 13, 21, 31, 32, 33, 64, 65, 127, 255, 256];

fn header(k: usize, forward: bool, count_size: usize) -> Header {
    Header { k, forward, count_size, cutoffs: (1, u64::MAX) }
}

/// Up to so many random k-mers, with counts of all sizes that the header allows.
fn random_counts(header: Header, kmers: usize, rng: &mut Rng) -> Counts {
    let entry = |_| {
        let kmer = String::from_utf8(dna(rng, header.k, b"ACGT")).unwrap();
        let count = rng.u64(..).unbounded_shr(rng.u32(64 - 8 * header.count_size as u32..=64));
        (canonical(&kmer, header.forward), count.max(1))
    };
    (0..kmers).map(entry).collect()
}

fn saturated(counts: &Counts) -> Vec<(String, u32)> {
    let entries =
        counts.iter().map(|(kmer, &count)| (kmer.clone(), count.try_into().unwrap_or(u32::MAX)));
    entries.collect()
}

#[test]
fn a_kmc_database_holds_what_was_written() {
    let rng = &mut Rng::with_seed(1);
    for k in KS {
        for prefix_bases in (k % 4..=k.min(6)).step_by(4) {
            for bins in [None, Some(1), Some(5)] {
                let header = header(k, rng.bool(), rng.usize(..=8));
                let kmers = [0, 1, 40, 900][rng.usize(..4)];
                let counts = random_counts(header, kmers, rng);
                let [prefixes, suffixes] = writers::kmc(&counts, header, prefix_bases, bins, rng);
                let (table, entries) = check_kmc(&prefixes, &suffixes).unwrap();
                assert_eq!(entries, saturated(&counts), "{header:?} {prefix_bases} {bins:?}");
                assert_eq!((table.k, table.forward), (k, header.forward));
            }
        }
    }
}

#[test]
fn a_jellyfish_database_holds_what_was_written() {
    let rng = &mut Rng::with_seed(2);
    for k in KS {
        for (kmers, is_merged) in [(0, false), (1, false), (300, false), (300, true)] {
            let header = header(k, rng.bool(), rng.usize(1..=8));
            let counts = random_counts(header, kmers, rng);
            let (table, entries) =
                check_jellyfish(&writers::jellyfish(&counts, header, is_merged, rng)).unwrap();
            assert_eq!(entries, saturated(&counts), "{header:?} {is_merged}");
            assert_eq!((table.k, table.forward), (k, header.forward));
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_large_jellyfish_database_is_sorted_in_blocks_that_fit_the_memory() {
    let rng = &mut Rng::with_seed(3);
    let header = header(130, true, 2);
    let counts = random_counts(header, 35_000, rng);
    let file = crate::input::probe::file(&writers::jellyfish(&counts, header, false, rng));
    let resources = Resources::new().threads(2).memory(32 << 20);
    let table = Sample::new([file.path()]).unwrap().open_table(&resources).unwrap();
    assert!(table.blocks.len() == 3 && table.blocks.iter().all(|it| it.bytes_in_memory() == 0));
    assert!(table.iter().map(Result::unwrap).eq(saturated(&counts)));
}

#[test]
fn every_cut_of_a_kmc_database_is_refused_by_its_file() {
    let rng = &mut Rng::with_seed(4);
    let header = header(9, false, 1);
    for bins in [None, Some(3)] {
        let [prefixes, suffixes] =
            writers::kmc(&random_counts(header, 20, rng), header, 1, bins, rng);
        for length in 0..prefixes.len() {
            let error = check_kmc(&prefixes[..length], &suffixes).unwrap_err();
            assert!(error.to_string().contains("db.kmc_pre: "), "{error}");
        }
        for length in 0..suffixes.len() {
            let error = check_kmc(&prefixes, &suffixes[..length]).unwrap_err();
            assert!(error.to_string().contains("db.kmc_suf: "), "{error}");
        }
    }
}

#[test]
fn a_jellyfish_database_that_is_cut_between_records_is_refused() {
    let rng = &mut Rng::with_seed(5);
    let header = header(21, false, 4);
    let bytes = writers::jellyfish(&random_counts(header, 3000, rng), header, false, rng);
    for lost in [1, 9, 300 * 10, 2000 * 10, 3000 * 10 + 1] {
        let error = check_jellyfish(&bytes[..bytes.len() - lost]).unwrap_err();
        assert!(error.to_string().contains("truncated"), "{lost}: {error}");
    }
}

#[test]
fn records_that_are_swapped_or_repeated_are_refused() {
    let rng = &mut Rng::with_seed(6);
    let header = header(20, false, 1);
    let counts = random_counts(header, 50, rng);
    let [prefixes, suffixes] = writers::kmc(&counts, header, 0, None, rng);
    let jellyfish = writers::jellyfish(&counts, header, false, rng);
    let damages: [fn(&mut [u8]); 2] = [|pair| pair.rotate_left(6), |pair| pair.copy_within(..6, 6)];
    for damage in damages {
        let (mut suffixes, mut jellyfish) = (suffixes.clone(), jellyfish.clone());
        damage(&mut suffixes[4..][..12]);
        damage(jellyfish.last_chunk_mut::<12>().unwrap());
        assert!(check_kmc(&prefixes, &suffixes).is_err() && check_jellyfish(&jellyfish).is_err());
    }
}

#[test]
fn no_changed_byte_causes_a_panic_or_two_readings() {
    let rng = &mut Rng::with_seed(7);
    let header = header(9, false, 2);
    let counts = random_counts(header, 12, rng);
    let mut refused = 0;
    for bins in [None, Some(2)] {
        let files = writers::kmc(&counts, header, 1, bins, rng);
        for (file, at) in (0..2).flat_map(|file| (0..files[file].len()).map(move |at| (file, at))) {
            let mut files = files.clone();
            files[file][at] ^= 1 << rng.u8(..8);
            refused += usize::from(check_kmc(&files[0], &files[1]).is_err());
        }
    }
    let whole = writers::jellyfish(&counts, header, false, rng);
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << rng.u8(..8);
        refused += usize::from(check_jellyfish(&bytes).is_err());
    }
    assert!(refused > 300, "{refused}");
}

#[test]
fn a_database_without_one_of_its_files_names_that() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.21.kmc_pre"), "").unwrap();
    for name in ["k.21", "k.21.kmc_pre"] {
        let error = Sample::new([folder.path().join(name)]).unwrap_err().to_string();
        assert!(error.contains("k.21.kmc_suf: No such file"), "{error}");
    }
}
