//! Statistics of a stream of values: prefix sums, moments, the normal likelihood and the ECDF.

mod blocks;
mod calculator;
pub(crate) mod cpu;
pub(crate) mod ecdf;
pub(crate) mod gpu;
mod job;
mod normal;
mod random;
mod scan;
mod summarize;
mod summary;
#[cfg(test)]
mod tests;
mod values;
mod writer;

pub(crate) use job::NumericJob;
pub use normal::Normal;
pub use random::{Distribution, Draw, Random};
pub use values::Measure;
pub(crate) use values::ValueSource;
pub(crate) use writer::ValueWriter;
