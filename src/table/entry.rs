//! A k-mer with its count. `kernels/record.cuh` has the same layout.

use bytemuck::{Pod, Zeroable};

use crate::dna::Kmer;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Entry<const W: usize> {
    pub kmer: Kmer<W>,
    pub count: u32,
}
