//! What all receivers of a job's results have in common.

use std::fs::Metadata;

use crate::error::Result;

/// A receiver of a job's results.
pub trait Sink {
    /// Forgets all that it was given, so that a job whose card has failed can run again on the CPU.
    /// Returns false if it cannot, as when some of that has been passed on.
    fn start_over(&mut self) -> bool {
        false
    }

    /// Is shown each input before the job begins.
    ///
    /// # Errors
    /// [`Usage`](crate::Error::Usage) if the results would replace that file.
    fn spare(&self, _input: &Metadata) -> Result<()> {
        Ok(())
    }
}

/// The sink of a job that only returns a value.
impl Sink for () {
    fn start_over(&mut self) -> bool {
        true
    }
}

impl<S: Sink> Sink for [S] {
    fn start_over(&mut self) -> bool {
        self.iter_mut().all(S::start_over)
    }

    fn spare(&self, input: &Metadata) -> Result<()> {
        self.iter().try_for_each(|sink| sink.spare(input))
    }
}

impl<S: Sink + ?Sized> Sink for Option<&mut S> {
    fn start_over(&mut self) -> bool {
        self.as_mut().is_none_or(|sink| sink.start_over())
    }

    fn spare(&self, input: &Metadata) -> Result<()> {
        self.as_ref().map_or(Ok(()), |sink| sink.spare(input))
    }
}
