use std::io::Write;

use fastrand::Rng;

use super::limits::MAX_HEADER;
use super::probe::{ReadOutcome, read, read_in_chunks};
use super::unended::{MAY_BE_CUT, SEEMS_WHOLE};
use super::*;
use crate::split::reference::fold;
use crate::testing::{self, chunks_of};

/// Random records in a random accepted layout, and what they should read as.
pub(super) fn layout(rng: &mut Rng) -> (Vec<u8>, ReadOutcome) {
    let (is_fastq, is_odd) = (rng.bool(), rng.bool());
    let end: &[u8] = if rng.bool() { b"\r\n" } else { b"\n" };
    let blanks: &[u8] = if is_odd && rng.bool() { b" \t" } else { b"" };
    let width = if is_odd { rng.usize(1..90) } else { 1000 };
    let mut text = if is_odd && rng.bool() { b"\xef\xbb\xbf".to_vec() } else { Vec::new() };
    let mut records = Vec::new();
    for number in 0..rng.usize(1..20) {
        let length = rng.usize(..200).saturating_sub(20);
        let (name, bases) =
            (format!("r{number}>@+"), testing::dna(rng, length, b"ACGTACGTacgtUN.-*"));
        text.extend(end.repeat(if is_odd { rng.usize(..3) } else { 0 }));
        text.extend(
            [if is_fastq { b"@" } else { b">" }, blanks, name.as_bytes(), b" \xff\0note", end]
                .concat(),
        );
        for line in bases.chunks(width) {
            text.extend([line, blanks, end].concat());
        }
        if is_fastq {
            let blank = end.repeat(usize::from(length == 0));
            text.extend([&blank, &b"+other"[..if is_odd { 6 } else { 1 }], end, &blank].concat());
            testing::dna(rng, length, b"@+>I!~")
                .chunks(width)
                .for_each(|line| text.extend([line, blanks, end].concat()));
        }
        records.push((name.into_bytes(), fold(&bases)));
    }
    if rng.bool() && !records.last().unwrap().1.is_empty() {
        text.truncate(text.len() - end.len());
    }
    (text, Ok(records))
}

const CODECS: usize = 4;

fn compress(codec: usize, bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    match codec {
        0 => {
            flate2::write::GzEncoder::new(&mut packed, flate2::Compression::fast()).write_all(bytes)
        }
        1 => bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::fast()).write_all(bytes),
        2 => liblzma::copy_encode(bytes, &mut packed, 0),
        _ => zstd::stream::copy_encode(bytes, &mut packed, 1),
    }
    .unwrap();
    packed
}

#[test]
fn every_layout_codec_and_chunk_size_gives_the_same_records() {
    for seed in testing::swept(0..300) {
        let rng = &mut Rng::with_seed(seed);
        let (text, expected) = layout(rng);
        let (first, second) = text.split_at(rng.usize(..=text.len()));
        let members =
            [first, b"", second].map(|member| compress(seed as usize % CODECS, member)).concat();
        for (content, size) in [
            (&text, rng.usize(1..30)),
            (&text, rng.usize(30..900)),
            (&text, 1 << 16),
            (&members, 333),
        ] {
            assert_eq!(read_in_chunks(content, size), expected, "seed {seed}, chunks of {size}");
        }
    }
}

#[test]
fn fasta_comes_in_small_batches_however_it_begins() {
    let (record, pool) =
        (testing::fasta(&[b"ACGT".repeat(5000)]), crate::pipeline::pool(2).unwrap());
    for start in [&b""[..], b"\n", b"\xef\xbb\xbf\r\n", &[b'\n'; 2000]] {
        let reads = probe::reads(&[start, &record].concat(), chunks_of(3000)).unwrap();
        let mut batches = 0;
        let stages = reads.batches::<()>(Needs::default()).ordered(|_| {
            batches += 1;
            Ok(())
        });
        stages.run(&pool).unwrap();
        assert_eq!(batches, 21 + start.len() / 1000, "after {} bytes", start.len());
    }
}

