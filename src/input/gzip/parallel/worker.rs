//! One of a ring of threads, which take the chunks of a file in turn.

use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use super::Sizes;
use super::bits::Bits;
use super::stretch::{MemberEnd, Stop, Stretch};
use super::symbols::WINDOW;
use crate::kff::Checksum;

/// Where the true stream stands after some chunks.
#[derive(Clone, Default)]
pub(super) struct Baton {
    pub bit: u64,
    /// The end of the open member's content.
    pub window: Vec<u8>,
}

/// The content of one stretch.
pub(super) struct Piece {
    pub content: Vec<u8>,
    pub member_ends: Vec<MemberEnd>,
    /// Of the content up to each of those ends, and of the rest.
    pub checksums: Vec<Checksum>,
    pub stop: Stop,
    pub end: Baton,
}

pub(super) struct Worker {
    pub file: Arc<File>,
    pub size: u64,
    pub sizes: Sizes,
    pub batons: Receiver<Baton>,
    pub successor: SyncSender<Baton>,
    /// Each chunk gives pieces that are full, and then one that is not.
    pub pieces: SyncSender<Piece>,
}

impl Worker {
    /// It ends when the stream does, or when nobody takes its pieces.
    pub fn run(self, mut chunks: impl Iterator<Item = u64>) {
        let mut stretch = Stretch::new(Bits::new(&self.file, self.size), self.sizes);
        chunks.try_for_each(|chunk| self.decode_chunk(chunk, &mut stretch));
    }

    fn decode_chunk(&self, chunk: u64, stretch: &mut Stretch) -> Option<()> {
        let [first, goal] = [chunk, chunk + 1].map(|chunk| 8 * chunk * self.sizes.chunk);
        let mut guess = stretch.guess_start(first, goal);
        guess.inspect(|&start| stretch.decode(start, WINDOW, goal));
        let mut baton = self.batons.recv().ok()?;
        loop {
            if guess.take() != Some(baton.bit) || !fits_after(stretch, &baton.window) {
                stretch.decode(baton.bit, baton.window.len(), goal);
            }
            stretch.symbols.set_window(&baton.window);
            baton = Baton { bit: stretch.end(), window: next_window(stretch, &baton.window) };
            if stretch.stop == Stop::Reached {
                self.successor.send(baton.clone()).ok()?;
            }
            self.pieces.send(resolve(stretch, baton.clone())).ok()?;
            match stretch.stop {
                Stop::Reached => return Some(()),
                Stop::Full => {}
                Stop::Irregular | Stop::LastMember => return None,
            }
        }
    }
}

/// Whether what was decoded on a guess copies nothing from before its member's start.
fn fits_after(stretch: &Stretch, window: &[u8]) -> bool {
    let in_member = stretch.member_ends.first().map_or(stretch.symbols.len(), |end| end.at);
    window.len() == WINDOW || !stretch.symbols.reaches_before(window.len(), in_member)
}

fn next_window(stretch: &Stretch, window: &[u8]) -> Vec<u8> {
    let len = stretch.symbols.len();
    let (before, member_start) =
        stretch.member_ends.last().map_or((window, 0), |end| (&[], end.at));
    let own = (len - member_start).min(WINDOW);
    let mut next = before[before.len().saturating_sub(WINDOW - own)..].to_vec();
    let kept = next.len();
    next.resize(kept + own, 0);
    stretch.symbols.resolve(len - own, &mut next[kept..]);
    next
}

fn resolve(stretch: &Stretch, end: Baton) -> Piece {
    /// The bytes that are summed while they are still cached.
    const PART: usize = 1 << 15;
    let len = stretch.symbols.len();
    let mut content = Vec::with_capacity(len);
    let mut checksums = Vec::new();
    for member_end in stretch.member_ends.iter().map(|end| end.at).chain([len]) {
        let mut checksum = Checksum::default();
        while content.len() < member_end {
            let first = content.len();
            content.resize(member_end.min(first + PART), 0);
            stretch.symbols.resolve(first, &mut content[first..]);
            checksum.update(&content[first..]);
        }
        checksums.push(checksum);
    }
    Piece { content, member_ends: stretch.member_ends.clone(), checksums, stop: stretch.stop, end }
}
