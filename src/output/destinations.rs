//! Keeps the outputs of a run apart from its inputs, and from each other.

use std::fs::Metadata;
use std::path::Path;

use super::destination::Destination;
use super::file::Output;
use crate::error::Result;

/// Opens the outputs of a run, and refuses one that is an input too, or that is given twice.
#[derive(Default)]
pub struct Destinations {
    inputs: Vec<Metadata>,
    outputs: Vec<Destination>,
}

impl Destinations {
    /// Destinations that know of no input yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps every output off this input.
    ///
    /// # Errors
    /// [`Usage`](crate::Error::Usage) if an earlier output would replace it.
    pub fn protect(&mut self, input: &Metadata) -> Result<()> {
        self.inputs.push(input.clone());
        self.outputs.iter().try_for_each(|output| output.spare(input))
    }

    /// Opens an output as [`Output::create`] does. No path is standard output.
    ///
    /// # Errors
    /// [`Usage`](crate::Error::Usage) if it is an input or an earlier output, and
    /// [`Io`](crate::Error::Io) if it cannot be written.
    pub fn create(&mut self, path: Option<&Path>) -> Result<Output> {
        let destination = Destination::new(path)?;
        self.inputs.iter().try_for_each(|input| destination.spare(input))?;
        self.outputs.iter().try_for_each(|other| destination.differ(other))?;
        let output = Output::at(&destination)?;
        self.outputs.push(destination);
        Ok(output)
    }
}
