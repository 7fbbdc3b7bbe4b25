use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bio::alphabets::dna::revcomp;
use fastrand::Rng;

use super::junction::ALL_BINS;
use super::part::Part;
use super::*;
use crate::gpu::{Buffer, Stream};
use crate::resources::footprint::PROGRAM;
use crate::resources::{Event, Monitor, Progress};
use crate::table::Block;
use crate::table::reference::{Counts, counts};
use crate::table::tests::in_blocks;
use crate::testing::{self, on_both_devices};

on_both_devices!(
    tangles_match_the_reference_at_every_size_of_word,
    dense_graphs_of_short_kmers_match_the_reference,
    cycles_of_every_size_start_at_their_smallest_kmer,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    a_long_unitig_is_written_whole,
    large_counts_add_up_and_round,
    an_empty_table_has_no_unitigs
);

fn resources() -> Resources {
    Resources::new().threads(3).device(Choice::Cpu)
}

/// The bytes of a part that holds about one in so many k-mers of a table.
fn part_bytes(table: &Table, parts: usize) -> usize {
    let whole = || Part::new(ALL_BINS, table.len() as usize, &[]);
    with_words!(table.k, W => whole().bytes::<W>()).div_ceil(parts)
}

fn compact_with(
    table: &Table,
    parts: usize,
    device: Device,
    format: UnitigFormat,
    resources: &Resources,
) -> Result<(String, UnitigSummary)> {
    let kmers = GraphKmers { table: table.clone(), kept: 1..=u32::MAX, len: table.len() as usize };
    let part_bytes = part_bytes(table, parts);
    let mut summary = None;
    let text = testing::written(|output| {
        let work = |runtime: Runtime| write(kmers, part_bytes, device, format, output, runtime);
        summary = Some(resources.run(work));
    });
    Ok((String::from_utf8(text).unwrap(), summary.unwrap()?))
}

fn compacted(table: &Table, parts: usize, device: Device, format: UnitigFormat) -> String {
    compact_with(table, parts, device, format, &resources()).unwrap().0
}

/// Compares the text and the totals with the reference, in one part and in several.
fn check(counts: &Counts, k: usize, device: Device) {
    let unitigs = reference::unitigs(counts, k);
    let mut by_base = Vec::from_iter(unitigs.iter().flat_map(|own| vec![own.len(); own.len()]));
    by_base.sort_unstable();
    let n50 = by_base.get(by_base.len() / 2).copied().unwrap_or(0);
    let table = in_blocks(counts, k, false);
    let many = if matches!(device, Device::Cpu) { 12 } else { testing::size(12, 3) };
    for (parts, format) in [(1, UnitigFormat::Gfa), (many, UnitigFormat::Fasta)] {
        let (found, written) = compact_with(&table, parts, device, format, &resources()).unwrap();
        let expected = reference::text(counts, &unitigs, k, format);
        let difference = found.lines().zip(expected.lines()).find(|(own, plain)| own != plain);
        assert!(found == expected, "k={k}, {} k-mers, {parts} parts: {difference:?}", counts.len());
        let totals = [written.unitigs, written.bases, written.n50].map(|total| total as usize);
        assert_eq!(totals, [unitigs.len(), by_base.len(), n50], "k={k}");
    }
}

fn random(rng: &mut Rng, length: usize) -> Vec<u8> {
    testing::dna(rng, length, b"ACGT")
}

/// Every k-mer of a circle of this many bases.
fn cycle(rng: &mut Rng, length: usize, k: usize) -> Vec<u8> {
    random(rng, length).into_iter().cycle().take(length + k - 1).collect()
}

fn hairpin(half: &[u8]) -> Vec<u8> {
    [half, &revcomp(half)].concat()
}

/// Bubbles, tips, repeats, cycles, hairpins and self-loops, alone and joined.
fn tangles(rng: &mut Rng, k: usize) -> Vec<Vec<u8>> {
    let genome = random(rng, 2 * k + 300);
    let mut sequences = vec![genome.clone(), vec![b'A'; k + 9], b"AT".repeat(k), b"GAC".repeat(k)];
    for _ in 0..6 {
        let mut read = genome[rng.usize(..150)..][..rng.usize(k..2 * k + 150)].to_vec();
        let at = rng.usize(..read.len());
        read[at] = rng.choice(*b"ACGT").unwrap();
        sequences.push(if rng.bool() { revcomp(read) } else { read });
    }
    let stem = random(rng, k + 70);
    let both_ends = [hairpin(&stem), stem].concat();
    sequences.extend([
        cycle(rng, 150, k),
        cycle(rng, 5, k),
        hairpin(&random(rng, k + 80)),
        both_ends,
        [random(rng, 20), vec![b'C'; k + 2], random(rng, 20)].concat(),
        [random(rng, 9), cycle(rng, 40, k + 1)].concat(),
        // Their first k-mers differ only in the last word.
        [&genome[7..k + 5], b"AAT".as_slice()].concat(),
        [&genome[7..k + 5], b"CGT".as_slice()].concat(),
    ]);
    sequences
}

