//! The steps of compaction that look at k-mers, on a card: linking the strands, and then sorting the
//! unitigs and finding the links between them.

use super::layout::{Node, Sublist, UnitigHeader};
use super::rank::Ranking;
use crate::analysis::unitigs::rank::Jump;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Sort, Span, Stream, kernels};
use crate::table::{CardIndex, IndexArgument};

kernels! {
    const MODULES = ["unitig_links"];
    fn link_strands(index: IndexArgument, nodes: Span<Node>);
    fn list_unitigs(
        index: IndexArgument,
        nodes: Span<Node>,
        sublists: Span<Sublist>,
        count: u32,
        jumps: Span<Jump>,
        heads: Span<u32>,
        length: Span<u32>,
    );
    fn take_keys(
        index: IndexArgument,
        sublists: Span<Sublist>,
        heads: Span<u32>,
        count: u32,
        word: u32,
        unused: u32,
        keys: Span<u64>,
    );
    fn label_unitigs(
        nodes: Span<Node>,
        sublists: Span<Sublist>,
        jumps: Span<Jump>,
        heads: Span<u32>,
        count: u32,
    );
    fn describe_unitigs(
        index: IndexArgument,
        nodes: Span<Node>,
        sublists: Span<Sublist>,
        jumps: Span<Jump>,
        heads: Span<u32>,
        count: u32,
        headers: Span<UnitigHeader>,
        sizes: Span<u32>,
    );
}

/// The graph's nodes, which are linked once the stream's queued work is done.
pub(super) fn link(stream: &Stream, index: &CardIndex) -> Result<Buffer<Node>> {
    let nodes = Buffer::new(index.gpu, index.len())?;
    stream.zero(nodes.all())?;
    // SAFETY: there is a node for each k-mer of the index.
    unsafe { link_strands(stream, Grid::each(2 * nodes.len()), index.argument(), nodes.all()) }?;
    Ok(nodes)
}

/// The unitigs, in the order of their first k-mers.
pub(super) struct SortedUnitigs {
    pub count: usize,
    /// The sublist that each unitig begins with.
    heads: Buffer<u32>,
    pub headers: Buffer<UnitigHeader>,
    /// The number of k-mers in each unitig.
    pub sizes: Buffer<u32>,
    keys: Buffer<u64>,
    sort: Sort,
    _length: Buffer<u32>,
}

impl SortedUnitigs {
    pub fn new(
        stream: &mut Stream,
        index: &CardIndex,
        k: usize,
        ranking: &Ranking,
    ) -> Result<Self> {
        let mut unitigs = Self::list(stream, index, ranking)?;
        unitigs.sort(stream, index, k, ranking)?;
        unitigs.describe(stream, index, ranking)?;
        Ok(unitigs)
    }

    /// Lists the unitigs in any order.
    fn list(stream: &mut Stream, index: &CardIndex, ranking: &Ranking) -> Result<Self> {
        let gpu = index.gpu;
        let sublists = ranking.sublists();
        let heads = Buffer::new(gpu, sublists.len())?;
        let length = Buffer::new(gpu, 1)?;
        stream.zero(length.all())?;
        // SAFETY: the ranking is that of this index, and a sublist adds at most one head.
        unsafe {
            list_unitigs(
                stream,
                Grid::each(sublists.len()),
                index.argument(),
                ranking.nodes(),
                sublists,
                sublists.len() as u32,
                ranking.jumps(),
                heads.all(),
                length.all(),
            )
        }?;
        let count = stream.first(length.all())? as usize;
        Ok(Self {
            count,
            heads,
            headers: Buffer::new(gpu, count)?,
            sizes: Buffer::new(gpu, count)?,
            keys: Buffer::new(gpu, count)?,
            sort: Sort::new(gpu),
            _length: length,
        })
    }

    /// An LSD radix sort by each word of the first k-mers, from the last word to the first.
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
            // SAFETY: each head is a sublist, and has room for a key.
            unsafe {
                take_keys(
                    stream,
                    Grid::each(self.count),
                    index.argument(),
                    ranking.sublists(),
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

    /// Labels both ends of each unitig, and then fills the headers and sizes.
    fn describe(&self, stream: &Stream, index: &CardIndex, ranking: &Ranking) -> Result<()> {
        let nodes = ranking.nodes();
        let sublists = ranking.sublists();
        let jumps = ranking.jumps();
        let heads = self.heads.all();
        let count = self.count as u32;
        // SAFETY: each head is a sublist, and has room for a header and a size.
        unsafe {
            label_unitigs(stream, Grid::each(self.count), nodes, sublists, jumps, heads, count)?;
            describe_unitigs(
                stream,
                Grid::each(2 * self.count),
                index.argument(),
                nodes,
                sublists,
                jumps,
                heads,
                count,
                self.headers.all(),
                self.sizes.all(),
            )
        }
    }
}
