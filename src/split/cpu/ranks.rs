//! The rank of the m-mer at each position, from packed bases.

use num_traits::{AsPrimitive, PrimInt, WrappingMul};

use super::block::{Aligned, ROOM};
use crate::dna::{HASH_32, HASH_64, Order, Params};
use crate::split::Run;

pub(super) trait Rank: PrimInt + WrappingMul + AsPrimitive<u64> {
    /// The low bits.
    fn of(bits: u64) -> Self;
}

macro_rules! ranks {
    ($($integer:ty),*) => {$(
        impl Rank for $integer {
            #[inline(always)]
            fn of(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}
ranks!(u8, u16, u32, u64);

pub(super) struct Ranker {
    params: Params,
    /// The rank is `(value ^ xor) * multiplier` for every order: 0 and 1 leave the value.
    xor: u64,
    multiplier: u64,
    inverse: u64,
    /// The 4-mer at each position and its reverse complement, a byte each.
    quads: Aligned<[[u32; ROOM / 4]; 2]>,
    /// The bits before each base of a 32-bit word. As constants they would not stay in one vector.
    shifts: [u32; 16],
}

impl Ranker {
    #[inline(always)]
    pub fn new(params: Params) -> Self {
        let hash = if params.m <= 16 { HASH_32 } else { HASH_64 };
        let (xor, multiplier, inverse) = match params.order {
            Order::Hash => (hash.xor, hash.multiplier, hash.inverse),
            _ => (0, 1, 1),
        };
        let shifts = std::hint::black_box(std::array::from_fn(|base| 2 * base as u32));
        Self { params, xor, multiplier, inverse, quads: Aligned([[0; ROOM / 4]; 2]), shifts }
    }

    /// Fills `ranks`, a multiple of 64, from the start of `packed`. Breaks count as A.
    #[inline(always)]
    pub fn rank<R: Rank, const QUADS: usize>(&mut self, packed: &[u8], ranks: &mut [R]) {
        let (m, xor, multiplier) = (self.params.m, R::of(self.xor), R::of(self.multiplier));
        match self.params.order {
            Order::Lex => {
                self.fill::<R, QUADS>(packed, ranks, |forward, reverse| forward.min(reverse))
            }
            Order::Hash => self.fill::<R, QUADS>(packed, ranks, |forward, reverse| {
                (forward.min(reverse) ^ xor).wrapping_mul(&multiplier)
            }),
            Order::Signature => self.fill::<R, QUADS>(
                packed,
                ranks,
                #[inline(always)]
                |forward, reverse| signature(forward, m).min(signature(reverse, m)),
            ),
        }
    }

    /// `rank` takes the values of both strands.
    #[inline(always)]
    fn fill<R: Rank, const QUADS: usize>(
        &mut self,
        packed: &[u8],
        ranks: &mut [R],
        rank: impl Fn(R, R) -> R,
    ) {
        let (unused, mask) = (8 * QUADS - 2 * self.params.m, R::of((1 << (2 * self.params.m)) - 1));
        // With one strand, the other is all ones: never smaller, and never allowed as a signature.
        let absent = if self.params.forward { R::max_value() } else { R::zero() };
        let of_strands = |as_read: R, revcomp: R| rank(as_read >> unused, revcomp & mask | absent);
        if QUADS == size_of::<u32>() {
            self.fill_from_words(packed, ranks, of_strands);
        } else {
            self.list_quads(packed, ranks.len() / 4 + 16);
            self.fill_from_quads::<R, QUADS>(ranks, of_strands);
        }
    }

    /// Shifts the 16 bases at each position out of two words, a lane for each position.
    #[inline(always)]
    fn fill_from_words<R: Rank>(&self, packed: &[u8], ranks: &mut [R], rank: impl Fn(R, R) -> R) {
        let groups = ranks.as_chunks_mut::<16>().0;
        let [mut forward, mut reverse] = [[0; ROOM / 16 + 1]; 2];
        let words = &packed.as_chunks().0[..=groups.len()];
        for ((forward, reverse), &word) in forward.iter_mut().zip(&mut reverse).zip(words) {
            *forward = u32::from_be_bytes(word);
            *reverse = reverse_complement_quads(u32::from_le_bytes(word));
        }
        let shifts = self.shifts;
        let pairs = forward.array_windows().zip(reverse.array_windows());
        for (group, (&[own, next], &[own_reverse, next_reverse])) in groups.iter_mut().zip(pairs) {
            for lane in 0..16 {
                let shift = shifts[lane] % 32;
                let as_read = own << shift | next >> 1 >> (31 - shift);
                let revcomp = own_reverse >> shift | next_reverse << 1 << (31 - shift);
                group[lane] = rank(R::of(as_read.into()), R::of(revcomp.into()));
            }
        }
    }

    /// Lists the 4-mers that begin in so many packed bytes.
    #[inline(always)]
    fn list_quads(&mut self, packed: &[u8], bytes: usize) {
        let [forward, reverse] = &mut self.quads.0;
        let pairs = packed[..bytes].iter().zip(&packed[1..=bytes]);
        for ((forward, reverse), (&own, &next)) in forward.iter_mut().zip(reverse).zip(pairs) {
            let pair = u32::from(own) << 8 | u32::from(next);
            let quads = pair >> 8
                | (pair << 2 & 0xff00)
                | (pair << 12 & 0xff_0000)
                | (pair << 22 & 0xff00_0000);
            *forward = quads.to_le();
            *reverse = reverse_complement_quads(quads).to_le();
        }
    }

    /// Builds each m-mer from the listed 4-mers.
    #[inline(always)]
    fn fill_from_quads<R: Rank, const QUADS: usize>(
        &self,
        ranks: &mut [R],
        rank: impl Fn(R, R) -> R,
    ) {
        let length = ranks.len() + 4 * (QUADS - 1);
        let [forward, reverse] =
            self.quads.0.each_ref().map(|quads| &bytemuck::cast_slice::<_, u8>(quads)[..length]);
        let count = ranks.len();
        let forward: [&[u8]; QUADS] = std::array::from_fn(|quad| &forward[4 * quad..][..count]);
        let reverse: [&[u8]; QUADS] = std::array::from_fn(|quad| &reverse[4 * quad..][..count]);
        for at in 0..count {
            let (mut as_read, mut revcomp) = (R::zero(), R::zero());
            for quad in 0..QUADS {
                as_read = as_read | R::of(forward[quad][at].into()) << (8 * (QUADS - 1 - quad));
                revcomp = revcomp | R::of(reverse[quad][at].into()) << (8 * quad);
            }
            ranks[at] = rank(as_read, revcomp);
        }
    }

    /// The value of the m-mer with this rank, unless it has no signature.
    #[inline(always)]
    pub fn value_of<R: Rank>(&self, rank: R) -> u64 {
        // Hashes have 32 bits or more.
        match size_of::<R>() {
            ..4 => rank.as_(),
            _ => (rank.wrapping_mul(&R::of(self.inverse)) ^ R::of(self.xor)).as_(),
        }
    }

    /// Gives the runs that have no signature the value that stands for that.
    pub fn mark_unsigned<R: Rank>(&self, runs: &mut [Run]) {
        if self.params.order == Order::Signature {
            let unsigned = runs.iter_mut().filter(|run| run.minimizer == R::max_value().as_());
            unsigned.for_each(|run| run.minimizer = self.params.no_signature());
        }
    }
}

/// The reverse complement of the 4-mer in each byte.
#[inline(always)]
fn reverse_complement_quads(quads: u32) -> u32 {
    let swapped = (quads >> 4 & 0x0f0f_0f0f) | (quads & 0x0f0f_0f0f) << 4;
    !((swapped >> 2 & 0x3333_3333) | (swapped & 0x3333_3333) << 2)
}

/// An m-mer's value, or all ones if KMC does not allow it. All ones itself, poly-T, is not allowed.
#[inline(always)]
fn signature<R: Rank>(value: R, m: usize) -> R {
    let is_a = !(value | value >> 1) & R::of(0x5555_5555);
    let has_aa = is_a & is_a >> 2 & R::of((1 << (2 * m - 4)) - 1) != R::zero();
    let starts_aca = value >> (2 * m - 6) == R::of(0b00_01_00);
    let ends_tgt = value & R::of(0x3f) == R::of(0b11_10_11);
    let ends_tt_and_one = value & R::of(0x3c) == R::of(0x3c);
    if has_aa | starts_aca | ends_tgt | ends_tt_and_one { R::max_value() } else { value }
}
