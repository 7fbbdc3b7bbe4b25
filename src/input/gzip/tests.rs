use std::io::Write;

use fastrand::Rng;
use flate2::{Compression, GzBuilder};

use super::parallel::ParallelSizes;
use super::*;
use crate::testing;

fn member(builder: GzBuilder, level: u32, content: &[u8]) -> Vec<u8> {
    let mut encoder = builder.write(Vec::new(), Compression::new(level));
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn plain(content: &[u8]) -> Vec<u8> {
    member(GzBuilder::new().filename("name").comment("comment"), 2, content)
}

/// BGZF without the end block, which `bgzf_block(b"")` is.
pub(in crate::input) fn bgzf(content: &[u8]) -> Vec<u8> {
    content.chunks(60_000).flat_map(bgzf_block).collect()
}

pub(in crate::input) fn bgzf_block(content: &[u8]) -> Vec<u8> {
    let mut block = member(GzBuilder::new().extra(*b"BC\x02\0\0\0"), 2, content);
    let size = block.len() as u16 - 1;
    block[16..18].copy_from_slice(&size.to_le_bytes());
    block
}

pub(in crate::input) fn razip(content: &[u8]) -> Vec<u8> {
    let stream = member(GzBuilder::new().extra(*b"RAZF\x01\x80\0"), 2, content);
    [&stream[..], &3_u32.to_be_bytes(), &[0x1f; 8 + 3 * 4 + 16]].concat()
}

pub(super) fn read_all(mut reader: impl Read) -> (Vec<u8>, Option<Fault>) {
    let mut content = Vec::new();
    let fault = reader.read_to_end(&mut content).err().map(|error| Fault::of(&error).unwrap());
    (content, fault)
}

fn in_parallel(packed: &[u8]) -> (Vec<u8>, Option<Fault>) {
    read_all(parallel::tests::reader(
        packed,
        3,
        ParallelSizes { chunk: 1 << 16, ..ParallelSizes::USUAL },
    ))
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn every_ending_reads_alike_on_one_thread_and_on_many() {
    let content = testing::dna(&mut Rng::with_seed(1), 2_000_000, b"ACGT\n");
    let (first, second) = content.split_at(700_001);
    let single = plain(&content);
    let stored = member(GzBuilder::new(), 0, &content);
    let many = Vec::from_iter(content.chunks(50_000).flat_map(plain));
    let blocks = bgzf(&content);
    let end_block = bgzf_block(b"");
    let cases: [(&[&[u8]], Option<Fault>); 16] = [
        (&[&single], None),
        (&[&single, &[0]], None),
        (&[&single, &[0; 100_000]], None),
        (&[&stored, &[0; 512]], None),
        (&[&many, &[0; 512]], None),
        (&[&plain(first), &[0; 512], &plain(second)], None),
        (&[&blocks, &end_block], None),
        (&[&blocks, &end_block, &[0; 512]], None),
        (&[&razip(&content)], None),
        (&[&razip(first), &razip(second)], None),
        (&[&blocks], Some(Fault::NoEndBlock { last_size: 20_000 })),
        (&[&blocks, &[0; 512]], Some(Fault::NoEndBlock { last_size: 20_000 })),
        (&[&plain(first), &bgzf(second)], Some(Fault::NoEndBlock { last_size: 39_999 })),
        (&[&single, b"\n"], Some(Fault::DataAfter)),
        (&[&single, b"\0\0>a\nACGT\n"], Some(Fault::DataAfter)),
        (&[&single, b"\x1f"], Some(Fault::Truncated)),
    ];
    for (case, (parts, fault)) in cases.into_iter().enumerate() {
        let packed = parts.concat();
        for (read, found) in [read_all(Decoder::new(&packed[..])), in_parallel(&packed)] {
            assert_eq!(found, fault, "case {case}");
            assert!(read == content, "case {case}");
        }
    }
}

#[test]
fn damage_has_the_same_name_on_one_thread_and_on_many() {
    let packed = plain(&testing::dna(&mut Rng::with_seed(2), 500_000, b"ACGT"));
    let flipped = |at: usize| [&packed[..at], &[packed[at] ^ 1], &packed[at + 1..]].concat();
    for (damaged, fault) in [
        (packed[..packed.len() / 2].to_vec(), Fault::Truncated),
        (packed[..packed.len() - 1].to_vec(), Fault::Truncated),
        (packed[..packed.len() - 7].to_vec(), Fault::Truncated),
        (flipped(packed.len() - 1), Fault::Checksum),
        (flipped(packed.len() - 5), Fault::Checksum),
        ([&packed[..], &flipped(2)].concat(), Fault::Header),
    ] {
        assert_eq!(read_all(Decoder::new(&damaged[..])).1, Some(fault));
        assert_eq!(in_parallel(&damaged).1, Some(fault));
    }
}

#[test]
fn a_header_is_checked_against_its_own_checksum() {
    let mut packed = member(GzBuilder::new(), 2, b"ACGT");
    packed[3] |= HAS_HEADER_CRC;
    let crc = crc32(0, &packed[..FIXED_HEADER]) as u16;
    packed.splice(FIXED_HEADER..FIXED_HEADER, crc.to_le_bytes());
    assert_eq!(read_all(Decoder::new(&packed[..])), (b"ACGT".to_vec(), None));
    packed[4] ^= 1;
    assert_eq!(read_all(Decoder::new(&packed[..])).1, Some(Fault::Header));
}
