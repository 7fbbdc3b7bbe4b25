//! The CPU engine: plain loops over blocks that fit L1, compiled once for each vector level.
//!
//! 1. Rank every m-mer, in the narrowest integer that holds a rank.
//! 2. Take each window's minimum, in passes that about triple the width.
//! 3. Mark where the minimum changes or a break intervenes, a bit for each k-mer.
//! 4. Walk the bits. Splitting by value needs no positions of minimizers.

mod block;
mod ranks;

use block::{Aligned, BLOCK, ROOM};
use ranks::{Rank, Ranker};

use super::Run;
use crate::dna::{MAX_K, Order, Packed, Params};
use crate::simd::Level;

/// Replaces `runs` with those of the batch.
pub fn split(level: Level, batch: Packed, params: Params, runs: &mut Vec<Run>) {
    split_among(level, batch, params, None, runs);
}

fn split_among(
    level: Level,
    batch: Packed,
    params: Params,
    share: Option<Share>,
    runs: &mut Vec<Run>,
) {
    match (params.m, params.order) {
        (..=4, Order::Lex | Order::Signature) => {
            split_as::<u8, 1>(level, batch, params, share, runs)
        }
        (..=8, Order::Lex | Order::Signature) => {
            split_as::<u16, 2>(level, batch, params, share, runs)
        }
        (..=16, _) => split_as::<u32, 4>(level, batch, params, share, runs),
        _ => split_as::<u64, 8>(level, batch, params, share, runs),
    }
}

/// One of several equal shares of the minimizers in the `hash` order, for an m of up to 16.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    first: u32,
    last_offset: u32,
}

impl Share {
    pub fn new(number: u64, shares: u64) -> Self {
        let [first, end] = [number, number + 1].map(|number| (number << 32) / shares);
        Self { first: first as u32, last_offset: (end - first - 1) as u32 }
    }

    /// The lowest ranks are the likeliest, so they are spread first.
    #[inline(always)]
    pub fn has(self, rank: u32) -> bool {
        rank.wrapping_mul(0x85EB_CA6B).wrapping_sub(self.first) <= self.last_offset
    }
}

/// Replaces `runs` with those of the batch whose minimizers are in a share.
pub(crate) fn split_share(
    level: Level,
    batch: Packed,
    params: Params,
    share: Share,
    runs: &mut Vec<Run>,
) {
    assert!(params.m <= 16 && params.order == Order::Hash);
    let share = Some(share).filter(|share| share.last_offset < u32::MAX);
    split_among(level, batch, params, share, runs);
}

/// A rank has room for `QUADS` 4-mers.
fn split_as<R: Rank, const QUADS: usize>(
    level: Level,
    batch: Packed,
    params: Params,
    share: Option<Share>,
    runs: &mut Vec<Run>,
) {
    level.run_with(
        #[inline(always)]
        |level| {
            let mut ranker = Ranker::new(params);
            let mut tables = Aligned([[R::zero(); ROOM]; 2]);
            let (mut changes, mut edges) = (Aligned([0; BLOCK]), [0; BLOCK + 64]);
            let (mut start, mut filled) = (0, 0);
            for first in (0..batch.end).step_by(BLOCK) {
                let kmers = (batch.end - first).next_multiple_of(64).min(BLOCK);
                let mut whole = whole_kmers(&batch.breaks[first / 64..], params.k);
                let [ranks, spare] = &mut tables.0;
                let mmers = kmers + params.window().next_multiple_of(64);
                ranker.rank::<R, QUADS>(&batch.bases[first / 4..], &mut ranks[..mmers]);
                let minima = window_minima(ranks, spare, mmers, params.window());
                if let Some(share) = share {
                    keep_share(level, minima, share, &mut whole[..=kmers / 64]);
                }
                let count = find_edges(level, minima, &whole, &mut changes.0[..kmers], &mut edges);

                // Every stretch between edges is written, and overwritten if its k-mers are broken.
                runs.resize(runs.len().max(filled + count), Run::default());
                let (room, mut kept) = (&mut runs[filled..], 0);
                for &edge in &edges[..count] {
                    let (at, last) = (usize::from(edge) % BLOCK, first as u32 + u32::from(edge));
                    let minimizer = ranker.value_of(minima[at]);
                    room[kept] = Run { start, end: last + params.k as u32, minimizer };
                    kept += (whole[at / 64] >> (at % 64) & 1) as usize;
                    start = last + 1;
                }
                filled += kept;
            }
            runs.truncate(filled);
            ranker.mark_unsigned::<R>(runs);
        },
    );
}

