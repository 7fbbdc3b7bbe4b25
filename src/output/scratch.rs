//! Scratch files. They have no name, so runs cannot collide and no kind of exit leaves one behind.

use std::fmt;
use std::fs::File;
use std::path::Path;

use crate::error::{InFile, Result};

/// What an error calls a scratch file in this folder.
pub(crate) struct ScratchIn<'a>(pub &'a Path);

impl fmt::Display for ScratchIn<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a scratch file in {} (see --tmp-dir or $TMPDIR)", self.0.display())
    }
}

pub(crate) fn scratch_file(folder: &Path) -> Result<File> {
    tempfile::tempfile_in(folder).in_file(ScratchIn(folder))
}
