//! An open output, from its first byte to its final name.

use std::fs::{File, Metadata};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rayon::ThreadPool;

use super::codec::Codec;
use super::compressor::Compressor;
use super::csv::Csv;
use super::destination::Destination;
use super::extension::{check_extension, format_of};
use super::mapped::Mapping;
use super::piece::Piece;
use super::replacement::Replacement;
use super::scratch::{ScratchIn, scratch_file};
use super::sink::Sink;
use super::text::Text;
use crate::error::{Error, InFile, Result};
use crate::pipeline::{self, Pipeline};
use crate::system;

/// The disk space that is reserved at a time.
const AHEAD: u64 = 1 << 25;

/// A file, a pipe or standard output that results are written to.
///
/// A regular file appears only when it is [finished](Self::finish). Until then, and if the output is
/// dropped, the path keeps what it held. One that is named `.csv` takes tab-separated text, and
/// holds it as CSV.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let mut output = superk::Output::create(folder.path().join("notes.txt.gz"))?;
/// output.write(b"compressed by its name\n")?;
/// superk::Output::finish([output])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Output {
    /// Where the output leads, unless it was made from an open file.
    destination: Option<Destination>,
    pub(super) name: String,
    pub(super) file: File,
    pub(super) codec: Codec,
    is_bam: bool,
    /// Converts and compresses the text of a `.csv` file. `codec` is then none.
    pub(super) csv: Option<Box<Csv>>,
    /// How a regular file gets its name when complete.
    renaming: Option<Replacement>,
    /// The real file, while `file` is a scratch file that holds what follows a deferred start.
    waiting: Option<File>,
    pending: Piece,
    /// Set once bytes have gone where others can see them before the output is finished.
    is_shown: bool,
    /// The bytes that have been written, and those that have disk space.
    pub(super) length: u64,
    pub(super) reserved: u64,
    /// The part of the file that the latest place lies in.
    pub(super) mapping: Option<Arc<Mapping>>,
}

impl Sink for Output {
    fn start_over(&mut self) -> bool {
        if self.is_shown {
            return false;
        }
        self.pending.text.clear();
        (self.length, self.reserved, self.mapping) = (0, 0, None);
        self.csv.iter_mut().for_each(|csv| csv.start_over());
        if let Some(real) = self.waiting.take() {
            self.file = real;
        }
        self.renaming.is_none() || self.file.set_len(0).and_then(|()| self.file.rewind()).is_ok()
    }

    fn spare(&self, input: &Metadata) -> Result<()> {
        self.destination.as_ref().map_or(Ok(()), |destination| destination.spare(input))
    }
}

