use std::fmt::Write;

use super::job::Splitter;
use super::*;
use crate::dna::{Batch, Order, Params};
use crate::gpu::Device;
use crate::pipeline::pool;
use crate::simd::Level;
use crate::{kff, testing};

/// Lengths on both sides of every change of integer width and of window method.
fn sweep() -> impl Iterator<Item = Params> {
    let sizes = [
        (1, 1),
        (3, 1),
        (5, 5),
        (7, 3),
        (16, 2),
        (17, 8),
        (19, 4),
        (20, 4),
        (21, 9),
        (31, 4),
        (31, 12),
        (32, 13),
        (31, 16),
        (33, 17),
        (36, 4),
        (63, 31),
        (256, 1),
        (256, 9),
        (256, 31),
    ];
    let orders =
        sizes.into_iter().flat_map(|(k, m)| Order::ALL.map(|order| Params::new(k, m, order)));
    orders.flatten().flat_map(|params| [params, params.forward(true)])
}

fn engines_match_the_reference(mut engines: Vec<Splitter>) {
    let sequences = testing::awkward(1);
    let batch = Batch::of(sequences.iter().map(Vec::as_slice)).unwrap();
    let mut runs = Vec::new();
    for params in testing::swept(sweep()) {
        let mut expected = Vec::new();
        for (row, sequence) in sequences.iter().enumerate() {
            let origin = batch.row(row).start;
            let found = reference::superkmers(sequence, params).into_iter();
            expected.extend(
                found.map(|(at, minimizer)| (origin + at.start..origin + at.end, minimizer)),
            );
        }
        for (index, engine) in engines.iter_mut().enumerate() {
            engine.split(&batch, params, &mut runs).unwrap();
            let found = runs.iter().map(|run| (run.positions(), params.decode(run.minimizer)));
            assert!(found.eq(expected.iter().cloned()), "engine {index}, {params:?}");
        }
    }
}

