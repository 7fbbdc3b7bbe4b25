//! The fast way to numbered FASTA records. Its time goes to stores, so each record takes few and
//! small ones, of fixed sizes, into memory that has been fetched ahead.

use super::run::NumberedRuns;
use crate::dna::{Params, QUADS};
use crate::output::{DIGITS, Line, SLACK};
use crate::simd::{Level, prefetch};

/// The serial numbers that have a stencil.
const SERIALS: std::ops::Range<u64> = 10_000..100_000_000_000_000;
/// The most bases of a record. Half as many are enough for nearly every run at k=31.
const BASES: usize = 128;

/// A header up to its minimizer, for the serial numbers that differ only in their last four digits.
#[derive(Clone, Copy)]
pub(super) struct Stencil {
    first: u64,
    start: [u8; 16],
    /// Where those digits go.
    digits: usize,
}

impl Stencil {
    /// A stencil that fits no number that occurs.
    pub const NONE: Self = Self { first: 1 << 63, start: *b">               ", digits: 0 };

    /// Becomes the stencil of this number, if there is one.
    pub fn move_to(&mut self, serial: u64) {
        if serial.wrapping_sub(self.first) >= 10_000 && SERIALS.contains(&serial) {
            let mut buffer = itoa::Buffer::new();
            let leading = buffer.format(serial / 10_000).as_bytes();
            *self =
                Self { first: serial - serial % 10_000, digits: 1 + leading.len(), ..Self::NONE };
            self.start[1..self.digits].copy_from_slice(leading);
        }
    }

    /// Puts the record of each run, as far as they fit. Returns the runs that are left.
    pub fn fill<I: NumberedRuns>(
        self,
        letters: &[u8],
        params: Params,
        runs: I,
        line: &mut Line,
    ) -> I {
        Level::best().run(
            #[inline(always)]
            || match params.m {
                ..=4 => self.fill_as::<1, I>(letters, params, runs, line),
                5..=12 => self.fill_as::<3, I>(letters, params, runs, line),
                _ => self.fill_as::<8, I>(letters, params, runs, line),
            },
        )
    }

    /// The loop of `fill`, for minimizers of up to `GROUPS` times four letters.
    #[inline(always)]
    fn fill_as<const GROUPS: usize, I: NumberedRuns>(
        self,
        letters: &[u8],
        params: Params,
        mut runs: I,
        line: &mut Line,
    ) -> I {
        // The remainders change nothing, but show the compiler that every field fits.
        let digits_at = self.digits % 16;
        let bases_at = digits_at + 6 + params.m % 32;
        let (shift, unsigned) = (64 - 2 * params.m, params.no_signature());
        let mut room = line.room();
        let whole_room = room.len();
        while let Some((serial, run)) = runs.clone().next()
            && let Some(digits) = DIGITS.get(serial.wrapping_sub(self.first) as usize)
            && let Some(bases) = letters.get(run.start as usize..run.start as usize + BASES)
            && let length @ ..=BASES = run.end.wrapping_sub(run.start) as usize
            && run.minimizer != unsigned
        {
            let record = room.first_chunk_mut::<SLACK>().expect("a line has slack");
            prefetch(record.as_ptr().wrapping_add(512));
            record[..16].copy_from_slice(&self.start);
            record[digits_at..][..4].copy_from_slice(digits);
            let minimizer = (run.minimizer << shift).to_be_bytes();
            for (group, &quad) in minimizer[..GROUPS].iter().enumerate() {
                record[digits_at + 5 + 4 * group..][..4].copy_from_slice(&QUADS[usize::from(quad)]);
            }
            record[bases_at - 1] = b'\n';
            record[bases_at..][..BASES / 2].copy_from_slice(&bases[..BASES / 2]);
            if length > BASES / 2 {
                record[bases_at..][BASES / 2..BASES].copy_from_slice(&bases[BASES / 2..]);
            }
            record[bases_at + length] = b'\n';
            room = &mut room[bases_at + length + 1..];
            runs.next();
        }
        let filled = whole_room - room.len();
        line.advance::<0>(filled);
        runs
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dna::{Batch, Order};
    use crate::output::Text;
    use crate::split::{SplitFormat, cpu};
    use crate::testing;

    #[test]
    fn records_are_the_same_with_a_stencil_and_without() {
        let sequences = testing::awkward(4);
        let batch = Batch::of(sequences.iter().map(Vec::as_slice)).unwrap();
        let (mut runs, rng) = (Vec::new(), &mut fastrand::Rng::with_seed(4));
        let sizes = [(5, 1), (31, 4), (31, 5), (41, 12), (63, 13), (80, 31), (129, 7), (256, 3)];
        let orders = sizes.map(|(k, m)| Order::ALL.map(|order| Params::new(k, m, order)));
        for params in orders.into_iter().flatten().flatten() {
            cpu::split(Level::best(), batch.view(), params, &mut runs);
            for power in 4..17 {
                let (first, step) = (10_u64.pow(power) - 20, rng.choice([1, 7, 3001]).unwrap());
                let numbered = Vec::from_iter((first..).step_by(step).zip(runs.iter().copied()));
                let mut text = Text::default();
                SplitFormat::Fasta.render(&batch, params, numbered.iter().copied(), &mut text);
                let expected = String::from_iter(numbered.iter().map(|(serial, run)| {
                    let bases = str::from_utf8(&batch.letters()[run.positions()]).unwrap();
                    format!(">{serial} {}\n{bases}\n", params.decode(run.minimizer))
                }));
                assert!(text.bytes() == expected.as_bytes(), "{params:?}, from {first} by {step}");
            }
        }
    }
}
