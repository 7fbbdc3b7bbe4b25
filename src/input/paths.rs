//! From the paths that a user gives, with their commas and `@` lists, to sources.

use std::ffi::OsStr;
use std::io::{BufRead, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::decode::stream;
use super::dump::{unquoted, without_empty_cells};
use super::options::Options;
use super::source::Source;
use crate::error::{Error, InFile, Result};

/// The longest line of an `@` list.
const MAX_LINE: usize = 1 << 16;

impl Source {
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

    fn listed(&self) -> Result<Vec<Vec<Self>>> {
        let mut sources = Vec::new();
        let mut stream = stream(self, &Options::default())?;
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
