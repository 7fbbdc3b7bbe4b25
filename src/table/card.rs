//! Formats a table that lies on the card, a piece at a time. The host only writes the bytes.

use std::sync::mpsc;
use std::thread;

use super::writer::RenderedOnCard;
use super::{Entry, Format, Table, TableWriter};
use crate::error::{Error, Result};
use crate::gpu::{
    Buffer, Crc32, Device, Gpu, Grid, Module, Scan, Span, Stream, Sums, constant, kernels,
};
use crate::kff::{Checksum, TableFrame};
use crate::output::Downloader;
use crate::resources::Runtime;

kernels! {
    const MODULES = ["table_text"];
    fn size_entries(entries: Span<u32>, count: u32, words: u32, k: u32, format: u32, sizes: Span<u32>);
    fn write_entries(
        entries: Span<u32>,
        count: u32,
        words: u32,
        k: u32,
        format: u32,
        starts: Span<u32>,
        length: u32,
        text: Span<u8>,
    );
}

const TILE: usize = constant!("text.cuh", TEXT_TILE = 8192);
const THREADS: usize = constant!("text.cuh", TEXT_THREADS = 128);
/// The most bytes in a piece. The card formats them in a small share of the time that writing takes.
const PIECE: usize = 1 << 28;
/// The pieces that lie on the card at once: one is formatted while the other is written.
const PIECES: usize = 2;

/// A card, and the entries of blocks that lie on it.
type CardBlocks<'a, const W: usize> = (&'static Gpu, Vec<Span<'a, Entry<W>>>);

/// The modules that writing from the card may need.
pub(crate) fn modules_for_writing() -> [&'static Module; 2] {
    [&MODULES[0], Crc32::MODULE]
}

impl Table {
    /// Writes all entries if they lie in order on one card, which has room to format them. Returns
    /// false, with nothing written, if not.
    pub(super) fn write_from_card<const W: usize>(
        &self,
        writer: &mut TableWriter,
        runtime: Runtime,
    ) -> Result<bool> {
        let Some((gpu, blocks)) = self.in_order_on_card::<W>()? else { return Ok(false) };
        let room = runtime.gpu_memory.map_or(usize::MAX, |limit| limit / 8);
        let room = room.min(gpu.free_memory()? / 4);
        let bytes = PIECE.min(room / PIECES);
        let longest = blocks.iter().map(|block| block.len()).max().unwrap_or(1);
        let piece = (bytes / writer.format().most_bytes(self.k)).clamp(1, longest);
        let pieces = Vec::from_iter(blocks.iter().flat_map(|block| block.chunks(piece)));
        let renderer = |_| CardRenderer::new(gpu, writer.format(), writer.frame(), piece);
        let renderers = (0..PIECES.min(pieces.len())).map(renderer).collect::<Result<_>>();
        let compressor = runtime.compressor_on(Device::Gpu(gpu));
        let mut downloader = Downloader::new(gpu, runtime.threads().min(self.threads), &compressor);
        let written = renderers.and_then(|renderers| {
            render_ahead(&pieces, renderers, |rendered| {
                runtime.monitor.check()?;
                writer.write_from_card(rendered, &mut downloader)
            })
        });
        match written {
            Err(Error::OutOfMemory(_)) if !writer.has_begun() => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// The card and the entries of each block, if all lie on one and each follows the one before.
    fn in_order_on_card<const W: usize>(&self) -> Result<Option<CardBlocks<'_, W>>> {
        let places: Option<Vec<_>> = self.blocks.iter().map(|it| it.card_entries::<W>()).collect();
        let Some(places @ &[(gpu, _), ..]) = places.as_deref() else { return Ok(None) };
        let is_one_card = places.iter().all(|&(other, _)| std::ptr::eq(gpu, other));
        if !(is_one_card && self.is_in_order::<W>()?) {
            return Ok(None);
        }
        Ok(Some((gpu, places.iter().map(|&(_, entries)| entries).collect())))
    }
}

/// Hands each piece to `write` in order, while another thread renders those that follow.
fn render_ahead<const W: usize>(
    pieces: &[Span<Entry<W>>],
    renderers: Vec<CardRenderer>,
    mut write: impl FnMut(&RenderedOnCard) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let (release, idle) = mpsc::channel();
        let (hand_over, filled) = mpsc::channel();
        renderers.into_iter().for_each(|renderer| _ = release.send(renderer));
        // A send fails, and `idle` ends, only once the writer has failed.
        let render_all = move || {
            let mut first = 0;
            for (&entries, mut renderer) in pieces.iter().zip(&idle) {
                _ = hand_over.send(renderer.render(entries, first).map(|()| renderer));
                first += entries.len() as u64;
            }
            // Freeing a renderer would wait for the card, and so hold up the last copies.
            idle
        };
        let _rendering = thread::Builder::new()
            .spawn_scoped(scope, render_all)
            .map_err(|cause| Error::Threads { threads: 2, cause: cause.to_string() })?;
        for renderer in filled {
            let renderer = renderer?;
            write(&renderer.rendered())?;
            _ = release.send(renderer);
        }
        Ok(())
    })
}

