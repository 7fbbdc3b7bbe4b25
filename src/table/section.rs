//! The entries of one section of a KFF table: their bytes, and the checks that they must pass.

use std::ops::Range;
use std::sync::Arc;

use super::kff_bytes::{KffBytes, PIECE};
use super::{Entry, Histogram};
use crate::dna::{Kmer, Shape, drop_bases};
use crate::error::{Error, Result};
use crate::kff::{self, Checksum, Edition, PAGE_SUM_SIZE, TableFrame};
use crate::pipeline::Pipeline;
use crate::resources::Runtime;

/// The bytes of entries that a thread reads at a time, and the memory that allows it to.
const PART: usize = 1 << 19;
const MEMORY_A_THREAD: usize = 16 << 20;

pub(super) const NOT_SORTED: &str =
    "corrupt table: it is marked as sorted, but its k-mers do not rise";
const OTHER_STRAND: &str = "its canonical k-mers are not all the smaller of their strands; unless \
                            it is damaged, `superk count` with `-o TABLE.kff` converts it";

pub(super) struct TableSection {
    pub content: Arc<KffBytes>,
    pub k: usize,
    pub forward: bool,
    pub offset: u64,
    pub len: usize,
    /// The bytes of a k-mer with its count.
    pub entry_size: usize,
    pub edition: Edition,
    /// What the footer gives, if this is the file's only section.
    pub crc32: Option<u32>,
}

/// Some entries of a section on their way through a pipeline, with whatever later stages add.
#[derive(Default)]
pub(super) struct SectionPart<const W: usize, T> {
    range: Range<usize>,
    checksum: Checksum,
    pub entries: Vec<Entry<W>>,
    pub work: T,
}

impl TableSection {
    fn bytes(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let start = self.offset + (range.start * self.entry_size) as u64;
        self.content.read(start, range.len() * self.entry_size)
    }

    /// The bytes of some entries and of `lead_in` before them, and the entries' share of the
    /// checksum of all.
    ///
    /// In a table with pages, each page that *begins* among the entries is read to its end and
    /// checked, and those pages are the share. So ranges of any size that follow one another
    /// check each page once, and before any of its entries is used.
    fn summed_bytes(&self, lead_in: usize, range: Range<usize>) -> Result<(Vec<u8>, Checksum)> {
        let first = range.start - lead_in;
        let Edition::Paged(frame) = self.edition else {
            let bytes = self.bytes(first..range.end)?;
            let own = &bytes[lead_in * self.entry_size..];
            let checksum = self.crc32.map(|_| Checksum::of(own)).unwrap_or_default();
            return Ok((bytes, checksum));
        };
        let [start, end] =
            [range.start, range.end].map(|at| at.next_multiple_of(frame.page_entries));
        if start == end {
            return Ok((self.bytes(first..range.end)?, Checksum::default()));
        }
        let mut bytes = self.bytes(first..end.min(self.len))?;
        let pages = &bytes[(start - first) * self.entry_size..];
        let checksum = self.check_pages(frame, start / frame.page_entries, pages)?;
        bytes.truncate((range.end - first) * self.entry_size);
        Ok((bytes, checksum))
    }

    /// Checks the bytes of whole pages from page number `first` on, and returns their checksum.
    fn check_pages(&self, frame: TableFrame, first: usize, bytes: &[u8]) -> Result<Checksum> {
        let pages = bytes.chunks(frame.page_entries * self.entry_size);
        let before = self.len * self.entry_size
            + frame.before_page_sums(self.len as u64).len()
            + first * PAGE_SUM_SIZE;
        let sums = self.content.read(self.offset + before as u64, pages.len() * PAGE_SUM_SIZE)?;
        let mut all = Checksum::default();
        for ((number, page), stored) in (first as u64..).zip(pages).zip(sums.chunks(PAGE_SUM_SIZE))
        {
            let checksum = Checksum::of(page);
            if stored != kff::page_sum(number, checksum.crc32) {
                return Err(Error::input(&self.content.name, kff::WRONG_CHECKSUM));
            }
            all.append(checksum);
        }
        Ok(all)
    }