#[test]
fn damaged_text_gives_the_same_result_or_error_wherever_chunks_end() {
    for seed in testing::swept(0..1000) {
        let rng = &mut Rng::with_seed(seed);
        let mut text = layout(rng).0;
        let at = rng.usize(..text.len());
        match seed % 3 {
            0 => text.truncate(at),
            1 => text[at] = testing::dna(rng, 1, b"\n\n\r>@+ 7\0A")[0],
            _ => _ = text.remove(at),
        }
        let whole = read_in_chunks(&text, 1 << 16);
        for size in [rng.usize(3..40), rng.usize(40..900)] {
            assert_eq!(read_in_chunks(&text, size), whole, "seed {seed}, chunks of {size}");
        }
    }
}

#[test]
fn what_the_fuzzer_found_does_not_depend_on_chunks() {
    let text = b"\x0c\x0c @b\nACGT\n+\nIIII\n";
    for size in 1..text.len() {
        assert_eq!(read_in_chunks(text, size), read_in_chunks(text, 1 << 16), "chunks of {size}");
    }
}

#[test]
fn a_compressed_file_cut_at_any_byte_is_an_error() {
    let text = testing::fasta(&testing::awkward(1)[..30]);
    for codec in 0..CODECS {
        let packed = compress(codec, &text);
        for length in 1..packed.len() {
            let error = read_in_chunks(&packed[..length], 4096).unwrap_err();
            assert!(error.starts_with("input: "), "codec {codec}, {length} bytes: {error}");
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn gzip_decoded_in_parallel_matches_one_thread() {
    let rng = &mut Rng::with_seed(5);
    let text =
        testing::fasta(&Vec::from_iter((0..20_000).map(|_| testing::dna(rng, 150, b"ACGT"))));
    let parallel = || Options { threads: 4, ..chunks_of(1 << 14) };
    let (expected, mut packed) = (read(&text, parallel()), compress(0, &text));
    assert!(read(&packed, parallel()) == expected);
    assert!(
        read(&Vec::from_iter(text.chunks(700_001).flat_map(|part| compress(0, part))), parallel())
            == expected
    );
    assert!(read(&packed[..packed.len() - 1], parallel()).is_err());
    assert!(read(&[&packed[..], b"junk"].concat(), parallel()).is_err());
    packed[300_000] ^= 1;
    assert!(read(&packed, parallel()).is_err());
}

#[test]
fn errors_give_the_line_and_the_cause() {
    let long_header = [b">a\nA\n>".to_vec(), vec![b'x'; MAX_HEADER + 1]].concat();
    let cases: [(&[u8], &str); 11] = [
        (b"@a\nAC GT\n+\nIIII\n", "line 2: ' ' is not allowed in a sequence"),
        (b"@a\nACGT\n+\nII\tI\n", "line 4: '\\t' is not allowed in a quality line"),
        (b">a\nACGT\nAC1T\n", "line 3: '1' is not allowed in a sequence"),
        (b">a\rACGT\r", "line 1: a carriage return"),
        (b">a\nACGT\n@b\nACGT\n+\nIIII\n", "line 3: the format changes"),
        (b"@a\nACGT\n+\nIIII\n>b\nACGT\n", "line 5: the format changes"),
        (b"@a\nACGT\n+\nIIIII\n", "line 4: sequence and quality have different lengths"),
        (b"@a\nACGT\n+\nIII\n", "line 4: the file is truncated"),
        (b"@a\nACGT\n", "line 2: the file is truncated"),
        (b"ACGT\n", "line 1: not FASTA, FASTQ, BAM or KFF"),
        (&long_header, "line 3: the header is longer"),
    ];
    for (text, cause) in cases {
        let error = read_in_chunks(text, 1 << 16).unwrap_err();
        assert!(error.starts_with(&format!("input: {cause}")), "{error}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn bgzf_without_its_end_block_is_read_only_as_whole_fastq_records() {
    let pool = crate::pipeline::pool(2).unwrap();
    let warnings = |text: &[u8], threads| {
        let reads = probe::reads(&gzip::tests::bgzf(text), Options { threads, ..chunks_of(8) })?;
        reads.batches::<()>(Needs::default()).run(&pool).map(|()| reads.totals().warnings)
    };
    for (records, threads) in [(3, 1), (3, 4), (5000, 1)] {
        let fastq = b"@a\nACGT\n+\nIIII\n".repeat(records);
        assert_eq!(warnings(&fastq, threads).unwrap(), [format!("input: {SEEMS_WHOLE}")]);
        for cut in [&fastq[..fastq.len() - 3], &b">a\nACGT\n".repeat(records)] {
            assert!(warnings(cut, threads).unwrap_err().to_string().contains("truncated"));
        }
    }
}

/// FASTQ as BGZF with no end block, whose last block has room for its longest record but for
/// `excess` bytes. That record lies in the middle of an earlier block, and has these line ends.
pub(super) fn unended_bgzf(excess: usize, end: &str) -> Vec<u8> {
    let record = |size: usize| format!("@{}\nACGT\n+\nIIII\n", "r".repeat(size - 14));
    let longest = ["@long", &"A".repeat(300), "+", &"I".repeat(300), ""].join(end);
    let usual = record(100).repeat(300);
    let size = 0xff00 - longest.len() + excess;
    let last = record(100).repeat(size / 100 - 1) + &record(100 + size % 100);
    let blocks = [&usual, &[&usual[..], &longest, &usual].concat(), &usual, &last];
    blocks.iter().flat_map(|block| gzip::tests::bgzf_block(block.as_bytes())).collect()
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn bgzf_without_its_end_block_needs_room_for_its_longest_record() {
    let pool = crate::pipeline::pool(2).unwrap();
    for end in ["\n", "\r\n", " \n"] {
        // Chunks of 50 bytes have the file decoded in parallel, and cut every record.
        for (threads, chunk_size) in [(1, 1 << 19), (1, 5000), (4, 50)] {
            let warnings = |excess, allow_truncated| {
                let parsing = Parsing { allow_truncated, ..Parsing::default() };
                let options = Options { parsing, threads, ..chunks_of(chunk_size) };
                let reads = probe::reads(&unended_bgzf(excess, end), options)?;
                reads.batches::<()>(Needs::default()).run(&pool).map(|()| reads.totals().warnings)
            };
            assert_eq!(warnings(0, false).unwrap(), [format!("input: {SEEMS_WHOLE}")]);
            assert_eq!(
                warnings(1, false).unwrap_err().settings(),
                [crate::Setting::AllowTruncated]
            );
            assert_eq!(warnings(1, true).unwrap(), [format!("input: {MAY_BE_CUT}")]);
        }
    }
}

#[test]
fn records_without_a_name_get_their_number_wherever_chunks_end() {
    let text = b">\nACGTACGTAC\nGTAC\n>a\nAC\n> \t\nACGTACGTAC\n";
    for size in 1..3 * text.len() {
        let names =
            Vec::from_iter(read_in_chunks(text, size).unwrap().into_iter().map(|each| each.0));
        assert_eq!(names, [&b"unnamed_1"[..], b"a", b"unnamed_3"], "chunks of {size}");
    }
}

#[test]
fn a_list_with_an_endless_line_is_refused() {
    let error = Source::resolve("@/dev/zero".as_ref(), &mut Vec::new()).err().unwrap().to_string();
    assert_eq!(error, "/dev/zero: line 1: the line is longer than the limit of 64 KiB");
}

#[test]
fn low_qualities_break_the_sequence() {
    let masked = |text: &[u8]| {
        read(
            text,
            Options { parsing: Parsing { min_quality: 20, ..Default::default() }, ..chunks_of(64) },
        )
        .unwrap()
        .remove(0)
        .1
    };
    assert_eq!(masked(b"@a\nACGT\n+\nI45!\n"), "ANGN");
    assert_eq!(masked(b"@a\nAC\nGT\n+\nI4\n5!\n"), "ANGN");
    assert_eq!(masked(b">a\nACGT\n"), "ACGT");
}
