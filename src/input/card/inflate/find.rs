//! Lists the bits of gzip data at which a member or a dynamic block seems to start.

use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Span, Stream, kernels};

kernels! {
    pub(super) const MODULES = ["inflate_find"];
    fn sieve_starts(words: Span<u8>, bytes: u32, sieved: Span<u32>, length: Span<u32>, capacity: u32);
    fn confirm_starts(
        words: Span<u8>,
        bytes: u32,
        sieved: Span<u32>,
        sieved_length: Span<u32>,
        sieved_capacity: u32,
        starts: Span<u32>,
        length: Span<u32>,
        capacity: u32,
    );
}

/// The bytes of data for each place in the two lists. The sieve passes one bit in 125 random bytes.
/// Blocks that are denser than the second are not all found, and leave their file to the host.
const BYTES_A_SIEVED: usize = 48;
const BYTES_A_START: usize = 96;
/// The places that each list has besides.
const SPARE: usize = 1024;

pub(super) struct BlockFinder {
    sieved: Buffer<u32>,
    starts: Buffer<u32>,
    lengths: Buffer<u32>,
}

/// The bits at which deflate blocks seem to start, in no order.
pub(super) struct Starts<'a> {
    pub bits: Span<'a, u32>,
    /// The number of starts found, which may be more than `bits` holds.
    pub length: Span<'a, u32>,
}

impl BlockFinder {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { sieved: Buffer::empty(gpu), starts: Buffer::empty(gpu), lengths: Buffer::empty(gpu) }
    }

    /// Queues the search. The list begins with `known`, where a block of any type may start.
    pub fn find(&mut self, stream: &mut Stream, data: Span<u8>, known: u32) -> Result<Starts<'_>> {
        let sieved = self.sieved.fit_generously(data.len() / BYTES_A_SIEVED + SPARE)?;
        let bits = self.starts.fit_generously(data.len() / BYTES_A_START + SPARE)?;
        let lengths = self.lengths.fit(2)?;
        stream.upload(&[0, 1], lengths)?;
        stream.upload(&[known], bits)?;
        let sieved_length = lengths.span(0..1);
        let length = lengths.span(1..2);
        let bytes = data.len() as u32;
        let sieved_capacity = sieved.len() as u32;
        let grid = Grid::new(stream.gpu.blocks_for(data.len()), 256);
        // SAFETY: the kernels read no word that begins past the data, whose slab is padded, and
        // write neither list past its capacity.
        unsafe {
            sieve_starts(stream, grid, data, bytes, sieved, sieved_length, sieved_capacity)?;
            confirm_starts(
                stream,
                Grid::each(sieved.len()),
                data,
                bytes,
                sieved,
                sieved_length,
                sieved_capacity,
                bits,
                length,
                bits.len() as u32,
            )?;
        }
        Ok(Starts { bits, length })
    }
}
