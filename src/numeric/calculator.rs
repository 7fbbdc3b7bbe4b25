//! What each device computes on a block of values.

use super::normal::Normal;
use super::random::Draw;
use super::summary::ValueSummary;
use crate::error::Result;
use crate::input::numbers::Numbers;

/// A stretch of the values.
#[derive(Default)]
pub(super) struct ValueBlock {
    pub numbers: Numbers,
    /// Random floats that the engine has yet to generate.
    pub draw: Option<Draw>,
}

/// A thread's means of computing. `load` comes first for each block.
pub(super) trait Calculator: Send {
    fn load(&mut self, block: &mut ValueBlock) -> Result<()>;
    fn summarize(&mut self, block: &ValueBlock) -> Result<ValueSummary>;
    /// Replaces the integers with their wrapping inclusive sums, and likewise the floats.
    fn scan(&mut self, block: &mut ValueBlock) -> Result<()>;
    /// Replaces the floats with their densities.
    fn densities(&mut self, block: &mut ValueBlock, normal: Normal) -> Result<()>;
}
