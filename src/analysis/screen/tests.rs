//! A screen against plain sets of k-mers, on both devices.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;
use crate::testing::{awkward, dna, fasta, file, on, on_both_devices, reads_of};

on_both_devices!(
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    rows_are_those_of_plain_sets,
    little_room_changes_nothing,
    many_records_fill_several_groups,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    tables_are_references_too
);

type Sequences = Vec<Vec<u8>>;

/// The k-mers of some sequences with their counts.
fn plain_counts(sequences: &[Vec<u8>], k: usize, forward: bool) -> BTreeMap<Vec<u8>, u32> {
    let mut counts = BTreeMap::new();
    for sequence in sequences {
        let upper = sequence.to_ascii_uppercase();
        let bases =
            Vec::from_iter(upper.iter().map(|&base| if base == b'U' { b'T' } else { base }));
        for kmer in bases.windows(k).filter(|kmer| kmer.iter().all(|base| b"ACGT".contains(base))) {
            let reverse = bio::alphabets::dna::revcomp(kmer);
            let counted = if forward { kmer } else { kmer.min(&reverse) };
            *counts.entry(counted.to_vec()).or_default() += 1;
        }
    }
    counts
}

/// A sample, and references that are in it, in part, twice over and not at all.
fn mixture() -> (Sequences, Vec<Sequences>) {
    let rng = &mut Rng::with_seed(1);
    let genome = dna(rng, 1500, b"ACGT");
    let mut relative = genome.clone();
    relative.iter_mut().step_by(170).for_each(|base| *base = b'A');
    let sample =
        [reads_of(rng, &genome, 4), vec![genome[..900].to_vec()], awkward(2)[60..].to_vec()];
    let references = vec![
        vec![relative],
        vec![genome.clone(), bio::alphabets::dna::revcomp(&genome[200..700])],
        vec![b"ACGT".to_vec()],
        awkward(2),
        vec![genome],
        vec![dna(rng, 700, b"ACGT")],
    ];
    (sample.concat(), references)
}

fn run(
    sample: &[Vec<u8>],
    references: &[Sequences],
    options: &ScreenOptions,
    resources: &Resources,
) -> Screening {
    let files = Vec::from_iter(references.iter().map(|sequences| file(&fasta(sequences))));
    let named = |(number, file): (usize, &tempfile::NamedTempFile)| {
        Sample::new([file.path()]).unwrap().named(format!("g{number}"))
    };
    let references = Vec::from_iter(files.iter().enumerate().map(named));
    let sample = file(&fasta(sample));
    screen(&Sample::new([sample.path()]).unwrap(), &references, options, resources).unwrap()
}

/// `rows` has the sequences of each row.
fn check(screening: &Screening, sample: &[Vec<u8>], rows: &[Sequences]) {
    let Screening { k, forward, ref references } = *screening;
    let counts = plain_counts(sample, k, forward);
    let sets =
        rows.iter().map(|row| BTreeSet::from_iter(plain_counts(row, k, forward).into_keys()));
    let sets = Vec::from_iter(sets);
    let mut best = BTreeMap::new();
    for (set, row) in sets.iter().zip(references) {
        for kmer in set {
            let best = best.entry(kmer).or_insert(row.identity);
            *best = row.identity.max(*best);
        }
    }
    assert_eq!(references.len(), rows.len());
    for (set, row) in sets.iter().zip(references) {
        let found = || set.iter().filter(|kmer| counts.contains_key(*kmer));
        let claimed = found().filter(|kmer| best[kmer] == row.identity);
        let expected = [set.len(), found().count(), claimed.count()].map(|kmers| kmers as u64);
        assert_eq!([row.kmers, row.found, row.claimed_kmers], expected, "k={k}: {row:?}");
    }
}

fn options(k: usize) -> ScreenOptions {
    ScreenOptions::new().counting(CountOptions::new().k(k))
}

fn rows_are_those_of_plain_sets(device: Device) {
    let (sample, references) = mixture();
    let records = Vec::from_iter(references.iter().flatten().map(|record| vec![record.clone()]));
    let resources = on(device).chunk_size(700);
    for (k, forward) in [(5, false), (31, false), (32, true), (64, false), (66, false), (128, true)]
    {
        let options = ScreenOptions::new().counting(CountOptions::new().k(k).forward(forward));
        let whole = run(&sample, &references, &options, &resources);
        check(&whole, &sample, &references);
        assert!(whole.references.iter().zip(0..).all(|(row, at)| row.name == format!("g{at}")));
        check(&run(&sample, &references, &options.per_record(true), &resources), &sample, &records);
    }
}

/// The set then takes rounds, the claim goes by ranges of entries, and on the CPU the index has parts.
fn little_room_changes_nothing(device: Device) {
    let (mut sample, references) = mixture();
    sample.push(dna(&mut Rng::with_seed(3), 20_000, b"ACGT"));
    let usual = run(&sample, &references, &options(21), &on(Device::Cpu));
    let tight = ScreenOptions { room: Some(20_000), ..options(21) };
    let resources = if let Device::Cpu = device { on(device).memory(400_000) } else { on(device) };
    let found = run(&sample, &references, &tight, &resources);
    check(&found, &sample, &references);
    assert_eq!(format!("{found:?}"), format!("{usual:?}"));
}

fn many_records_fill_several_groups(device: Device) {
    let genome = dna(&mut Rng::with_seed(4), 4300, b"ACGT");
    let genes = Vec::from_iter(genome.windows(14).map(<[u8]>::to_vec));
    let sample = [genome[..2000].to_vec(), genome[4200..].to_vec()];
    let found =
        run(&sample, std::slice::from_ref(&genes), &options(11).per_record(true), &on(device));
    check(&found, &sample, &Vec::from_iter(genes.into_iter().map(|gene| vec![gene])));
    assert!(found.references.iter().zip(0..).all(|(row, at)| row.name == format!("r{at}")));
}

/// A card does not count at this k, but looks up.
fn tables_are_references_too(device: Device) {
    let (sample, references) = mixture();
    let (counting, cpu) = (CountOptions::new().k(200), on(Device::Cpu));
    let count = |sequences| crate::count_sequences(sequences, &counting, &cpu).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("saved.kff");
    count(&references[0]).save(&saved, &cpu).unwrap();
    let tables = [Sample::new([&saved]).unwrap(), count(&references[1]).into()];
    let table = count(&sample).into();
    let found = screen(&table, &tables, &ScreenOptions::new(), &on(device)).unwrap();
    check(&found, &sample, &references[..2]);
    let by_record = screen(&table, &tables, &ScreenOptions::new().per_record(true), &on(device));
    assert!(matches!(by_record, Err(Error::Usage(_))));
}
