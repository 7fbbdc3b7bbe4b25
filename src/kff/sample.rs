//! Valid KFF files such as other tools may write, for the tests. It shares no code with the writer.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::testing::dna;

/// The letters of a block, and the count of each of its k-mers if it has counts.
pub type BlockContent = (Vec<u8>, Vec<u32>);

pub struct SampleFile {
    pub bytes: Vec<u8>,
    pub blocks: Vec<BlockContent>,
    /// The codes of A, C, G and T.
    codes: [u8; 4],
}

/// The variables of a section of blocks.
#[derive(Clone, Copy)]
struct BlockVariables {
    k: usize,
    max: usize,
    data_size: usize,
}

pub fn variables(values: &[(&str, usize)]) -> Vec<u8> {
    let mut bytes = vec![b'v'];
    bytes.extend(values.len().to_be_bytes());
    for (name, value) in values {
        bytes.extend(name.bytes().chain([0]).chain(value.to_be_bytes()));
    }
    bytes
}

/// The fewest bytes that tell this many values apart.
fn bytes_for(values: usize) -> usize {
    (0..).find(|bytes| 256_usize.pow(*bytes) >= values).unwrap() as usize
}

impl SampleFile {
    /// Raw and minimizer sections in any encoding, each with variables of its own.
    pub fn of_sequences(rng: &mut Rng) -> Self {
        let mut codes = [0, 1, 2, 3];
        rng.shuffle(&mut codes);
        let mut sample = Self::begin(rng, codes, false);
        let k = rng.usize(1..=70);
        for _ in 0..rng.usize(..5) {
            let max = [1, 2, 200, 255, 300, 70_000][rng.usize(..6)];
            let layout = BlockVariables { k, max, data_size: rng.usize(..=8) };
            let m = rng.usize(1..=k);
            let mut values =
                [("k", k), ("max", max), ("data_size", layout.data_size), ("m", m), ("x", 9)];
            rng.shuffle(&mut values);
            sample.bytes.extend(variables(&values));
            for _ in 0..rng.usize(..3) {
                let minimizer = rng.bool().then(|| dna(rng, m, b"ACGT"));
                sample.put_sequences(rng, layout, minimizer.as_deref());
            }
            if rng.bool() {
                sample.bytes.push(b'i');
                sample.put_number(1, 8);
                sample.bytes.extend([b'r'; 17]);
            }
        }
        sample.bytes.extend(b"KFF");
        sample
    }

    /// A forward table of sections that are each sorted, with counts of any width or none.
    pub fn of_table(rng: &mut Rng) -> Self {
        let mut sample = Self::begin(rng, [0, 1, 2, 3], true);
        let k = rng.usize(1..=70);
        let mut sections = vec![Vec::new(); rng.usize(1..4)];
        for kmer in BTreeSet::from_iter((0..12).map(|_| dna(rng, k, b"ACGT"))) {
            let section = rng.usize(..sections.len());
            sections[section].push(kmer);
        }
        for kmers in sections {
            let data_size = rng.usize(..=8);
            sample.bytes.extend(variables(&[
                ("k", k),
                ("max", 1),
                ("data_size", data_size),
                ("ordered", 1),
            ]));
            sample.bytes.push(b'r');
            sample.put_number(kmers.len() as u64, 8);
            for kmer in kmers {
                sample.put_letters(&kmer);
                let counts = sample.put_counts(rng, 1, data_size);
                sample.blocks.push((kmer, counts));
            }
        }
        sample.bytes.extend(b"KFF");
        sample
    }

    fn begin(rng: &mut Rng, codes: [u8; 4], is_unique: bool) -> Self {
        let encoding = codes.iter().fold(0, |encoding, code| 4 * encoding + code);
        let bytes = vec![b'K', b'F', b'F', 1, 0, encoding, is_unique.into(), 0];
        let mut sample = Self { bytes, blocks: Vec::new(), codes };
        let free_text = &b"KFF\0v"[..rng.usize(..=5)];
        sample.put_number(free_text.len() as u64, 4);
        sample.bytes.extend(free_text);
        sample
    }

    fn put_sequences(&mut self, rng: &mut Rng, layout: BlockVariables, minimizer: Option<&[u8]>) {
        let BlockVariables { k, max, data_size } = layout;
        self.bytes.push(if minimizer.is_some() { b'm' } else { b'r' });
        self.put_letters(minimizer.unwrap_or_default());
        let blocks = rng.u64(..4);
        self.put_number(blocks, 8);
        for _ in 0..blocks {
            let kmers = rng.usize(1..=max.min(280));
            self.put_number(kmers as u64, bytes_for(max));
            let mut letters = dna(rng, kmers + k - 1 - minimizer.map_or(0, <[u8]>::len), b"ACGT");
            let at = rng.usize(..=letters.len());
            if minimizer.is_some() {
                self.put_number(at as u64, bytes_for(max + k - 1));
            }
            self.put_letters(&letters);
            letters.splice(at..at, minimizer.unwrap_or_default().iter().copied());
            let counts = self.put_counts(rng, kmers, data_size);
            self.blocks.push((letters, counts));
        }
    }

    /// Returns what they read as.
    fn put_counts(&mut self, rng: &mut Rng, kmers: usize, data_size: usize) -> Vec<u32> {
        let mut counts = Vec::new();
        for _ in (0..kmers).filter(|_| data_size > 0) {
            let count = rng.u64(..) >> rng.usize(64 - 8 * data_size..64);
            self.put_number(count, data_size);
            counts.push(count.min(u32::MAX.into()) as u32);
        }
        counts
    }

    fn put_number(&mut self, number: u64, size: usize) {
        self.bytes.extend(&number.to_be_bytes()[8 - size..]);
    }

    fn put_letters(&mut self, letters: &[u8]) {
        let code =
            |letter: u8| self.codes[b"ACGT".iter().position(|&base| base == letter).unwrap()];
        let pack = |quad: &[u8]| quad.iter().fold(0, |byte, letter| 4 * byte + code(*letter));
        let packed = Vec::from_iter(letters.rchunks(4).rev().map(pack));
        self.bytes.extend(packed);
    }
}
