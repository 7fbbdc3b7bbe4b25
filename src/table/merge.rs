//! Merges sorted tables into one output.
//!
//! One thread takes from every table the entries up to a common bound. Any thread then sorts and
//! formats that window, so no heap is walked for each entry.

use std::collections::VecDeque;
use std::path::Path;

use bytemuck::Zeroable;
use rayon::ThreadPool;

use super::Entry;
use super::Format;
use super::sort::sort;
use crate::dna::Shape;
use crate::error::Result;
use crate::kff::TableFrame;
use crate::output::{Output, Piece};
use crate::pipeline::Pipeline;
use crate::spill::{SpillFile, SpillableList};

/// The bytes of entries in a window, unless there are very many tables.
const WINDOW: usize = 3 << 18;
/// The fewest entries to look ahead in a table, and to read from it at once.
const LEAST: (usize, usize) = (32, 256);

/// Entries whose k-mers strictly rise.
pub(crate) trait Sorted<const W: usize>: Send {
    /// Appends the next `count` entries, or all that are left.
    fn read(&mut self, count: usize, entries: &mut Vec<Entry<W>>) -> Result<()>;
}

/// The parts of a table in memory or spilled, and how much of the first has been read.
struct StoredRun<'a, const W: usize>(VecDeque<SpillableList<'a, Entry<W>>>, usize);

pub(crate) fn stored_run<'a, const W: usize>(
    parts: Vec<SpillableList<'a, Entry<W>>>,
) -> Box<dyn Sorted<W> + 'a> {
    Box::new(StoredRun(parts.into(), 0))
}

impl<const W: usize> Sorted<W> for StoredRun<'_, W> {
    fn read(&mut self, count: usize, entries: &mut Vec<Entry<W>>) -> Result<()> {
        let (Self(parts, taken), goal) = (self, entries.len() + count);
        while let Some(part) = parts.front().filter(|_| entries.len() < goal) {
            let end = part.len().min(*taken + goal - entries.len());
            entries.extend_from_slice(part.read(*taken..end, &mut Vec::new())?);
            *taken = end;
            if end == part.len() {
                *taken = 0;
                parts.pop_front();
            }
        }
        Ok(())
    }
}

struct Cursor<'a, const W: usize> {
    table: Box<dyn Sorted<W> + 'a>,
    buffer: Vec<Entry<W>>,
    taken: usize,
}

impl<const W: usize> Cursor<'_, W> {
    /// The next `count` entries, or all that are left.
    fn ahead(&mut self, count: usize) -> Result<&[Entry<W>]> {
        if self.buffer.len() - self.taken < count {
            self.buffer.drain(..std::mem::take(&mut self.taken));
            self.table.read(count.max(LEAST.1), &mut self.buffer)?;
        }
        Ok(&self.buffer[self.taken..self.buffer.len().min(self.taken + count)])
    }
}

#[derive(Default)]
struct Window<const W: usize> {
    entries: Vec<Entry<W>>,
    spare: Vec<Entry<W>>,
    piece: Piece,
}

/// Replaces `window` with the entries that come next. Equal k-mers never part between windows.
fn take_window<const W: usize>(
    cursors: &mut [Cursor<W>],
    window: &mut Vec<Entry<W>>,
) -> Result<()> {
    let ahead = (WINDOW / size_of::<Entry<W>>() / cursors.len().max(1)).max(LEAST.0);
    window.clear();
    if let [only] = cursors {
        return only.table.read(ahead, window);
    }
    let mut bound = [u64::MAX; W];
    for cursor in cursors.iter_mut() {
        bound = cursor.ahead(ahead)?.get(ahead - 1).map_or(bound, |last| bound.min(last.kmer));
    }
    for Cursor { buffer, taken, .. } in cursors {
        let count = buffer[*taken..].partition_point(|entry| { entry.kmer } <= bound);
        window.extend_from_slice(&buffer[*taken..][..count]);
        *taken += count;
    }
    Ok(())
}

/// The stages that fill each window with the next entries of all tables, in order.
fn windows<'a, const W: usize>(tables: Vec<Box<dyn Sorted<W> + 'a>>) -> Pipeline<'a, Window<W>> {
    let is_sorted = tables.len() == 1;
    let cursor = |table| Cursor { table, buffer: Vec::new(), taken: 0 };
    let mut cursors = Vec::from_iter(tables.into_iter().map(cursor));
    Pipeline::new(move |Window { entries, .. }: &mut Window<W>| {
        take_window(&mut cursors, entries).map(|()| !entries.is_empty())
    })
    .parallel(move |Window { entries, spare, .. }| {
        if !is_sorted {
            spare.resize(entries.len(), Entry::zeroed());
            sort(entries, spare);
            std::mem::swap(entries, spare);
        }
        Ok(())
    })
}

/// Merges tables into a spill file until one window can look ahead in all that are left. Without this,
/// memory would grow with their number.
pub(crate) fn condense<'a, const W: usize>(
    tables: &mut Vec<Box<dyn Sorted<W> + 'a>>,
    spill_file: &SpillFile<'a>,
    pool: &ThreadPool,
) -> Result<()> {
    let most = WINDOW / size_of::<Entry<W>>() / LEAST.0;
    while tables.len() > most {
        let (count, mut parts) = (most.min(tables.len() - most + 1), Vec::new());
        windows(tables.drain(..count).collect())
            .ordered(|window| spill_file.put(&mut window.entries).map(|part| parts.push(part)))
            .run(pool)?;
        tables.push(stored_run(parts));
    }
    Ok(())
}

pub(crate) struct Merge<'a, const W: usize> {
    pub shape: Shape<W>,
    pub format: Format,
    /// The entries that will be written, if that is known beforehand.
    pub known: Option<u64>,
    /// For a scratch file, should KFF of an unknown length go to a pipe.
    pub folder: &'a Path,
    pub pool: &'a ThreadPool,
}

impl<const W: usize> Merge<'_, W> {
    /// `reduce` may change each sorted window. Returns the number of entries written.
    pub fn write(
        self,
        tables: Vec<Box<dyn Sorted<W> + '_>>,
        reduce: impl Fn(&mut Vec<Entry<W>>) + Sync,
        output: &mut Output,
    ) -> Result<u64> {
        let Self { shape, format, known, folder, pool } = self;
        let frame = |kmers| TableFrame { k: shape.k, canonical: !shape.forward, kmers };

        match (format, known) {
            (Format::Kff, Some(kmers)) => output.write(&frame(kmers).before())?,
            (Format::Kff, None) => output.defer_start(frame(0).before().len(), folder)?,
            _ => {}
        }
        let (codec, mut written) = (output.codec(), 0);
        windows(tables)
            .parallel(|Window { entries, piece, .. }| {
                reduce(entries);
                piece.text.clear();
                format.render(entries, shape.k, &mut piece.text);
                piece.compress(codec)
            })
            .ordered(|window| {
                written += window.entries.len() as u64;
                output.write_piece(&window.piece)
            })
            .run(pool)?;
        if format == Format::Kff {
            output.write(&frame(written).after())?;
            if known.is_none() {
                output.write_start(&frame(written).before())?;
            }
        }
        Ok(written)
    }
}