fn tangles_match_the_reference_at_every_size_of_word(device: Device) {
    let longest = if matches!(device, Device::Cpu) { 255 } else { gpu::LONGEST_K };
    for k in
        [7, 11, 15, 31, 33, 47, 63, 65, 97, 127, 129, 255].into_iter().filter(|&k| k <= longest)
    {
        check(&counts(&tangles(&mut Rng::with_seed(k as u64), k), k, false), k, device);
    }
}

fn dense_graphs_of_short_kmers_match_the_reference(device: Device) {
    for seed in 0..testing::size(60, 24) as u64 {
        let rng = &mut Rng::with_seed(seed);
        let k = [3, 5][seed as usize % 2];
        let most = 1 << rng.usize(1..2 * k + 1);
        let lengths = [(); 3].map(|()| rng.usize(1..most));
        let sequences = [random(rng, k + lengths[0] / 3), cycle(rng, 1 + lengths[1] % 9, k)];
        let scattered = (0..lengths[2] / 2).map(|_| random(rng, k));
        check(
            &counts(&Vec::from_iter(sequences.into_iter().chain(scattered)), k, false),
            k,
            device,
        );
    }
}

fn cycles_of_every_size_start_at_their_smallest_kmer(device: Device) {
    let rng = &mut Rng::with_seed(2);
    let lengths = [1, 2, 3, 4, 20, 63, 64, 65, 128, 129, 1500];
    let cycles = lengths.map(|length| cycle(rng, length, 21));
    for alone in &cycles {
        check(&counts(std::slice::from_ref(alone), 21, false), 21, device);
    }
    check(&counts(&cycles, 21, false), 21, device);
    // Among many other k-mers, short cycles have no sublist.
    check(&counts(&[&cycles[..5], &[random(rng, 1500)]].concat(), 21, false), 21, device);
}

fn a_long_unitig_is_written_whole(device: Device) {
    let length =
        if matches!(device, Device::Cpu) { 300_000 } else { testing::size(20_000_000, 30_000) };
    let genome = random(&mut Rng::with_seed(3), length);
    let options = crate::CountOptions::new().k(33);
    let table = crate::count_sequences([&genome], &options, &resources()).unwrap();
    let bases = String::from_utf8(revcomp(&genome).min(genome)).unwrap();
    let expected = format!("H\tVN:Z:1.0\nS\t0\t{bases}\tLN:i:{length}\tKC:i:{}\n", length - 32);
    for parts in [1, 3] {
        assert!(compacted(&table, parts, device, UnitigFormat::Gfa) == expected, "{parts} parts");
    }
}

fn large_counts_add_up_and_round(device: Device) {
    let mut counts = counts(&[b"AAACCGTG".into()], 5, false);
    counts.values_mut().for_each(|count| *count = u32::MAX.into());
    *counts.values_mut().next().unwrap() -= 3;
    let found = compacted(&in_blocks(&counts, 5, false), 2, device, UnitigFormat::Fasta);
    assert_eq!(found, ">0 LN:i:8 KC:i:17179869177 km:f:4294967294.3\nAAACCGTG\n");
}

fn an_empty_table_has_no_unitigs(device: Device) {
    check(&Counts::new(), 31, device);
}

/// Blocks on the card are picked from there, and meet others that come from the host.
#[test]
#[ignore = "needs a GPU"]
fn blocks_on_the_card_give_what_those_on_the_host_do() {
    for k in [21, 33, 101] {
        let counts = counts(&tangles(&mut Rng::with_seed(4), k), k, false);
        let on_host = in_blocks(&counts, k, false);
        let expected = compacted(&on_host, 1, Device::Cpu, UnitigFormat::Fasta);
        for (uploaded, parts) in [(3, 1), (3, 4), (2, 3)] {
            let mut blocks = on_host.blocks.to_vec();
            for block in &mut blocks[..uploaded] {
                *block = Arc::new(with_words!(k, W => upload::<W>(block)));
            }
            let table = Table { blocks: blocks.into(), ..on_host.clone() };
            let found = compacted(&table, parts, testing::on_gpu(), UnitigFormat::Fasta);
            assert!(found == expected, "k={k}, {uploaded} blocks on the card, {parts} parts");
        }
    }
}

