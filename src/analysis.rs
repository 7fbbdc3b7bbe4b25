//! Answers that are drawn from counts.

pub(crate) mod filter;
pub(crate) mod qv;
pub(crate) mod survey;
pub(crate) mod trio;
pub(crate) mod unitigs;
