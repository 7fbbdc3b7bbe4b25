//! Finds the lines of a slab of text. `kernels/lines.cuh` says how they are held.

use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Scan, Span, Stream, Sums, constant, kernels};

kernels! {
    pub(super) const MODULES = ["parse_lines"];
    fn count_lines(text: Span<u8>, length: u32, counts: Span<u32>);
    fn mark_lines(
        text: Span<u8>,
        length: u32,
        first_lines: Span<u32>,
        starts: Span<u32>,
        flags: Span<u32>,
    );
}

const THREADS: usize = constant!("parse_lines.cu", LINE_THREADS = 256);
const TILE: usize = constant!("parse_lines.cu", LINE_TILE = 8192);
/// Lines that are shorter on average would take more memory than their text. A small slab may have
/// the spare ones besides.
const BYTES_A_LINE: usize = 12;
const SPARE_LINES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct SlabLines<'a> {
    pub text: Span<'a, u8>,
    pub starts: Span<'a, u32>,
    pub flags: Span<'a, u8>,
    pub count: usize,
}

pub(super) struct LineFinder {
    scan: Scan,
    tiles: Buffer<u32>,
    starts: Buffer<u32>,
    flags: Buffer<u32>,
}

impl LineFinder {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self {
            scan: Scan::new(gpu),
            tiles: Buffer::empty(gpu),
            starts: Buffer::empty(gpu),
            flags: Buffer::empty(gpu),
        }
    }

    /// The text is aligned, padded and not empty. `None` if it has too many lines.
    pub fn find<'a>(
        &'a mut self,
        stream: &mut Stream,
        text: Span<'a, u8>,
    ) -> Result<Option<SlabLines<'a>>> {
        let length = u32::try_from(text.len()).expect("a slab is smaller than 4 GiB");
        let grid = Grid::new(text.len().div_ceil(TILE), THREADS);
        let tiles = self.tiles.fit(grid.blocks)?;
        // SAFETY: the padding covers the last thread's bytes, and there is a count for each tile.
        unsafe { count_lines(stream, grid, text, length, tiles) }?;
        let line_feeds = self.scan.run(stream, tiles, tiles, Sums::Exclusive)?;
        let count = stream.first(line_feeds)? as usize + 1;
        if count > text.len() / BYTES_A_LINE + SPARE_LINES {
            return Ok(None);
        }
        let starts = self.starts.fit_generously(count + 1)?;
        let flags = self.flags.fit_generously(count.div_ceil(4))?;
        stream.zero(flags)?;
        // SAFETY: as above, and the lists have room for the lines that were counted.
        unsafe { mark_lines(stream, grid, text, length, tiles, starts, flags) }?;
        Ok(Some(SlabLines { text, starts, flags: flags.cast(), count }))
    }
}
