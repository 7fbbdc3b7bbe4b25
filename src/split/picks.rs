//! The positions of minimizers, from the runs that share their value.
//!
//! A run's first k-mer picks the first m-mer that equals the minimizer. So do the k-mers after it,
//! up to the one that starts there; the next picks the next such m-mer.

use bytemuck::{Pod, Zeroable};

use super::job::{SplitJob, Splitter};
use super::{Run, gpu};
use crate::dna::{Batch, Params, Shape, load_bases};
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Scan, Span, Sums, kernels};
use crate::input::Item;
use crate::output::{Output, Piece, Text};

kernels! {
    const MODULES = ["pick"];
    fn pick(
        packed: Span<u8>,
        runs: Span<Run>,
        count: u32,
        k: u32,
        m: u32,
        forward: bool,
        places: Span<u32>,
        picks: Option<Span<Pick>>,
    );
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pick {
    start: u32,
    /// `+`, `-` or `.`.
    strand: u32,
    minimizer: u64,
}

#[derive(Default)]
struct Picked {
    runs: Vec<Run>,
    picks: Vec<Pick>,
    piece: Piece,
}

fn pick_on_cpu(batch: &Batch, params: Params, runs: &[Run], picks: &mut Vec<Pick>) {
    let (Params { k, m, forward, .. }, shape) = (params, Shape::<1>::new(params.m, false));
    picks.clear();
    for &Run { start, end, minimizer } in runs {
        let (mut start, last_kmer) = (start, end - k as u32);
        if minimizer == params.no_signature() {
            picks.extend((start..=last_kmer).map(|start| Pick {
                start,
                strand: b'.'.into(),
                minimizer,
            }));
            continue;
        }
        let own = [minimizer << (64 - 2 * m)];
        let other = if forward { own } else { shape.reverse_complement(own) };
        loop {
            let mut word = [0];
            load_bases(batch.view().bases, start as usize, m, &mut word);
            if word == own || word == other {
                picks.push(Pick {
                    start,
                    strand: if word == own { b'+' } else { b'-' }.into(),
                    minimizer,
                });
                if start >= last_kmer {
                    break;
                }
            }
            start += 1;
        }
    }
}

/// What a thread needs on the card beside its engine.
struct Picker {
    places: Buffer<u32>,
    picks: Buffer<Pick>,
    scan: Scan,
}

impl Picker {
    /// Returns the first run, if there is one.
    fn pick(
        &mut self,
        engine: &mut gpu::GpuSplit,
        params: Params,
        picks: &mut Vec<Pick>,
    ) -> Result<Option<Run>> {
        let gpu::CardRuns { stream, runs, packed } = engine.runs();
        let places = self.places.fit(runs.len())?;
        let grid = Grid::each(runs.len());
        let count = runs.len() as u32;
        let k = params.k as u32;
        let m = params.m as u32;
        // SAFETY: there is a place for each run, and with no picks given none is written.
        unsafe { pick(stream, grid, packed, runs, count, k, m, params.forward, places, None) }?;
        let total = self.scan.run(stream, places, places, Sums::Exclusive)?;
        let found = self.picks.fit(stream.first(total)? as usize)?;
        // SAFETY: the first launch counted these picks.
        unsafe {
            pick(stream, grid, packed, runs, count, k, m, params.forward, places, Some(found))
        }?;
        stream.download(found, picks)?;
        (runs.len() > 0).then(|| stream.first(runs)).transpose()
    }
}

fn render(batch: &Batch, params: Params, picks: &[Pick], text: &mut Text) {
    let mut locate = batch.locator();
    for pick in picks {
        let (name, start) = locate(pick.start as usize);
        text.line(name.len() + 96, |line| {
            line.put(name);
            for number in [start, start + params.m as u64] {
                line.put(b"\t");
                line.number(number);
            }
            line.put(b"\t");
            params.decode_into(pick.minimizer, line.advance(params.m));
            line.put(&[b'\t', b'0', b'\t', pick.strand as u8, b'\n']);
        });
    }
}

impl SplitJob<'_> {
    /// Writes each position that a k-mer picks, as BED. Returns how many there are.
    pub fn write_minimizers(self, output: &mut Output) -> Result<u64> {
        let (params, codec, mut total) = (self.params, output.codec(), 0);
        self.batches::<Picked>(1)
            .parallel_with(
                || Ok((Splitter::new(self.device)?, None)),
                |(engine, picker), Item { batch, work: Picked { runs, picks, piece }, .. }| {
                    let first = match engine {
                        Splitter::Cpu(level) => {
                            super::cpu::split(*level, batch.view(), params, runs);
                            pick_on_cpu(batch, params, runs, picks);
                            runs.first().copied()
                        }
                        Splitter::Gpu(engine) => {
                            let gpu = engine.stream.gpu;
                            let (places, found) = (Buffer::empty(gpu), Buffer::empty(gpu));
                            engine.upload(batch)?;
                            engine.split(params)?;
                            picker
                                .get_or_insert(Picker {
                                    places,
                                    picks: found,
                                    scan: Scan::new(gpu),
                                })
                                .pick(engine, params, picks)?
                        }
                    };
                    // The batch before had this k-mer too, and has printed its pick.
                    if first.is_some_and(|run| run.is_continued(params.k)) {
                        picks.remove(0);
                    }
                    piece.text.clear();
                    render(batch, params, picks, &mut piece.text);
                    piece.compress(codec)
                },
            )
            .ordered(|item| {
                total += item.work.picks.len() as u64;
                output.write_piece(&item.work.piece)
            })
            .run(self.pool)?;
        Ok(total)
    }
}