    /// Appends some entries. If the table has pages, all that hold these entries are checked.
    pub fn read<const W: usize>(
        &self,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<()> {
        let Edition::Paged(frame) = self.edition else {
            return self.read_unchecked(range, entries);
        };
        let before = range.start % frame.page_entries;
        let (bytes, _) = self.summed_bytes(0, range.start - before..range.end)?;
        self.decode_all(&bytes[before * self.entry_size..], entries);
        Ok(())
    }

    pub fn read_unchecked<const W: usize>(
        &self,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<()> {
        self.bytes(range).map(|bytes| self.decode_all(&bytes, entries))
    }

    /// The spectrum of all its entries, which are checked on all threads.
    pub fn histogram<const W: usize>(&self, runtime: Runtime) -> Result<Histogram> {
        let mut histogram = Histogram::default();
        let mut checksum = Checksum::default();
        self.parts::<W, Histogram>(&mut checksum, runtime)
            .parallel(|SectionPart { entries, work, .. }| {
                *work = Histogram::default();
                entries.iter().for_each(|entry| work.add(entry.count, 1));
                Ok(())
            })
            .ordered(|part| {
                histogram.add_all(part.work.rows());
                Ok(())
            })
            .on_at_most(runtime.host_memory()? / MEMORY_A_THREAD)
            .run(runtime.pool)?;
        self.check_sum(checksum).map(|()| histogram)
    }

    /// The stages that read and check all entries, and add up their `checksum`, which is then for the
    /// caller to compare. A merge would do this on one thread, which takes ten times as long.
    pub fn parts<'a, const W: usize, T: Default + Send>(
        &'a self,
        checksum: &'a mut Checksum,
        runtime: Runtime<'a>,
    ) -> Pipeline<'a, SectionPart<W, T>> {
        let step = PART / size_of::<Entry<W>>();
        let mut starts = (0..self.len).step_by(step);
        Pipeline::new(move |part: &mut SectionPart<W, T>| {
            runtime.monitor.check()?;
            Ok(starts.next().map(|start| part.range = start..self.len.min(start + step)).is_some())
        })
        .parallel(|part| {
            part.entries.clear();
            part.checksum = SectionReader::read_apart(self, part.range.clone(), &mut part.entries)?;
            Ok(())
        })
        .ordered(|part| {
            checksum.append(part.checksum);
            Ok(())
        })
    }

    /// The checksum of all its bytes. An error from `go_on` stops the reading.
    pub fn sum(&self, go_on: impl Fn() -> Result<()>) -> Result<Checksum> {
        let mut checksum = Checksum::default();
        let step = PIECE / self.entry_size;
        for start in (0..self.len).step_by(step) {
            go_on()?;
            checksum.update(&self.bytes(start..self.len.min(start + step))?);
        }
        Ok(checksum)
    }

    /// Whether this is a table of version 1 or 2, or any other that can only be checked whole.
    pub fn is_unpaged(&self) -> bool {
        match self.edition {
            Edition::Unpaged => true,
            Edition::Paged(_) => false,
            Edition::Other => self.crc32.is_some(),
        }
    }

    /// Checks that no base lies before a k-mer in its bytes, where the head has no checksum. One
    /// there shows that k has changed.
    fn check_padding(&self, bytes: &[u8]) -> Result<()> {
        let padding = !(u8::MAX >> (2 * (self.k.wrapping_neg() % 4)));
        let mut firsts = bytes.iter().step_by(self.entry_size);
        if self.edition == Edition::Unpaged && firsts.any(|byte| byte & padding != 0) {
            return Err(Error::input(
                &self.content.name,
                format!("corrupt table: {}", kff::MISFIT),
            ));
        }
        Ok(())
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
        section: &TableSection,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<()> {
        let before = entries.len();
        let is_last = range.end == section.len;
        let (bytes, checksum) = section.summed_bytes(0, range)?;
        self.checksum.append(checksum);
        if is_last {
            section.check_sum(self.checksum)?;
        }
        section.check_padding(&bytes)?;
        section.decode_all(&bytes, entries);
        self.check(section, entries, before)
    }

    /// Appends entries as `read` does, for any range on any thread. The caller uses a range only
    /// once those before it have passed, joins the checksums, and checks that.
    pub fn read_apart(
        section: &TableSection,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<Checksum> {
        let before = entries.len();
        // The entry before the range is read with it, for the order.
        let lead_in = range.start.min(1);
        let (bytes, checksum) = section.summed_bytes(lead_in, range)?;
        let (earlier, own) = bytes.split_at(lead_in * section.entry_size);
        let last = (!earlier.is_empty()).then(|| section.decode(earlier).kmer);
        section.check_padding(own)?;
        section.decode_all(own, entries);
        Self { last, checksum }.check(section, entries, before).map(|()| checksum)
    }

    /// Checks the entries after the first `before`, and drops those with a count of 0.
    fn check(
        &mut self,
        section: &TableSection,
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
