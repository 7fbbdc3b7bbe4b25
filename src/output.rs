//! Where results go: files that appear only when complete, pipes and standard output.

mod card;
mod codec;
mod destination;
mod extension;
mod folder;
mod replacement;
mod scratch;
mod text;
mod unfinished;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use card::Downloader;
pub(crate) use codec::Codec;
pub(crate) use destination::Destination;
pub(crate) use extension::{check_extension, format_of};
pub(crate) use folder::Folder;
pub(crate) use scratch::{ScratchIn, scratch_file};
pub(crate) use text::{DIGITS, Line, SLACK, Text};
pub(crate) use unfinished::remove_all;
#[cfg(feature = "cli")]
pub(crate) use unfinished::remove_on_signals;

use crate::error::{InFile, Result};
use crate::system;
use replacement::Replacement;
use unfinished::Unfinished;

/// The disk space that is reserved at a time.
const AHEAD: u64 = 1 << 25;

/// A stretch of output, filled and compressed on one thread and written in order by another.
#[derive(Default)]
pub(crate) struct Piece {
    pub text: Text,
    member: Vec<u8>,
}

impl Piece {
    /// Makes the piece ready for `Output::write_piece`.
    pub fn compress(&mut self, codec: Codec) -> Result<()> {
        if codec != Codec::None && self.text.len() > 0 {
            codec.compress(self.text.bytes(), &mut self.member).in_file("output")?;
            self.text.clear();
            self.text.push(&self.member);
        }
        Ok(())
    }
}

/// An open destination. Unless it is finished, a regular file keeps what it held.
pub(crate) struct Output {
    name: String,
    file: File,
    codec: Codec,
    /// How a regular file gets its name when complete.
    renaming: Option<Replacement>,
    /// The real file, while `file` is a scratch file that holds what follows a deferred start.
    waiting: Option<File>,
    pending: Piece,
    /// Set once bytes have gone where others can see them before the output is finished.
    pub is_shown: Arc<AtomicBool>,
    /// The bytes that have been written, and those that have disk space.
    length: u64,
    reserved: u64,
}

impl Output {
    /// Writes to an open file, uncompressed.
    pub fn to(file: File, name: impl ToString) -> Self {
        system::enlarge_pipe(&file);
        let (name, pending) = (name.to_string(), Piece::default());
        Self {
            name,
            file,
            codec: Codec::None,
            renaming: None,
            waiting: None,
            pending,
            is_shown: Arc::default(),
            length: 0,
            reserved: 0,
        }
    }

    /// The same output, which nothing has been written to yet, with this compression.
    pub fn compressed(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// Writes bytes that are not yet compressed.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.text.push(bytes);
        match self.pending.text.len() < 1 << 20 {
            true => Ok(()),
            false => self.flush(),
        }
    }

    pub fn write_piece(&mut self, piece: &Piece) -> Result<()> {
        self.flush()?;
        self.grow(piece.text.len());
        self.file.write_all(piece.text.bytes()).in_file(&self.name)
    }

    fn flush(&mut self) -> Result<()> {
        self.pending.compress(self.codec)?;
        self.grow(self.pending.text.len());
        self.file.write_all(self.pending.text.bytes()).in_file(&self.name)?;
        self.pending.text.clear();
        Ok(())
    }

    /// Whether writes go to a regular file that nobody else knows of yet.
    fn is_own_file(&self) -> bool {
        self.renaming.is_some() && self.waiting.is_none()
    }

    /// Counts bytes that are about to be written. A large file takes them faster if its disk space
    /// is reserved ahead.
    fn grow(&mut self, bytes: usize) {
        self.length += bytes as u64;
        if bytes > 0 && self.renaming.is_none() && self.waiting.is_none() {
            self.is_shown.store(true, Relaxed);
        }
        if self.is_own_file() && self.length > self.reserved.max(AHEAD) {
            let end = self.length + AHEAD;
            system::reserve(&self.file, self.reserved..end);
            self.reserved = end;
        }
    }

    /// Leaves room for a start that is only known at the end. A pipe or a compressed file cannot be
    /// patched, so what follows then waits in a scratch file in `folder`.
    pub fn defer_start(&mut self, length: usize, folder: &Path) -> Result<()> {
        if self.renaming.is_some() && self.codec == Codec::None {
            return self.write(&vec![0; length]);
        }
        self.waiting = Some(std::mem::replace(&mut self.file, scratch_file(folder)?));
        self.name = format!("{}, or {}", self.name, ScratchIn(folder));
        Ok(())
    }

    pub fn write_start(&mut self, bytes: &[u8]) -> Result<()> {
        self.flush()?;
        let Some(file) = self.waiting.take() else {
            return self.file.write_all_at(bytes, 0).in_file(&self.name);
        };
        let mut scratch = std::mem::replace(&mut self.file, file);
        self.write(bytes)?;
        self.flush()?;
        scratch
            .rewind()
            .and_then(|()| io::copy(&mut scratch, &mut self.file))
            .map(drop)
            .in_file(&self.name)
    }

    /// Completes all outputs of a run. None is renamed unless every one could be written.
    pub fn finish(outputs: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut complete = Vec::new();
        for mut output in outputs {
            output.flush()?;
            output.file.write_all(output.codec.ending()).in_file(&output.name)?;
            if output.reserved > 0 {
                // This gives back what was not used.
                let end = output.file.stream_position();
                end.and_then(|end| output.file.set_len(end)).in_file(&output.name)?;
            } else if output.length == 0 {
                // An empty file is not valid in any compression.
                output.codec.compress(b"", &mut output.pending.member).in_file(&output.name)?;
                output.file.write_all(&output.pending.member).in_file(&output.name)?;
            }
            if let Some(replacement) = &mut output.renaming {
                replacement.link(&output.file).in_file(&output.name)?;
            }
            system::close(output.file).in_file(&output.name)?;
            complete.extend(output.renaming.map(|renaming| (output.name, renaming)));
        }
        for (name, replacement) in complete {
            replacement.complete().in_file(name)?;
        }
        Ok(())
    }
}