fn upload<const W: usize>(block: &Block) -> Block {
    let mut entries = Vec::new();
    block.read::<W>(0..block.len(), &mut entries).unwrap();
    let halves: Vec<u32> = bytemuck::pod_collect_to_vec(&entries);
    let mut stream = Stream::new(testing::gpu()).unwrap();
    let words = Buffer::new(testing::gpu(), halves.len()).unwrap();
    stream.upload(&halves, words.all()).unwrap();
    stream.finish().unwrap();
    Block::on_card::<W>(words, stream)
}

/// The least memory in which one thread works, and so many bytes more.
fn with_spare_bytes(bytes: usize) -> Resources {
    resources().memory(PROGRAM + (2 << 20) + bytes)
}

#[test]
fn a_tight_bound_on_memory_makes_parts_and_moves_the_table_out() {
    let genome = random(&mut Rng::with_seed(5), 20_000);
    let table = crate::count_sequences([&genome], &CountOptions::new(), &resources()).unwrap();
    let expected = compacted(&table, 1, Device::Cpu, UnitigFormat::Fasta);
    // The table takes 240 kB.
    for spare in [700_000, 200_000] {
        let most_parts = Arc::new(AtomicU32::new(0));
        let noted = most_parts.clone();
        let monitor = Monitor::with_listener(move |event| {
            if let Event::Progress(Progress { passes: Some(passes), .. }) = event {
                noted.fetch_max(passes.current, Relaxed);
            }
        });
        let tight = with_spare_bytes(spare).monitor(&monitor);
        let (found, _) = compact_with(&table, 1, Device::Cpu, UnitigFormat::Fasta, &tight).unwrap();
        assert!(found == expected && most_parts.load(Relaxed) > 5, "{spare}: {most_parts:?}");
    }
}

#[test]
fn unitigs_that_do_not_fit_the_host_are_refused_with_their_need() {
    let rng = &mut Rng::with_seed(6);
    let apart = Vec::from_iter((0..20_000).map(|_| random(rng, 31)));
    let table = crate::count_sequences(&apart, &CountOptions::new(), &resources()).unwrap();
    let tight = with_spare_bytes(1 << 20);
    let refusal = compact_with(&table, 1, Device::Cpu, UnitigFormat::Gfa, &tight).unwrap_err();
    assert!(matches!(refusal, Error::DoesNotFit { on_gpu: false, .. }));
    assert!(refusal.to_string().contains("MiB of memory, but 51 MiB are allowed"), "{refusal}");
}

#[test]
fn thinning_a_genome_warns_and_thinning_noisy_reads_does_not() {
    let warns = |rows: [(u32, u64); 2]| {
        let mut histogram = Histogram::default();
        histogram.add_all(rows.into_iter());
        thinning_warning(&histogram, 2).is_some()
    };
    assert!(warns([(1, 1000), (5, 40)]));
    assert!(!warns([(1, 1000), (100, 40)]));
    assert!(!warns([(1, 1000), (2, 300)]));
    assert_eq!(thinning_warning(&Histogram::default(), 2), None);
}

/// After each removal the chains have the sums and the bases of the unitigs that are left.
#[test]
fn removing_chains_leaves_the_graph_of_the_other_kmers() {
    for (seed, k) in (0..12).zip([5, 7, 11, 33].into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let mut left = counts(&tangles(rng, k), k, false);
        let graph = |counts: &Counts| {
            let table = in_blocks(counts, k, false);
            resources().run(|runtime| graph_of(table, Device::Cpu, runtime)).unwrap()
        };
        let (whole, mut chains) = (graph(&left), Chains::new(graph(&left)).unwrap());
        let mut names = Vec::from_iter((0..whole.unitigs.len() as Label).map(|number| 2 * number));
        while !names.is_empty() {
            names.retain(|_| rng.usize(..3) == 0);
            for &name in &names {
                let mut letters = Vec::new();
                whole.push_letters(name, 0..k - 1, &mut letters);
                chains.push_letters(name, chains.kmers(name), &mut letters);
                let own = counts(&[letters], k, false);
                let total: u64 = own.keys().map(|kmer| left.remove(kmer).unwrap()).sum();
                assert_eq!(chains.depth(name), total as f64 / own.len() as f64, "seed {seed}");
            }
            names = chains.remove(&names);
        }
        let text = |graph: UnitigGraph| {
            let write = |output: &mut _| {
                resources().run(|runtime| graph.write(UnitigFormat::Gfa, output, runtime)).unwrap();
            };
            String::from_utf8(testing::written(write)).unwrap()
        };
        assert_eq!(text(chains.compact().unwrap()), text(graph(&left)), "seed {seed}");
    }
}
