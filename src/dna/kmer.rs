//! K-mers as words of 32 bases.

use super::letters::QUADS;

/// Bases from the high bits of the first word on, then zeros. Such words sort as their letters do.
pub(crate) type Kmer<const W: usize> = [u64; W];

/// The k-mers of one word that are extracted at once, in vector registers.
pub(crate) const LANES: usize = 16;

/// Evaluates an expression with a constant for the words that hold k bases.
macro_rules! with_words {
    ($k:expr, $words:ident => $body:expr) => {
        match $k {
            ..=32 => $crate::dna::with_words!(@ 1, $words => $body),
            33..=64 => $crate::dna::with_words!(@ 2, $words => $body),
            65..=128 => $crate::dna::with_words!(@ 4, $words => $body),
            _ => $crate::dna::with_words!(@ 8, $words => $body),
        }
    };
    (@ $count:literal, $words:ident => $body:expr) => {{
        const $words: usize = $count;
        $body
    }};
}

pub(crate) use with_words;

/// Fills `words` with `length` bases of a batch's packed ones, and zeros.
#[inline(always)]
pub(crate) fn load_bases(packed: &[u8], start: usize, length: usize, words: &mut [u64]) {
    let bytes = &packed[start / 4..][..8 * words.len() + 8];
    for (index, word) in words.iter_mut().enumerate() {
        let pair = u128::from_be_bytes(bytes[8 * index..][..16].try_into().expect("16 bytes"));
        *word = (pair << (2 * (start % 4)) >> 64) as u64 & high_bases(length, index);
    }
}

/// The bits of word `index` that belong to the first `length` bases.
#[inline(always)]
pub(crate) fn high_bases(length: usize, index: usize) -> u64 {
    !u64::MAX.unbounded_shr(2 * length.saturating_sub(32 * index) as u32)
}

/// Drops fewer than 32 bases from the start.
#[inline(always)]
pub(crate) fn drop_bases(words: &mut [u64], bases: usize) {
    for index in 0..words.len() {
        let next = words.get(index + 1).map_or(0, |next| next >> 1 >> (63 - 2 * bases));
        words[index] = words[index] << (2 * bases) | next;
    }
}

/// The length and strands of the k-mers that are counted.
#[derive(Clone, Copy)]
pub(crate) struct Shape<const W: usize> {
    pub k: usize,
    pub forward: bool,
    mask: [u64; W],
}

impl<const W: usize> Shape<W> {
    pub fn new(k: usize, forward: bool) -> Self {
        Self { k, forward, mask: std::array::from_fn(|index| high_bases(k, index)) }
    }

    /// Visits the first `count` k-mers of these bases, each in canonical form unless `forward`.
    #[inline(always)]
    fn for_each(&self, mut bases: [[u64; W]; 2], count: usize, mut visit: impl FnMut(Kmer<W>)) {
        let first = |bases: &[[u64; W]; 2]| -> Kmer<W> {
            std::array::from_fn(|index| bases[0][index] & self.mask[index])
        };
        let mut own = first(&bases);
        let mut reverse = self.reverse_complement(own);
        let absent = if self.forward { u64::MAX } else { 0 };
        // With one or two words, the last base lies in the last.
        let last = if W <= 2 { W - 1 } else { (self.k - 1) / 32 };
        for _ in 0..count {
            visit(smaller(own, reverse.map(|word| word | absent)));
            drop_bases(bases.as_flattened_mut(), 1);
            own = first(&bases);
            let mut carried = !own[last] << (2 * ((self.k - 1) % 32)) & 3 << 62;
            for (word, mask) in reverse.iter_mut().zip(self.mask) {
                let leaving = *word << 62;
                *word = (carried | *word >> 2) & mask;
                carried = leaving;
            }
        }
    }

    /// Writes the k-mers that `for_each` visits to the start of `list`, which has room for a
    /// multiple of `LANES`. The rest of that room is overwritten.
    #[inline(always)]
    pub fn list(&self, mut bases: [[u64; W]; 2], count: usize, list: &mut [Kmer<W>]) {
        if W > 1 {
            let mut places = list.iter_mut();
            return self.for_each(bases, count, |kmer| *places.next().expect("it has room") = kmer);
        }
        let absent = if self.forward { u64::MAX } else { 0 };
        // Each strand begins with a spare base. A shift by 0 would keep the lanes out of a vector.
        let from = |strand: u128, base: usize| {
            let shift = 2 * (base + 1);
            ((strand >> 64) as u64) << shift | strand as u64 >> (64 - shift)
        };
        let joined = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
        for group in
            &mut list.as_flattened_mut().as_chunks_mut::<LANES>().0[..count.div_ceil(LANES)]
        {
            let [high, low] = [bases[0][0], bases[1][0]];
            let own = joined(high, low) >> 2;
            // The other strand, from the reverse complement of the group's last k-mer on.
            let reverse = joined(reverse_complement_word(low), reverse_complement_word(high))
                << (2 * (64 - LANES - self.k));
            for (lane, kmer) in group.iter_mut().enumerate() {
                *kmer =
                    from(own, lane).min(from(reverse, LANES - 1 - lane) | absent) & self.mask[0];
            }
            drop_bases(bases.as_flattened_mut(), LANES);
        }
    }

    /// The canonical form of a k-mer, or the k-mer itself if only the forward strand is counted.
    pub fn counted(&self, kmer: Kmer<W>) -> Kmer<W> {
        if self.forward { kmer } else { smaller(kmer, self.reverse_complement(kmer)) }
    }

    #[inline(always)]
    pub fn reverse_complement(&self, kmer: Kmer<W>) -> Kmer<W> {
        let used = if W <= 2 { W } else { self.k.div_ceil(32) };
        let mut reverse = [0; W];
        for (reverse, word) in reverse.iter_mut().zip(kmer[..used].iter().rev()) {
            *reverse = reverse_complement_word(*word);
        }
        drop_bases(&mut reverse, 32 * used - self.k);
        reverse
    }
}

/// The reverse complement of 32 bases.
#[inline(always)]
fn reverse_complement_word(word: u64) -> u64 {
    let bits = !word.swap_bytes();
    let bits = bits >> 4 & 0x0F0F_0F0F_0F0F_0F0F | (bits & 0x0F0F_0F0F_0F0F_0F0F) << 4;
    bits >> 2 & 0x3333_3333_3333_3333 | (bits & 0x3333_3333_3333_3333) << 2
}

/// The smaller k-mer. There is no branch, which would be mispredicted half of the time.
#[inline(always)]
fn smaller<const W: usize>(first: Kmer<W>, second: Kmer<W>) -> Kmer<W> {
    let pairs = first.iter().zip(&second).rev();
    let is_less = pairs.fold(false, |later, (own, other)| (own < other) | (own == other) & later);
    std::array::from_fn(|at| std::hint::select_unpredictable(is_less, first[at], second[at]))
}

/// The 32 letters of a word.
#[inline(always)]
pub(crate) fn decode_word(word: u64) -> [u8; 32] {
    bytemuck::cast(word.to_be_bytes().map(|byte| QUADS[usize::from(byte)]))
}
