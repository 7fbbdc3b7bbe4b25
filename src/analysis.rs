//! Answers that are drawn from counts.

pub(crate) mod compare;
pub(crate) mod filter;
pub(crate) mod matrix;
pub(crate) mod qv;
pub(crate) mod survey;
pub(crate) mod trio;
pub(crate) mod unitigs;
