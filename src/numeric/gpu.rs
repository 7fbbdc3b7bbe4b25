//! The statistical kernels on the GPU.

use super::{Block, Draw, Normal, Random, Summary};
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

pub(super) struct Engine {
    stream: Stream,
    reduce: Reduce,
    scan: Scan,
    integers: Buffer<i64>,
    floats: Buffer<f64>,
}

impl Engine {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let (integers, floats) = (Buffer::empty(gpu), Buffer::empty(gpu));
        Ok(Self {
            stream: Stream::new(gpu)?,
            reduce: Reduce::new(gpu),
            scan: Scan::new(gpu),
            integers,
            floats,
        })
    }
}

/// How many integers and floats a block has.
fn lengths(block: &Block) -> (usize, usize) {
    (block.numbers.integers.len(), block.draw.map_or(block.numbers.floats.len(), |draw| draw.count))
}

impl super::Calculator for Engine {
    fn load(&mut self, block: &mut Block) -> Result<()> {
        let (integers, floats) = lengths(block);
        self.stream.upload(&block.numbers.integers, self.integers.fit(integers)?)?;
        match block.draw {
            Some(stretch) => draw(&self.stream, stretch, self.floats.fit(floats)?),
            None => self.stream.upload(&block.numbers.floats, self.floats.fit(floats)?),
        }
    }

    fn summarize(&mut self, block: &Block) -> Result<Summary> {
        let ((integers, floats), stream, reduce) =
            (lengths(block), &mut self.stream, &mut self.reduce);
        let of_integers = Summary::of(integers, |frame| {
            reduce.run(stream, self.integers.span(0..integers), frame)
        })?;
        Ok(of_integers.merge(Summary::of(floats, |frame| {
            reduce.run(stream, self.floats.span(0..floats), frame)
        })?))
    }

    fn scan(&mut self, block: &mut Block) -> Result<()> {
        let (integers, floats) = lengths(block);
        let (integers, floats) = (self.integers.span(0..integers), self.floats.span(0..floats));
        self.scan.run(&self.stream, integers, integers, Sums::Inclusive)?;
        self.stream.download(integers, &mut block.numbers.integers)?;
        self.scan.run(&self.stream, floats, floats, Sums::Inclusive)?;
        self.stream.download(floats, &mut block.numbers.floats)
    }

    fn densities(&mut self, block: &mut Block, normal: Normal) -> Result<()> {
        let floats = self.floats.span(0..lengths(block).1);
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
