//! A regular file that gets its name only when it is complete.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::unfinished::Unfinished;
use crate::system;

/// How the names of files that are not results begin.
pub(super) const HIDDEN: &str = ".superk-";

/// The way of a new file to its path, where it replaces any older one.
pub(super) struct Replacement {
    path: PathBuf,
    /// Where the file system allows it, the file has no name at all while it is written, so that not
    /// even SIGKILL leaves it behind.
    hidden: Option<Unfinished>,
}

impl Replacement {
    /// Opens the new file for reading and writing.
    pub fn begin(path: &Path) -> io::Result<(File, Self)> {
        match system::unnamed_file(folder(path)) {
            Some(file) => Ok((file, Self { path: path.into(), hidden: None })),
            None => Self::begin_hidden(path),
        }
    }

    fn begin_hidden(path: &Path) -> io::Result<(File, Self)> {
        let (file, hidden) = Unfinished::create(|| {
            let mut builder = tempfile::Builder::new();
            builder.prefix(HIDDEN).permissions(Permissions::from_mode(0o666));
            Ok(builder.tempfile_in(folder(path))?.keep()?)
        })?;
        Ok((file, Self { path: path.into(), hidden: Some(hidden) }))
    }

    /// Lets the file outlive its closing. Its name is hidden, as a link cannot replace a file.
    pub fn link(&mut self, file: &File) -> io::Result<()> {
        if self.hidden.is_none() {
            let ((), hidden) = Unfinished::create(|| {
                let link = |name: &Path| system::link(file, name);
                Ok(tempfile::Builder::new()
                    .prefix(HIDDEN)
                    .make_in(folder(&self.path), link)?
                    .keep()?)
            })?;
            self.hidden = Some(hidden);
        }
        Ok(())
    }

    /// Gives the file its final name. Call `link` first.
    pub fn complete(self) -> io::Result<()> {
        self.hidden.ok_or(io::ErrorKind::NotFound)?.rename(&self.path)
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn only_a_complete_file_replaces_the_older_one() {
        for begin in [Replacement::begin, Replacement::begin_hidden] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("result");
            fs::write(&path, "older").unwrap();
            for (completes, expected) in [(false, "older"), (true, "newer")] {
                let (mut file, mut replacement) = begin(&path).unwrap();
                file.write_all(b"newer").unwrap();
                replacement.link(&file).unwrap();
                drop(file);
                match completes {
                    true => replacement.complete().unwrap(),
                    false => drop(replacement),
                }
                assert_eq!(fs::read_to_string(&path).unwrap(), expected);
                assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
            }
        }
    }
}
