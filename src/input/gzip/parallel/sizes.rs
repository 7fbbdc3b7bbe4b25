//! How a gzip file is divided among threads.

/// The size of a thread's chunk, and the limits on what the thread holds of its content.
#[derive(Clone, Copy, Debug)]
pub(in crate::input) struct ParallelSizes {
    /// The bytes of the file in a chunk.
    pub chunk: u64,
    /// A part with this many symbols ends with its block. The rest of its chunk is decoded while
    /// the next chunk waits.
    pub full: usize,
    /// The most symbols in a part. A block that would add more is left to the sequential decoder.
    pub most_symbols: usize,
}

impl ParallelSizes {
    /// Up to a twelvefold expansion, a chunk is one part. A thread takes 12 MiB for reads, and at
    /// most 80: for the symbols of two chunks, and its share of the parts that are not yet copied.
    pub const USUAL: Self = Self { chunk: 1 << 19, full: 6 << 20, most_symbols: 12 << 20 };
}