/// The words that cover a block's k-mers, one more k-mer, and their bases.
const WORDS: usize = (BLOCK + MAX_K) / 64 + 1;

/// A bit for each k-mer that has no break.
#[inline(always)]
fn whole_kmers(breaks: &[u64], k: usize) -> [u64; WORDS] {
    let mut whole = [0; WORDS];
    whole.iter_mut().zip(breaks).for_each(|(whole, breaks)| *whole = !breaks);
    let mut covered = 1;
    while covered < k {
        let step = covered.min(k - covered).min(63);
        for word in 0..WORDS - 1 {
            whole[word] &= whole[word] >> step | whole[word + 1] << (64 - step);
        }
        whole[WORDS - 1] &= whole[WORDS - 1] >> step;
        covered += step;
    }
    whole
}

/// The minimum of `window` ranks from each position, for windows that end within `length`.
#[inline(always)]
fn window_minima<'a, R: Rank>(
    mut from: &'a mut [R; ROOM],
    mut to: &'a mut [R; ROOM],
    length: usize,
    window: usize,
) -> &'a [R; ROOM] {
    // The loops then have no short remainder, even for ranks of one byte.
    let length = length.next_multiple_of(128);
    let mut width = 1;
    while width < window {
        // The last pass takes as many windows as it needs, up to four.
        let far = if window <= 4 * width { window - width } else { 2 * width };
        match far.div_ceil(width) {
            1 => least_of(from, [0, far], &mut to[..length]),
            2 => least_of(from, [0, width, far], &mut to[..length]),
            _ => least_of(from, [0, width, 2 * width, far], &mut to[..length]),
        }
        (from, to, width) = (to, from, width + far);
    }
    from
}

/// Gives each position the least of the ranks at these offsets from it.
#[inline(always)]
fn least_of<R: Rank, const N: usize>(ranks: &[R], offsets: [usize; N], minima: &mut [R]) {
    let mut shifted = [ranks; N];
    for (shifted, offset) in shifted.iter_mut().zip(offsets) {
        *shifted = &ranks[offset..][..minima.len()];
    }
    for at in 0..minima.len() {
        minima[at] = shifted.iter().fold(R::max_value(), |least, ranks| least.min(ranks[at]));
    }
}

/// Clears the bits of the k-mers whose minimizers are not in a share, so that they make no run.
#[inline(always)]
fn keep_share<R: Rank>(level: Level, minima: &[R; ROOM], share: Share, whole: &mut [u64]) {
    for (whole, minima) in whole.iter_mut().zip(minima.as_chunks::<64>().0) {
        let mut flags = [0; 64];
        for (flag, minimum) in flags.iter_mut().zip(minima) {
            *flag = u8::from(share.has(minimum.as_() as u32)).wrapping_neg();
        }
        *whole &= level.top_bits(&flags);
    }
}

/// Lists each k-mer that is the last of a run, or the last of a stretch of broken k-mers.
/// `changes` is room to work in, a byte for each k-mer.
#[inline(always)]
fn find_edges<R: Rank>(
    level: Level,
    minima: &[R; ROOM],
    whole: &[u64; WORDS],
    changes: &mut [u8],
    edges: &mut [u16; BLOCK + 64],
) -> usize {
    for ((change, own), next) in changes.iter_mut().zip(minima).zip(&minima[1..]) {
        *change = u8::from(own != next).wrapping_neg();
    }
    let mut count = 0;
    for (word, changes) in changes.as_chunks().0.iter().enumerate() {
        let (own, next) = (whole[word], whole[word] >> 1 | whole[word + 1] << 63);
        let bits = (own ^ next) | (own & level.top_bits(changes));
        level.list_bits(
            bits,
            64 * word as u16,
            edges[count..].first_chunk_mut().expect("edges have room"),
        );
        count += bits.count_ones() as usize;
    }
    count
}
