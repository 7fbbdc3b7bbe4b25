//! What the unit tests share: awkward sequences, and input from memory.

use std::io::Read;

use fastrand::Rng;

use crate::gpu::{Device, Gpu};
pub(crate) use crate::input::probe::{chunks_of, file, reads};
use crate::output::Output;
use crate::resources::Resources;

/// Fails without a GPU, so that no test passes by skipping.
pub fn gpu() -> &'static Gpu {
    Gpu::open(None).unwrap()
}

/// The size of a test's input. The stand-in driver of `tests/stand_in` is too slow for large ones.
pub fn size(on_a_card: usize, on_the_stand_in: usize) -> usize {
    if std::env::var_os("STAND_IN").is_some() { on_the_stand_in } else { on_a_card }
}

/// The cases of a sweep: all in an optimized build, and otherwise every eleventh.
pub fn swept<I: Iterator>(cases: I) -> impl Iterator<Item = I::Item> {
    cases.step_by(if cfg!(debug_assertions) { 11 } else { 1 })
}

pub fn on_gpu() -> Device {
    Device::Gpu(gpu())
}

/// Three threads, and this device without a fallback.
pub fn on(device: Device) -> Resources {
    Resources::new().threads(3).device(device.choice())
}

pub fn dna(rng: &mut Rng, length: usize, letters: &[u8]) -> Vec<u8> {
    (0..length).map(|_| letters[rng.usize(..letters.len())]).collect()
}

/// Reads of 100 bases that cover a genome so many times, with a wrong base in about every fourth.
pub fn reads_of(rng: &mut Rng, genome: &[u8], depth: usize) -> Vec<Vec<u8>> {
    let read = |_| {
        let mut read = genome[rng.usize(..=genome.len() - 100)..][..100].to_vec();
        if let Some(base) = read.get_mut(rng.usize(..300)) {
            *base = b"ACGT"[rng.usize(..4)];
        }
        read
    };
    (0..genome.len() * depth / 100).map(read).collect()
}

/// Every short length, lengths around words and blocks, breaks, repeats and palindromes.
pub fn awkward(seed: u64) -> Vec<Vec<u8>> {
    let rng = &mut Rng::with_seed(seed);
    let lengths = (0..70).chain([255, 256, 257, 511, 513, 2049, 4100]);
    let mut sequences = Vec::from_iter(lengths.map(|length| dna(rng, length, b"ACGT")));
    let half = dna(rng, 150, b"ACGT");
    sequences.extend([
        vec![b'A'; 4500],
        vec![b'T'; 300],
        vec![b'N'; 90],
        b"AT".repeat(200),
        dna(rng, 7, b"ACGT").repeat(60),
        [half.clone(), bio::alphabets::dna::revcomp(half)].concat(),
        dna(rng, 900, &[b"ACGT".repeat(12), b"N".into()].concat()),
        dna(rng, 400, b"acgtACGTU"),
        dna(rng, 600, b"AT"),
        dna(rng, 500, &[b"ACGT".repeat(30), b"RY.-".into()].concat()),
    ]);
    sequences
}

/// The records are named r0, r1 and so on.
pub fn fasta(sequences: &[Vec<u8>]) -> Vec<u8> {
    let record = |(index, bases): (usize, &Vec<u8>)| {
        [format!(">r{index} note\n").as_bytes(), bases, b"\n"].concat()
    };
    sequences.iter().enumerate().flat_map(record).collect()
}

/// What `write` puts in an output file.
pub fn written(write: impl FnOnce(&mut Output)) -> Vec<u8> {
    let file = file(b"");
    let mut output = Output::create(file.path()).unwrap();
    write(&mut output);
    Output::finish([output]).unwrap();
    std::fs::read(file.path()).unwrap()
}

/// The content of each member of BGZF, by zlib's inflater. Each must be as long as its header says.
pub fn inflate_bgzf(mut members: &[u8]) -> Vec<Vec<u8>> {
    let mut contents = Vec::new();
    while !members.is_empty() {
        assert_eq!(members[..16], *b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0");
        let size = usize::from(u16::from_le_bytes([members[16], members[17]])) + 1;
        let mut member = members.split_off(..size).unwrap();
        let mut content = Vec::new();
        flate2::bufread::GzDecoder::new(&mut member).read_to_end(&mut content).unwrap();
        assert!(member.is_empty());
        contents.push(content);
    }
    contents
}

/// Neumaier's sum, whose error does not grow with the count.
pub fn compensated_sum(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, lost) = values.fold((0.0_f64, 0.0), |(sum, lost), value| {
        let (large, small) = if sum.abs() >= value.abs() { (sum, value) } else { (value, sum) };
        (sum + value, lost + (large - (sum + value) + small))
    });
    sum + lost
}

/// Makes two tests of each function that takes a device. An attribute goes to that of the CPU.
macro_rules! on_both_devices {
    ($($(#[$attribute:meta])? $test:ident),*) => {$(
        mod $test {
            #[test]
            $(#[$attribute])?
            fn on_the_cpu() {
                super::$test($crate::gpu::Device::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn on_the_gpu() {
                super::$test($crate::testing::on_gpu());
            }
        }
    )*};
}

pub(crate) use on_both_devices;
