//! Answers that are drawn from counts.

pub(crate) mod survey;
