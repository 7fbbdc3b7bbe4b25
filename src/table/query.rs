//! Looks k-mers up in a table. They are sorted first, so that one bisection of the file serves all.

use std::ops::Range;

use rayon::ThreadPool;

use super::Table;
use super::file::Section;
use crate::dna::{Batch, Kmer, Shape, load_bases, with_words};
use crate::error::Result;
use crate::input::{Item, Needs, Reads, Sizing};
use crate::output::{Output, Piece, Text};

/// A stretch of a table is read whole if it has no more bytes than this for each k-mer sought there,
/// and no more than the second in all.
const WHOLE: (u64, u64) = (1 << 13, 1 << 18);

/// Where the k-mers that end in a row of a batch start.
fn starts(batch: &Batch, row: usize, k: usize) -> Range<usize> {
    let positions = batch.row(row);
    let earlier = batch.coordinate(row, positions.start).min(k as u64 - 1) as usize;
    positions.start - earlier..positions.end + 1 - k
}

impl Table {
    /// The count of each k-mer of a batch, by its position. A broken k-mer has 0.
    pub fn counts(&self, batch: &Batch) -> Result<Vec<u32>> {
        with_words!(self.k, W => self.counts_with(batch, Shape::<W>::new(self.k, self.forward)))
    }

    fn counts_with<const W: usize>(&self, batch: &Batch, shape: Shape<W>) -> Result<Vec<u32>> {
        let (mut sought, mut unbroken) = (Vec::new(), 0);
        for (last, &letter) in batch.letters()[..batch.end()].iter().enumerate() {
            unbroken = if letter == b'N' { 0 } else { unbroken + 1 };
            if unbroken >= self.k {
                let (start, mut kmer) = (last + 1 - self.k, [0; W]);
                load_bases(batch.view().bases, start, self.k, &mut kmer);
                sought.push((shape.counted(kmer), start));
            }
        }
        sought.sort_unstable();
        let mut search = Search { table: self, counts: vec![0; batch.end()], bytes: Vec::new() };
        self.sections
            .iter()
            .try_for_each(|&section| search.bisect(section, 0..section.entries, &sought))?;
        Ok(search.counts)
    }

    /// Writes each record's name and the counts of its k-mers.
    pub fn profile(&self, reads: &Reads, pool: &ThreadPool, output: &mut Output) -> Result<()> {
        let codec = output.codec();
        let sizing = Sizing { most: (1 << 23) / self.k.max(16), ..Sizing::default() };
        reads
            .batches(Needs { overlap: self.k - 1, sizing, ..Needs::default() })
            .parallel(|Item { batch, work: piece, .. }: &mut Item<Piece>| {
                piece.text.clear();
                self.render(batch, &self.counts(batch)?, &mut piece.text);
                piece.compress(codec)
            })
            .ordered(|item| output.write_piece(&item.work))
            .run(pool)
    }

    fn render(&self, batch: &Batch, counts: &[u32], text: &mut Text) {
        for row in 0..batch.rows() {
            if row > 0 || !batch.is_resumed() {
                text.push(batch.name(row));
                text.push(b"\t");
            }
            for start in starts(batch, row, self.k) {
                text.line(11, |line| {
                    line.put(&b","[..usize::from(batch.coordinate(row, start) > 0)]);
                    line.number(counts[start].into());
                });
            }
            if row + 1 < batch.rows() || !batch.is_open() {
                text.push(b"\n");
            }
        }
    }
}

struct Search<'a> {
    table: &'a Table,
    counts: Vec<u32>,
    bytes: Vec<u8>,
}

impl Search<'_> {
    /// `sought` has k-mers in rising order, each with its place in `counts`.
    fn bisect<const W: usize>(
        &mut self,
        section: Section,
        entries: Range<u64>,
        sought: &[(Kmer<W>, usize)],
    ) -> Result<()> {
        let (table, size, len) = (self.table, section.size, entries.end - entries.start);
        if sought.is_empty() {
            return Ok(());
        }
        if len * size as u64 > (WHOLE.0 * sought.len() as u64).min(WHOLE.1) {
            let middle = entries.start + len / 2;
            table.read(section, middle..middle + 1, &mut self.bytes)?;
            let pivot = table.decode(&self.bytes, size).kmer;
            let (lower, higher) =
                sought.split_at(sought.partition_point(|(kmer, _)| *kmer < pivot));
            self.bisect(section, entries.start..middle, lower)?;
            return self.bisect(section, middle..entries.end, higher);
        }
        table.read(section, entries, &mut self.bytes)?;
        self.find(0..len as usize, size, sought);
        Ok(())
    }

    /// The same among the entries that have been read.
    fn find<const W: usize>(
        &mut self,
        entries: Range<usize>,
        size: usize,
        sought: &[(Kmer<W>, usize)],
    ) {
        if sought.is_empty() || entries.is_empty() {
            return;
        }
        let middle = entries.start + entries.len() / 2;
        let entry = self.table.decode(&self.bytes[middle * size..], size);
        let (lower, rest) =
            sought.split_at(sought.partition_point(|(kmer, _)| *kmer < { entry.kmer }));
        let (equal, higher) =
            rest.split_at(rest.iter().take_while(|(kmer, _)| *kmer == { entry.kmer }).count());
        equal.iter().for_each(|&(_, place)| self.counts[place] = entry.count);
        self.find(entries.start..middle, size, lower);
        self.find(middle + 1..entries.end, size, higher);
    }
}
