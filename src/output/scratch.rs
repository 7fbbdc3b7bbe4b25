//! Scratch files. They have no name, so runs cannot collide and no kind of exit leaves one behind.

use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;

use crate::error::{Error, Result, Setting};

/// What an error calls a scratch file in this folder.
pub(crate) struct ScratchIn<'a>(pub &'a Path);

impl fmt::Display for ScratchIn<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a scratch file in {}", self.0.display())
    }
}

/// Attaches the scratch folder to an I/O error.
pub(crate) trait InScratch<T> {
    fn in_scratch(self, folder: &Path) -> Result<T>;
}

impl<T> InScratch<T> for io::Result<T> {
    fn in_scratch(self, folder: &Path) -> Result<T> {
        let file = || ScratchIn(folder).to_string();
        self.map_err(|cause| Error::Io { file: file(), cause, settings: &[Setting::ScratchFolder] })
    }
}

pub(crate) fn scratch_file(folder: &Path) -> Result<File> {
    tempfile::tempfile_in(folder).in_scratch(folder)
}
