//! Keeps lists in memory while there is room, and in a scratch file after that.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use crate::error::{InFile, Result};
use crate::output::{ScratchIn, scratch_file};
use crate::pipeline::lock;

/// The bytes that are still free of some memory.
pub(crate) struct Budget(AtomicUsize);

/// Bytes that return to their budget when this is dropped.
pub(crate) struct Lease<'a>(&'a Budget, usize);

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(bytes.into())
    }

    pub fn lease(&self, bytes: usize) -> Option<Lease<'_>> {
        let taken = self.0.try_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        taken.ok().map(|_| Lease(self, bytes))
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_add(self.1, Relaxed);
    }
}

/// The memory and the folder that all spill files of a run share.
pub(crate) struct SpillPolicy<'a> {
    budget: Budget,
    folder: &'a Path,
    spilled: AtomicU64,
}

impl<'a> SpillPolicy<'a> {
    pub fn new(bytes: usize, folder: &'a Path) -> Self {
        Self { budget: Budget::new(bytes), folder, spilled: 0.into() }
    }

    /// The bytes written to scratch files so far.
    pub fn spilled(&self) -> u64 {
        self.spilled.load(Relaxed)
    }
}

/// Its lists share one scratch file, which goes when the last of them does.
pub(crate) struct SpillFile<'a> {
    spill: &'a SpillPolicy<'a>,
    /// With its length.
    file: Mutex<Option<(Arc<File>, u64)>>,
}

pub(crate) enum SpillableList<'a, T> {
    Held { items: Vec<T>, _lease: Lease<'a> },
    Spilled { file: Arc<File>, offset: u64, len: usize, folder: &'a Path },
}

impl<'a> SpillFile<'a> {
    pub fn new(spill: &'a SpillPolicy<'a>) -> Self {
        Self { spill, file: Mutex::default() }
    }

    /// Takes the list if it stays in memory, and otherwise leaves it to be reused.
    pub fn put<T: Pod>(&self, items: &mut Vec<T>) -> Result<SpillableList<'a, T>> {
        let SpillPolicy { budget, folder, spilled } = self.spill;
        if let Some(_lease) = budget.lease(items.capacity() * size_of::<T>()) {
            return Ok(SpillableList::Held { items: std::mem::take(items), _lease });
        }
        let bytes: &[u8] = bytemuck::cast_slice(items);
        let mut shared = lock(&self.file);
        let (file, offset) =
            shared.take().map_or_else(|| scratch_file(folder).map(|file| (file.into(), 0)), Ok)?;
        *shared = Some((file.clone(), offset + bytes.len() as u64));
        drop(shared);
        file.write_all_at(bytes, offset).in_file(ScratchIn(folder))?;
        spilled.fetch_add(bytes.len() as u64, Relaxed);
        Ok(SpillableList::Spilled { file, offset, len: items.len(), folder })
    }
}

impl<T: Pod> SpillableList<'_, T> {
    pub fn len(&self) -> usize {
        match self {
            Self::Held { items, .. } => items.len(),
            Self::Spilled { len, .. } => *len,
        }
    }

    /// Some of the items, which are read into `buffer` unless they are in memory.
    pub fn read<'a>(&'a self, range: Range<usize>, buffer: &'a mut Vec<T>) -> Result<&'a [T]> {
        match self {
            Self::Held { items, .. } => Ok(&items[range]),
            Self::Spilled { file, offset, folder, .. } => {
                buffer.resize(buffer.len().max(range.len()), T::zeroed());
                let items = &mut buffer[..range.len()];
                let offset = offset + (range.start * size_of::<T>()) as u64;
                file.read_exact_at(bytemuck::cast_slice_mut(items), offset)
                    .in_file(ScratchIn(folder))?;
                Ok(items)
            }
        }
    }
}
