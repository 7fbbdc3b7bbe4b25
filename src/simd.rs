//! The processor's vector level, chosen at run time.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    /// As Ice Lake and Zen 4 have it.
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
            let avx512 = has!("avx512f")
                && has!("avx512bw")
                && has!("avx512dq")
                && has!("avx512vl")
                && has!("avx512vbmi2");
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

    /// Bit i of the result is the top bit of byte i.
    #[inline(always)]
    pub(crate) fn top_bits(self, bytes: &[u8; 64]) -> u64 {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the level proves that the processor has these instructions.
        unsafe {
            use std::arch::x86_64::*;
            match self.0 {
                Instructions::Avx512 => return _mm512_movepi8_mask(bytemuck::cast(*bytes)),
                Instructions::Avx2 => {
                    let [low, high] = bytemuck::cast(*bytes);
                    return u64::from(_mm256_movemask_epi8(high) as u32) << 32
                        | u64::from(_mm256_movemask_epi8(low) as u32);
                }
                Instructions::Portable => {}
            }
        }
        bytes.as_chunks::<8>().0.iter().enumerate().fold(0, |bits, (index, word)| {
            let tops = u64::from_le_bytes(*word) & 0x8080_8080_8080_8080;
            bits | (tops.wrapping_mul(0x0002_0408_1020_4081) >> 56) << (8 * index)
        })
    }

    /// Starts `list` with `first` plus the place of each set bit, and scribbles over the rest.
    #[inline(always)]
    pub(crate) fn list_bits(self, mut bits: u64, first: u16, list: &mut [u16; 64]) {
        #[cfg(target_arch = "x86_64")]
        if self.0 == Instructions::Avx512 {
            use std::arch::x86_64::*;
            let places = bytemuck::cast::<[u8; 64], _>(std::array::from_fn(|place| place as u8));
            // SAFETY: the level proves that the processor has these instructions.
            unsafe {
                let (set, first) =
                    (_mm512_maskz_compress_epi8(bits, places), _mm512_set1_epi16(first as i16));
                let vectors = list.as_chunks_mut::<32>().0;
                vectors[0] = bytemuck::cast(_mm512_add_epi16(
                    _mm512_cvtepu8_epi16(_mm512_castsi512_si256(set)),
                    first,
                ));
                if bits.count_ones() > 32 {
                    vectors[1] = bytemuck::cast(_mm512_add_epi16(
                        _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64::<1>(set)),
                        first,
                    ));
                }
            }
            return;
        }
        // Eight at a time, whether they exist or not, spares a mispredicted branch for most words.
        for group in list.as_chunks_mut::<8>().0 {
            for place in group {
                *place = first + bits.trailing_zeros() as u16;
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                break;
            }
        }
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

    /// As `run`, for work that gets the level as a constant. Its methods then take no branch on it.
    #[inline(always)]
    pub(crate) fn run_with<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self.0 {
            Instructions::Portable => work(Self(Instructions::Portable)),
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe {
                with_avx2(
                    #[inline(always)]
                    || work(Self(Instructions::Avx2)),
                )
            },
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe {
                with_avx512(
                    #[inline(always)]
                    || work(Self(Instructions::Avx512)),
                )
            },
        }
    }
}

/// Starts to load the cache line at an address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::*;
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }

    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2")]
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
