//! What a spectrum lacks at its high end, because a counter capped or cut the counts.

use super::spectrum::{Point, Spectrum};
use crate::error::{Setting, Warning};
use crate::input::histogram::Ending;

pub(super) const UNCAP: &str =
    "count again without a limit (KMC's -cs and -cx, Jellyfish's --high), or survey the reads";
/// The default limit of `jellyfish histo` and `kmc_tools`, under which most sizes are published.
const USUAL_LIMIT: f64 = 10_000.0;

/// The count from which on a spectrum does not tell how often its k-mers occur.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    pub count: f64,
    kind: LimitKind,
    /// The occurrences in a cap's row or in the octave below a cut. In real genomes, two to ten
    /// times as many are lost.
    hint: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum LimitKind {
    /// The last row also holds the k-mers of all higher counts.
    Capped,
    /// The higher counts are left out.
    Cut,
    /// The higher counts are known by their sum alone. This much of it is in no row.
    Summed { unlisted: f64 },
}

impl Limit {
    /// The limit of a whole spectrum, unless `max_count` asks for no more than lies below it.
    pub fn of(spectrum: &Spectrum, peak: Point, ending: Ending, max_count: u32) -> Option<Self> {
        let limit = match (spectrum.cap(), ending) {
            (Some(cap), Ending::WholeLastRow) => {
                Self { count: cap.count, kind: LimitKind::Summed { unlisted: 0.0 }, hint: 0.0 }
            }
            (Some(cap), _) => {
                Self { count: cap.count, kind: LimitKind::Capped, hint: cap.count * cap.kmers }
            }
            (None, Ending::Total(total)) => {
                let unlisted = total as f64 - spectrum.occurrences(0.0..=f64::INFINITY);
                let kind = LimitKind::Summed { unlisted: unlisted.max(0.0) };
                Self { count: spectrum.cut(peak)?, kind, hint: 0.0 }
            }
            (None, _) => {
                let count = spectrum.cut(peak)?;
                Self {
                    count,
                    kind: LimitKind::Cut,
                    hint: spectrum.occurrences(count / 2.0..=count),
                }
            }
        };
        // The last rows before a cut may be empty by chance.
        let slack = if limit.kind == LimitKind::Cut { 1.05 } else { 1.0 };
        (f64::from(max_count) > slack * limit.count).then_some(limit)
    }

    /// The occurrences that the histogram states but has in no row.
    pub fn unlisted(&self) -> f64 {
        match self.kind {
            LimitKind::Summed { unlisted } => unlisted,
            LimitKind::Capped | LimitKind::Cut => 0.0,
        }
    }

    /// A warning if the limit may cost the genome some of its `occurrences`, and an error if many.
    pub fn judge(&self, occurrences: f64, max_count: u32) -> Result<Option<String>, Warning> {
        let count = self.count;
        let refuse = |cause: String| Err(Warning::new(cause, &[Setting::MaxCount]));
        let verb = match self.kind {
            LimitKind::Capped => "capped",
            LimitKind::Cut => "cut",
            LimitKind::Summed { .. } if max_count == u32::MAX => return Ok(None),
            LimitKind::Summed { .. } => {
                return refuse(format!(
                    "the histogram has only the sum of the counts above {count}; give a \
                     highest count of at most that, or none"
                ));
            }
        };
        let share = self.hint / occurrences;
        if share > if count < 0.95 * USUAL_LIMIT { 0.01 } else { 0.04 } {
            return refuse(format!(
                "the counts are {verb} at {count}, which hides much of the genome's repeats; \
                 {UNCAP}; a highest count of {count} gives the size without them"
            ));
        }
        Ok((share > 0.002).then(|| {
            format!(
                "the counts are {verb} at {count}, so the size lacks the most frequent repeats; \
                 {UNCAP}"
            )
        }))
    }
}
