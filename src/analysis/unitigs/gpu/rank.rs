//! Finds how far each segment is from the end of its unitig, and opens rings, on a card.

use std::mem::swap;

use super::{Budget, Node, Segment, Stretch};
use crate::analysis::unitigs::fault;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Span, Stream, kernels};

kernels! {
    pub(super) const MODULES = ["unitig_rank"];
    fn list_segments(nodes: Span<Node>, kmers: u64, segments: Option<Span<Segment>>, count: Span<u64>);
    fn walk_segments(
        nodes: Span<Node>,
        segments: Span<Segment>,
        count: u32,
        stretches: Span<Stretch>,
        reached: Span<u64>,
    );
    fn double_stretches(
        stretches: Span<Stretch>,
        count: u32,
        doubled: Span<Stretch>,
        goes_on: Span<u64>,
    );
    fn mark_reached(nodes: Span<Node>, segments: Span<Segment>, count: u32);
    fn unlist_segments(
        nodes: Span<Node>,
        segments: Span<Segment>,
        count: u32,
        stretches: Span<Stretch>,
    );
    fn open_rings(nodes: Span<Node>, kmers: u64, reaches_all: bool);
}

pub(super) struct Ranking {
    nodes: Buffer<Node>,
    /// Of the segments. The buffers have some room for those that open rings add.
    count: usize,
    segments: Buffer<Segment>,
    /// From each segment to the end of its unitig.
    stretches: Buffer<Stretch>,
    doubled: Buffer<Stretch>,
    /// The one number that a kernel reports.
    answer: Buffer<u64>,
}

impl Ranking {
    /// The nodes are linked, or will be when the queued work is done.
    pub fn new(stream: &mut Stream, nodes: Buffer<Node>, budget: &Budget) -> Result<Self> {
        let gpu = stream.gpu;
        let mut ranking = Self {
            nodes,
            count: 0,
            segments: Buffer::empty(gpu),
            stretches: Buffer::empty(gpu),
            doubled: Buffer::empty(gpu),
            answer: Buffer::new(gpu, 1)?,
        };
        for _ in 0..2 {
            ranking.list_segments(stream, budget)?;
            let reaches_all = ranking.walk_segments(stream)? == 2 * ranking.nodes.len();
            if ranking.extend_stretches(stream)? && reaches_all {
                return Ok(ranking);
            }
            ranking.open_rings(stream, reaches_all)?;
        }
        Err(fault())
    }

    pub fn nodes(&self) -> Span<'_, Node> {
        self.nodes.all()
    }

    pub fn segments(&self) -> Span<'_, Segment> {
        self.segments.span(0..self.count)
    }

    pub fn stretches(&self) -> Span<'_, Stretch> {
        self.stretches.span(0..self.count)
    }

    /// Waits for what a kernel makes of an answer that starts as 0.
    fn ask(
        &self,
        stream: &mut Stream,
        launch: impl FnOnce(&Stream, Span<u64>) -> Result<()>,
    ) -> Result<usize> {
        stream.zero(self.answer.all())?;
        launch(stream, self.answer.all())?;
        Ok(stream.first(self.answer.all())? as usize)
    }

    fn list_segments(&mut self, stream: &mut Stream, budget: &Budget) -> Result<()> {
        let kmers = self.nodes.len();
        let grid = Grid::each(kmers);
        // SAFETY: with no list, it only reads the nodes.
        self.count = self.ask(stream, |stream, count| unsafe {
            list_segments(stream, grid, self.nodes(), kmers as u64, None, count)
        })?;
        budget.admit(self.count)?;
        self.segments.fit(self.count)?;
        self.stretches.fit(self.count)?;
        self.doubled.fit(self.count)?;
        let count = self.answer.all();
        stream.zero(count)?;
        // SAFETY: the list has room for as many as were just counted.
        unsafe {
            list_segments(stream, grid, self.nodes(), kmers as u64, Some(self.segments()), count)
        }
    }

    /// Returns the strands in all of them.
    fn walk_segments(&self, stream: &mut Stream) -> Result<usize> {
        let grid = Grid::each(self.count);
        let count = self.count as u32;
        // SAFETY: links lead to nodes, the slots of stops hold segments, and each has a stretch.
        self.ask(stream, |stream, reached| unsafe {
            walk_segments(
                stream,
                grid,
                self.nodes(),
                self.segments(),
                count,
                self.stretches(),
                reached,
            )
        })
    }

    /// Doubles the stretches until all reach the ends of their unitigs. Returns false if some never
    /// do: each of those then covers its whole ring.
    fn extend_stretches(&mut self, stream: &mut Stream) -> Result<bool> {
        let grid = Grid::each(self.count);
        let count = self.count as u32;
        for _ in 0..=self.count.max(1).ilog2() {
            // SAFETY: both buffers hold a stretch for each segment.
            let goes_on = self.ask(stream, |stream, goes_on| unsafe {
                double_stretches(stream, grid, self.stretches(), count, self.doubled.all(), goes_on)
            })?;
            swap(&mut self.stretches, &mut self.doubled);
            if goes_on == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Cuts each ring before its smallest k-mer, and puts the links back in their slots.
    fn open_rings(&self, stream: &Stream, reaches_all: bool) -> Result<()> {
        let nodes = self.nodes();
        let grid = Grid::each(self.count);
        let count = self.count as u32;
        // SAFETY: as for measuring. Once the links are back, those of a ring lead around it.
        unsafe {
            if !reaches_all {
                mark_reached(stream, grid, nodes, self.segments(), count)?;
            }
            unlist_segments(stream, grid, nodes, self.segments(), count, self.stretches())?;
            open_rings(stream, Grid::each(nodes.len()), nodes, nodes.len() as u64, reaches_all)
        }
    }
}
