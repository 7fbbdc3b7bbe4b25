//! Measures the segment that begins at each start. `kernels/segment.cuh` says what a segment is.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::find::BlockFinder;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Span, Stream, constant, kernels};

kernels! {
    pub(super) const MODULES = ["inflate_measure"];
    fn measure_segments(
        words: Span<u8>,
        bytes: u32,
        starts: Span<u32>,
        length: Span<u32>,
        capacity: u32,
        limits: MeasureLimits,
        ticket: Span<u32>,
        steps_taken: Span<u32>,
        segments: Span<DeflateSegment>,
    );
}

pub(super) const THREADS: usize = constant!("segment.cuh", SEGMENT_THREADS = 128);
/// As many thread blocks as a multiprocessor runs at once.
const BLOCKS_A_PROCESSOR: usize = 7;
/// Valid data takes two steps for each block, and one for every 3 kB. All segments together may
/// take one for this many bytes, and then some.
const BYTES_A_STEP: usize = 32;
const SPARE_STEPS: usize = 1 << 12;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MeasureLimits {
    bits: u32,
    size: u32,
    steps: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DeflateSegment {
    /// Where the segment starts and ends, in bits.
    pub start: u32,
    pub end: u32,
    /// The bytes that it inflates to, and how many before those its matches need.
    pub size: u32,
    pub reach: u32,
    flags: u32,
    crc: u32,
    member_size: u32,
}

/// What a member says of its content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Trailer {
    pub crc: u32,
    /// Modulo 2^32.
    pub size: u32,
}

impl DeflateSegment {
    fn has(self, flag: usize) -> bool {
        self.flags as usize & flag != 0
    }

    pub fn begins_member(self) -> bool {
        self.has(constant!("segment.cuh", SEGMENT_BEGINS_MEMBER = 2))
    }

    /// The member's trailer, if this segment ends its member.
    pub fn trailer(self) -> Option<Trailer> {
        let trailer = Trailer { crc: self.crc, size: self.member_size };
        self.has(constant!("segment.cuh", SEGMENT_ENDS_MEMBER = 4)).then_some(trailer)
    }
}

/// The valid segments of some data, by their start.
#[derive(Default)]
pub(super) struct Segments(FxHashMap<u32, DeflateSegment>);

impl Segments {
    /// The bytes that they inflate to, the few false ones included.
    pub fn size(&self) -> usize {
        self.0.values().map(|segment| segment.size as usize).sum()
    }

    pub fn starting_at(&self, bit: usize) -> Option<DeflateSegment> {
        self.0.get(&(bit as u32)).copied()
    }
}

pub(super) struct Measurer {
    finder: BlockFinder,
    counters: Buffer<u32>,
    segments: Buffer<DeflateSegment>,
    /// The most that a segment may take of the data, and give.
    most_bytes: usize,
    most_size: usize,
}

impl Measurer {
    pub fn new(gpu: &'static Gpu, most_bytes: usize, most_size: usize) -> Self {
        Self {
            finder: BlockFinder::new(gpu),
            counters: Buffer::empty(gpu),
            segments: Buffer::empty(gpu),
            most_bytes,
            most_size,
        }
    }

    /// The data is aligned and padded, and has a block or a member at bit `known`.
    pub fn measure(
        &mut self,
        stream: &mut Stream,
        data: Span<u8>,
        known: usize,
    ) -> Result<Segments> {
        assert!(data.len() < 1 << 28, "bits are counted in 31 bits");
        let starts = self.finder.find(stream, data, known as u32)?;
        let capacity = starts.bits.len();
        let segments = self.segments.fit_generously(capacity)?;
        let counters = self.counters.fit(2)?;
        stream.zero(counters)?;
        let limits = MeasureLimits {
            bits: 8 * self.most_bytes as u32,
            size: self.most_size as u32,
            steps: (data.len() / BYTES_A_STEP + SPARE_STEPS) as u32,
        };
        let blocks = BLOCKS_A_PROCESSOR * stream.gpu.card.processors;
        // SAFETY: the kernel reads no word that begins past the data, and there is a segment for
        // each start.
        unsafe {
            measure_segments(
                stream,
                Grid::new(blocks.min(data.len() / 1024 + 1), THREADS),
                data,
                data.len() as u32,
                starts.bits,
                starts.length,
                capacity as u32,
                limits,
                counters.span(0..1),
                counters.span(1..2),
                segments,
            )
        }?;
        let count = capacity.min(stream.first(starts.length)? as usize);
        let mut found = Vec::new();
        stream.download(segments.span(0..count), &mut found)?;
        found.retain(|segment| {
            segment.has(constant!("segment.cuh", SEGMENT_IS_VALID = 1))
                && segment.size as usize <= self.most_size
        });
        Ok(Segments(found.into_iter().map(|segment| (segment.start, segment)).collect()))
    }
}
