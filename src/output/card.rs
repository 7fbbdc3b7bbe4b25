//! Writes text that lies on the card.

use std::io::{Seek, SeekFrom, Write};
use std::sync::Mutex;

use memmap2::MmapOptions;

use super::codec::Codec;
use super::file::Output;
use super::piece::Piece;
use crate::error::{InFile, Result};
use crate::gpu::{Copiers, Gpu, Span, Stream};
use crate::pipeline::lock;
use crate::system;

/// The pinned slots of a plain write. Smaller ones leave the bus idle between copies.
const SLOT: usize = 1 << 22;
/// The least text that is worth mapping the file for, and the bytes that a thread fills at a time.
const MAPPED_LEAST: usize = 1 << 23;
const MAPPED_PART: usize = 1 << 21;
/// More threads only queue for the file's pages.
const MAPPING_THREADS: usize = 4;
/// The text in one compressed member.
const MEMBER: usize = 1 << 20;

/// The streams that bring text to the host.
pub(crate) struct Downloader {
    gpu: &'static Gpu,
    threads: usize,
    plain: Option<Stream>,
    mapping: Copiers,
    compressing: Copiers,
}

impl Downloader {
    pub fn new(gpu: &'static Gpu, threads: usize) -> Self {
        Self {
            gpu,
            threads,
            plain: None,
            mapping: Copiers::new(gpu, threads.min(MAPPING_THREADS)),
            compressing: Copiers::new(gpu, threads),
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
        if self.codec != Codec::None {
            return self.compress_from_card(text, downloader);
        }
        if self.is_own_file()
            && text.len() >= MAPPED_LEAST
            && self.map_from_card(text, downloader)?
        {
            return Ok(());
        }
        let stream = match &mut downloader.plain {
            Some(stream) => stream,
            none => none.insert(Stream::with_slots(downloader.gpu, SLOT)?),
        };
        self.grow(text.len());
        stream.download_with(text, |bytes| self.file.write_all(bytes).in_file(&self.name))
    }

    fn compress_from_card(&mut self, text: Span<u8>, downloader: &mut Downloader) -> Result<()> {
        let codec = self.codec;
        let members = Vec::from_iter(text.chunks(MEMBER));
        for wave in members.chunks(4 * downloader.threads) {
            let pieces = downloader.compressing.run(wave, |stream, &member| {
                let mut piece = Piece::default();
                stream.download_with(member, |bytes| {
                    piece.text.push(bytes);
                    Ok(())
                })?;
                piece.compress(codec)?;
                Ok(piece)
            })?;
            pieces.iter().try_for_each(|piece| self.write_piece(piece))?;
        }
        Ok(())
    }

    /// Fills a mapping of the file from several threads, which is twice as fast as writing to it.
    ///
    /// A store to a mapping cannot report a full disk, so the space is taken first. Returns false
    /// if the file system refuses that or the mapping: a plain write then succeeds, or says why not.
    fn map_from_card(&mut self, text: Span<u8>, downloader: &mut Downloader) -> Result<bool> {
        let start = self.file.stream_position().in_file(&self.name)?;
        let end = start + text.len() as u64;
        if !system::allocate(&self.file, start..end) {
            return Ok(false);
        }
        // SAFETY: no other program knows of this file before it is complete, and it has these bytes.
        let mapped =
            unsafe { MmapOptions::new().offset(start).len(text.len()).map_mut(&self.file) };
        let Ok(mut mapped) = mapped else { return Ok(false) };
        let parts = text.chunks(MAPPED_PART).zip(mapped.chunks_mut(MAPPED_PART).map(Mutex::new));
        downloader.mapping.run(&Vec::from_iter(parts), |stream, (part, room)| {
            let mut room = &mut lock(room)[..];
            stream.download_with(*part, |bytes| room.write_all(bytes).in_file(&self.name))
        })?;
        self.length += text.len() as u64;
        self.file.seek(SeekFrom::Start(end)).in_file(&self.name)?;
        Ok(true)
    }
}
