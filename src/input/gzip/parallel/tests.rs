//! The threads against zlib alone.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;

use super::blocks::BlockDecoder;
use super::symbols::WINDOW;
use super::*;
use crate::input::gzip::tests::{bgzf, bgzf_block, razip, read_all};
use crate::input::sample::{DeflateSetting, fastq, random_gzip};
use crate::testing;

const SMALL: ParallelSizes = ParallelSizes { chunk: 5000, ..ParallelSizes::USUAL };

pub(in crate::input::gzip) fn reader(
    packed: &[u8],
    threads: usize,
    sizes: ParallelSizes,
) -> Reader {
    Reader::new(testing::file(packed).into_file(), threads, sizes, Arc::new(|_| ())).unwrap()
}

/// Returns the bytes of the file that the threads decoded.
#[track_caller]
fn assert_like_zlib(
    packed: &[u8],
    threads: usize,
    sizes: ParallelSizes,
    case: impl std::fmt::Debug,
) -> usize {
    let mut parallel = reader(packed, threads, sizes);
    let (content, fault) = read_all(&mut parallel);
    let (expected, expected_fault) = read_all(Decoder::new(packed));
    assert_eq!((content.len(), fault), (expected.len(), expected_fault), "{case:?}");
    assert!(content == expected, "{case:?}");
    parallel.reported as usize
}

#[test]
fn random_streams_whole_or_damaged_read_as_with_zlib() {
    for seed in testing::swept(0..600) {
        let rng = &mut Rng::with_seed(seed);
        let is_damaged = seed % 3 != 0;
        let packed = random_gzip(rng, is_damaged);
        let sizes = ParallelSizes {
            chunk: rng.u64(50..4000),
            full: rng.usize(1..50_000),
            ..ParallelSizes::USUAL
        };
        let decoded = assert_like_zlib(&packed, rng.usize(1..5), sizes, seed);
        assert!(is_damaged || decoded == packed.len(), "seed {seed}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_threads_decode_all_of_ordinary_gzip() {
    let text = fastq(&mut Rng::with_seed(1), 6000);
    let inner = DeflateSetting::USUAL.compress(&text[..100_000]);
    let forms = [
        ("one member", DeflateSetting::USUAL.compress(&text)),
        ("flushed", DeflateSetting { flush: 5000, ..DeflateSetting::USUAL }.compress(&text)),
        ("BGZF", [bgzf(&text), bgzf_block(b"")].concat()),
        ("stored", DeflateSetting { level: 0, ..DeflateSetting::USUAL }.compress(&text)),
        ("deflate, stored", DeflateSetting { level: 0, ..DeflateSetting::USUAL }.compress(&inner)),
        (
            "a thousandfold",
            DeflateSetting { level: 9, ..DeflateSetting::USUAL }.compress(&vec![7; 7 << 20]),
        ),
    ];
    for (name, packed) in forms {
        assert_eq!(assert_like_zlib(&packed, 4, SMALL, name), packed.len(), "{name}");
    }
}

#[test]
fn the_finder_finds_every_dynamic_block() {
    let packed = DeflateSetting::USUAL.compress(&fastq(&mut Rng::with_seed(2), 1000));
    let file = testing::file(&packed).into_file();
    let mut decoder =
        BlockDecoder::new(BitReader::new(&file, packed.len() as u64), ParallelSizes::USUAL);
    let mut starts = vec![80];
    while decoder.stop == StopReason::Reached {
        let start = starts[starts.len() - 1];
        assert_eq!(decoder.guess_start(start / 8 * 8 - 64, start + 1), Some(start));
        decoder.decode(start, WINDOW, start + 1);
        starts.push(decoder.end());
    }
    assert!(starts.len() > 20);
}

#[test]
fn zlib_goes_on_from_any_block_that_is_too_large() {
    let packed = DeflateSetting::USUAL.compress(&fastq(&mut Rng::with_seed(3), 1000));
    let mut stops = BTreeSet::new();
    for most_symbols in (0..200_000).step_by(5000) {
        stops.insert(assert_like_zlib(
            &packed,
            2,
            ParallelSizes { most_symbols, ..ParallelSizes::USUAL },
            most_symbols,
        ));
    }
    assert!(stops.len() > 15, "{stops:?}");
}

#[test]
fn a_match_may_not_reach_into_the_member_before() {
    let text = fastq(&mut Rng::with_seed(4), 300);
    let first = DeflateSetting::USUAL.compress(&text);
    // After a flush, a block begins with a byte, and copies from what came before.
    let flushed = DeflateSetting { flush: 20_000, ..DeflateSetting::USUAL }.compress(&text);
    let after_flush = memchr::memmem::find(&flushed, b"\0\0\xff\xff").unwrap() + 4;
    let packed = [&first, &flushed[..10], &flushed[after_flush..]].concat();
    for chunk in [first.len() as u64, 1 << 20] {
        assert_like_zlib(&packed, 2, ParallelSizes { chunk, ..ParallelSizes::USUAL }, chunk);
    }
    assert_eq!(read_all(reader(&packed, 2, SMALL)).1, Some(Fault::Deflate));
}

#[test]
fn a_member_is_read_after_razip_that_lacks_its_index() {
    const RAZIP_INDEX: usize = 4 + 8 + 3 * 4 + 16;
    let mut packed = razip(b"first ");
    packed.truncate(packed.len() - RAZIP_INDEX);
    packed.extend(DeflateSetting::USUAL.compress(b"second"));
    assert_like_zlib(&packed, 2, SMALL, "no index");
    assert_eq!(read_all(Decoder::new(&packed[..])), (b"first second".to_vec(), None));
}

#[test]
fn progress_adds_up_to_the_file() {
    let packed =
        [DeflateSetting::USUAL.compress(&fastq(&mut Rng::with_seed(5), 500)), vec![0; 99]].concat();
    let total = Arc::new(AtomicU64::new(0));
    let told = total.clone();
    let progress = Arc::new(move |bytes| _ = told.fetch_add(bytes, Relaxed));
    read_all(Reader::new(testing::file(&packed).into_file(), 3, SMALL, progress).unwrap());
    assert_eq!(total.load(Relaxed), packed.len() as u64);
}
