//! Content that is decoded before the 32 KiB that precede it are known.
//!
//! A *symbol* has 16 bits. One below 256 is a byte, and any other is a *marker*, which stands for a
//! place in that window. The list begins with each symbol once, so an LZ77 match copies from the
//! window as from any other place.

use std::ops::Range;

use super::bits::{BitReader, Irregular};
use super::huffman::BlockCodes;
use crate::simd::{Level, prefetch};

pub(super) const WINDOW: usize = 1 << 15;
const BYTES: usize = 256;
/// Where the content begins in the list.
const START: usize = BYTES + WINDOW;
/// The symbols that are copied at once, whether a match has that many or not.
const COPY: usize = 16;
/// More than the length of any match.
const LENGTHS: usize = 512;
/// The room for a token, which is a literal or a match.
const TOKEN: usize = LENGTHS + COPY;
/// The symbols that a token may read or write: a window, and what follows it.
const REACH: usize = WINDOW + TOKEN;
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
        let len = self.list.len();
        // This slice begins a window before the next symbol, so its length tells the position.
        let mut rest = &mut self.list[self.end - WINDOW..];
        let rest_at_floor = len + WINDOW - self.floor;
        let mut bits = source.bit_buffer();
        let mut has_ended = false;
        while let left @ REACH.. = rest.len() {
            let near = rest.first_chunk_mut::<REACH>().expect("so many are left");
            // A token takes at most 48 of the word's 64 bits, so the look-up need not wait for more.
            let mut entry = codes.literals_and_lengths.look_up(bits.peek());
            if !bits.refill() {
                break;
            }
            if entry.is_rare() {
                entry = codes.literals_and_lengths.search(bits.peek())?;
                if entry.is_end() {
                    bits.skip(entry.bits());
                    has_ended = true;
                    break;
                }
            }
            bits.skip(entry.bits());
            if !entry.is_match() {
                near[WINDOW] = entry.base() as u16;
                rest = &mut rest[1..];
                continue;
            }
            prefetch(near.as_ptr().wrapping_add(REACH));
            let length = entry.base() % LENGTHS;
            entry = codes.distances.look_up(bits.peek());
            if entry.is_rare() {
                entry = codes.distances.search(bits.peek())?;
            }
            // The symbols between the first that is copied and the first that is written.
            let gap = entry.value(bits.peek());
            bits.skip(entry.bits());
            if left + gap >= rest_at_floor {
                return Err(Irregular);
            }
            let from = !gap % WINDOW;
            copy(near, from, WINDOW);
            if length > COPY || length > gap + 1 {
                copy_slowly(near, from, length);
            }
            rest = &mut rest[length..];
        }
        self.end = len + WINDOW - rest.len();
        source.catch_up(bits.left());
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

    /// Appends the bytes that these symbols stand for. The window has been set.
    pub fn resolve(&self, range: Range<usize>, content: &mut Vec<u8>) {
        let bytes = &*self.bytes;
        let look_up = |&symbol: &u16| bytes[usize::from(symbol)];
        let (groups, rest) = self.list[START..][range].as_chunks::<64>();
        self.level.run(
            #[inline(always)]
            || {
                for group in groups {
                    if usize::from(group.iter().fold(0, |all, symbol| all | symbol)) < BYTES {
                        content.extend_from_slice(&group.map(|byte| byte as u8));
                    } else {
                        let mut resolved = [0; 64];
                        for at in 0..64 {
                            resolved[at] = look_up(&group[at]);
                        }
                        content.extend_from_slice(&resolved);
                    }
                }
            },
        );
        content.extend(rest.iter().map(look_up));
    }
}

#[inline(always)]
fn copy(near: &mut [u16; REACH], from: usize, to: usize) {
    let symbols: [u16; COPY] = *near[from..].first_chunk().expect("it is within reach");
    near[to..][..COPY].copy_from_slice(&symbols);
}

/// Copies a match that is long, or overlaps itself, to the end of the window.
#[inline(always)]
fn copy_slowly(near: &mut [u16; REACH], from: usize, length: usize) {
    let mut distance = WINDOW - from;
    let mut done = 0;
    if distance == 1 {
        let run = [near[from]; COPY];
        while done < length {
            near[WINDOW + done..][..COPY].copy_from_slice(&run);
            done += COPY;
        }
    }
    while done < length {
        let at = WINDOW + done;
        copy(near, at - distance, at);
        done += distance.min(COPY);
        // What has been written repeats with twice the period too.
        distance *= if distance < COPY { 2 } else { 1 };
    }
}
