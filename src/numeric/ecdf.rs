//! The empirical distribution. A curve on a grid needs no sort: the extremes, a histogram and a scan
//! give it exactly. Quantiles come from sorting.

use rayon::prelude::*;

use super::blocks::Carrier;
use super::job::NumericJob;
use super::random::Draw;
use super::values::ValueSource;
use super::{cpu, gpu};
use crate::error::{Error, Result, Setting};
use crate::gpu::{Buffer, Device, Frame, Grid, Reduce, Scan, Sort, Stream, Sums};
use crate::{memory, system};

/// The values that a thread takes at a time.
const SHARE: usize = 1 << 16;
/// The most bytes for each point while a curve is made: the grid, its counts, their sums, the curve.
const POINT_BYTES: usize = 48;

/// Values that are held whole, at least one. On the CPU, use it within a thread pool.
pub enum HeldValues {
    Host(Vec<f64>),
    Card(Box<ValuesOnCard>),
}

pub struct ValuesOnCard {
    pub stream: Stream,
    pub values: Buffer<f64>,
    reduce: Reduce,
    scan: Scan,
    grid: Buffer<f64>,
    counts: Buffer<u64>,
}

impl ValuesOnCard {
    pub fn new(gpu: &'static crate::gpu::Gpu, count: usize) -> Result<Self> {
        Ok(Self {
            stream: Stream::new(gpu)?,
            values: Buffer::new(gpu, count)?,
            reduce: Reduce::new(gpu),
            scan: Scan::new(gpu),
            grid: Buffer::empty(gpu),
            counts: Buffer::empty(gpu),
        })
    }
}

fn too_many(count: u64, place: &str, on_gpu: bool) -> Error {
    let cause = format!("ecdf holds all values, and {count} do not fit in {place}");
    Error::DoesNotFit { cause, on_gpu, settings: if on_gpu { &[Setting::Device] } else { &[] } }
}

impl NumericJob<'_> {
    pub fn sample(self) -> Result<HeldValues> {
        let limit = (system::memory()? / size_of::<f64>() / 4 * 3) as u64;
        let mut values = Vec::new();
        let fits = |count: u64| {
            if count <= limit { Ok(()) } else { Err(too_many(count, "memory", false)) }
        };
        let on_card = |gpu, count: u64| {
            ValuesOnCard::new(gpu, count as usize)
                .map(Box::new)
                .map_err(|error| too_many(count, &format!("the GPU ({error})"), true))
        };
        match (self.values, self.device) {
            (ValueSource::Random(random, count), Device::Gpu(gpu)) => {
                let card = on_card(gpu, count)?;
                gpu::draw(
                    &card.stream,
                    Draw { random, first: 0, count: count as usize },
                    card.values.all(),
                )?;
                return Ok(HeldValues::Card(card));
            }
            (ValueSource::Random(random, count), Device::Cpu) => {
                fits(count)?;
                // Fresh zeroed memory is first touched by the threads that fill it.
                values = memory::zeroed(count as usize)?;
                let fill = |(index, share): (usize, &mut [f64])| {
                    Draw { random, first: (index * SHARE) as u64, count: share.len() }.fill(share)
                };
                self.pool.install(|| values.par_chunks_mut(SHARE).enumerate().for_each(fill));
            }
            _ => {
                let keep = |item: &mut Carrier<()>| {
                    let floats = &item.work.1.block.numbers.floats;
                    let count = values.len() + floats.len();
                    fits(count as u64)?;
                    if count > values.capacity() {
                        memory::grow(&mut values, (2 * count).min(limit as usize))?;
                    }
                    values.extend(floats);
                    Ok(())
                };
                self.blocks(true).ordered(keep).run(self.pool)?;
            }
        }
        self.values.require_some(values.len() as u64)?;
        let Device::Gpu(gpu) = self.device else { return Ok(HeldValues::Host(values)) };
        let mut card = on_card(gpu, values.len() as u64)?;
        card.stream.upload(&values, card.values.all())?;
        Ok(HeldValues::Card(card))
    }
}

impl HeldValues {
    pub fn count(&self) -> usize {
        match self {
            Self::Host(values) => values.len(),
            Self::Card(card) => card.values.len(),
        }
    }

