//! The GPU's scan, reduction, sort and statistical kernels, with their data resident. Each line is
//! a name and milliseconds; `cub.cu` prints the same for CUB.

use superk::Error;
use superk::internal::{
    Buffer, Distribution, Draw, Frame, Gpu, HeldValues, Normal, Random, Reduce, Scan, Sort, Stream,
    Sums, ValuesOnCard, densities, draw, median, seconds,
};

const ITEMS: usize = 1 << 28;
const RUNS: usize = 9;
const NORMAL: Random = Random { distribution: Distribution::Normal, seed: 42 };

type Work<'a> = &'a mut dyn FnMut(&mut Stream) -> Result<(), Error>;

/// `prepare` is not timed.
fn time(name: &str, stream: &mut Stream, prepare: Work, work: Work) -> Result<(), Error> {
    let time = median(RUNS, || {
        prepare(stream).and_then(|()| stream.finish())?;
        seconds(|| work(stream).and_then(|()| stream.finish()))
    })?;
    println!("{name}\t{:.3}", 1e3 * time);
    Ok(())
}

fn primitives(gpu: &'static Gpu) -> Result<(), Error> {
    let (stream, mut rng) = (&mut Stream::new(gpu)?, fastrand::Rng::with_seed(1));
    let (from, to, values) = (
        Buffer::<u64>::new(gpu, ITEMS)?,
        Buffer::<u64>::new(gpu, ITEMS)?,
        Buffer::new(gpu, ITEMS)?,
    );
    let (from, to, nothing): (_, _, Work) = (from.all(), to.all(), &mut |_| Ok(()));
    let (mut scan, mut reduce, mut sort) = (Scan::new(gpu), Reduce::new(gpu), Sort::new(gpu));

    stream.upload(&Vec::from_iter((0..ITEMS).map(|_| rng.u64(..1 << 62))), from)?;
    let halves = from.cast::<u32>().span(0..ITEMS);
    time("scan u32", stream, nothing, &mut |stream| {
        scan.run(stream, halves, to.cast(), Sums::Inclusive).map(drop)
    })?;
    time("scan i64", stream, nothing, &mut |stream| {
        scan.run(stream, from, to, Sums::Inclusive).map(drop)
    })?;
    time("sum i64", stream, nothing, &mut |stream| {
        reduce.run(stream, from.cast::<i64>(), Frame::PLAIN).map(drop)
    })?;
    let shuffle: Work = &mut |stream| stream.copy(from, to);
    time("sort 62 bits", stream, shuffle, &mut |stream| sort.run(stream, to, None, 62))?;
    time("sort 62 bits with u32", stream, shuffle, &mut |stream| {
        sort.run(stream, to, Some(values.all()), 62)
    })?;

    let singles = from.cast::<f32>().span(0..ITEMS);
    stream.upload(&Vec::from_iter((0..ITEMS).map(|_| rng.f32())), singles)?;
    time("sum f32", stream, nothing, &mut |stream| {
        reduce.run(stream, singles, Frame::PLAIN).map(drop)
    })?;

    let (from, to) = (from.cast::<f64>(), to.cast::<f64>());
    draw(stream, Draw { random: NORMAL, first: 0, count: ITEMS }, from)?;
    time("scan f64", stream, nothing, &mut |stream| {
        scan.run(stream, from, to, Sums::Inclusive).map(drop)
    })?;
    time("sum f64", stream, nothing, &mut |stream| {
        reduce.run(stream, from, Frame::PLAIN).map(drop)
    })?;
    let (half, normal) = (from.span(0..ITEMS / 2), Normal { mu: 0.3, sigma: 1.5 });
    time("copy 2^27 doubles", stream, nothing, &mut |stream| stream.copy(half, to))?;
    time("density 2^27 doubles", stream, nothing, &mut |stream| densities(stream, half, to, normal))
}

fn ecdf(gpu: &'static Gpu, count: usize) -> Result<(), Error> {
    let (mut card, mut values) = (Box::new(ValuesOnCard::new(gpu, count)?), Vec::new());
    draw(&card.stream, Draw { random: NORMAL, first: 0, count }, card.values.all())?;
    card.stream.download(card.values.all(), &mut values)?;
    for (mut sample, place) in
        [(HeldValues::Card(card), ""), (HeldValues::Host(values), " on the CPU")]
    {
        let time = median(3, || seconds(|| sample.curve(1000)))?;
        println!("ecdf {} Mi{place}\t{:.3}", count >> 20, 1e3 * time);
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    let gpu = Gpu::open(None)?;
    println!("{}\tms", gpu.name());
    primitives(gpu)?;
    [100 << 20, 900 << 20].into_iter().try_for_each(|count| ecdf(gpu, count))
}
