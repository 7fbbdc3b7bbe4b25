//! Takes the histogram of a table's counts.

use std::sync::Mutex;

use super::{Histogram, Origin, Table};
use crate::dna::with_words;
use crate::error::Result;
use crate::pipeline::lock;
use crate::resources::{Resources, Runtime};

impl Table {
    /// How many k-mers have each count. A table that was just counted knows that already.
    ///
    /// # Errors
    /// [`Io`](crate::Error::Io) or [`Input`](crate::Error::Input) if its file cannot be read or is
    /// damaged.
    pub fn histogram(&self, resources: &Resources) -> Result<Histogram> {
        resources.run(|runtime| self.histogram_in(runtime))
    }

    pub(crate) fn histogram_in(&self, runtime: Runtime) -> Result<Histogram> {
        if let Origin::Counted(histogram) = &self.origin {
            return Ok(Histogram::clone(histogram));
        }
        if let [only] = &self.blocks[..]
            && let Some(section) = only.section()
        {
            return with_words!(self.k, W => section.histogram::<W>(runtime));
        }
        let total = Mutex::new(Histogram::default());
        with_words!(self.k, W => self.merge::<W>(runtime)?
            .windows::<()>(runtime)
            .parallel(|window| {
                let mut own = Histogram::default();
                window.entries.iter().for_each(|entry| own.add(entry.count, 1));
                lock(&total).add_all(own.rows());
                Ok(())
            })
            .run(runtime.pool))?;
        Ok(std::mem::take(&mut lock(&total)))
    }
}
