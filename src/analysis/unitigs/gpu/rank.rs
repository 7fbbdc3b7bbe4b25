//! List ranking by pointer jumping, on a card. The CPU's `rank` describes the steps.

use std::mem::swap;

use super::layout::{Node, Sublist};
use crate::analysis::unitigs::budget::UnitigBudget;
use crate::analysis::unitigs::compacted::fault;
use crate::analysis::unitigs::rank::Jump;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Span, Stream, kernels};

kernels! {
    pub(super) const MODULES = ["unitig_rank"];
    fn list_sublists(
        nodes: Span<Node>,
        kmers: u64,
        sublists: Option<Span<Sublist>>,
        count: Span<u64>,
    );
    fn walk_sublists(
        nodes: Span<Node>,
        sublists: Span<Sublist>,
        count: u32,
        jumps: Span<Jump>,
        reached: Span<u64>,
    );
    fn jump_pointers(
        jumps: Span<Jump>,
        count: u32,
        doubled: Span<Jump>,
        goes_on: Span<u64>,
    );
    fn mark_reached(nodes: Span<Node>, sublists: Span<Sublist>, count: u32);
    fn unlist_sublists(
        nodes: Span<Node>,
        sublists: Span<Sublist>,
        count: u32,
        jumps: Span<Jump>,
    );
    fn open_cycles(nodes: Span<Node>, kmers: u64, reaches_all: bool);
}

/// The graph and its sublists, each with its distance from the end of its unitig.
pub(super) struct Ranking {
    nodes: Buffer<Node>,
    /// The number of sublists. The buffers have some room for those that open cycles add.
    count: usize,
    sublists: Buffer<Sublist>,
    /// The jump from each sublist to the end of its unitig.
    jumps: Buffer<Jump>,
    doubled: Buffer<Jump>,
    /// The one number that a kernel reports.
    answer: Buffer<u64>,
}

impl Ranking {
    /// Ranks nodes that are linked, or will be when the queued work is done.
    pub fn new(stream: &mut Stream, nodes: Buffer<Node>, budget: &UnitigBudget) -> Result<Self> {
        let gpu = stream.gpu;
        let mut ranking = Self {
            nodes,
            count: 0,
            sublists: Buffer::empty(gpu),
            jumps: Buffer::empty(gpu),
            doubled: Buffer::empty(gpu),
            answer: Buffer::new(gpu, 1)?,
        };
        for _ in 0..2 {
            ranking.list_sublists(stream, budget)?;
            let reaches_all = ranking.walk_sublists(stream)? == 2 * ranking.nodes.len();
            if ranking.jump_to_ends(stream)? && reaches_all {
                return Ok(ranking);
            }
            ranking.open_cycles(stream, reaches_all)?;
        }
        Err(fault())
    }

    pub fn nodes(&self) -> Span<'_, Node> {
        self.nodes.all()
    }

    pub fn sublists(&self) -> Span<'_, Sublist> {
        self.sublists.span(0..self.count)
    }

    pub fn jumps(&self) -> Span<'_, Jump> {
        self.jumps.span(0..self.count)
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

    fn list_sublists(&mut self, stream: &mut Stream, budget: &UnitigBudget) -> Result<()> {
        let kmers = self.nodes.len();
        let grid = Grid::each(kmers);
        // SAFETY: with no list, it only reads the nodes.
        self.count = self.ask(stream, |stream, count| unsafe {
            list_sublists(stream, grid, self.nodes(), kmers as u64, None, count)
        })?;
        budget.admit(self.count)?;
        self.sublists.fit(self.count)?;
        self.jumps.fit(self.count)?;
        self.doubled.fit(self.count)?;
        let count = self.answer.all();
        stream.zero(count)?;
        // SAFETY: the list has room for as many as were just counted.
        unsafe {
            list_sublists(stream, grid, self.nodes(), kmers as u64, Some(self.sublists()), count)
        }
    }

    /// Sets the jump over each sublist alone. Returns the number of strands in all sublists.
    fn walk_sublists(&self, stream: &mut Stream) -> Result<usize> {
        let grid = Grid::each(self.count);
        let count = self.count as u32;
        // SAFETY: links lead to nodes, the slots of stops hold sublists, and each has a jump.
        self.ask(stream, |stream, reached| unsafe {
            walk_sublists(stream, grid, self.nodes(), self.sublists(), count, self.jumps(), reached)
        })
    }

    /// Pointer jumping: doubles the jumps until all reach the ends of their unitigs. Returns false
    /// if some never do: each of those then covers its whole cycle.
    fn jump_to_ends(&mut self, stream: &mut Stream) -> Result<bool> {
        let grid = Grid::each(self.count);
        let count = self.count as u32;
        for _ in 0..=self.count.max(1).ilog2() {
            // SAFETY: both buffers hold a jump for each sublist.
            let goes_on = self.ask(stream, |stream, goes_on| unsafe {
                jump_pointers(stream, grid, self.jumps(), count, self.doubled.all(), goes_on)
            })?;
            swap(&mut self.jumps, &mut self.doubled);
            if goes_on == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Cuts each cycle before its smallest k-mer, and puts the links back in their slots.
    fn open_cycles(&self, stream: &Stream, reaches_all: bool) -> Result<()> {
        let nodes = self.nodes();
        let grid = Grid::each(self.count);
        let count = self.count as u32;
        // SAFETY: as in `walk_sublists`. Once the links are back, those of a cycle lead around it.
        unsafe {
            if !reaches_all {
                mark_reached(stream, grid, nodes, self.sublists(), count)?;
            }
            unlist_sublists(stream, grid, nodes, self.sublists(), count, self.jumps())?;
            open_cycles(stream, Grid::each(nodes.len()), nodes, nodes.len() as u64, reaches_all)
        }
    }
}
