//! The structures of `kernels/unitig.cuh`, which the host only allocates and passes on.

use bytemuck::{Pod, Zeroable};

use crate::analysis::unitigs::format::Label;

/// A k-mer's links, count and flags, as in `graph::Node`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    slots: [u32; 2],
    count: u32,
    flags: u32,
}

/// The start of a sublist, as in `rank::Sublist`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sublist {
    first: u64,
    displaced: u32,
    padding: u32,
}

/// All that is written of a unitig, but its length and the bases after its first k-mer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct UnitigHeader {
    first_kmer: [u64; 2],
    total: u64,
    links: [[Label; 4]; 2],
}
