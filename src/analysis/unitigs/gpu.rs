//! Compaction on a card, from the neighbours to the text. The host only queues kernels and writes
//! the bytes. Freeing memory waits for the card, so all of it is kept to the end.

mod rank;
mod text;

use bytemuck::{Pod, Zeroable};

use super::Compacted;
use super::budget::Budget;
use super::format::{Format, Label};
use super::rank::Stretch;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Sort, Span, Stream, kernels};
use crate::output::{Downloader, Output};
use crate::resources::Runtime;
use crate::table::{CardIndex, IndexArgument};
use rank::Ranking;
use text::CardText;

kernels! {
    const MODULES = ["unitig_links"];
    fn link_strands(index: IndexArgument, nodes: Span<Node>);
    fn list_unitigs(
        index: IndexArgument,
        nodes: Span<Node>,
        segments: Span<Segment>,
        count: u32,
        stretches: Span<Stretch>,
        heads: Span<u32>,
        length: Span<u32>,
    );
    fn take_keys(
        index: IndexArgument,
        segments: Span<Segment>,
        heads: Span<u32>,
        count: u32,
        word: u32,
        unused: u32,
        keys: Span<u64>,
    );
    fn label_unitigs(
        nodes: Span<Node>,
        segments: Span<Segment>,
        stretches: Span<Stretch>,
        heads: Span<u32>,
        count: u32,
    );
    fn describe_unitigs(
        index: IndexArgument,
        nodes: Span<Node>,
        segments: Span<Segment>,
        stretches: Span<Stretch>,
        heads: Span<u32>,
        count: u32,
        records: Span<Record>,
        sizes: Span<u32>,
    );
}

/// The most bytes that are written at once.
const PIECE: usize = 1 << 29;

/// This and the next two are laid out in `kernels/unitig.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    slots: [u32; 2],
    count: u32,
    flags: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Segment {
    first: u64,
    displaced: u32,
    padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    first_kmer: [u64; 2],
    total: u64,
    links: [[Label; 4]; 2],
}

/// The unitigs in their order.
struct Sorted {
    count: usize,
    /// The segment that each begins with.
    heads: Buffer<u32>,
    records: Buffer<Record>,
    /// The number of k-mers in each.
    sizes: Buffer<u32>,
    keys: Buffer<u64>,
    sort: Sort,
    _length: Buffer<u32>,
}

pub(super) struct Unitigs {
    stream: Stream,
    text: CardText,
    sorted: Sorted,
    _ranking: Ranking,
}

pub(super) fn compact(
    index: &CardIndex,
    k: usize,
    format: Format,
    budget: &Budget,
    runtime: Runtime,
) -> Result<Unitigs> {
    assert!(k < 64, "the kernels hold a k-mer in two words");
    index.gpu.while_loading(&[&rank::MODULES[0], &text::MODULES[0]], || {
        let mut stream = Stream::new(index.gpu)?;
        let nodes = Buffer::new(index.gpu, index.len())?;
        stream.zero(nodes.all())?;
        // SAFETY: there is a node for each k-mer of the index.
        unsafe {
            link_strands(&stream, Grid::each(2 * nodes.len()), index.argument(), nodes.all())
        }?;
        let ranking = Ranking::new(&mut stream, nodes, budget)?;
        runtime.monitor.check()?;
        let mut sorted = Sorted::list(&mut stream, index, &ranking)?;
        sorted.sort(&stream, index, k, &ranking)?;
        sorted.describe(&stream, index, &ranking)?;
        let text = CardText::new(&mut stream, &ranking, &sorted, k, format)?;
        Ok(Unitigs { stream, text, sorted, _ranking: ranking })
    })
}

impl Sorted {
    /// They are not in order yet.
    fn list(stream: &mut Stream, index: &CardIndex, ranking: &Ranking) -> Result<Self> {
        let gpu = index.gpu;
        let segments = ranking.segments();
        let heads = Buffer::new(gpu, segments.len())?;
        let length = Buffer::new(gpu, 1)?;
        stream.zero(length.all())?;
        // SAFETY: the ranking is that of this index, and a segment adds at most one head.
        unsafe {
            list_unitigs(
                stream,
                Grid::each(segments.len()),
                index.argument(),
                ranking.nodes(),
                segments,
                segments.len() as u32,
                ranking.stretches(),
                heads.all(),
                length.all(),
            )
        }?;
        let count = stream.first(length.all())? as usize;
        Ok(Self {
            count,
            heads,
            records: Buffer::new(gpu, count)?,
            sizes: Buffer::new(gpu, count)?,
            keys: Buffer::new(gpu, count)?,
            sort: Sort::new(gpu),
            _length: length,
        })
    }

    /// One stable sort for each word of the first k-mers, from the last word to the first.
    fn sort(
        &mut self,
        stream: &Stream,
        index: &CardIndex,
        k: usize,
        ranking: &Ranking,
    ) -> Result<()> {
        let heads = self.heads.span(0..self.count);
        for word in (0..k.div_ceil(32)).rev() {
            let bits = (2 * k - 64 * word).min(64);
            // SAFETY: each head is a segment, and has room for a key.
            unsafe {
                take_keys(
                    stream,
                    Grid::each(self.count),
                    index.argument(),
                    ranking.segments(),
                    heads,
                    self.count as u32,
                    word as u32,
                    64 - bits as u32,
                    self.keys.all(),
                )
            }?;
            self.sort.run(stream, self.keys.all(), Some(heads), bits)?;
        }
        Ok(())
    }

    /// Labels both ends of each unitig, and then fills the records and sizes.
    fn describe(&self, stream: &Stream, index: &CardIndex, ranking: &Ranking) -> Result<()> {
        let nodes = ranking.nodes();
        let segments = ranking.segments();
        let stretches = ranking.stretches();
        let heads = self.heads.all();
        let count = self.count as u32;
        // SAFETY: each head is a segment, and has room for a record and a size.
        unsafe {
            label_unitigs(
                stream,
                Grid::each(self.count),
                nodes,
                segments,
                stretches,
                heads,
                count,
            )?;
            describe_unitigs(
                stream,
                Grid::each(2 * self.count),
                index.argument(),
                nodes,
                segments,
                stretches,
                heads,
                count,
                self.records.all(),
                self.sizes.all(),
            )
        }
    }
}

impl Compacted for Unitigs {
    fn sizes(&mut self) -> Result<Vec<u32>> {
        let mut sizes = Vec::new();
        self.stream.download(self.sorted.sizes.all(), &mut sizes).map(|()| sizes)
    }

    fn write(&self, output: &mut Output, runtime: Runtime) -> Result<()> {
        let mut downloader = Downloader::new(self.stream.gpu, runtime.threads());
        // A piece of a file is mapped while it is filled, and so counts as memory of the host too.
        for piece in self.text.bytes().chunks(PIECE.min(runtime.host_memory()?.div_ceil(16))) {
            runtime.monitor.check()?;
            output.write_from_card(piece, &mut downloader)?;
        }
        Ok(())
    }
}
