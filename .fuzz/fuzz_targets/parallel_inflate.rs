//! The CPU's parallel inflater must agree with zlib on any bytes: the same content, and then the
//! same fault or none.
//!
//! The first four bytes of an input set the threads and the sizes, which are so small that a short
//! input spans many chunks. The fifth says what the rest is.

#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use libfuzzer_sys::fuzz_target;
use superk::internal::{inflate_in_parallel, inflate_on_host};

const HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\0";

fuzz_target!(|bytes: &[u8]| {
    let &[threads, chunk, full, most_symbols, form, ref rest @ ..] = bytes else { return };
    let packed = match form % 4 {
        0 => rest.to_vec(),
        1 => [HEADER, rest].concat(),
        2 => valid_gzip(rest),
        _ => damaged_gzip(rest),
    };
    // Handing over a chunk takes far longer than decoding a few bytes, so chunks are limited to 64.
    let chunk = (usize::from(chunk) + 1).max(packed.len() / 64);
    let found = inflate_in_parallel(
        &packed,
        usize::from(threads % 4) + 1,
        chunk as u64,
        usize::from(full).pow(2) + 1,
        16 * usize::from(most_symbols).pow(2),
    );
    let expected = inflate_on_host(&packed);
    assert_eq!((found.0.len(), found.1), (expected.0.len(), expected.1));
    assert!(found.0 == expected.0, "the contents differ");
});

/// Compresses a text. The four bytes before it set the level, the number of members, the bytes
/// between flushes, and how often a member repeats its share, which lets it outgrow the window.
fn valid_gzip(recipe: &[u8]) -> Vec<u8> {
    let &[level, members, flush, repeats, ref text @ ..] = recipe else { return Vec::new() };
    let mut packed = Vec::new();
    for share in text.chunks(text.len() / usize::from(members % 3 + 1) + 1) {
        let mut encoder = GzEncoder::new(&mut packed, Compression::new((level % 10).into()));
        let content = share.repeat(usize::from(repeats % 32) + 1);
        for part in content.chunks((16 * usize::from(flush) + 1).max(content.len() / 32)) {
            encoder.write_all(part).unwrap();
            encoder.flush().unwrap();
        }
        encoder.finish().unwrap();
    }
    packed
}

/// Valid gzip with one fault. The four bytes before its recipe give the fault's kind, its place and
/// a byte for it.
fn damaged_gzip(recipe: &[u8]) -> Vec<u8> {
    let &[kind, low, high, byte, ref recipe @ ..] = recipe else { return Vec::new() };
    let mut packed = valid_gzip(recipe);
    let at = (usize::from(u16::from_le_bytes([low, high])) * packed.len()) >> 16;
    match kind % 4 {
        _ if packed.is_empty() => {}
        0 => packed.truncate(at),
        1 => _ = packed.remove(at),
        2 => packed.insert(at, byte),
        _ => packed[at] ^= byte,
    }
    packed
}
