//! A KFF file of sorted counts, read in place. KMC's have many sections, each sorted on its own.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use super::Entry;
use super::merge::Sorted;
use crate::dna::drop_bases;
use crate::error::{Error, InFile, Result};
use crate::input::{self, Options, Source};
use crate::kff;
use crate::output::{ScratchIn, scratch_file};

pub(crate) struct Table {
    pub name: Arc<str>,
    pub k: usize,
    pub forward: bool,
    file: File,
    pub(super) sections: Vec<Section>,
}

#[derive(Clone, Copy)]
pub(super) struct Section {
    offset: u64,
    pub entries: u64,
    /// The bytes of a k-mer with its count.
    pub size: usize,
}

impl Table {
    /// A pipe or a compressed file is first copied to a scratch file in `folder`.
    pub fn open(source: &Source, options: &Options, folder: &Path) -> Result<Self> {
        let (name, mut magic) = (source.name.clone(), [0; 3]);
        let plain = source.size().map(|_| source.open()).transpose()?;
        let mut file = match plain {
            Some(file) if file.read_exact_at(&mut magic, 0).is_ok() && magic == kff::MAGIC => file,
            _ => {
                let (start, mut content) =
                    input::peek(input::stream(source, options)?).in_file(&name)?;
                if !start.starts_with(kff::MAGIC) {
                    return Err(not_a_table(&name, "it is not a KFF file"));
                }
                let mut copy = scratch_file(folder)?;
                io::copy(&mut content, &mut copy)
                    .in_file(format_args!("{name}, or {}", ScratchIn(folder)))?;
                copy
            }
        };
        file.rewind().in_file(&name)?;
        let mut reader = kff::Reader::new(BufReader::new(&file)).in_file(&name)?;
        let (k, forward) = (reader.k().unwrap_or(0), !reader.is_canonical());
        if k == 0 || !reader.is_unique() {
            return Err(not_a_table(&name, "a k-mer may be in it more than once"));
        }
        if !reader.is_alphabetical() {
            return Err(not_a_table(&name, "its bases do not sort as A<C<G<T"));
        }
        let mut sections = Vec::new();
        while let Some(section) = reader.section().in_file(&name)? {
            if section.k != k as u64
                || section.max != 1
                || section.minimizer.is_some()
                || section.data_size > 8
            {
                return Err(not_a_table(&name, "its blocks are not single k-mers with counts"));
            } else if !section.ordered {
                return Err(not_a_table(&name, "it is not sorted"));
            }
            let (entries, size) = (section.blocks, k.div_ceil(4) + section.data_size as usize);
            let offset = reader.leave_section().stream_position().in_file(&name)?;
            let end = entries.saturating_mul(size as u64).saturating_add(offset);
            let length = file.metadata().in_file(&name)?.len();
            reader.leave_section().seek(io::SeekFrom::Start(end.min(length))).in_file(&name)?;
            sections.push(Section { offset, entries, size });
        }
        Ok(Self { name, k, forward, file, sections })
    }

    /// Replaces `bytes` with those of some entries of a section.
    pub(super) fn read(
        &self,
        section: Section,
        entries: Range<u64>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        bytes.resize((entries.end - entries.start) as usize * section.size, 0);
        let offset = section.offset + entries.start * section.size as u64;
        self.file.read_exact_at(bytes, offset).in_file(&self.name)
    }

    /// The entry of `size` bytes at the start of `bytes`. One without a count has 1.
    #[inline(always)]
    pub(super) fn decode<const W: usize>(&self, bytes: &[u8], size: usize) -> Entry<W> {
        let packed = self.k.div_ceil(4);
        // The first `length` bytes from a place, in the high bits.
        let word = |at: usize, length: usize| {
            let whole = bytes.get(at..).and_then(<[u8]>::first_chunk).copied();
            let padded =
                || std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0));
            u64::from_be_bytes(whole.unwrap_or_else(padded))
                & !u64::MAX.unbounded_shr(8 * length as u32)
        };
        let mut kmer: [u64; W] =
            std::array::from_fn(|index| word(8 * index, packed.saturating_sub(8 * index)));
        drop_bases(&mut kmer, 4 * packed - self.k);
        let count = match size - packed {
            0 => 1,
            length => word(packed, length) >> (64 - 8 * length),
        };
        Entry { kmer, count: count.try_into().unwrap_or(u32::MAX) }
    }

    /// Each section, to be read from front to back.
    pub(super) fn readers<const W: usize>(&self) -> impl Iterator<Item = Reader<'_, W>> {
        self.sections.iter().map(|&section| Reader {
            table: self,
            section,
            taken: 0,
            last: None,
            bytes: Vec::new(),
        })
    }
}

fn not_a_table(name: &str, cause: &str) -> Error {
    Error::input(
        name,
        format!("not a table of counts: {cause}; `superk count -o TABLE.kff` makes one"),
    )
}

pub(super) struct Reader<'a, const W: usize> {
    table: &'a Table,
    section: Section,
    taken: u64,
    last: Option<[u64; W]>,
    bytes: Vec<u8>,
}

impl<const W: usize> Sorted<W> for Reader<'_, W> {
    /// Entries with a count of 0 are passed over.
    fn read(&mut self, count: usize, entries: &mut Vec<Entry<W>>) -> Result<()> {
        let (goal, size) = (entries.len() + count, self.section.size);
        while entries.len() < goal && self.taken < self.section.entries {
            let range =
                self.taken..self.section.entries.min(self.taken + (goal - entries.len()) as u64);
            self.taken = range.end;
            self.table.read(self.section, range, &mut self.bytes)?;
            for at in (0..self.bytes.len()).step_by(size) {
                let entry = self.table.decode(&self.bytes[at..], size);
                if self.last.replace(entry.kmer) >= Some(entry.kmer) {
                    let cause = "corrupt table: it is marked as sorted, but its k-mers do not rise";
                    return Err(Error::input(&self.table.name, cause));
                }
                if entry.count > 0 {
                    entries.push(entry);
                }
            }
        }
        Ok(())
    }
}