    /// Two or more evenly spaced X from the minimum to the maximum, with the share of values ≤ X.
    pub fn curve(&mut self, points: usize) -> Result<Vec<(f64, f64)>> {
        memory::check_room(points.saturating_mul(POINT_BYTES))?;
        let (min, max) = self.extremes()?;
        let grid = grid(min + 0.0, max + 0.0, points);
        let (scale, mut sums) = ((points - 1) as f64 / (max - min), Vec::new());
        match self {
            Self::Host(values) => {
                let counts = values
                    .par_chunks(SHARE.max(8 * points))
                    .map(|share| count_on_grid(share, &grid, scale));
                let counts =
                    counts.reduce_with(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
                counts
                    .into_iter()
                    .flatten()
                    .for_each(|count| sums.push(sums.last().unwrap_or(&0) + count));
            }
            Self::Card(card) => {
                let (stream, values) = (&mut card.stream, card.values.all());
                let (on_card, counts) = (card.grid.fit(points)?, card.counts.fit(points)?);
                stream.upload(&grid, on_card)?;
                stream.zero(counts)?;
                let blocks = Grid::new(stream.gpu.blocks_for(values.len()), 256);
                let count = values.len() as u64;
                // SAFETY: there is a count for each point, and no value lies beyond the last.
                unsafe {
                    gpu::count_on_grid(
                        stream,
                        blocks,
                        values,
                        count,
                        on_card,
                        points as u32,
                        scale,
                        counts,
                    )
                }?;
                card.scan.run(stream, counts, counts, Sums::Inclusive)?;
                stream.download(counts, &mut sums)?;
            }
        }
        Ok(grid
            .into_iter()
            .zip(sums)
            .map(|(x, sum)| (x, sum as f64 / self.count() as f64))
            .collect())
    }

    fn extremes(&mut self) -> Result<(f64, f64)> {
        let ends = |totals: crate::gpu::Totals| (totals.min.float(), totals.max.float());
        match self {
            Self::Host(values) => {
                let shares = values
                    .par_chunks(SHARE)
                    .map(|share| ends(cpu::reduce(share, Frame::PLAIN, |value| value)));
                Ok(shares.reduce(|| (f64::MAX, f64::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1))))
            }
            Self::Card(card) => {
                card.reduce.run(&mut card.stream, card.values.all(), Frame::PLAIN).map(ends)
            }
        }
    }

    /// For each share P from 0 to 1, the smallest value with F ≥ P.
    pub fn quantiles(&mut self, shares: &[f64]) -> Result<Vec<(f64, f64)>> {
        let count = self.count();
        match self {
            Self::Host(values) => values.par_sort_unstable_by(f64::total_cmp),
            Self::Card(card) => {
                let mut sort = Sort::new(card.stream.gpu);
                let sorted = sort.doubles(&card.stream, card.values.all());
                sorted.map_err(|error| {
                    too_many(
                        count as u64,
                        &format!("the GPU with the copy that sorting needs ({error})"),
                        true,
                    )
                })?;
                card.stream.finish()?;
            }
        }
        let quantile = |&share: &f64| {
            // The product may round either way, so F itself decides among the nearest ranks.
            let nearest = ((share * count as f64) as usize).saturating_sub(1);
            let at = (nearest..count)
                .find(|at| (at + 1) as f64 / count as f64 >= share)
                .unwrap_or(count - 1);
            let value = match self {
                Self::Host(values) => values[at],
                Self::Card(card) => card.stream.first(card.values.span(at..count))?,
            };
            Ok((share, value))
        };
        shares.iter().map(quantile).collect()
    }
}

/// Halving first keeps the widest range finite, and changes no other result.
fn grid(min: f64, max: f64, points: usize) -> Vec<f64> {
    let (half, steps) = (max / 2.0 - min / 2.0, (points - 1) as f64);
    // Dividing last hits the whole numbers that lie on the grid.
    let part = |point: f64| if half < 1e280 { half * point / steps } else { half / steps * point };
    let inner =
        (1..points - 1).map(|point| (2.0 * (min / 2.0 + part(point as f64))).clamp(min, max));
    [min].into_iter().chain(inner).chain([max]).collect()
}

/// Counts each value at the first grid point that is no smaller. `scale` is points for each unit.
fn count_on_grid(values: &[f64], grid: &[f64], scale: f64) -> Vec<u64> {
    let mut counts = vec![0; grid.len()];
    for &value in values {
        let mut point =
            ((value - grid[0]) * scale + 1.0).min((grid.len() - 1) as f64) as u32 as usize;
        if value > grid[point] || value <= grid[point - 1] {
            point = grid.partition_point(|&x| x < value);
        }
        counts[point] += 1;
    }
    counts
}
