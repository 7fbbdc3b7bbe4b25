//! From the names on the command line to things that can be opened.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dump::{unquoted, without_empty_cells};
use super::sniff;
use crate::error::{Error, InFile, Result};

/// The longest line of an `@` list.
const MAX_LINE: usize = 1 << 16;

/// A file, a pipe or standard input, known to exist.
#[derive(Clone)]
pub(crate) struct Source {
    /// `None` is standard input.
    path: Option<PathBuf>,
    pub name: Arc<str>,
    pub metadata: Metadata,
}

impl Source {
    /// Looks a path up without opening it, which would disturb a named pipe. `-` is standard input.
    pub fn new(path: &Path) -> Result<Self> {
        let path = Some(path).filter(|path| path.as_os_str() != "-");
        let name: Arc<str> =
            path.map_or("standard input".into(), |path| path.to_string_lossy().into());
        if let Some(refusal) = path.and_then(foreign_database) {
            return Err(Error::input(name, refusal));
        }
        let metadata = path.map_or_else(|| standard_input()?.metadata(), fs::metadata);
        let metadata = metadata.in_file(&name)?;
        if metadata.is_dir() {
            return Err(Error::input(name, "is a directory, not a file"));
        }
        let path = path.map(Path::to_path_buf);
        Ok(Self { path, name, metadata })
    }

    /// The inputs that these arguments name, and the `@` lists that named some of them.
    pub fn resolve(arguments: &[PathBuf]) -> Result<(Vec<Self>, Vec<Self>)> {
        let (mut sources, mut lists) = (Vec::new(), Vec::new());
        for argument in arguments {
            if let Some(list) = argument.as_os_str().as_bytes().strip_prefix(b"@") {
                let list = Self::new(OsStr::from_bytes(list).as_ref())?;
                sources.extend(list.listed()?);
                lists.push(list);
            } else {
                sources.push(Self::new(argument)?);
            }
        }
        if arguments.is_empty() {
            sources.push(Self::new("-".as_ref())?);
        }
        Ok((sources, lists))
    }

    fn listed(&self) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        let mut stream = super::stream(self, &super::Options::default())?;
        for number in 1_u64.. {
            let mut line = Vec::new();
            let mut limited = stream.by_ref().take(MAX_LINE as u64 + 2);
            if limited.read_until(b'\n', &mut line).in_file(&self.name)? == 0 {
                break;
            }
            let at_line = |cause| Error::input(&self.name, format!("line {number}: {cause}"));
            if line.iter().filter(|byte| !b"\r\n".contains(byte)).count() > MAX_LINE {
                return Err(at_line("the line is longer than the limit of 64 KiB".into()));
            } else if line.trim_ascii().contains(&b'\r') {
                return Err(at_line("convert the CR line ends to LF or CRLF".into()));
            } else if let Some(path) = listed_path(&line) {
                sources.push(Self::new(path).map_err(|error| at_line(error.to_string()))?);
            }
        }
        if sources.is_empty() {
            return Err(Error::input(&self.name, "the list names no files"));
        }
        Ok(sources)
    }

    /// What an error about all of these calls them.
    pub fn names(sources: &[Self]) -> Arc<str> {
        match sources {
            [first, _, ..] => format!("{} and {} more", first.name, sources.len() - 1).into(),
            _ => sources.first().map(|only| only.name.clone()).unwrap_or_default(),
        }
    }

    pub fn is_standard_input(&self) -> bool {
        self.path.is_none()
    }

    /// Whether it can be opened any number of times, each time at its start.
    pub fn can_be_read_again(&self) -> bool {
        self.size().is_some() && !self.is_standard_input()
    }

    /// The size on disk, which a pipe does not have.
    pub fn size(&self) -> Option<u64> {
        self.metadata.is_file().then_some(self.metadata.len())
    }

    pub fn open(&self) -> Result<File> {
        let file = self.path.as_ref().map_or_else(standard_input, File::open);
        file.inspect(crate::system::enlarge_pipe).in_file(&self.name)
    }
}

/// The path on a line of an `@` list, which may be a spreadsheet's cell. A blank line and a `#`
/// comment have none. A file whose name is the whole line always wins.
fn listed_path(line: &[u8]) -> Option<&Path> {
    let whole = Path::new(OsStr::from_bytes(line.trim_ascii()));
    match unquoted(without_empty_cells(line)) {
        _ if whole.symlink_metadata().is_ok() => Some(whole),
        [] => None,
        cell => {
            let path = Path::new(OsStr::from_bytes(cell));
            (!cell.starts_with(b"#") || path.symlink_metadata().is_ok()).then_some(path)
        }
    }
}

/// The name of another counter's database that shows by its path, with the way to convert it.
fn foreign_database(path: &Path) -> Option<&'static str> {
    let is_prefix_of = |extension| !path.exists() && path.with_added_extension(extension).is_file();
    let is_ktab = path.extension().is_some_and(|extension| extension == "ktab") && path.is_file();
    if path.is_dir() && path.join("merylIndex").exists() {
        Some("this is a meryl database; convert it with `meryl print DB | superk import`")
    } else if is_ktab || is_prefix_of("ktab") {
        Some("this is a FastK table; convert it with `Tabex -A DB | superk import`")
    } else {
        is_prefix_of("kmc_pre").then_some(sniff::KMC)
    }
}

fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}