#[test]
fn every_cpu_level_matches_the_reference() {
    engines_match_the_reference(Level::available().map(Splitter::Cpu).collect());
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_matches_the_reference() {
    engines_match_the_reference(vec![Splitter::new(testing::on_gpu()).unwrap()]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_matches_the_cpu_over_many_blocks() {
    let rng = &mut fastrand::Rng::with_seed(2);
    let sequences = [
        testing::dna(rng, 700_000, b"ACGT"),
        vec![b'C'; 50_000],
        vec![b'N'; 9000],
        testing::dna(rng, 99_999, b"ACGTACGTACGTACGTN"),
    ];
    let batch = Batch::of(sequences.iter().map(Vec::as_slice)).unwrap();
    let mut engine = Splitter::new(testing::on_gpu()).unwrap();
    let (mut on_gpu, mut on_cpu) = (Vec::new(), Vec::new());
    for params in sweep().step_by(5) {
        engine.split(&batch, params, &mut on_gpu).unwrap();
        cpu::split(Level::best(), batch.view(), params, &mut on_cpu);
        assert!(on_gpu == on_cpu, "{params:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_makes_room_for_more_runs_than_random_bases_have() {
    // While the m-mers rise, each k-mer has a minimizer of its own.
    let sequence = b"ACGT".map(|letter| [letter; 31]).concat().repeat(200);
    let params = Params::new(46, 31, Order::Lex).unwrap().forward(true);
    let batch = Batch::of([&sequence[..]]).unwrap();
    let [on_cpu, on_gpu] = [Device::Cpu, testing::on_gpu()].map(|device| {
        let mut runs = Vec::new();
        Splitter::new(device).unwrap().split(&batch, params, &mut runs).unwrap();
        runs
    });
    assert!(on_cpu.len() > sequence.len() / 2);
    assert!(on_gpu == on_cpu);
}

#[test]
fn the_reverse_complement_gives_the_mirrored_result() {
    let sequence = testing::dna(&mut fastrand::Rng::with_seed(3), 3000, b"ACGT");
    let reversed = bio::alphabets::dna::revcomp(&sequence);
    for params in sweep().filter(|params| !params.forward) {
        let [as_read, reversed] =
            [&sequence, &reversed].map(|bases| superkmers(bases, params).unwrap());
        let mirrored = reversed
            .iter()
            .rev()
            .map(|each| (3000 - each.range().end..3000 - each.range().start, each.minimizer()));
        assert!(
            mirrored.eq(as_read.iter().map(|each| (each.range(), each.minimizer()))),
            "{params:?}"
        );
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_library_joins_a_run_that_is_longer_than_a_batch() {
    let sequence = [vec![b'C'; 100], vec![b'A'; 2_500_000]].concat();
    let params = Params::new(31, 4, Order::Lex).unwrap();
    let found = superkmers(&sequence, params).unwrap();
    assert_eq!(found.last().unwrap().range(), 73..2_500_100);
    let file = testing::file(&testing::fasta(&[sequence]));
    let streamed = SuperKmers::open(file.path(), params).unwrap().map(|each| each.unwrap().range());
    assert!(streamed.eq(found.iter().map(SuperKmer::range)));
}

/// A format's text, or for KFF its blocks, one a line.
fn expected(sequences: &[Vec<u8>], params: Params, format: SplitFormat) -> String {
    let (mut text, mut serial) = (String::new(), 0);
    for (row, sequence) in sequences.iter().enumerate() {
        for (at, minimizer) in reference::superkmers(sequence, params) {
            let (start, end, bases) = (at.start, at.end, reference::fold(&sequence[at]));
            serial += 1;
            match format {
                SplitFormat::Fasta => writeln!(text, ">{serial} {minimizer}\n{bases}"),
                SplitFormat::NamedFasta => {
                    writeln!(text, ">r{row}:{start}-{end} {minimizer}\n{bases}")
                }
                SplitFormat::Bed => writeln!(text, "r{row}\t{start}\t{end}\t{minimizer}"),
                SplitFormat::Kff => (0..=bases.len() - params.k).step_by(255).try_for_each(|at| {
                    writeln!(text, "{}", &bases[at..bases.len().min(at + 254 + params.k)])
                }),
            }
            .unwrap();
        }
    }
    text
}

fn kff_lines(bytes: &[u8]) -> Vec<u8> {
    let (mut reader, mut block, mut lines) =
        (kff::Reader::new(bytes).unwrap(), kff::SequenceBlock::default(), Vec::new());
    while reader.read_block(&mut block, false).unwrap() {
        lines.extend(block.letters.iter().chain(b"\n"));
    }
    lines
}

fn output_does_not_depend_on_cuts(device: Device) {
    let (sequences, pool) = (testing::awkward(4), pool(3).unwrap());
    for (k, m) in [(31, 4), (2, 2), (100, 11)] {
        let params = Params::new(k, m, Order::Lex).unwrap();
        for format in
            [SplitFormat::Fasta, SplitFormat::NamedFasta, SplitFormat::Bed, SplitFormat::Kff]
        {
            let expected = expected(&sequences, params, format);
            for size in [29, 1000, 1 << 20] {
                let reads =
                    &testing::reads(&testing::fasta(&sequences), testing::chunks_of(size)).unwrap();
                let job = SplitJob::new(reads, params, device, &pool);
                let bytes = testing::written(|output| {
                    _ = job.write(format, output, &Default::default()).unwrap()
                });
                let text = if format == SplitFormat::Kff { kff_lines(&bytes) } else { bytes };
                assert!(text == expected.as_bytes(), "{params:?}, {format:?}, chunks of {size}");
            }
        }
    }
}

fn minimizers_match_the_reference(device: Device) {
    let (sequences, pool) = (testing::awkward(5), pool(3).unwrap());
    for (params, size) in sweep().step_by(7).zip([300, 1 << 20].into_iter().cycle()) {
        let mut expected = String::new();
        for (row, sequence) in sequences.iter().enumerate() {
            let (text, mut picks) = (reference::fold(sequence), reference::picks(sequence, params));
            picks.dedup_by_key(|pick| pick.1);
            for (_, start, minimizer) in picks {
                let end = start + params.m;
                let strand = match () {
                    _ if minimizer.starts_with('N') => '.',
                    _ if text[start..end] == minimizer => '+',
                    _ => '-',
                };
                writeln!(expected, "r{row}\t{start}\t{end}\t{minimizer}\t0\t{strand}").unwrap();
            }
        }
        let reads = &testing::reads(&testing::fasta(&sequences), testing::chunks_of(size)).unwrap();
        let job = SplitJob::new(reads, params, device, &pool);
        let found = testing::written(|output| _ = job.write_minimizers(output).unwrap());
        assert!(found == expected.as_bytes(), "{params:?}, chunks of {size}");
    }
}

testing::on_both_devices!(
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    output_does_not_depend_on_cuts,
    minimizers_match_the_reference
);
