//! A round inflates a list of consecutive segments, of any members and files, into one slab of text.

use std::ops::Range;

use super::measure::{DeflateSegment, Trailer};
use super::place::{Placement, WARP, place};
use crate::error::Result;
use crate::gpu::{Buffer, BufferPool, Crc32, Gpu, Grid, Span, Stream, constant, kernels};
use crate::input::card::slab::{Extent, PADDING, Slab};

kernels! {
    pub(super) const MODULES = ["inflate_expand"];
    fn begin_parts_at_tokens(symbols: Span<u16>, bounds: Span<u32>, parts: u32);
    fn expand_matches(symbols: Span<u16>, bounds: Span<u32>, parts: u32);
    fn compose_tails(symbols: Span<u16>, bounds: Span<u32>, parts: u32, group: u32);
    fn resolve_groups(symbols: Span<u16>, bounds: Span<u32>, parts: u32, group: u32, text: Span<u8>);
    fn resolve_tails(symbols: Span<u16>, bounds: Span<u32>, group: u32, text: Span<u8>);
    fn resolve_bodies(symbols: Span<u16>, bounds: Span<u32>, text: Span<u8>);
}

pub(super) const WINDOW: usize = constant!("deflate.cuh", DEFLATE_WINDOW = 32768);
/// The size of a part, but for a member's last. Smaller parts keep more warps busy, but have more
/// tails to compose.
pub(in crate::input::card) const PART: usize = 3 * WINDOW;
/// How far a part's start may move on to reach a token.
const LONGEST_MATCH: usize = 258;

/// What a member has in a round.
struct MemberText {
    range: Range<usize>,
    /// The number of its file's extent.
    extent: usize,
    /// The member's bytes in earlier rounds.
    earlier: u64,
    trailer: Option<Trailer>,
}

/// The plan of a round. Offsets count from the window before its text.
#[derive(Default)]
pub(super) struct Round {
    placements: Vec<Placement>,
    members: Vec<MemberText>,
    extents: Vec<Extent>,
    size: usize,
}

impl Round {
    /// The bytes of text so far.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Gives the segments that follow to the file of this extent.
    pub fn begin_extent(&mut self, compressed: &Extent) {
        let end = WINDOW + self.size;
        self.extents.push(Extent { range: end..end, ends_file: false, ..*compressed });
    }

    pub fn end_file(&mut self) {
        self.extents.last_mut().expect("an extent was begun").ends_file = true;
    }

    /// `earlier` is the size of its member before it.
    pub fn add(&mut self, segment: DeflateSegment, earlier: u64) {
        let offset = WINDOW + self.size;
        if segment.begins_member() || self.members.is_empty() {
            let extent = self.extents.len() - 1;
            self.members.push(MemberText { range: offset..offset, extent, earlier, trailer: None });
        }
        let member = self.members.last_mut().expect("a member was begun");
        if segment.size > 0 {
            self.placements.push(Placement { start: segment.start, offset: offset as u32 });
        }
        self.size += segment.size as usize;
        member.range.end = WINDOW + self.size;
        member.trailer = segment.trailer();
        self.extents.last_mut().expect("an extent was begun").range.end = member.range.end;
    }

    /// Where each part starts, and where the last ends.
    fn bounds(&self) -> Vec<u32> {
        let mut bounds = Vec::new();
        for MemberText { range, .. } in self.members.iter().filter(|text| !text.range.is_empty()) {
            bounds.push(range.start as u32);
            let later = (range.start + PART..range.end - LONGEST_MATCH).step_by(PART);
            bounds.extend(later.map(|start| start as u32));
        }
        bounds.push((WINDOW + self.size) as u32);
        bounds
    }
}

pub(super) struct Inflated {
    pub slab: Slab,
    /// If not, the slab ends with the first member that does not match its trailer.
    pub is_intact: bool,
}

