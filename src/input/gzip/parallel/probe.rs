//! Inflating bytes from memory on several threads, for the fuzzer.

use std::io::{Read, Write};
use std::sync::Arc;

use super::{ParallelSizes, Reader};

/// All content of gzip data before any fault, and that fault's text. A thread takes `chunk` bytes at
/// a time, ends a part once it has `full` symbols, and leaves the rest to zlib past `most_symbols`.
pub fn inflate_in_parallel(
    packed: &[u8],
    threads: usize,
    chunk: u64,
    full: usize,
    most_symbols: usize,
) -> (Vec<u8>, Option<String>) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(packed).unwrap();
    let sizes = ParallelSizes { chunk, full, most_symbols };
    let mut reader = Reader::new(file, threads, sizes, Arc::new(|_| ())).unwrap();
    let mut content = Vec::new();
    let fault = reader.read_to_end(&mut content).err();
    (content, fault.map(|fault| fault.to_string()))
}
