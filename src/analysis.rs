//! Answers that are drawn from counts.

pub(crate) mod survey;
pub(crate) mod qv;