/// Carries out rounds, and keeps what a member that spans them needs.
pub(super) struct Expander {
    pool: BufferPool,
    placements: Buffer<Placement>,
    bounds: Buffer<u32>,
    symbols: Buffer<u16>,
    crc: Crc32,
    /// The last bytes of text so far.
    pub window: Buffer<u8>,
    /// The CRC of the last member so far.
    pub member_crc: u32,
}

impl Expander {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            pool: BufferPool::new(gpu),
            placements: Buffer::empty(gpu),
            bounds: Buffer::empty(gpu),
            symbols: Buffer::empty(gpu),
            crc: Crc32::new(gpu),
            window: Buffer::new(gpu, WINDOW)?,
            member_crc: 0,
        })
    }

    /// `data` is where the round's segments were measured.
    pub fn run(&mut self, stream: &mut Stream, data: Span<u8>, round: Round) -> Result<Inflated> {
        let end = WINDOW + round.size;
        let bytes = self.pool.take(end + PADDING)?;
        if round.size > 0 {
            stream.copy(self.window.all(), bytes.all())?;
            self.inflate(stream, data, &round, bytes.span(0..end))?;
            stream.copy(bytes.span(end - WINDOW..end), self.window.all())?;
        }
        let ranges = Vec::from_iter(round.members.iter().map(|member| member.range.clone()));
        let crcs = self.crc.of_stretches(stream, bytes.all(), &ranges)?;
        let mut slab = Slab { bytes, extents: round.extents };
        for (member, crc) in round.members.iter().zip(crcs) {
            self.member_crc = match member.earlier {
                0 => crc,
                _ => Crc32::join(self.member_crc, crc, member.range.len()),
            };
            let size = (member.earlier + member.range.len() as u64) as u32;
            if member.trailer.is_some_and(|given| given != Trailer { crc: self.member_crc, size }) {
                slab.extents.truncate(member.extent + 1);
                slab.extents[member.extent].range.end = member.range.end;
                slab.extents[member.extent].ends_file = false;
                return Ok(Inflated { slab, is_intact: false });
            }
        }
        Ok(Inflated { slab, is_intact: true })
    }

    /// Queues the kernels. `text` begins with the window.
    fn inflate(
        &mut self,
        stream: &mut Stream,
        data: Span<u8>,
        round: &Round,
        text: Span<u8>,
    ) -> Result<()> {
        const EXPAND_THREADS: usize = constant!("inflate_expand.cu", EXPAND_THREADS = 128);
        const TAIL_THREADS: usize = constant!("inflate_expand.cu", TAIL_THREADS = 1024);
        let placements = self.placements.fit(round.placements.len())?;
        let planned_bounds = round.bounds();
        let bounds = self.bounds.fit(planned_bounds.len())?;
        let symbols = self.symbols.fit_generously(text.len())?;
        stream.upload(&round.placements, placements)?;
        stream.upload(&planned_bounds, bounds)?;
        let parts = bounds.len() - 1;
        let group = parts.isqrt();
        let thread_a_part = Grid::each(parts);
        let warp_a_part = Grid::new(parts.div_ceil(EXPAND_THREADS / WARP), EXPAND_THREADS);
        let block_a_group = Grid::new(parts.div_ceil(group), TAIL_THREADS);
        let one_block = Grid::new(1, TAIL_THREADS);
        let block_a_part = Grid::new(parts, 256);
        let parts = parts as u32;
        let group = group as u32;
        // SAFETY: the round gave each segment room for its size, and the parts tile the symbols and
        // the text after a window, which is as far as a match or a marker reaches back. A part
        // begins at its member's first token, or further from its end than any match is long.
        unsafe {
            place(stream, data, placements, symbols)?;
            begin_parts_at_tokens(stream, thread_a_part, symbols, bounds, parts)?;
            expand_matches(stream, warp_a_part, symbols, bounds, parts)?;
            compose_tails(stream, block_a_group, symbols, bounds, parts, group)?;
            resolve_groups(stream, one_block, symbols, bounds, parts, group, text)?;
            resolve_tails(stream, block_a_part, symbols, bounds, group, text)?;
            resolve_bodies(stream, block_a_part, symbols, bounds, text)
        }
    }
}
