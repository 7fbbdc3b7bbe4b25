//! What the command says on standard error and standard output.

use std::fmt;
use std::io::{self, Write};

use superk::{Error, Setting};

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(super) fn say(message: impl fmt::Display) {
    _ = io::stderr().write_all(format!("superk: {message}\n").as_bytes());
}

/// Prints the whole result of a command that has no `-o`.
pub(super) fn print(text: &[u8]) -> Result<()> {
    let written = io::stdout().write_all(text).and_then(|()| io::stdout().flush());
    written.map_err(|cause| Error::io("standard output", cause))
}

/// A message of the library, with the flags of the settings that bear on it.
pub(super) fn with_flags(message: impl fmt::Display, settings: &[Setting]) -> String {
    let flag = |setting: &Setting| match setting {
        Setting::K => "-k".into(),
        Setting::Device => "--device cpu".into(),
        Setting::Phred => "--phred 33 or --phred 64".into(),
        Setting::ScratchFolder => "--tmp-dir or $TMPDIR".into(),
        other => format!("--{}", other.name().replace('_', "-")),
    };
    match Vec::from_iter(settings.iter().map(flag)) {
        flags if flags.is_empty() => message.to_string(),
        flags => format!("{message} (see {})", flags.join(", ")),
    }
}
