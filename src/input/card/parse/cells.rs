//! Finds the stretches of a slab that are regular. `kernels/parse_cells.cu` has the rules.

use bytemuck::{Pod, Zeroable};

use super::lines::SlabLines;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Scan, Span, Stream, Sums, constant, kernels};
use crate::input::fastx::ChunkSeam;
use crate::input::limits::{MAX_HEADER, MAX_READ};

kernels! {
    pub(super) const MODULES = ["parse_cells"];
    fn check_cells(
        text: Span<u8>,
        starts: Span<u32>,
        flags: Span<u8>,
        line_count: u32,
        cells: Span<Cell>,
        limits: ParseLimits,
        yields: Span<u64>,
        header_sizes: Option<Span<u32>>,
        stretches: Span<RegularStretch>,
    );
    fn total_edges(
        starts: Span<u32>,
        yields: Span<u64>,
        header_sizes: Option<Span<u32>>,
        edges: Span<Edge>,
        count: u32,
    );
}

const THREADS: usize = constant!("parse_cells.cu", CELL_THREADS = 256);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cell {
    pub start: u32,
    pub end: u32,
    /// Where its file's text ends in this slab.
    pub text_end: u32,
    pub is_fastq: u32,
    pub starts_file: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ParseLimits {
    header: u32,
    read: u32,
    cell: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Edge {
    pub offset: u32,
    pub line: u32,
    seam: u32,
    /// What the regular lines of the slab have yielded up to here.
    pub positions: u32,
    pub rows: u32,
    pub header_bytes: u32,
    /// The bytes of the longest FASTQ record in the stretch that ends here.
    pub longest_record: u32,
}

impl Edge {
    pub fn seam(self) -> ChunkSeam {
        const RECORD: usize = constant!("parse_cells.cu", SEAM_RECORD = 0);
        const SEQUENCE_LINE: usize = constant!("parse_cells.cu", SEAM_SEQUENCE_LINE = 1);
        match self.seam as usize {
            RECORD => ChunkSeam::Record,
            seam => ChunkSeam::Sequence { line_start: seam == SEQUENCE_LINE },
        }
    }
}

/// The text of a cell that the card can parse. It is empty for a cell that is not regular.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RegularStretch {
    pub from: Edge,
    pub to: Edge,
}

impl RegularStretch {
    pub fn bytes(self) -> usize {
        (self.to.offset - self.from.offset) as usize
    }
}

pub(super) struct Checked<'a> {
    /// The regular stretch of each cell.
    pub stretches: Vec<RegularStretch>,
    /// For each line and for the end, the rows and positions that the regular lines before give.
    pub yields: Span<'a, u64>,
    /// For each line and for the end, the bytes of the regular headers before, if headers are
    /// wanted.
    pub header_sizes: Option<Span<'a, u32>>,
}

pub(super) struct CellChecker {
    scan: Scan,
    cells: Buffer<Cell>,
    stretches: Buffer<RegularStretch>,
    yields: Buffer<u64>,
    header_sizes: Option<Buffer<u32>>,
}

impl CellChecker {
    pub fn new(gpu: &'static Gpu, wants_headers: bool) -> Self {
        Self {
            scan: Scan::new(gpu),
            cells: Buffer::empty(gpu),
            stretches: Buffer::empty(gpu),
            yields: Buffer::empty(gpu),
            header_sizes: wants_headers.then(|| Buffer::empty(gpu)),
        }
    }

    /// The cells lie within the text, and none is longer than `cell_size`.
    pub fn check(
        &mut self,
        stream: &mut Stream,
        lines: SlabLines,
        cells: &[Cell],
        cell_size: usize,
    ) -> Result<Checked<'_>> {
        let on_card = self.cells.fit(cells.len())?;
        let stretches = self.stretches.fit(cells.len())?;
        let yields = self.yields.fit_generously(lines.count + 1)?;
        let header_sizes = self.header_sizes.as_mut();
        let header_sizes =
            header_sizes.map(|sizes| sizes.fit_generously(lines.count + 1)).transpose()?;
        stream.upload(cells, on_card)?;
        stream.zero(yields)?;
        header_sizes.map_or(Ok(()), |sizes| stream.zero(sizes))?;
        let limits = ParseLimits {
            header: MAX_HEADER as u32,
            read: MAX_READ as u32,
            cell: cell_size as u32,
        };
        // SAFETY: there is a stretch for each cell, and a yield and a size for each line.
        unsafe {
            check_cells(
                stream,
                Grid::new(cells.len(), THREADS),
                lines.text,
                lines.starts,
                lines.flags,
                lines.count as u32,
                on_card,
                limits,
                yields,
                header_sizes,
                stretches,
            )
        }?;
        self.scan.run(stream, yields, yields, Sums::Exclusive)?;
        if let Some(sizes) = header_sizes {
            self.scan.run(stream, sizes, sizes, Sums::Exclusive)?;
        }
        let edges = stretches.cast::<Edge>();
        let grid = Grid::each(edges.len());
        // SAFETY: each edge names one of the lines.
        unsafe {
            total_edges(stream, grid, lines.starts, yields, header_sizes, edges, edges.len() as u32)
        }?;
        let mut found = Vec::new();
        stream.download(stretches, &mut found)?;
        Ok(Checked { stretches: found, yields, header_sizes })
    }
}