/// Room on the card for one piece, and the piece that was rendered last.
struct CardRenderer {
    format: Format,
    frame: TableFrame,
    starts: Buffer<u32>,
    text: Buffer<u8>,
    scan: Scan,
    crc32: Crc32,
    stream: Stream,
    entries: usize,
    length: usize,
    checksums: Vec<Checksum>,
}

impl CardRenderer {
    /// Makes room for up to this many entries at a time.
    fn new(gpu: &'static Gpu, format: Format, frame: TableFrame, entries: usize) -> Result<Self> {
        Ok(Self {
            format,
            frame,
            starts: Buffer::new(gpu, entries)?,
            text: Buffer::new(gpu, entries * format.most_bytes(frame.k))?,
            scan: Scan::new(gpu),
            crc32: Crc32::new(gpu),
            stream: Stream::with_slots(gpu, 1 << 17)?,
            entries: 0,
            length: 0,
            checksums: Vec::new(),
        })
    }

    /// `first` entries precede these in the output.
    fn render<const W: usize>(&mut self, entries: Span<Entry<W>>, first: u64) -> Result<()> {
        assert!(self.frame.k <= 32 * W);
        let stream = &mut self.stream;
        let halves = entries.cast::<u32>();
        let (count, words, k) = (entries.len() as u32, W as u32, self.frame.k as u32);
        let format = match self.format {
            Format::Tsv => constant!("table_text.cu", TSV = 0),
            Format::Fasta => constant!("table_text.cu", FASTA = 1),
            Format::Kff => constant!("table_text.cu", KFF = 2),
        } as u32;
        let starts = self.starts.span(0..entries.len());
        let grid = Grid::each(entries.len());
        // SAFETY: the halves hold these entries, and there is a size for each.
        unsafe { size_entries(stream, grid, halves, count, words, k, format, starts) }?;
        let total = self.scan.run(stream, starts, starts, Sums::Exclusive)?;
        let length = stream.first(total)?;
        let text = self.text.span(0..length as usize);
        let grid = Grid::new(text.len().div_ceil(TILE), THREADS);
        // SAFETY: as above, and the text is aligned and has room for the sizes.
        unsafe {
            write_entries(stream, grid, halves, count, words, k, format, starts, length, text)
        }?;
        (self.entries, self.length) = (entries.len(), text.len());
        if self.format == Format::Kff {
            let parts = Vec::from_iter(self.frame.page_parts(first, entries.len()));
            let sums = self.crc32.of_stretches(stream, text, &parts)?.into_iter().zip(parts);
            self.checksums =
                sums.map(|(crc32, part)| Checksum { crc32, length: part.len() as u64 }).collect();
        }
        stream.finish()
    }

    /// The last piece, which any stream may read.
    fn rendered(&self) -> RenderedOnCard<'_> {
        let text = self.text.span(0..self.length);
        RenderedOnCard { text, entries: self.entries as u64, checksums: &self.checksums }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fastrand::Rng;

    use super::*;
    use crate::resources::Resources;
    use crate::spill::{SpillFile, SpillPolicy, SpillableChain};
    use crate::table::{Block, Histogram, Origin};
    use crate::testing::{self, gpu};

    /// Random entries whose counts have any number of digits, and begin at the borders between
    /// those.
    fn sorted_entries<const W: usize>(rng: &mut Rng, k: usize, most: usize) -> Vec<Entry<W>> {
        let mut kmers = Vec::from_iter((0..most).map(|_| [(); W].map(|()| rng.u64(..))));
        for (index, word) in kmers.iter_mut().flat_map(|kmer| kmer.iter_mut().enumerate()) {
            *word &= !u64::MAX.unbounded_shr(2 * k.saturating_sub(32 * index) as u32);
        }
        kmers.sort_unstable();
        kmers.dedup();
        let borders = (1..10).flat_map(|digits| [10_u32.pow(digits) - 1, 10_u32.pow(digits)]);
        let random = std::iter::repeat_with(|| (rng.u32(..) >> rng.u32(..32)).max(1));
        let counts = [u32::MAX].into_iter().chain(borders).chain(random);
        kmers.into_iter().zip(counts).map(|(kmer, count)| Entry { kmer, count }).collect()
    }

