//! The pipeline that turns the chunks of a file into inflated parts.

use std::fs::File;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use rayon::ThreadPool;

use super::bits::BitReader;
use super::blocks::{BlockDecoder, MemberEnd, StopReason};
use super::sizes::ParallelSizes;
use super::symbols::WINDOW;
use crate::error::{Error, Result};
use crate::kff::Checksum;
use crate::pipeline::Pipeline;

/// A true boundary between blocks, with all that is needed to decode from there.
#[derive(Clone, Default)]
pub(super) struct AccessPoint {
    pub bit: u64,
    /// The last 32 KiB of the open member's content, or all of it.
    pub window: Vec<u8>,
}

/// The content of some consecutive blocks: a whole chunk, unless that expands very much.
pub(super) struct InflatedPart {
    pub content: Vec<u8>,
    pub member_ends: Vec<MemberEnd>,
    /// The checksum of the content up to each member's end, and then that of the rest.
    pub checksums: Vec<Checksum>,
    pub stop: StopReason,
    pub end: AccessPoint,
}

/// A part that has its place in the order, and arrives once its markers are resolved.
pub(super) type PromisedPart = Receiver<InflatedPart>;

/// A chunk on its way through the pipeline.
#[derive(Default)]
struct ChunkWork<'a> {
    decoder: Option<BlockDecoder<'a>>,
    /// The first bit of the next chunk.
    goal: u64,
    /// The bit from which it was decoded on a guess.
    guess: Option<u64>,
    /// The end of the decoded part, and where that part is due.
    promise: Option<(AccessPoint, SyncSender<InflatedPart>)>,
}

impl<'a> ChunkWork<'a> {
    fn decoder(&mut self) -> &mut BlockDecoder<'a> {
        self.decoder.as_mut().expect("the source has made it")
    }

    fn decode_on_a_guess(&mut self, size: u64) {
        let (first, goal) = (self.goal - 8 * size, self.goal);
        let decoder = self.decoder();
        let guess = decoder.guess_start(first, goal);
        self.guess = guess.inspect(|&start| decoder.decode(start, WINDOW, goal));
    }

    /// Moves the access point from the chunk's true start to its end, and promises each part.
    /// Fails where the threads stop, and if nobody takes the parts.
    fn confirm(&mut self, point: &mut AccessPoint, parts: &SyncSender<PromisedPart>) -> Result<()> {
        loop {
            let (guess, goal) = (self.guess.take(), self.goal);
            let decoder = self.decoder();
            if guess != Some(point.bit) || !fits_after(decoder, &point.window) {
                decoder.decode(point.bit, point.window.len(), goal);
            }
            decoder.symbols.set_window(&point.window);
            point.window = next_window(decoder, &point.window);
            point.bit = decoder.end();
            let stop = decoder.stop;
            let (due, promised) = sync_channel(1);
            parts.send(promised).map_err(|_| Error::Cancelled)?;
            self.promise = Some((point.clone(), due));
            if stop == StopReason::Reached {
                return Ok(());
            }
            self.keep_promise();
            if stop != StopReason::Full {
                return Err(Error::Cancelled);
            }
        }
    }

    fn keep_promise(&mut self) {
        if let Some((end, due)) = self.promise.take() {
            _ = due.send(resolve(self.decoder(), end));
        }
    }
}

/// Inflates a file of `size` bytes from `point` on, until the threads stop or nobody takes the parts.
pub(super) fn inflate(
    file: &File,
    size: u64,
    sizes: ParallelSizes,
    mut point: AccessPoint,
    parts: &SyncSender<PromisedPart>,
    pool: &ThreadPool,
) {
    let mut goals = (1..=size.div_ceil(sizes.chunk)).map(|chunks| 8 * chunks * sizes.chunk);
    _ = Pipeline::new(|chunk: &mut ChunkWork| {
        chunk.decoder.get_or_insert_with(|| BlockDecoder::new(BitReader::new(file, size), sizes));
        Ok(goals.next().map(|goal| chunk.goal = goal).is_some())
    })
    .parallel(|chunk| {
        chunk.decode_on_a_guess(sizes.chunk);
        Ok(())
    })
    .ordered(|chunk| chunk.confirm(&mut point, parts))
    .parallel(|chunk| {
        chunk.keep_promise();
        Ok(())
    })
    .run(pool);
}

/// Whether what was decoded on a guess copies nothing from before its member's start.
fn fits_after(decoder: &BlockDecoder, window: &[u8]) -> bool {
    let in_member = decoder.member_ends.first().map_or(decoder.symbols.len(), |end| end.at);
    window.len() == WINDOW || !decoder.symbols.reaches_before(window.len(), in_member)
}

/// The window after the decoded blocks, given the window before them.
fn next_window(decoder: &BlockDecoder, window: &[u8]) -> Vec<u8> {
    let len = decoder.symbols.len();
    let (before, member_start) =
        decoder.member_ends.last().map_or((window, 0), |end| (&[], end.at));
    let own = (len - member_start).min(WINDOW);
    let mut next = before[before.len().saturating_sub(WINDOW - own)..].to_vec();
    decoder.symbols.resolve(len - own..len, &mut next);
    next
}

/// Replaces the markers with bytes, and sums the checksums.
fn resolve(decoder: &BlockDecoder, end: AccessPoint) -> InflatedPart {
    /// The bytes that are summed while they are still cached.
    const CACHED: usize = 1 << 15;
    let len = decoder.symbols.len();
    let mut content = Vec::with_capacity(len);
    let mut checksums = Vec::new();
    for member_end in decoder.member_ends.iter().map(|end| end.at).chain([len]) {
        let mut checksum = Checksum::default();
        while content.len() < member_end {
            let first = content.len();
            decoder.symbols.resolve(first..member_end.min(first + CACHED), &mut content);
            checksum.update(&content[first..]);
        }
        checksums.push(checksum);
    }
    InflatedPart {
        content,
        member_ends: decoder.member_ends.clone(),
        checksums,
        stop: decoder.stop,
        end,
    }
}
