//! From the names on the command line to things that can be opened.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dump::{unquoted, without_empty_cells};
use super::sniff;
use crate::error::{Error, InFile, Result};

/// The longest line of an `@` list.
const MAX_LINE: usize = 1 << 16;

/// A file, a pipe or standard input, known to exist.
#[derive(Clone, Debug)]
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

    /// The groups of joined files that an argument names: one, or one for each line of an `@` list.
    /// The lists themselves are added to `lists`.
    pub fn resolve(argument: &Path, lists: &mut Vec<Self>) -> Result<Vec<Vec<Self>>> {
        let mut resolve_part = |part: &Path| match list_named_by(part) {
            Some(path) => {
                let list = Self::new(path)?;
                let groups = list.listed();
                lists.push(list);
                groups
            }
            None => Ok(vec![vec![Self::new(part)?]]),
        };
        match joined_paths(argument)?[..] {
            [whole] => resolve_part(whole),
            ref parts => {
                let groups: Result<Vec<_>> = parts.iter().map(|part| resolve_part(part)).collect();
                Ok(vec![groups?.concat().concat()])
            }
        }
    }

    /// Refuses a file that is among these twice, under any names: it would be counted twice.
    pub fn check_distinct(sources: &[Self]) -> Result<()> {
        Self::check_pipes(sources)?;
        let Some((first, second)) = first_repeat(sources.iter().filter(|it| it.size().is_some()))
        else {
            return Ok(());
        };
        let alias =
            if first.name == second.name { "" } else { &format!(", also as {}", second.name) };
        Err(Error::Usage(format!(
            "{} is given twice{alias}, and would be counted twice",
            first.name
        )))
    }

    /// Refuses a pipe, or standard input, that is among these twice.
    pub fn check_pipes<'a>(sources: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let is_used_up = |source: &&Self| {
            let kind = source.metadata.file_type();
            source.is_standard_input() || kind.is_fifo() || kind.is_socket()
        };
        match first_repeat(sources.into_iter().filter(is_used_up)) {
            Some((first, _)) => Err(Error::Usage(format!("{} can be read only once", first.name))),
            None => Ok(()),
        }
    }

    /// Whether this is a pipe with a name in a folder, unlike those that a shell makes.
    pub fn is_named_pipe(&self) -> bool {
        let has_a_folder = self.path.as_ref().is_some_and(|path| path.canonicalize().is_ok());
        has_a_folder && self.metadata.file_type().is_fifo()
    }

    fn listed(&self) -> Result<Vec<Vec<Self>>> {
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
                let group =
                    joined_paths(path).and_then(|paths| paths.into_iter().map(Self::new).collect());
                sources.push(group.map_err(|error| at_line(error.to_string()))?);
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

/// The first two sources that are one file.
fn first_repeat<'a>(
    mut sources: impl Iterator<Item = &'a Source>,
) -> Option<(&'a Source, &'a Source)> {
    let mut seen = HashMap::new();
    sources.find_map(|source| {
        let earlier = seen.insert((source.metadata.dev(), source.metadata.ino()), source)?;
        Some((earlier, source))
    })
}

/// The path of the list that `@FILE` names.
fn list_named_by(argument: &Path) -> Option<&Path> {
    Some(OsStr::from_bytes(argument.as_os_str().as_bytes().strip_prefix(b"@")?).as_ref())
}

/// The paths that commas join. A file with the whole name wins.
fn joined_paths(whole: &Path) -> Result<Vec<&Path>> {
    if list_named_by(whole).unwrap_or(whole).symlink_metadata().is_ok() {
        return Ok(vec![whole]);
    }
    let parts = Vec::from_iter(whole.as_os_str().as_bytes().split(|&byte| byte == b','));
    if parts.len() > 1 && parts.iter().any(|part| part.is_empty()) {
        let whole = whole.display();
        return Err(Error::Usage(format!(
            "{whole}: a comma joins two files, with no blank beside it"
        )));
    }
    Ok(parts.into_iter().map(|part| OsStr::from_bytes(part).as_ref()).collect())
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
