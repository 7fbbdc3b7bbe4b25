//! Homopolymer compression on both devices, against that of whole records.

use fastrand::Rng;

use super::{CardState, CardUse, Item, Needs, Options, Parsing};
use crate::dna::{Batch, compress_homopolymers, run_starts};
use crate::gpu::Stream;
use crate::pipeline::pool;
use crate::testing::{self, chunks_of};

/// Records with runs of any length, of bases in both cases and of breaks.
fn records(seed: u64) -> Vec<Vec<u8>> {
    let rng = &mut Rng::with_seed(seed);
    let mut record = |_| {
        let runs = [0, 1, 2, 40, 400][rng.usize(..5)];
        let run = |_| {
            let letters: &[u8] =
                [&b"Aa"[..], b"C", b"G", b"TtU", b"A", b"C", b"GGGN"][rng.usize(..7)];
            let longest = if rng.u8(..) < 3 { 900 } else { 4 };
            let length = rng.usize(1..longest);
            testing::dna(rng, length, letters)
        };
        (0..runs).flat_map(run).collect()
    };
    (0..12).map(&mut record).collect()
}

/// The records as wrapped FASTA and as FASTQ, each with the records that it leaves once masked.
fn forms(seed: u64) -> [(Vec<u8>, Vec<Vec<u8>>); 2] {
    let (records, rng) = (records(seed), &mut Rng::with_seed(seed));
    let (mut fasta, mut fastq, mut masked) = (Vec::new(), Vec::new(), Vec::new());
    for record in &records {
        fasta.extend(b">r\n");
        for line in record.chunks(rng.usize(1..90)) {
            fasta.extend([line, if rng.u8(..) < 2 { b" \n\n" } else { b"\n" }].concat());
        }
        let qualities =
            testing::dna(rng, record.len(), b"IIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIII#");
        fastq.extend([b"@r\n", &record[..], b"\n+\n", &qualities, b"\n"].concat());
        let mask = |(&letter, &quality)| if quality == b'#' { b'N' } else { letter };
        masked.push(record.iter().zip(&qualities).map(mask).collect());
    }
    [(fasta, records), (fastq, masked)]
}

/// Each k-mer, with its record's number and the coordinate at which it starts.
fn plain_kmers(records: &[Vec<u8>], k: usize) -> Vec<(usize, u64, Vec<u8>)> {
    let mut kmers = Vec::new();
    for (number, record) in records.iter().enumerate() {
        let batch = Batch::of([&compress_homopolymers(record)[..]]).unwrap();
        let all = batch.letters()[batch.row(0)].windows(k).zip(run_starts(record));
        let whole = all.filter(|(kmer, _)| !kmer.contains(&b'N'));
        kmers.extend(whole.map(|(kmer, start)| (number, start as u64, kmer.to_vec())));
    }
    kmers
}

/// Where each k-mer without a break starts among some letters.
fn whole(letters: &[u8], k: usize) -> impl Iterator<Item = (usize, &[u8])> {
    letters.windows(k).enumerate().filter(|(_, kmer)| !kmer.contains(&b'N'))
}

fn options(chunk_size: usize) -> Options {
    let parsing = Parsing { hpc: true, min_quality: 10, ..Parsing::default() };
    Options { parsing, ..chunks_of(chunk_size) }
}

fn check_batches_on_host(card: CardState, seeds: u64, sizes: &[usize]) {
    let pool = pool(2).unwrap();
    for (seed, &size) in (0..seeds).flat_map(|seed| sizes.iter().map(move |size| (seed, size))) {
        let k = [1, 2, 5, 31][seed as usize % 4];
        for (text, records) in forms(seed) {
            let reads = testing::reads(&text, options(size)).unwrap();
            let (mut found, mut lengths) = (Vec::new(), Vec::new());
            let needs = Needs { overlap: k - 1, card, ..Needs::default() };
            let stages = reads.batches::<()>(needs).ordered(|Item { batch, .. }| {
                for (start, kmer) in whole(batch.letters(), k) {
                    let row = batch.row_of(start, 0);
                    found.push((lengths.len() + row, batch.coordinate(row, start), kmer.to_vec()));
                }
                let ended = 0..batch.rows() - usize::from(batch.is_open());
                lengths.extend(ended.map(|row| batch.coordinate(row, batch.row(row).end) as usize));
                Ok(())
            });
            stages.run(&pool).unwrap();
            assert!(found == plain_kmers(&records, k), "seed {seed}, chunks of {size}");
            assert_eq!(lengths, Vec::from_iter(records.iter().map(Vec::len)), "seed {seed}");
            assert_eq!(reads.totals().bases as usize, lengths.iter().sum::<usize>());
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn kmers_and_coordinates_do_not_depend_on_where_chunks_end() {
    check_batches_on_host(CardState::Absent, 8, &[7, 200, 1 << 16]);
}

#[test]
#[ignore = "needs a GPU"]
fn batches_from_a_card_are_compressed_on_the_host() {
    let card = CardUse { room: 40_000, ..CardUse::new(testing::gpu(), 2) };
    check_batches_on_host(CardState::Ready(card), 4, &[900]);
}

#[test]
#[ignore = "needs a GPU"]
fn batches_that_stay_on_a_card_are_compressed_there() {
    let (pool, gpu) = (pool(2).unwrap(), testing::gpu());
    let mut stream = Stream::new(gpu).unwrap();
    for seed in 0..testing::size(200, 12) as u64 {
        let k = [1, 2, 5, 31][seed as usize % 4];
        let resident = Some([300, 1500, 20_000][seed as usize % 3]);
        let card = CardUse { room: 100_000, resident, lists_rows: true, ..CardUse::new(gpu, 1) };
        let needs = Needs { overlap: k - 1, card: CardState::Ready(card), ..Needs::default() };
        for (text, records) in forms(seed) {
            let reads = testing::reads(&text, options(900)).unwrap();
            let (mut found, mut rows_on_card) = (Vec::new(), 0);
            let stages = reads.batches::<()>(needs).ordered(|item| {
                if let Some(on_card) = item.take_on_card() {
                    on_card.download(&mut stream, &mut item.batch)?;
                    rows_on_card += item.batch.rows();
                }
                let batch = &item.batch;
                // Each later row starts right after a break.
                let mut begun = (0..batch.rows()).skip(1).map(|row| batch.row(row).start);
                assert!(begun.all(|start| batch.letters()[start - 1] == b'N'));
                found.extend(whole(batch.letters(), k).map(|(_, kmer)| kmer.to_vec()));
                Ok(())
            });
            stages.run(&pool).unwrap();
            let expected = plain_kmers(&records, k).into_iter().map(|(_, _, kmer)| kmer);
            assert!(found.into_iter().eq(expected) && rows_on_card > 0, "seed {seed}");
            assert_eq!(reads.totals().bases as usize, records.iter().map(Vec::len).sum::<usize>());
        }
    }
}
