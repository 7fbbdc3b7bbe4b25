//! A worker in a ring of threads, which take the chunks of a file in turn.

use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use super::bits::BitReader;
use super::blocks::{BlockDecoder, MemberEnd, StopReason};
use super::sizes::ParallelSizes;
use super::symbols::WINDOW;
use crate::kff::Checksum;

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

/// A thread's file and channels.
pub(super) struct ChunkWorker {
    pub file: Arc<File>,
    pub size: u64,
    pub sizes: ParallelSizes,
    /// The true start of each of the thread's chunks, from the thread before.
    pub starts: Receiver<AccessPoint>,
    pub successor: SyncSender<AccessPoint>,
    /// The channel to the reader. Each chunk gives parts that are full, and then one that is not.
    pub parts: SyncSender<InflatedPart>,
}

impl ChunkWorker {
    /// Decodes these chunks, until the stream ends or nobody takes the parts.
    pub fn run(self, mut chunks: impl Iterator<Item = u64>) {
        let mut decoder = BlockDecoder::new(BitReader::new(&self.file, self.size), self.sizes);
        chunks.try_for_each(|chunk| self.decode_chunk(chunk, &mut decoder));
    }

    fn decode_chunk(&self, chunk: u64, decoder: &mut BlockDecoder) -> Option<()> {
        let [first, goal] = [chunk, chunk + 1].map(|chunk| 8 * chunk * self.sizes.chunk);
        let mut guess = decoder.guess_start(first, goal);
        guess.inspect(|&start| decoder.decode(start, WINDOW, goal));
        let mut point = self.starts.recv().ok()?;
        loop {
            if guess.take() != Some(point.bit) || !fits_after(decoder, &point.window) {
                decoder.decode(point.bit, point.window.len(), goal);
            }
            decoder.symbols.set_window(&point.window);
            point = AccessPoint { bit: decoder.end(), window: next_window(decoder, &point.window) };
            if decoder.stop == StopReason::Reached {
                self.successor.send(point.clone()).ok()?;
            }
            self.parts.send(resolve(decoder, point.clone())).ok()?;
            match decoder.stop {
                StopReason::Reached => return Some(()),
                StopReason::Full => {}
                StopReason::Irregular | StopReason::LastMember => return None,
            }
        }
    }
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
    let kept = next.len();
    next.resize(kept + own, 0);
    decoder.symbols.resolve(len - own, &mut next[kept..]);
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
            content.resize(member_end.min(first + CACHED), 0);
            decoder.symbols.resolve(first, &mut content[first..]);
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