    /// The table on the card in up to three blocks, and the same on the host in one.
    fn twins<const W: usize>(mut entries: Vec<Entry<W>>, k: usize) -> [Table; 2] {
        let spill = SpillPolicy::new(usize::MAX, &std::env::temp_dir());
        let mut histogram = Histogram::default();
        entries.iter().for_each(|entry| histogram.add(entry.count, 1));
        let upload = |entries: &[Entry<W>]| {
            let mut stream = Stream::new(gpu()).unwrap();
            let words = Buffer::new(gpu(), size_of_val(entries) / size_of::<u32>()).unwrap();
            stream.upload(entries, words.all().cast()).unwrap();
            stream.finish().unwrap();
            Block::on_card::<W>(words, stream)
        };
        let on_card = Vec::from_iter(entries.chunks(entries.len() * 4 / 9 + 1).map(upload));
        let mut chain = SpillableChain::default();
        chain.push(&mut entries, &SpillFile::new(&spill)).unwrap();
        [on_card, vec![Block::on_host::<W>(chain)]].map(|blocks| Table {
            name: "the table".into(),
            k,
            forward: true,
            hpc: false,
            kind: None,
            blocks: blocks.into_iter().map(Arc::new).collect(),
            spill: spill.clone(),
            threads: 3,
            cap: None,
            origin: Origin::Counted(Arc::new(histogram.clone())),
        })
    }

    fn check<const W: usize>(k: usize, most: usize, resources: &Resources) {
        let [on_card, on_host] = twins(sorted_entries::<W>(&mut Rng::with_seed(1), k, most), k);
        for format in [Format::Tsv, Format::Fasta, Format::Kff] {
            let found = testing::written(|output| {
                let write = |runtime: Runtime| {
                    let mut writer = on_card.writer(format, output, runtime.folder);
                    assert!(on_card.write_from_card::<W>(&mut writer, runtime)?);
                    writer.finish()
                };
                resources.run(write).unwrap();
            });
            let expected = testing::written(|output| {
                resources.run(|runtime| on_host.write(format, output, runtime)).unwrap();
            });
            assert!(found == expected, "k={k}, {most} entries, {format:?}");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn every_format_has_the_bytes_that_the_host_gives() {
        let resources = Resources::new().threads(2);
        let in_pieces = resources.clone().gpu_memory(160_000);
        for (most, resources) in [(1, &resources), (2500, &resources), (9000, &in_pieces)] {
            for k in [1, 2, 3, 4, 5, 21, 30, 31, 32] {
                check::<1>(k, most, resources);
            }
            for k in [33, 34, 47, 64] {
                check::<2>(k, most, resources);
            }
            for k in [65, 99, 128] {
                check::<4>(k, most / 2 + 1, resources);
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn blocks_out_of_order_are_merged_on_the_host() {
        let [on_card, on_host] = twins(sorted_entries::<1>(&mut Rng::with_seed(3), 31, 99), 31);
        let reversed = Table { blocks: on_card.blocks.iter().rev().cloned().collect(), ..on_card };
        let [found, expected] = [reversed, on_host].map(|table| {
            let write = |output: &mut _| {
                Resources::new().run(|runtime| table.write(Format::Kff, output, runtime)).unwrap();
            };
            testing::written(write)
        });
        assert!(found == expected);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn shards_stay_on_the_card_and_have_the_entries_of_the_host() {
        let twins = twins(sorted_entries::<2>(&mut Rng::with_seed(4), 40, 3000), 40);
        let resources = Resources::new().threads(2);
        let shards = resources.run(|runtime| twins[0].shards(200, runtime)).unwrap();
        assert!(shards.len() >= 15);
        assert!(shards.iter().all(|shard| shard.in_order_on_card::<2>().unwrap().is_some()));
        let [found, expected] = [&shards[..], &twins[1..]].map(|tables| {
            testing::written(|output| {
                for table in tables {
                    resources.run(|runtime| table.write(Format::Tsv, output, runtime)).unwrap();
                }
            })
        });
        assert!(found == expected);
        let entries = shards.iter().flatten().map(Result::unwrap);
        assert!(entries.eq(twins[1].iter().map(Result::unwrap)));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn mapped_and_compressed_files_have_the_same_table() {
        let [on_card, on_host] =
            twins(sorted_entries::<2>(&mut Rng::with_seed(2), 64, 950_000), 64);
        let folder = tempfile::tempdir().unwrap();
        // There are three pieces, and the file is large enough to be mapped.
        let resources = Resources::new().threads(3).gpu_memory(136_000_000);
        let saved = |table: &Table, name: &str| {
            table.save(folder.path().join(name), &resources).unwrap();
            std::fs::read(folder.path().join(name)).unwrap()
        };
        let expected = saved(&on_host, "host.kff");
        assert!(saved(&on_card, "card.kff") == expected);
        assert!(zstd::decode_all(&saved(&on_card, "card.kff.zst")[..]).unwrap() == expected);
    }
}
