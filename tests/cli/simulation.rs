//! Seeded genomes, and reads of them.

use fastrand::Rng;

pub fn genome(seed: u64, length: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    (0..length).map(|_| char::from(b"ACGT"[rng.usize(..4)])).collect()
}

/// A copy with about this share of its bases changed.
pub fn mutated(seed: u64, bases: &str, share: f64) -> String {
    let mut rng = Rng::with_seed(seed);
    let change = |base: char| match rng.f64() < share {
        true => "ACGT".chars().filter(|&other| other != base).nth(rng.usize(..3)).unwrap(),
        false => base,
    };
    bases.chars().map(change).collect()
}

/// Reads of 100 bases at this depth, with 0.5% errors.
pub fn reads(seed: u64, genome: &str, depth: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let read = |_| {
        let start = rng.usize(..=genome.len() - 100);
        mutated(rng.u64(..), &genome[start..start + 100], 0.005)
    };
    (0..genome.len() * depth / 100).map(read).collect()
}

/// Each name ends with `mark`.
pub fn fastq(reads: &[String], mark: &str) -> String {
    let record = |(number, read): (usize, &String)| {
        format!("@r{number}{mark}\n{read}\n+\n{}\n", "I".repeat(read.len()))
    };
    reads.iter().enumerate().map(record).collect()
}

pub fn fasta(records: &[impl AsRef<str>]) -> String {
    let record =
        |(number, bases): (usize, &_)| format!(">s{number}\n{}\n", AsRef::<str>::as_ref(bases));
    records.iter().enumerate().map(record).collect()
}

/// The cells of a column of tab-separated rows under a header.
pub fn column(rows: &str, name: &str) -> Vec<String> {
    let mut lines = rows.lines().map(|line| line.split('\t'));
    let place = lines.next().unwrap().position(|heading| heading == name).unwrap();
    lines.map(|mut cells| cells.nth(place).unwrap().into()).collect()
}
