//! Inflates gzip on the card, a slab at a time.
//!
//! 1. Find every bit at which a member or a dynamic block seems to start.
//! 2. Decode a segment from each, for its end and its size.
//! 3. Follow the ends from the last known start. That *chain* drops the false starts.
//! 4. Inflate the chain's segments side by side, in rounds of as much text as there is room for, and
//!    check each member against its trailer.
//!
//! Where a chain stops near the end of a slab, the rest is carried over to the next. Where it stops
//! anywhere else, the data is damaged or offers no parallel work, and the host's decoder takes the
//! rest of that file.

mod find;
mod measure;
mod place;
pub(super) mod round;
mod unread;

use std::io::Read;
use std::sync::mpsc::Receiver;

use super::parse::CardParser;
use super::piece::{CardPiece, PieceSender};
use super::sizes::CardSizes;
use super::slab::{Extent, Slab};
use crate::error::Result;
use crate::gpu::{Crc32, Gpu, Module};
use crate::input::gzip::{self, Checkpoint, Fault, MemberKind, OpenMember};
use measure::{DeflateSegment, Measurer, Segments};
use round::{Expander, Round, WINDOW};
use unread::Unread;

/// The bytes that the host's decoder gives at a time.
const HOST_STEP: usize = 1 << 20;
/// The most of a member's header that the card accepts.
const LONGEST_HEADER: usize = crate::gpu::constant!("deflate.cuh", LONGEST_HEADER = 4096);

pub(super) const ALL_MODULES: [&Module; 5] = [
    &find::MODULES[0],
    &measure::MODULES[0],
    &place::MODULES[0],
    &round::MODULES[0],
    Crc32::MODULE,
];

/// Where the chain of the current file stands.
struct Chain {
    /// The bits of the first unread byte that are used.
    skipped_bits: usize,
    /// The content of the open member so far, or `None` between members.
    open: Option<u64>,
    kind: MemberKind,
    /// The bytes of content in the last complete member.
    last_size: u64,
}

/// The segments of the current slab.
struct MeasuredSlab {
    /// The byte of the slab's buffer that their bits count from, and where their data ends.
    origin: usize,
    end: usize,
    segments: Segments,
    /// The text after which a round is complete.
    round_size: usize,
}

pub(super) struct CardInflater {
    unread: Unread,
    chain: Chain,
    measurer: Measurer,
    round: Round,
    expander: Expander,
    parser: CardParser,
    sizes: CardSizes,
    pieces: PieceSender,
}

impl Chain {
    const AT_START: Self =
        Self { skipped_bits: 0, open: None, kind: MemberKind::Plain, last_size: 0 };

    /// Whether a segment that starts here continues the file as a decoder would read it.
    fn accepts(&self, segment: DeflateSegment) -> bool {
        segment.begins_member() == self.open.is_none()
            && u64::from(segment.reach) <= self.open.unwrap_or(0)
    }

    fn pass(&mut self, segment: DeflateSegment) {
        let size = self.open.unwrap_or(0) + u64::from(segment.size);
        self.skipped_bits = segment.end as usize % 8;
        self.open = Some(size);
        if segment.trailer().is_some() {
            self.open = None;
            self.last_size = size;
        }
    }

    fn may_end_file(&self) -> bool {
        self.open.is_none() && (self.kind != MemberKind::Bgzf || self.last_size == 0)
    }
}

impl CardInflater {
    pub fn new(
        gpu: &'static Gpu,
        slabs: Receiver<Result<Slab>>,
        parser: CardParser,
        sizes: CardSizes,
        pieces: PieceSender,
    ) -> Result<Self> {
        Ok(Self {
            unread: Unread::new(gpu, slabs)?,
            chain: Chain::AT_START,
            measurer: Measurer::new(gpu, sizes.segment, sizes.segment_text),
            round: Round::default(),
            expander: Expander::new(gpu)?,
            parser,
            sizes,
            pieces,
        })
    }

    pub fn run(mut self) -> Result<()> {
        while !self.unread.extents.is_empty() || self.unread.next_slab()? {
            self.inflate_slab()?;
        }
        Ok(())
    }

    /// Goes on until the current slab is used up or replaced.
    fn inflate_slab(&mut self) -> Result<()> {
        let measured = self.measure()?;
        while !self.unread.extents.is_empty() {
            self.follow_chain(&measured)?;
            let Extent { range, ends_file, .. } = self.unread.extents[0].clone();
            if ends_file && range.is_empty() && self.chain.may_end_file() {
                self.round.end_file();
                self.unread.extents.pop_front();
                self.chain = Chain::AT_START;
                continue;
            }
            self.finish_round(&measured)?;
            if !ends_file && range.len() <= self.sizes.segment {
                return self.unread.next_slab().map(drop);
            }
            self.finish_file_on_host()?;
            if !ends_file {
                return Ok(());
            }
        }
        self.finish_round(&measured)
    }

