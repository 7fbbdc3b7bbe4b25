//! The lowest count that is kept, which may depend on what was counted.

use super::Histogram;
use crate::error::{Setting, Warning};
use crate::kind::Kind;
use crate::resources::Monitor;

/// The lowest count that is kept of each kind of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Floor {
    /// `None` is the solid count, or 1 for reads without a coverage peak.
    pub reads: Option<u32>,
    pub assembled: u32,
}

impl Floor {
    pub const NONE: Self = Self::at(1);
    pub const SOLID: Self = Self { reads: None, assembled: 1 };

    /// A floor that is the same for reads and for assembled sequence.
    pub const fn at(count: u32) -> Self {
        Self { reads: Some(count), assembled: count }
    }

    /// The count, if what is known of the input's kind settles it.
    pub fn settled(self, kind: Option<Kind>) -> Option<u32> {
        match kind {
            Some(Kind::Reads) => self.reads,
            Some(Kind::Assembled) => Some(self.assembled),
            None => self.reads.filter(|&reads| reads == self.assembled),
        }
    }

    /// The lowest that it may turn out to be.
    pub fn lowest(self, kind: Option<Kind>) -> u32 {
        self.settled(kind).unwrap_or(self.reads.unwrap_or(1).min(self.assembled))
    }

    /// The count for the input called `name`, which is of this kind and has this spectrum.
    pub fn of(self, kind: Kind, spectrum: &Histogram, name: &str, monitor: &Monitor) -> u32 {
        let count = self.settled(Some(kind)).or_else(|| Some(spectrum.peak()?.valley));
        count.unwrap_or_else(|| {
            let message =
                format!("{name} has no coverage peak, so all its k-mers are kept, errors too");
            monitor.warn(Warning::new(message, &[Setting::MinCount]));
            1
        })
    }
}
