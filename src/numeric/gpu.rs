//! The statistical kernels on the GPU.

use super::calculator::{Calculator, ValueBlock};
use super::normal::Normal;
use super::random::{Draw, Random};
use super::summary::ValueSummary;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Reduce, Scan, Span, Stream, Sums, kernels};

kernels! {
    const MODULES = ["numeric"];
    fn draw_pairs(distribution: u32, seed: u64, first_pair: u64, count: u64, values: Span<f64>);
    fn normal_densities(
        values: Span<f64>,
        results: Span<f64>,
        count: u64,
        mu: f64,
        precision: f64,
        log_peak: f64,
    );
    pub(super) fn count_on_grid(
        values: Span<f64>,
        count: u64,
        points: Span<f64>,
        point_count: u32,
        scale: f64,
        counts: Span<u64>,
    );
}

pub(super) struct GpuCalculator {
    stream: Stream,
    reduce: Reduce,
    scan: Scan,
    integers: Buffer<i64>,
    floats: Buffer<f64>,
}

impl GpuCalculator {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            stream: Stream::new(gpu)?,
            reduce: Reduce::new(gpu),
            scan: Scan::new(gpu),
            integers: Buffer::empty(gpu),
            floats: Buffer::empty(gpu),
        })
    }
}

/// The floats that a block has, or that are drawn for it.
fn float_count(block: &ValueBlock) -> usize {
    block.draw.map_or(block.numbers.floats.len(), |draw| draw.count)
}

impl Calculator for GpuCalculator {
    fn load(&mut self, block: &mut ValueBlock) -> Result<()> {
        let integers = self.integers.fit(block.numbers.integers.len())?;
        self.stream.upload(&block.numbers.integers, integers)?;
        let floats = self.floats.fit(float_count(block))?;
        match block.draw {
            Some(stretch) => draw(&self.stream, stretch, floats),
            None => self.stream.upload(&block.numbers.floats, floats),
        }
    }

    fn summarize(&mut self, block: &ValueBlock) -> Result<ValueSummary> {
        let Self { stream, reduce, .. } = self;
        let integers = self.integers.span(0..block.numbers.integers.len());
        let of_integers =
            ValueSummary::of(integers.len(), |frame| reduce.run(stream, integers, frame))?;
        let floats = self.floats.span(0..float_count(block));
        let of_floats = ValueSummary::of(floats.len(), |frame| reduce.run(stream, floats, frame))?;
        Ok(of_integers.merge(of_floats))
    }

    fn scan(&mut self, block: &mut ValueBlock) -> Result<()> {
        let integers = self.integers.span(0..block.numbers.integers.len());
        self.scan.run(&self.stream, integers, integers, Sums::Inclusive)?;
        self.stream.download(integers, &mut block.numbers.integers)?;
        let floats = self.floats.span(0..float_count(block));
        self.scan.run(&self.stream, floats, floats, Sums::Inclusive)?;
        self.stream.download(floats, &mut block.numbers.floats)
    }

    fn densities(&mut self, block: &mut ValueBlock, normal: Normal) -> Result<()> {
        let floats = self.floats.span(0..float_count(block));
        densities(&self.stream, floats, floats, normal)?;
        self.stream.download(floats, &mut block.numbers.floats)
    }
}

/// Queues the generation of random values.
pub fn draw(stream: &Stream, draw: Draw, values: Span<f64>) -> Result<()> {
    let values = values.span(0..draw.count);
    let grid = Grid::each(draw.count.div_ceil(2));
    let Random { distribution, seed } = draw.random;
    // SAFETY: the span has room for the values.
    unsafe {
        draw_pairs(
            stream,
            grid,
            distribution as u32,
            seed,
            draw.first / 2,
            draw.count as u64,
            values,
        )
    }
}

/// Queues the densities of `values` into `results`, which may be the same span.
pub fn densities(
    stream: &Stream,
    values: Span<f64>,
    results: Span<f64>,
    normal: Normal,
) -> Result<()> {
    let results = results.span(0..values.len());
    let grid = Grid::each(values.len().div_ceil(4));
    let count = values.len() as u64;
    let precision = normal.sigma.recip();
    // SAFETY: both spans hold this many values.
    unsafe {
        normal_densities(
            stream,
            grid,
            values,
            results,
            count,
            normal.mu,
            precision,
            normal.log_peak(),
        )
    }
}