    fn measure(&mut self) -> Result<MeasuredSlab> {
        let Unread { stream, bytes, extents, .. } = &mut self.unread;
        let start = extents[0].range.start;
        let origin = start - start % 16;
        let end = extents[extents.len() - 1].range.end;
        let known = 8 * (start - origin) + self.chain.skipped_bits;
        let segments = self.measurer.measure(stream, bytes.span(origin..end), known)?;
        // Rounds of equal size keep the card fuller than a full one and a small one.
        let total = segments.size();
        let round_size = total / total.div_ceil(self.sizes.text).max(1);
        Ok(MeasuredSlab { origin, end, segments, round_size })
    }

    /// Adds the first extent's segments to the round, as far as they follow one another.
    fn follow_chain(&mut self, measured: &MeasuredSlab) -> Result<()> {
        let mut last_header = None;
        self.begin_extent();
        loop {
            let left = self.unread.extents[0].range.clone();
            let bit = 8 * (left.start - measured.origin) + self.chain.skipped_bits;
            let last_bit = 8 * (left.end - measured.origin);
            let is_next = |segment: &DeflateSegment| {
                segment.end as usize <= last_bit && self.chain.accepts(*segment)
            };
            let Some(segment) = measured.segments.starting_at(bit).filter(is_next) else { break };
            let size = self.round.size();
            if size > measured.round_size || size + segment.size as usize > self.sizes.text {
                self.finish_round(measured)?;
                self.begin_extent();
            }
            if segment.begins_member() {
                last_header = Some(left.start..left.end.min(left.start + LONGEST_HEADER));
            }
            self.round.add(segment, self.chain.open.unwrap_or(0));
            self.chain.pass(segment);
            self.unread.extents[0].range.start = measured.origin + segment.end as usize / 8;
        }
        if let Some(range) = last_header {
            let mut header = Vec::new();
            self.unread.stream.download(self.unread.bytes.span(range), &mut header)?;
            self.chain.kind = MemberKind::of(&header);
        }
        Ok(())
    }

    fn begin_extent(&mut self) {
        let extent = &mut self.unread.extents[0];
        self.round.begin_extent(extent);
        extent.starts_file = false;
    }

    /// Inflates and parses what the round holds, and hands that on.
    fn finish_round(&mut self, measured: &MeasuredSlab) -> Result<()> {
        let Unread { stream, bytes, .. } = &mut self.unread;
        let round = std::mem::take(&mut self.round);
        let data = bytes.span(measured.origin..measured.end);
        let inflated = self.expander.run(stream, data, round)?;
        let size = inflated.slab.extents.iter().map(|extent| extent.range.len() as u64).sum();
        let mut pieces = vec![CardPiece::Inflated(size)];
        self.parser.parse(stream, inflated.slab, &mut pieces)?;
        self.pieces.send(pieces)?;
        match inflated.is_intact {
            true => Ok(()),
            false => self.pieces.fail(Fault::Checksum.into()),
        }
    }

    fn finish_file_on_host(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint()?;
        let mut decoder = gzip::Decoder::resume(self.unread.rest_of_file(), checkpoint);
        loop {
            let mut text = Vec::with_capacity(HOST_STEP);
            let outcome = decoder.by_ref().take(HOST_STEP as u64).read_to_end(&mut text);
            self.pieces.send(vec![CardPiece::Decoded(text)])?;
            match outcome {
                Ok(HOST_STEP) => {}
                Ok(_) => break self.pieces.send(vec![CardPiece::End])?,
                // Whether that ends the run depends on the format.
                Err(error) if let Some(Fault::NoEndBlock { .. }) = Fault::of(&error) => {
                    break self.pieces.send(vec![CardPiece::Fault(error), CardPiece::End])?;
                }
                Err(error) => return self.pieces.fail(error),
            }
        }
        drop(decoder);
        self.unread.extents.pop_front();
        self.chain = Chain::AT_START;
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<Checkpoint> {
        let Chain { skipped_bits, open, kind, last_size } = self.chain;
        let mut checkpoint = Checkpoint { kind, open: None, last_size };
        if let Some(length) = open {
            let kept = length.min(WINDOW as u64) as usize;
            let mut window = Vec::new();
            let on_card = self.expander.window.span(WINDOW - kept..WINDOW);
            self.unread.stream.download(on_card, &mut window)?;
            let crc = self.expander.member_crc;
            checkpoint.open =
                Some(OpenMember { skipped_bits: skipped_bits as u8, window, crc, length });
        }
        Ok(checkpoint)
    }
}