impl Output {
    /// Opens a path. `-` is standard output, and `.gz`, `.bgz`, `.bz2`, `.xz` or `.zst` compresses.
    /// The first two are both BGZF.
    ///
    /// # Errors
    /// [`Io`](crate::Error::Io) if the path cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::at(&Destination::new(Some(path.as_ref()))?)
    }

    /// Opens a destination.
    pub(super) fn at(destination: &Destination) -> Result<Self> {
        let (file, renaming) = destination.open().in_file(&destination.name)?;
        let csv = destination.is_csv().then(|| Csv::new(destination.codec).into());
        let codec = if csv.is_some() { Codec::None } else { destination.codec };
        Ok(Self {
            csv,
            renaming,
            destination: Some(destination.clone()),
            ..Self::to(file, &destination.name).compressed(codec)
        })
    }

    /// Refuses an output whose extension names none of these formats.
    pub(crate) fn expect_format(&self, formats: &[&str]) -> Result<()> {
        match self.destination {
            Some(_) => check_extension(self.name.as_ref(), formats),
            None => Ok(()),
        }
    }

    /// Whether its extension names this format.
    pub(crate) fn is_named_for(&self, format: &str) -> bool {
        self.destination.is_some() && format_of(self.name.as_ref()) == format
    }

    /// Makes an output that nothing has been written to yet BAM, which is always BGZF.
    pub(crate) fn hold_bam(&mut self) -> Result<()> {
        if !matches!(self.codec, Codec::None | Codec::Bgzf) {
            let name = &self.name;
            return Err(Error::Usage(format!("{name}: BAM is compressed as BGZF; name it .bam")));
        }
        (self.codec, self.is_bam) = (Codec::Bgzf, true);
        Ok(())
    }

    pub(crate) fn is_bam(&self) -> bool {
        self.is_bam
    }

    /// Writes the parts with the numbers up to `count` in order. They are made and compressed on so
    /// many threads.
    ///
    /// # Errors
    /// As for [`write`](Self::write).
    pub fn write_parts(
        &mut self,
        count: usize,
        part: impl Fn(usize) -> Vec<u8> + Sync,
        threads: usize,
    ) -> Result<()> {
        let render = |number, text: &mut Text| {
            text.push(&part(number));
            Ok(())
        };
        self.render_parts(count, render, &pipeline::pool(threads.max(1))?)
    }

    /// As `write_parts`, for parts that fill a text.
    pub(crate) fn render_parts(
        &mut self,
        count: usize,
        render: impl Fn(usize, &mut Text) -> Result<()> + Sync,
        pool: &ThreadPool,
    ) -> Result<()> {
        let (mut numbers, codec) = (0..count, self.codec);
        Pipeline::new(|(number, _): &mut (usize, Piece)| {
            Ok(numbers.next().map(|next| *number = next).is_some())
        })
        .parallel(|(number, piece)| {
            piece.text.clear();
            render(*number, &mut piece.text)?;
            piece.compress(codec)
        })
        .ordered(|(_, piece)| self.write_piece(piece))
        .run(pool)
    }

    /// Writes a line of tab-separated floats, each in the fewest digits that give it back.
    ///
    /// # Errors
    /// As for [`write`](Self::write).
    pub fn write_floats(&mut self, floats: &[f64]) -> Result<()> {
        self.pending.text.floats(floats);
        self.write(b"")
    }

    /// Writes to an open file, uncompressed.
    pub(crate) fn to(file: File, name: impl ToString) -> Self {
        system::enlarge_pipe(&file);
        let (name, pending) = (name.to_string(), Piece::default());
        Self {
            name,
            file,
            codec: Codec::None,
            is_bam: false,
            csv: None,
            renaming: None,
            waiting: None,
            pending,
            is_shown: false,
            destination: None,
            length: 0,
            reserved: 0,
            mapping: None,
        }
    }

    /// Sets the compression of an output that nothing has been written to yet.
    pub(crate) fn compressed(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// Has a `.gz` output that nothing has been written to yet take this codec, which is plain
    /// gzip. A `.bgz` one stays BGZF.
    pub(crate) fn use_plain_gzip(&mut self, codec: Codec) {
        let extension = Path::new(&self.name).extension().unwrap_or_default();
        if ["gz", "gzip"].iter().any(|plain| extension.eq_ignore_ascii_case(plain)) {
            self.codec = codec;
        }
    }

    /// What messages call the output: its path as it was given, or `standard output`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn codec(&self) -> Codec {
        self.codec
    }

    /// Writes bytes that are not yet compressed.
    ///
    /// # Errors
    /// [`Io`](crate::Error::Io) if they cannot be written.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.text.push(bytes);
        match self.pending.text.len() < 1 << 20 {
            true => Ok(()),
            false => self.flush(),
        }
    }

    pub(crate) fn write_piece(&mut self, piece: &Piece) -> Result<()> {
        if piece.is_left_plain || self.csv.is_some() {
            return self.write(piece.text.bytes());
        }
        self.flush()?;
        self.grow(piece.text.len());
        self.file.write_all(piece.text.bytes()).in_file(&self.name)
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.flush_through(&Compressor::default())
    }

    /// Compresses and writes the bytes that still wait for more.
    pub(crate) fn flush_through(&mut self, compressor: &Compressor) -> Result<()> {
        if let Some(csv) = &mut self.csv {
            csv.encode(&mut self.pending.text).in_file(&self.name)?;
        }
        compressor.compress_whatever_its_size(&mut self.pending, self.codec)?;
        self.grow(self.pending.text.len());
        self.file.write_all(self.pending.text.bytes()).in_file(&self.name)?;
        self.pending.text.clear();
        Ok(())
    }

    /// Whether nobody sees what is written before the output is finished.
    pub(crate) fn is_hidden(&self) -> bool {
        self.renaming.is_some()
    }

    /// Whether writes go to a regular file that nobody else knows of yet.
    pub(super) fn is_own_file(&self) -> bool {
        self.renaming.is_some() && self.waiting.is_none()
    }

    /// Counts bytes that are about to be written. A large file takes them faster if its disk space
    /// is reserved ahead.
    pub(super) fn grow(&mut self, bytes: usize) {
        self.length += bytes as u64;
        if bytes > 0 && self.renaming.is_none() && self.waiting.is_none() {
            self.is_shown = true;
        }
        if self.is_own_file() && self.length > self.reserved.max(AHEAD) {
            let end = self.length + AHEAD;
            system::reserve(&self.file, self.reserved..end);
            self.reserved = end;
        }
    }

    /// Leaves room for a start that is only known at the end. A pipe or a compressed file cannot be
    /// patched, so what follows then waits in a scratch file in `folder`.
    pub(crate) fn defer_start(&mut self, length: usize, folder: &Path) -> Result<()> {
        if self.renaming.is_some() && self.codec == Codec::None {
            return self.write(&vec![0; length]);
        }
        self.waiting = Some(std::mem::replace(&mut self.file, scratch_file(folder)?));
        self.name = format!("{}, or {}", self.name, ScratchIn(folder));
        Ok(())
    }

    pub(crate) fn write_start(&mut self, bytes: &[u8]) -> Result<()> {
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
    ///
    /// # Errors
    /// [`Io`](crate::Error::Io) if one cannot be written, closed or renamed.
    pub fn finish(outputs: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut complete = Vec::new();
        for mut output in outputs {
            output.csv.iter_mut().for_each(|csv| csv.is_ending = true);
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
