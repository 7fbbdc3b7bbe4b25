//! What defines a minimizer: k, m, the order and the strands.

use super::kmer::decode_word;
use super::letters::QUADS;
use crate::error::{Error, Result};

/// The length of the longest k-mer.
pub const MAX_K: usize = 256;
const MAX_M: usize = 31;

/// The `hash` order's rank is `(value ^ xor) * multiplier`, which `inverse` undoes.
pub(crate) struct Hash {
    pub xor: u64,
    pub multiplier: u64,
    pub inverse: u64,
}

/// The hash for m up to 16, modulo 2^32.
pub(crate) const HASH_32: Hash =
    Hash { xor: 0x2545_F491, multiplier: 0x9E37_79B1, inverse: 0x0E8B_2F51 };

/// The hash for m above 16, modulo 2^64.
pub(crate) const HASH_64: Hash = Hash {
    xor: 0x2545_F491_4F6C_DD1D,
    multiplier: 0x9E37_79B9_7F4A_7C15,
    inverse: 0xF1DE_83E1_9937_733D,
};

/// How m-mers are ranked. The lowest of a k-mer is its minimizer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// Alphabetically.
    #[default]
    Lex,
    /// By a multiplicative hash, which gives longer super-k-mers and an even load.
    Hash,
    /// By the rule of KMC 3's signatures. It needs m from 3 to 12.
    Signature,
}

impl Order {
    /// Every order.
    pub const ALL: [Self; 3] = [Self::Lex, Self::Hash, Self::Signature];

    /// `lex`, `hash` or `signature`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lex => "lex",
            Self::Hash => "hash",
            Self::Signature => "signature",
        }
    }
}

/// Valid lengths of k-mers and minimizers, with the order that ranks the minimizers.
///
/// ```
/// use superk::{Order, Params};
///
/// let params = Params::new(31, 11, Order::Hash)?.forward(true);
/// assert_eq!((params.k(), params.m()), (31, 11));
/// assert!(Params::new(5, 6, Order::Lex).is_err());
/// # Ok::<(), superk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Params {
    pub(crate) k: usize,
    pub(crate) m: usize,
    pub(crate) order: Order,
    pub(crate) forward: bool,
}

impl Params {
    /// Canonical minimizers of `m` bases in k-mers of `k`.
    ///
    /// # Errors
    /// [`Error::Usage`] unless 1 ≤ m ≤ k ≤ 256 and m ≤ 31, or if the order does not allow this m.
    pub fn new(k: usize, m: usize, order: Order) -> Result<Self> {
        let problem = if !(1..=MAX_K).contains(&k) {
            format!("k must be from 1 to {MAX_K}, not {k}")
        } else if !(1..=MAX_M).contains(&m) {
            format!("m must be from 1 to {MAX_M}, not {m}")
        } else if m > k {
            format!("m ({m}) must not be larger than k ({k})")
        } else if order == Order::Signature && !(3..=12).contains(&m) {
            format!("the signature order needs m from 3 to 12, not {m}")
        } else {
            return Ok(Self { k, m, order, forward: false });
        };
        Err(Error::Usage(problem))
    }

    /// Ranks m-mers as they are read, instead of in their canonical form.
    #[must_use]
    pub fn forward(self, forward: bool) -> Self {
        Self { forward, ..self }
    }

    /// The length of a k-mer.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The length of a minimizer.
    pub fn m(&self) -> usize {
        self.m
    }

    /// How m-mers are ranked.
    pub fn order(&self) -> Order {
        self.order
    }

    /// Whether words are taken as they are read, and not in their canonical form.
    pub fn is_forward(&self) -> bool {
        self.forward
    }

    /// The number of m-mers in a k-mer.
    pub(crate) fn window(&self) -> usize {
        self.k - self.m + 1
    }

    /// The value that stands for the minimizer of a k-mer with no allowed signature.
    pub(crate) fn no_signature(&self) -> u64 {
        1 << (2 * self.m)
    }

    /// A key that sorts minimizers by their letters, among which N comes between G and T.
    pub(crate) fn alphabetical(&self, minimizer: u64) -> u64 {
        if minimizer == self.no_signature() { minimizer / 4 * 6 - 1 } else { 2 * minimizer }
    }

    /// Writes a minimizer's m letters to the start of `letters`, and overwrites the rest.
    #[inline(always)]
    pub(crate) fn decode_into(&self, minimizer: u64, letters: &mut [u8; 32]) {
        let bases = minimizer << (64 - 2 * self.m);
        if minimizer == self.no_signature() {
            letters.fill(b'N');
        } else if self.m <= 4 {
            letters[..4].copy_from_slice(&QUADS[(bases >> 56) as usize]);
        } else {
            *letters = decode_word(bases);
        }
    }

    pub(crate) fn decode(&self, minimizer: u64) -> String {
        let mut letters = [0; 32];
        self.decode_into(minimizer, &mut letters);
        String::from_utf8_lossy(&letters[..self.m]).into_owned()
    }
}
