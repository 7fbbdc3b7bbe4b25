use fastrand::Rng;
use libz_rs_sys::{Z_FIXED, Z_HUFFMAN_ONLY, Z_RLE};

use crate::input::card::inflate::round::PART;
use crate::input::card::probe::{inflate_on_card, inflate_on_host};
use crate::input::gzip::tests::{bgzf, bgzf_block, razip};
use crate::input::sample::{DeflateSetting, fastq, random_gzip};
use crate::testing::{self, gpu};

/// Slabs of 1 MiB of text, and of a tenth of that.
const ROOMY: usize = 10 << 20;
const TIGHT: usize = 1 << 20;

/// Returns the share that the card inflated.
#[track_caller]
fn assert_like_zlib(packed: &[u8], room: usize, case: impl std::fmt::Debug) -> f64 {
    let ((content, fault), inflated) = inflate_on_card(gpu(), packed, room);
    let (expected, expected_fault) = inflate_on_host(packed);
    assert_eq!((content.len(), fault), (expected.len(), expected_fault), "{case:?}");
    assert!(content == expected, "{case:?}");
    inflated as f64 / expected.len() as f64
}

#[test]
#[ignore = "needs a GPU"]
fn the_card_inflates_all_of_ordinary_gzip() {
    let text = fastq(&mut Rng::with_seed(1), 1500);
    let usual = DeflateSetting::USUAL;
    let members = Vec::from_iter(text.chunks(7001).flat_map(|part| usual.compress(part)));
    let forms = [
        ("level 1", DeflateSetting { level: 2, ..usual }.compress(&text)),
        ("level 9", DeflateSetting { level: 9, ..usual }.compress(&text)),
        ("no matches", DeflateSetting { strategy: Z_HUFFMAN_ONLY, ..usual }.compress(&text)),
        ("runs", DeflateSetting { strategy: Z_RLE, ..usual }.compress(&text)),
        ("flushed", DeflateSetting { flush: 5000, ..usual }.compress(&text)),
        ("members", [usual.compress(b""), members, usual.compress(b"")].concat()),
        ("BGZF", [bgzf(&text), bgzf_block(b"")].concat()),
    ];
    for (index, (name, packed)) in forms.iter().enumerate() {
        let room = [TIGHT, ROOMY][index % 2];
        assert_eq!(assert_like_zlib(packed, room, name), 1.0, "{name}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_stream_with_no_parallel_work_goes_on_on_the_host() {
    let text = fastq(&mut Rng::with_seed(2), 1000);
    let start = DeflateSetting::USUAL.compress(&text[..50_000]);
    for setting in [
        DeflateSetting { strategy: Z_FIXED, ..DeflateSetting::USUAL },
        DeflateSetting { level: 0, ..DeflateSetting::USUAL },
    ] {
        let share = assert_like_zlib(
            &[start.clone(), setting.compress(&text)].concat(),
            TIGHT / 4,
            setting,
        );
        assert!(share > 0.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_deflate_stream_inside_a_stored_block_is_only_content() {
    let text = fastq(&mut Rng::with_seed(3), 300);
    let inner = DeflateSetting::USUAL.compress(&text);
    let stored = DeflateSetting { level: 0, ..DeflateSetting::USUAL }.compress(&inner);
    assert!(stored.windows(1000).any(|bytes| bytes == &inner[..1000]));
    let packed = [&inner[..], &stored, &inner].concat();
    assert_eq!(assert_like_zlib(&packed, ROOMY, ()), 1.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_thousandfold_expansion_keeps_to_its_room() {
    let content = vec![b'A'; 3 << 20];
    let densest =
        DeflateSetting { level: 9, memory: 9, ..DeflateSetting::USUAL }.compress(&content);
    assert!(content.len() > 1000 * densest.len());
    assert_eq!(assert_like_zlib(&densest, 4 * ROOMY, "in one block"), 1.0);
    assert_eq!(assert_like_zlib(&densest, ROOMY, "in a block beyond the room"), 0.0);
    let flushed = DeflateSetting { flush: 200_000, ..DeflateSetting::USUAL }.compress(&content);
    assert_eq!(assert_like_zlib(&flushed, ROOMY, "in several rounds"), 1.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_part_may_be_cut_inside_a_match_however_near_its_members_end() {
    let member = |beyond: usize| {
        let content = Vec::from_iter(b"ACGTN".iter().copied().cycle().take(PART + beyond));
        DeflateSetting::USUAL.compress(&content)
    };
    let packed = [0, 1, 100, 257, 258, 259, 260, 600, PART + 300].map(member).concat();
    assert_eq!(assert_like_zlib(&packed, ROOMY, ()), 1.0);
}

#[test]
#[ignore = "needs a GPU"]
fn every_ending_reads_as_on_the_host() {
    let text = fastq(&mut Rng::with_seed(4), 100);
    let member = DeflateSetting::USUAL.compress(&text);
    let flipped = |back: usize| {
        let mut member = member.clone();
        *member.iter_mut().nth_back(back).unwrap() ^= 1;
        member
    };
    let cases: [&[&[u8]]; 10] = [
        &[&member, &[0; 700]],
        &[&member, &[0; 700], &member],
        &[&member, b"\n"],
        &[&member, b"\x1f"],
        &[&member[..member.len() - 1]],
        &[&member, &flipped(0), &member],
        &[&member, &flipped(5), &member],
        &[&razip(&text), &razip(&text)],
        &[&bgzf(&text)],
        &[&member, &bgzf(&text), &[0; 9]],
    ];
    for (case, parts) in cases.into_iter().enumerate() {
        assert_like_zlib(&parts.concat(), TIGHT, case);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn random_streams_whole_or_damaged_read_as_with_zlib() {
    for seed in 0..testing::size(1500, 40) as u64 {
        let rng = &mut Rng::with_seed(seed);
        let packed = random_gzip(rng, seed % 4 != 0);
        assert_like_zlib(&packed, rng.usize(TIGHT / 8..TIGHT), seed);
    }
}
