//! The processor's vector level, chosen at run time.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// A set of vector instructions. Holding one proves that this processor has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Instructions);

impl Level {
    /// Every level that this processor has, the narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt");
            let avx512 =
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            [avx2.then_some(Instructions::Avx2), (avx2 && avx512).then_some(Instructions::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None];
        std::iter::once(Instructions::Portable).chain(wider.into_iter().flatten()).map(Self)
    }

    /// The widest level that this processor has.
    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self(Instructions::Portable))
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn has_avx2(self) -> bool {
        self.0 != Instructions::Portable
    }

    /// Runs `work` compiled for this level. Only inlined code gets the level's instructions, so
    /// mark the closure and the loops it calls `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Instructions::Portable => work(),
            // SAFETY: `available` makes this level only after detecting the function's features.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { with_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { with_avx512(work) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self.0 {
            Instructions::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => "AVX-512",
        })
    }
}

/// Bit i of the result is the top bit of byte i.
#[inline(always)]
pub(crate) fn top_bits(bytes: [u8; 64]) -> u64 {
    let mut bits = 0;
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_movemask_epi8};
        let vectors: [__m128i; 4] = bytemuck::cast(bytes);
        for (index, vector) in vectors.into_iter().enumerate() {
            // SAFETY: every x86-64 processor has SSE2.
            bits |= u64::from(unsafe { _mm_movemask_epi8(vector) } as u16) << (16 * index);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    for (index, word) in bytes.as_chunks::<8>().0.iter().enumerate() {
        let tops = u64::from_le_bytes(*word) & 0x8080_8080_8080_8080;
        bits |= (tops.wrapping_mul(0x0002_0408_1020_4081) >> 56) << (8 * index);
    }
    bits
}
