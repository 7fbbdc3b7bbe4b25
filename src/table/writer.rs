//! Entries to an output: any thread renders a part, and one writes the parts in order.

use std::path::Path;

use super::{Entry, Format, Table, Window};
use crate::error::{Error, Result};
use crate::gpu::Span;
use crate::kff::{Checksum, PageSums, TableFrame};
use crate::output::{Codec, Compressor, Downloader, MAPPING, Output, Piece, Place};
use crate::pipeline::Pipeline;
use crate::resources::Runtime;

/// With fewer threads one writer keeps up, at less work in all than filling a mapping.
const MAPPING_THREADS: usize = 8;
/// The least bound on memory that leaves slack for the pages of a mapping.
const MAPPING_MEMORY: usize = 32 * MAPPING;

/// Consecutive entries as the bytes of an output.
#[derive(Default)]
pub(crate) struct Rendered {
    pub piece: Piece,
    pub entries: u64,
    /// For KFF, the checksum of its part of each page, before compression.
    pub checksums: Vec<Checksum>,
    /// Where the piece still has to be copied to.
    place: Option<Place>,
}

/// Consecutive entries as the bytes of an output, before any compression.
pub(super) struct RenderedOnCard<'a> {
    pub text: Span<'a, u8>,
    pub entries: u64,
    /// For KFF, the checksum of its part of each page.
    pub checksums: &'a [Checksum],
}

pub(crate) struct Renderer {
    format: Format,
    frame: TableFrame,
    codec: Codec,
    compressor: Compressor,
}

impl Renderer {
    /// `first` entries precede these in the output.
    pub fn render<const W: usize>(
        &self,
        entries: &[Entry<W>],
        first: u64,
        to: &mut Rendered,
    ) -> Result<()> {
        to.entries = entries.len() as u64;
        to.piece.text.clear();
        self.format.render(entries, self.frame.k, &mut to.piece.text);
        to.checksums.clear();
        if self.format == Format::Kff {
            let parts = self.frame.page_parts(first, entries.len());
            to.checksums.extend(parts.map(|part| Checksum::of(&to.piece.text.bytes()[part])));
        }
        self.compressor.compress(&mut to.piece, self.codec)
    }
}

/// Writes rendered entries in order. It leaves the output untouched until the first entries come.
pub(crate) struct TableWriter<'a> {
    format: Format,
    frame: TableFrame,
    /// The entries that will be written, if that is known beforehand.
    promised: Option<u64>,
    output: &'a mut Output,
    /// The folder for a scratch file, should KFF of an unknown length go to a pipe.
    folder: &'a Path,
    has_begun: bool,
    written: u64,
    page_sums: PageSums,
}

impl<'a> TableWriter<'a> {
    /// A writer of a table with the k, the strands and the kind of `like`.
    pub fn new(
        format: Format,
        like: &Table,
        promised: Option<u64>,
        output: &'a mut Output,
        folder: &'a Path,
    ) -> Self {
        let frame =
            TableFrame { hpc: like.hpc, ..TableFrame::new(like.k, !like.forward, like.kind) };
        Self {
            format,
            frame,
            promised,
            output,
            folder,
            has_begun: false,
            written: 0,
            page_sums: PageSums::new(frame),
        }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub(super) fn frame(&self) -> TableFrame {
        self.frame
    }

    pub fn renderer(&self, runtime: Runtime) -> Renderer {
        let (codec, compressor) = (self.output.codec(), runtime.compressor());
        Renderer { format: self.format, frame: self.frame, codec, compressor }
    }

    /// Whether the output has been touched.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn write(&mut self, rendered: &Rendered) -> Result<()> {
        self.account(rendered.entries, &rendered.checksums)?;
        self.output.write_piece(&rendered.piece)
    }

    /// Gives the piece a place in the output, or else writes it.
    fn place(&mut self, rendered: &mut Rendered) -> Result<()> {
        self.account(rendered.entries, &rendered.checksums)?;
        rendered.place = self.output.place(rendered.piece.text.len())?;
        if rendered.place.is_some() { Ok(()) } else { self.output.write_piece(&rendered.piece) }
    }

    /// Prepares for the bytes of the next entries.
    fn account(&mut self, entries: u64, checksums: &[Checksum]) -> Result<()> {
        self.written += entries;
        checksums.iter().for_each(|&part| self.page_sums.append(part));
        self.begin()
    }

    /// Renders windows on all threads, and writes them.
    pub(super) fn write_windows<const W: usize>(
        &mut self,
        windows: Pipeline<Window<Entry<W>, Rendered>>,
        runtime: Runtime,
    ) -> Result<()> {
        let renderer = self.renderer(runtime);
        let maps = runtime.threads() >= MAPPING_THREADS && runtime.host_memory()? >= MAPPING_MEMORY;
        windows
            .parallel(move |window| {
                renderer.render(&window.entries, window.first, &mut window.work)
            })
            .ordered(|Window { work, .. }| if maps { self.place(work) } else { self.write(work) })
            .parallel(|Window { work, .. }| {
                if let Some(mut place) = work.place.take() {
                    place.bytes().copy_from_slice(work.piece.text.bytes());
                }
                Ok(())
            })
            .run(runtime.pool)
    }

    pub(super) fn write_from_card(
        &mut self,
        rendered: &RenderedOnCard,
        downloader: &mut Downloader,
    ) -> Result<()> {
        self.account(rendered.entries, rendered.checksums)?;
        self.output.write_from_card(rendered.text, downloader)
    }

    fn begin(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_begun, true) || self.format != Format::Kff {
            return Ok(());
        }
        match self.promised {
            Some(entries) => self.output.write(&self.frame.head(entries)),
            None => self.output.defer_start(self.frame.head(0).len(), self.folder),
        }
    }

    /// Returns the number of entries written.
    pub fn finish(mut self) -> Result<u64> {
        let written = self.written;
        if let Some(promised) = self.promised.filter(|&promised| promised != written) {
            return Err(Error::Internal(format!(
                "{promised} k-mers were kept, but {written} were written: the hardware or superk is at fault"
            )));
        }
        self.begin()?;
        if self.format == Format::Kff {
            self.page_sums.tail().try_for_each(|bytes| self.output.write(&bytes))?;
            if self.promised.is_none() {
                self.output.write_start(&self.frame.head(written))?;
            }
        }
        Ok(written)
    }
}
