//! The statistical kernels on the GPU.

use super::{Block, Draw, Normal, Summary};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Module, Reduce, Scan, Span, Stream, Sums, module};

pub(super) const KERNELS: Module = module!("numeric");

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

impl super::Engine for Engine {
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
    let arguments = [
        draw.random.distribution as u64,
        draw.random.seed,
        draw.first / 2,
        draw.count as u64,
        values.at(),
    ];
    // SAFETY: the span has room for the values.
    unsafe { stream.launch_each(&KERNELS, "draw", draw.count.div_ceil(2), &arguments) }
}

/// Queues the densities of `values` into `results`, which may be the same span.
pub fn densities(
    stream: &Stream,
    values: Span<f64>,
    results: Span<f64>,
    normal: Normal,
) -> Result<()> {
    let [mu, precision, log_peak] =
        [normal.mu, normal.sigma.recip(), normal.log_peak()].map(f64::to_bits);
    let arguments = [
        values.at(),
        results.span(0..values.len()).at(),
        values.len() as u64,
        mu,
        precision,
        log_peak,
    ];
    // SAFETY: both spans hold this many values.
    unsafe { stream.launch_each(&KERNELS, "densities", values.len().div_ceil(4), &arguments) }
}
