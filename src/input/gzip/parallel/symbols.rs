//! Content that is decoded before the 32 KiB that precede it are known.
//!
//! A *symbol* has 16 bits. One below 256 is a byte, and any other is a *marker*, which stands for a
//! place in that window. The list begins with each symbol once, so an LZ77 match copies from the
//! window as from any other place.

use std::ops::Range;

use super::bits::{BitReader, Irregular};
use super::huffman::BlockCodes;
use crate::simd::Level;

pub(super) const WINDOW: usize = 1 << 15;
const BYTES: usize = 256;
/// Where the content begins in the list.
const START: usize = BYTES + WINDOW;
/// The symbols that are copied at once, whether a match has that many or not.
const COPY: usize = 16;
/// The most symbols that a token, which is a literal or a match, writes.
const TOKEN: usize = 258 + COPY;
/// The symbols by which the list grows.
const GROWTH: usize = 1 << 18;

/// Decoded content, as bytes and markers.
pub(super) struct Symbols {
    list: Vec<u16>,
    end: usize,
    /// The first place that a match may copy from.
    floor: usize,
    /// The longest that the content may become.
    most: usize,
    /// What each symbol stands for, once the window is known.
    bytes: Box<[u8; 1 << 16]>,
    level: Level,
}

impl Symbols {
    pub fn new(most: usize) -> Self {
        Self {
            list: Vec::from_iter(0..START as u16),
            end: START,
            floor: BYTES,
            most,
            bytes: Box::new(std::array::from_fn(|symbol| symbol as u8)),
            level: Level::best(),
        }
    }

    /// Begins anew after a window of this many bytes.
    pub fn clear(&mut self, window: usize) {
        self.end = START;
        self.floor = START - window;
    }

    pub fn len(&self) -> usize {
        self.end - START
    }

    pub fn truncate(&mut self, len: usize) {
        self.end = START + len;
    }

    /// Forbids later matches to copy from the content so far.
    pub fn begin_member(&mut self) {
        self.floor = self.end;
    }

    fn make_room(&mut self, symbols: usize) -> Result<(), Irregular> {
        let needed = self.len() + symbols;
        if needed > self.most {
            return Err(Irregular);
        }
        if START + needed > self.list.len() {
            self.list.resize(START + self.most.min(needed + GROWTH), 0);
        }
        Ok(())
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) -> Result<(), Irregular> {
        self.make_room(bytes.len())?;
        self.list[self.end..].iter_mut().zip(bytes).for_each(|(to, &byte)| *to = byte.into());
        self.end += bytes.len();
        Ok(())
    }

    /// Appends what a block with these codes holds.
    pub fn push_block(
        &mut self,
        bits: &mut BitReader,
        codes: &BlockCodes,
    ) -> Result<(), Irregular> {
        loop {
            bits.fill()?;
            self.make_room(TOKEN)?;
            let has_ended = self.level.run(
                #[inline(always)]
                || self.push_tokens(bits, codes),
            )?;
            if has_ended {
                return Ok(());
            }
        }
    }

    /// Goes on while there is input and room. Returns whether the block has ended.
    #[inline(always)]
    fn push_tokens(
        &mut self,
        source: &mut BitReader,
        codes: &BlockCodes,
    ) -> Result<bool, Irregular> {
        let list = &mut self.list[..];
        let floor = self.floor;
        let mut end = self.end;
        let mut bits = source.bit_buffer();
        let mut has_ended = false;
        // A token takes at most 48 bits.
        while end + TOKEN <= list.len() && bits.refill() {
            let mut entry = codes.literals_and_lengths.look_up(bits.peek());
            if entry.is_end_or_unknown() {
                entry = codes.literals_and_lengths.search(bits.peek())?;
                if entry.is_end() {
                    bits.skip(entry.bits());
                    has_ended = true;
                    break;
                }
            }
            if !entry.is_match() {
                list[end] = entry.base() as u16;
                end += 1;
                bits.skip(entry.bits());
                continue;
            }
            let length = entry.value(bits.peek());
            bits.skip(entry.bits());
            entry = codes.distances.look_up(bits.peek());
            if entry.is_unknown() {
                entry = codes.distances.search(bits.peek())?;
            }
            let distance = entry.value(bits.peek());
            bits.skip(entry.bits());
            let from = end - distance;
            if from < floor {
                return Err(Irregular);
            }
            list.copy_within(from..from + COPY, end);
            if length > distance.min(COPY) {
                copy_slowly(list, from, end..end + length);
            }
            end += length;
        }
        self.end = end;
        source.skip(bits.taken());
        Ok(has_ended)
    }

    /// Whether any of the first `len` symbols stands for a place before a window of this size.
    pub fn reaches_before(&self, window: usize, len: usize) -> bool {
        let absent = BYTES as u16..(START - window) as u16;
        // A match reaches back at most a window, so later markers are copies of these.
        self.list[START..][..len.min(WINDOW)].iter().any(|symbol| absent.contains(symbol))
    }

    pub fn set_window(&mut self, window: &[u8]) {
        self.bytes[START - window.len()..START].copy_from_slice(window);
    }

    /// Turns the symbols from `first` on into bytes. The window has been set.
    pub fn resolve(&self, first: usize, content: &mut [u8]) {
        let symbols = &self.list[START + first..][..content.len()];
        let (groups, rest) = symbols.as_chunks::<64>();
        let (places, last) = content.as_chunks_mut::<64>();
        for (place, group) in places.iter_mut().zip(groups) {
            if usize::from(group.iter().fold(0, |all, symbol| all | symbol)) < BYTES {
                *place = group.map(|byte| byte as u8);
            } else {
                self.look_up(group, place);
            }
        }
        self.look_up(rest, last);
    }

    #[inline(always)]
    fn look_up(&self, symbols: &[u16], content: &mut [u8]) {
        let bytes = &*self.bytes;
        content.iter_mut().zip(symbols).for_each(|(to, &symbol)| *to = bytes[usize::from(symbol)]);
    }
}

/// Copies a match that is long, or overlaps itself.
#[inline(always)]
fn copy_slowly(list: &mut [u16], from: usize, to: Range<usize>) {
    let mut distance = to.start - from;
    let mut at = to.start;
    if distance == 1 {
        let run = [list[from]; COPY];
        while at < to.end {
            list[at..at + COPY].copy_from_slice(&run);
            at += COPY;
        }
    }
    while at < to.end {
        list.copy_within(at - distance..at - distance + COPY, at);
        at += distance.min(COPY);
        // What has been written repeats with twice the period too.
        distance *= if distance < COPY { 2 } else { 1 };
    }
}
