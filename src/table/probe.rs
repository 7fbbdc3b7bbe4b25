//! Any bytes as a KFF file, for the tests and the fuzzer.

use std::collections::BTreeMap;
use std::io;

use super::Table;
use crate::error::Result;
use crate::input::probe::file;
use crate::kff;

/// Reads the bytes both as a stream and as a table. Neither may panic, and a table that passes its
/// checks must hold what the stream does. Returns whether it passed them.
pub fn check_kff(bytes: &[u8]) -> bool {
    _ = stream(bytes, false);
    let streamed = stream(bytes, true);
    let Ok(table) = Table::open(file(bytes).path()) else { return false };
    let Ok(entries) = table.iter().collect::<Result<Vec<_>>>() else { return false };
    let streamed = streamed.expect("a table is a valid stream");
    assert!(entries.iter().map(|(kmer, count)| (kmer, count)).eq(&streamed));
    for (kmer, count) in entries.iter().take(4) {
        assert_eq!(table.get(kmer).expect("the table has passed its checks"), *count);
    }
    true
}

/// The blocks whose first count is not 0, each with that count.
pub(super) fn stream(bytes: &[u8], with_counts: bool) -> io::Result<BTreeMap<String, u32>> {
    let mut reader = kff::Reader::new(bytes)?;
    let mut block = kff::SequenceBlock::default();
    let mut blocks = BTreeMap::new();
    while reader.read_block(&mut block, with_counts)? {
        let count = block.counts.first().copied().unwrap_or(1);
        if count > 0 {
            blocks.insert(String::from_utf8_lossy(&block.letters).into(), count);
        }
    }
    Ok(blocks)
}
