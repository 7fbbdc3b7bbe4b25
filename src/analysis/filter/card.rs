//! Judges FASTQ that a card has parsed, and fetches the records that are wanted.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memchr::memchr;

use super::records::{Record, Selection, push_fastq};
use crate::dna::LEAD;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Span, Stream, constant, kernels};
use crate::input::{CardBatch, CardRow};
use crate::table::{CardIndex, Hits};

kernels! {
    pub(super) const MODULES = ["filter"];
    fn judge_rows(
        rows: Span<CardRow>,
        row_count: u32,
        lead: u32,
        end: u32,
        breaks: Span<u64>,
        counts: Span<u32>,
        k: u32,
        text: Span<u8>,
        wants_names: bool,
        judged: Span<JudgedRow>,
    );
    fn gather_text(text: Span<u8>, moves: Span<Move>, move_count: u32, gathered: Span<u8>);
}

const WARP: usize = constant!("block.cuh", WARP = 32);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct JudgedRow {
    name: u64,
    kmers: u32,
    found: u32,
    once: u32,
    /// In the batch's text.
    offset: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Move {
    from: u32,
    to: u32,
    length: u32,
}

pub(super) struct CardWorker<'a> {
    index: &'a CardIndex,
    k: usize,
    stream: Stream,
    /// Each step divides this one buffer, since growing any would wait for the whole card.
    scratch: Buffer<u8>,
    gathered: Vec<u8>,
}

/// Room for both steps on a batch of short reads.
const USUAL_SCRATCH: usize = 3 * super::CARD_BATCH;

/// Room for so many items of two types, the first of which has the stricter alignment.
fn divide<A: Pod, B: Pod>(
    scratch: &mut Buffer<u8>,
    first: usize,
    second: usize,
) -> Result<(Span<'_, A>, Span<'_, B>)> {
    let middle = first * size_of::<A>();
    let end = middle + second * size_of::<B>();
    let bytes = scratch.fit(end)?;
    Ok((bytes.span(0..middle).cast(), bytes.span(middle..end).cast()))
}

impl<'a> CardWorker<'a> {
    pub fn new(index: &'a CardIndex, k: usize) -> Result<Self> {
        let stream = Stream::new(index.gpu)?;
        // Batches are smaller where there is little room, which all threads share.
        let scratch = Buffer::new(index.gpu, USUAL_SCRATCH.min(index.spare / 256))?;
        Ok(Self { index, k, stream, scratch, gathered: Vec::new() })
    }

    pub fn judge(&mut self, batch: &CardBatch, wants_names: bool) -> Result<Vec<Record>> {
        let rows = batch.rows_on_card();
        let text = batch.text_on_card();
        let (judged, counts) = divide(&mut self.scratch, rows.len(), batch.end)?;
        self.index.look_up(&self.stream, batch.packed_bases(), batch.breaks(), counts, None)?;
        // SAFETY: the rows lie before the batch's end, and each has a header's line in the text.
        unsafe {
            judge_rows(
                &self.stream,
                Grid::each(WARP * rows.len()),
                rows,
                rows.len() as u32,
                LEAD as u32,
                batch.end as u32,
                batch.breaks(),
                counts,
                self.k as u32,
                text,
                wants_names,
                judged,
            )
        }?;
        let mut records = Vec::<Record>::with_capacity(rows.len());
        self.stream.download_with(judged, |rows| {
            for &JudgedRow { name, kmers, found, once, offset } in rows {
                if let Some(before) = records.last_mut() {
                    before.text.end = offset as usize;
                }
                let hits = Hits { kmers: kmers.into(), found: found.into(), once: once.into() };
                records.push(Record { name, hits, text: offset as usize..text.len() });
            }
            Ok(())
        })?;
        Ok(records)
    }

    /// Adds the records with these ranges of the batch's text.
    pub fn fetch(
        &mut self,
        batch: &CardBatch,
        wanted: impl Iterator<Item = Range<usize>>,
        selection: &mut Selection,
    ) -> Result<()> {
        let mut moves = Vec::new();
        let mut total = 0;
        for range in wanted {
            assert!(range.end <= batch.text_on_card().len());
            moves.push(Move {
                from: range.start as u32,
                to: total as u32,
                length: range.len() as u32,
            });
            total += range.len();
        }
        let (listed, gathered) = divide(&mut self.scratch, moves.len(), total)?;
        self.stream.upload(&moves, listed)?;
        let grid = Grid::each(WARP * moves.len());
        // SAFETY: each move lies within both texts.
        unsafe {
            gather_text(
                &self.stream,
                grid,
                batch.text_on_card(),
                listed,
                moves.len() as u32,
                gathered,
            )
        }?;
        self.stream.download(gathered, &mut self.gathered)?;
        for Move { to, length, .. } in moves {
            let mut rest = &self.gathered[to as usize..][..length as usize];
            let [header, letters, _, qualities] = [(); 4].map(|()| split_line(&mut rest));
            push_fastq(&mut selection.text, &header[1..], letters, qualities);
            selection.end_record();
        }
        Ok(())
    }
}

/// Splits off the first line, and returns it without its end.
fn split_line<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (line, rest) = text.split_at(memchr(b'\n', text).unwrap_or(text.len()));
    *text = rest.get(1..).unwrap_or_default();
    line.strip_suffix(b"\r").unwrap_or(line)
}
