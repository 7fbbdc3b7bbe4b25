//! Recognises a mistyped command, which would otherwise be taken for an input of `split`.

use std::ffi::OsStr;
use std::path::Path;

use clap::Command;

/// The command that a first word is close to, unless the word is a command or a file itself.
pub(super) fn meant<'a>(cli: &'a Command, word: &OsStr) -> Option<&'a str> {
    if cli.find_subcommand(word).is_some() || Path::new(word).exists() {
        return None;
    }
    let word = word.to_str()?.to_lowercase();
    if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let distance = |name: &str| strsim::damerau_levenshtein(&word, name);
    let is_close = |name: &&str| name.starts_with(&word) || distance(name) <= name.len() / 3;
    cli.get_subcommands().map(Command::get_name).filter(is_close).min_by_key(|name| distance(name))
}
