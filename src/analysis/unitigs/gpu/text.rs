//! The whole text of the unitigs, made on a card.

use super::layout::{Node, Sublist, UnitigHeader};
use super::links::SortedUnitigs;
use super::rank::Ranking;
use crate::analysis::unitigs::format::UnitigFormat;
use crate::analysis::unitigs::rank::Jump;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Scan, Span, Stream, Sums, kernels};

kernels! {
    pub(super) const MODULES = ["unitig_text"];
    fn write_headers(
        headers: Span<UnitigHeader>,
        sizes: Span<u32>,
        count: u32,
        k: u32,
        is_gfa: bool,
        starts: Span<u64>,
        ends: Span<u64>,
        text: Option<Span<u8>>,
    );
    fn write_bases(
        nodes: Span<Node>,
        sublists: Span<Sublist>,
        count: u32,
        jumps: Span<Jump>,
        ends: Span<u64>,
        text: Span<u8>,
    );
}

/// The FASTA or GFA of all unitigs, without GFA's header.
pub(super) struct CardText {
    text: Buffer<u8>,
    _places: Buffer<u64>,
    _scan: Scan,
}

impl CardText {
    /// Measures the text, and then writes it. Any stream may read the result.
    pub fn new(
        stream: &mut Stream,
        ranking: &Ranking,
        sorted: &SortedUnitigs,
        k: usize,
        format: UnitigFormat,
    ) -> Result<Self> {
        let is_gfa = format == UnitigFormat::Gfa;
        let parts = if is_gfa { 2 * sorted.count } else { sorted.count };
        let places = Buffer::new(stream.gpu, parts + sorted.count)?;
        let starts = places.span(0..parts);
        let ends = places.span(parts..places.len());
        // SAFETY: each part has a start and each unitig an end. A text has room for all parts.
        let write = |stream: &Stream, text: Option<Span<u8>>| unsafe {
            write_headers(
                stream,
                Grid::each(parts),
                sorted.headers.all(),
                sorted.sizes.all(),
                sorted.count as u32,
                k as u32,
                is_gfa,
                starts,
                ends,
                text,
            )
        };
        write(stream, None)?;
        let mut scan = Scan::new(stream.gpu);
        let length = scan.run(stream, starts, starts, Sums::Exclusive)?;
        let text = Buffer::new(stream.gpu, stream.first(length)? as usize)?;
        write(stream, Some(text.all()))?;
        let sublists = ranking.sublists();
        // SAFETY: a jump is no longer than its unitig, which has a gap of that size before its end.
        unsafe {
            write_bases(
                stream,
                Grid::each(sublists.len()),
                ranking.nodes(),
                sublists,
                sublists.len() as u32,
                ranking.jumps(),
                ends,
                text.all(),
            )
        }?;
        stream.finish()?;
        Ok(Self { text, _places: places, _scan: scan })
    }

    pub fn bytes(&self) -> Span<'_, u8> {
        self.text.all()
    }
}
