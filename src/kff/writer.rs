//! The pieces of the two kinds of KFF file that superk writes: super-k-mers, and tables of counts.

use super::{ENCODING, MAGIC};

/// The most k-mers in a block of super-k-mers.
pub(crate) const BLOCK_KMERS: usize = 255;

fn header(unique: bool, canonical: bool) -> Vec<u8> {
    [MAGIC, &[1, 0, ENCODING, unique.into(), canonical.into(), 0, 0, 0, 0]].concat()
}

fn variables(values: &[(&str, u64)]) -> Vec<u8> {
    let mut bytes = section(b'v', values.len() as u64).to_vec();
    for (name, value) in values {
        bytes.extend([name.as_bytes(), b"\0", &value.to_be_bytes()].concat());
    }
    bytes
}

fn section(kind: u8, entries: u64) -> [u8; 9] {
    let mut bytes = [kind; 9];
    bytes[1..].copy_from_slice(&entries.to_be_bytes());
    bytes
}

/// What comes before this many blocks.
pub(crate) fn raw_section(blocks: u64) -> [u8; 9] {
    section(b'r', blocks)
}

/// The start of a file of super-k-mers. Raw sections and `MAGIC` follow.
pub(crate) fn sequences_header(k: usize) -> Vec<u8> {
    let values = [("k", k as u64), ("max", BLOCK_KMERS as u64), ("data_size", 0), ("ordered", 0)];
    [header(false, false), variables(&values)].concat()
}

/// A sequence in pieces that each fit a block, and overlap by k−1 bases.
pub(crate) fn cut_blocks(letters: &[u8], k: usize) -> impl Iterator<Item = &[u8]> {
    let firsts = (0..letters.len() + 1 - k).step_by(BLOCK_KMERS);
    firsts.map(move |first| &letters[first..letters.len().min(first + BLOCK_KMERS + k - 1)])
}

/// Puts the bytes of a block of upper-case bases.
#[inline(always)]
pub(crate) fn pack_block(letters: &[u8], k: usize, mut put: impl FnMut(u8)) {
    let pack = |quad: [u8; 4]| {
        let letters = u32::from_le_bytes(quad);
        // The product moves the code of byte i to bits 30 − 2i.
        (((letters >> 1 ^ letters >> 2) & 0x0303_0303).wrapping_mul(0x4010_0401) >> 24) as u8
    };
    let (odd, quads) = letters.as_rchunks();
    put((letters.len() + 1 - k) as u8);
    if !odd.is_empty() {
        put(pack(odd.iter().fold([b'A'; 4], |[_, b, c, d], &letter| [b, c, d, letter])));
    }
    quads.iter().for_each(|&quad| put(pack(quad)));
}

/// A sorted table: one raw section of single k-mers with four-byte counts, an index and a footer.
pub(crate) struct TableFrame {
    pub k: usize,
    pub canonical: bool,
}

impl TableFrame {
    /// Its length does not depend on the number of k-mers.
    pub fn before(&self, kmers: u64) -> Vec<u8> {
        let values = [("k", self.k as u64), ("max", 1), ("data_size", 4), ("ordered", 1)];
        [&header(true, self.canonical)[..], &variables(&values), &raw_section(kmers)].concat()
    }

    /// `crc32` is that of the blocks.
    pub fn after(&self, kmers: u64, crc32: u32) -> Vec<u8> {
        let blocks = self.before(kmers).len() as u64;
        let index = blocks + kmers * (self.k.div_ceil(4) as u64 + 4);
        // Places in the index count from its end, where the footer begins.
        let footer = index + 9 + 3 * 9 + 8;
        let places = [(b'v', header(true, true).len() as u64), (b'r', blocks - 9), (b'v', footer)];
        let mut bytes = section(b'i', places.len() as u64).to_vec();
        bytes.extend(
            places.iter().flat_map(|&(kind, place)| section(kind, place.wrapping_sub(footer))),
        );
        bytes.extend([0; 8]);
        // Readers find the footer by its size, which must come last.
        let values = |size| {
            variables(&[("first_index", index), ("crc32", crc32.into()), ("footer_size", size)])
        };
        bytes.extend(values(values(0).len() as u64));
        bytes.extend(MAGIC);
        bytes
    }
}
