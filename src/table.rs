//! Sorted tables of counts, their merge and their formats.

mod combine;
mod entry;
mod file;
mod format;
mod histogram;
pub(crate) mod merge;
mod query;
mod sort;

pub(crate) use combine::{Combination, Operation};
pub(crate) use entry::Entry;
pub(crate) use file::Table;
pub(crate) use format::Format;
pub(crate) use histogram::Histogram;
pub(crate) use sort::sort;
