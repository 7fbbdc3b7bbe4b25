//! Writes text that lies on the card.

use std::io::Write;
use std::sync::Mutex;

use rayon::ThreadPool;

use super::codec::Codec;
use super::compressor::Compressor;
use super::file::Output;
use super::mapped::Place;
use super::piece::Piece;
use crate::error::{InFile, Result};
use crate::gpu::{Copiers, Deflater, Gpu, Span, Stream};
use crate::pipeline::{self, Pipeline, ScratchStates, lock};

/// The pinned slots of a plain write. Smaller ones leave the bus idle between copies.
const SLOT: usize = 1 << 22;
/// More threads fill a file no faster.
const MAPPING_THREADS: usize = 8;
/// The text in one member that the host compresses.
const MEMBER: usize = 1 << 20;
/// Enough threads to keep a card deflating while members are fetched and written.
const DEFLATING_THREADS: usize = 6;

/// The streams that bring text to the host.
pub(crate) struct Downloader<'a> {
    gpu: &'static Gpu,
    threads: usize,
    plain: Option<Stream>,
    mapping: Copiers,
    compressor: &'a Compressor,
    /// Threads of its own, since the caller may hold every thread of the run's pool.
    compressing: Option<ThreadPool>,
    fetching: ScratchStates<'static, Stream>,
}

impl<'a> Downloader<'a> {
    pub fn new(gpu: &'static Gpu, threads: usize, compressor: &'a Compressor) -> Self {
        Self {
            gpu,
            threads,
            plain: None,
            mapping: Copiers::new(gpu, threads.min(MAPPING_THREADS)),
            compressor,
            compressing: None,
            fetching: ScratchStates::new(move || Stream::new(gpu)),
        }
    }
}

impl Output {
    /// Writes text that is not yet compressed. The work that makes it must have finished.
    pub(crate) fn write_from_card(
        &mut self,
        text: Span<u8>,
        downloader: &mut Downloader,
    ) -> Result<()> {
        self.flush()?;
        if self.codec != Codec::None || self.csv.is_some() {
            return self.compress_from_card(text, downloader);
        }
        if let Some(place) = self.place(text.len())? {
            return self.fill_from_card(place, text, downloader);
        }
        let stream = match &mut downloader.plain {
            Some(stream) => stream,
            none => none.insert(Stream::with_slots(downloader.gpu, SLOT)?),
        };
        self.grow(text.len());
        stream.download_with(text, |bytes| self.file.write_all(bytes).in_file(&self.name))
    }

    fn compress_from_card(&mut self, text: Span<u8>, downloader: &mut Downloader) -> Result<()> {
        let Downloader { threads, compressor, compressing, fetching, .. } = downloader;
        let codec = self.codec;
        let (threads, part) = match compressor.uses_card_for(codec) {
            true => (DEFLATING_THREADS.min(*threads), Deflater::PORTION),
            false => (*threads, MEMBER),
        };
        let pool = match compressing {
            Some(pool) => pool,
            none => none.insert(pipeline::pool(threads.max(1))?),
        };
        let mut parts = text.chunks(part);
        Pipeline::new(|(part, _): &mut (Option<Span<u8>>, Piece)| {
            *part = parts.next();
            Ok(part.is_some())
        })
        .parallel(|(part, piece)| {
            let part = part.expect("the source has set it");
            fetching.lend(|stream| compressor.compress_from_card(part, stream, piece, codec))
        })
        .ordered(|(_, piece)| self.write_piece(piece))
        .run(pool)
    }

    fn fill_from_card(
        &self,
        place: Place,
        text: Span<u8>,
        downloader: &mut Downloader,
    ) -> Result<()> {
        let pages = place.into_pages().into_iter();
        let pages = Vec::from_iter(pages.map(|(range, page)| (text.span(range), Mutex::new(page))));
        // A fault also clears the pages ahead, so threads on neighbouring pages would take turns.
        let stretches = Vec::from_iter(pages.chunks(pages.len().div_ceil(MAPPING_THREADS).max(1)));
        let filled = downloader.mapping.run(&stretches, |stream, stretch| {
            stretch.iter().try_for_each(|(part, page)| {
                let mut page = lock(page);
                let mut room = page.bytes();
                stream.download_with(*part, |bytes| room.write_all(bytes).in_file(&self.name))?;
                page.release();
                Ok(())
            })
        });
        filled.map(drop)
    }
}
