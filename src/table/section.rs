//! The entries of one section of a KFF table: their bytes, and the checks that they must pass.

use std::ops::Range;
use std::sync::Arc;

use super::Entry;
use super::file::Content;
use crate::dna::{Kmer, Shape, drop_bases};
use crate::error::{Error, Result};
use crate::kff::{self, Checksum};

pub(super) const NOT_SORTED: &str =
    "corrupt table: it is marked as sorted, but its k-mers do not rise";
const OTHER_STRAND: &str = "its canonical k-mers are not all the smaller of their strands; unless \
                            it is damaged, `superk count` with `-o TABLE.kff` converts it";

pub(super) struct Section {
    pub content: Arc<Content>,
    pub k: usize,
    pub forward: bool,
    pub offset: u64,
    pub len: usize,
    /// The bytes of a k-mer with its count.
    pub entry_size: usize,
    /// What the footer gives, if this is the file's only section.
    pub crc32: Option<u32>,
}

impl Section {
    pub fn bytes(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let start = self.offset + (range.start * self.entry_size) as u64;
        self.content.read(start, range.len() * self.entry_size)
    }

    /// Appends some entries, and returns their bytes.
    pub fn read<const W: usize>(
        &self,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<Vec<u8>> {
        let bytes = self.bytes(range)?;
        self.decode_all(&bytes, entries);
        Ok(bytes)
    }

    /// Compares the checksum of all its bytes with the footer's.
    pub fn check_sum(&self, checksum: Checksum) -> Result<()> {
        match self.crc32 {
            Some(expected) if expected != checksum.crc32 => {
                Err(Error::input(&self.content.name, kff::WRONG_CHECKSUM))
            }
            _ => Ok(()),
        }
    }

    fn decode_all<const W: usize>(&self, bytes: &[u8], entries: &mut Vec<Entry<W>>) {
        let indices = 0..bytes.len() / self.entry_size;
        entries.extend(indices.map(|index| self.decode(&bytes[index * self.entry_size..])));
    }

    /// The entry at the start of `bytes`. One without a count has 1.
    #[inline(always)]
    fn decode<const W: usize>(&self, bytes: &[u8]) -> Entry<W> {
        let packed = self.k.div_ceil(4);
        let mut kmer: Kmer<W> = std::array::from_fn(|index| {
            high_bytes(bytes, 8 * index, packed.saturating_sub(8 * index))
        });
        drop_bases(&mut kmer, 4 * packed - self.k);
        let count = match self.entry_size - packed {
            0 => 1,
            length => high_bytes(bytes, packed, length) >> (64 - 8 * length),
        };
        Entry { kmer, count: count.try_into().unwrap_or(u32::MAX) }
    }
}

/// Up to eight of the `length` bytes from a place, in the high bits of a word.
#[inline(always)]
fn high_bytes(bytes: &[u8], at: usize, length: usize) -> u64 {
    let whole = bytes.get(at..).and_then(<[u8]>::first_chunk).copied();
    let padded = || std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0));
    u64::from_be_bytes(whole.unwrap_or_else(padded)) & !u64::MAX.unbounded_shr(8 * length as u32)
}

/// What the checks must remember of the entries so far.
#[derive(Default)]
pub(super) struct SectionReader<const W: usize> {
    last: Option<Kmer<W>>,
    checksum: Checksum,
}

impl<const W: usize> SectionReader<W> {
    /// Appends the entries that follow those read so far, but for those with a count of 0.
    pub fn read(
        &mut self,
        section: &Section,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<()> {
        let before = entries.len();
        let is_last = range.end == section.len;
        let bytes = section.read(range, entries)?;
        if section.crc32.is_some() {
            self.checksum.update(&bytes);
            if is_last {
                section.check_sum(self.checksum)?;
            }
        }
        self.check(section, entries, before)
    }

    /// As `read`, for any stretch on any thread. The caller joins the checksums, and checks that.
    pub fn read_apart(
        section: &Section,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<Checksum> {
        let before = entries.len();
        // The entry before the stretch is read with it, for the order.
        let first = range.start.saturating_sub(1);
        let bytes = section.bytes(first..range.end)?;
        let (earlier, own) = bytes.split_at((range.start - first) * section.entry_size);
        let last = (!earlier.is_empty()).then(|| section.decode(earlier).kmer);
        let mut reader = Self { last, checksum: Checksum::default() };
        reader.checksum.update(own);
        section.decode_all(own, entries);
        reader.check(section, entries, before).map(|()| reader.checksum)
    }

    /// Checks the entries after the first `before`, and drops those with a count of 0.
    fn check(
        &mut self,
        section: &Section,
        entries: &mut Vec<Entry<W>>,
        before: usize,
    ) -> Result<()> {
        let fault = |cause| Err(Error::input(&section.content.name, cause));
        let shape = Shape::new(section.k, section.forward);
        let mut rises = true;
        let mut has_other_strands = false;
        let mut has_zeros = false;
        let mut last = self.last;
        for &Entry { kmer, count } in &entries[before..] {
            rises &= last.replace(kmer) < Some(kmer);
            has_other_strands |= shape.reverse_complement(kmer) < kmer;
            has_zeros |= count == 0;
        }
        self.last = last;
        if !rises {
            return fault(NOT_SORTED);
        }
        if has_other_strands && !section.forward {
            return fault(OTHER_STRAND);
        }
        if has_zeros {
            entries.extract_if(before.., |entry| entry.count == 0).for_each(drop);
        }
        Ok(())
    }
}
