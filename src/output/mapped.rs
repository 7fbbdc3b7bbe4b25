//! Fills a file through a mapping. Writes to one file take turns, but stores to its pages do not.

use std::io::{Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

use super::codec::Codec;
use super::file::Output;
use crate::error::{InFile, Result};
use crate::system;

/// Files are mapped in huge pages. With small ones, threads queue for each other's faults.
const HUGE_PAGE: usize = 1 << 21;
/// The least bytes that are mapped at a time.
pub(crate) const MAPPING: usize = 1 << 26;
/// A shorter file is not worth mapping.
const LEAST_FILE: u64 = 1 << 23;

/// Whole huge pages of a file, which has disk space for them.
pub(super) struct Mapping {
    memory: MmapRaw,
    in_file: Range<u64>,
}

/// Bytes of an output that nothing else writes to. Any thread may fill them.
pub(crate) struct Place {
    mapping: Arc<Mapping>,
    range: Range<usize>,
}

impl Place {
    pub fn bytes(&mut self) -> &mut [u8] {
        let start = self.mapping.memory.as_mut_ptr().wrapping_add(self.range.start);
        // SAFETY: the range lies in the mapping, and in no other place. No other program knows of the
        // file before it is complete, and its output shortens it only when no place is in use.
        unsafe { std::slice::from_raw_parts_mut(start, self.range.len()) }
    }

    /// Its part of each huge page, with the offsets that this has in the whole.
    pub(super) fn into_pages(self) -> Vec<(Range<usize>, Self)> {
        let Range { start, end } = self.range;
        let pages = (start / HUGE_PAGE * HUGE_PAGE..end).step_by(HUGE_PAGE);
        let part = |page: usize| {
            let range = page.max(start)..end.min(page + HUGE_PAGE);
            (range.start - start..range.end - start, Self { mapping: self.mapping.clone(), range })
        };
        pages.map(part).collect()
    }

    /// Takes its pages out of the process's memory. They stay in the file.
    pub(super) fn release(&mut self) {
        let Range { start, end } = self.range;
        let memory = &self.mapping.memory;
        // SAFETY: a shared mapping of a file keeps its content, so no byte changes.
        _ = unsafe { memory.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start) };
    }
}

impl Output {
    /// Passes over the next bytes of a large plain file on a local disk, for the caller to fill.
    ///
    /// Returns `None` for any other output, and if the file system refuses the space or the mapping.
    /// A write then succeeds, or says why not.
    pub(crate) fn place(&mut self, bytes: usize) -> Result<Option<Place>> {
        let is_plain = self.codec == Codec::None && self.csv.is_none();
        if !(is_plain && self.is_own_file() && self.length + bytes as u64 >= LEAST_FILE) {
            return Ok(None);
        }
        self.flush()?;
        let start = self.file.stream_position().in_file(&self.name)?;
        let end = start + bytes as u64;
        if self.mapping.as_ref().is_none_or(|mapping| mapping.in_file.end < end) {
            self.mapping = self.map(start..end).map(Arc::new);
        }
        let Some(mapping) = self.mapping.clone() else { return Ok(None) };
        self.length += bytes as u64;
        self.file.seek(SeekFrom::Start(end)).in_file(&self.name)?;
        let offset = (start - mapping.in_file.start) as usize;
        Ok(Some(Place { mapping, range: offset..offset + bytes }))
    }

    /// A store to a mapping cannot report a full disk, so the space is taken first.
    fn map(&mut self, needed: Range<u64>) -> Option<Mapping> {
        let start = needed.start - needed.start % HUGE_PAGE as u64;
        let len = ((needed.end - start) as usize).max(MAPPING).next_multiple_of(HUGE_PAGE);
        let in_file = start..start + len as u64;
        if !system::is_local(&self.file) {
            return None;
        }
        // Even an attempt that fails may have lengthened the file.
        self.reserved = self.reserved.max(in_file.end);
        system::allocate(&self.file, in_file.clone()).then_some(())?;
        let memory = MmapOptions::new().offset(start).len(len).map_raw(&self.file).ok()?;
        _ = memory.advise(Advice::HugePage);
        Some(Mapping { memory, in_file })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Sink;

    #[test]
    fn places_and_writes_give_one_file_in_any_order_of_filling() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mixed");
        let mut output = Output::create(&path).unwrap();
        let is_local = system::is_local(&output.file);
        assert!(output.place(100).unwrap().is_none());
        assert_eq!(output.place(2 * MAPPING).unwrap().is_some(), is_local);
        assert!(output.start_over());

        let (mut expected, mut places) = (Vec::new(), Vec::new());
        for (byte, size) in (1..).zip([9 << 20, 5, 0, MAPPING - (8 << 20), HUGE_PAGE + 1]) {
            output.write(b"between").unwrap();
            expected.extend(b"between");
            expected.resize(expected.len() + size, byte);
            match output.place(size).unwrap().map(Place::into_pages) {
                Some(pages) => places.extend(pages.into_iter().map(|page| (byte, page))),
                None => output.write(&vec![byte; size]).unwrap(),
            }
        }
        assert_eq!(places.len() > 30, is_local);
        for (byte, (range, mut place)) in places.into_iter().rev() {
            place.bytes().copy_from_slice(&vec![byte; range.len()]);
            place.release();
        }
        Output::finish([output]).unwrap();
        assert!(std::fs::read(path).unwrap() == expected);
    }
}
