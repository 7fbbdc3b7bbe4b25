//! The kernel that looks k-mers up, and the form in which any kernel takes an index.

use bytemuck::{Pod, Zeroable};

use crate::dna::with_words;
use crate::gpu::{Module, Span, kernels};

kernels! {
    const MODULES = ["look_up_1", "look_up_2", "look_up_4", "look_up_8"];
    pub(super) fn look_up(
        index: IndexArgument,
        packed: Span<u8>,
        breaks: Span<u64>,
        end: u32,
        counts: Span<u32>,
        copies: Option<Span<u8>>,
    ) = ["look_up_1", "look_up_2", "look_up_4", "look_up_8"][variant(index.k as usize)];
}

/// A kernel's argument of the type `Index`. It is valid while its `CardIndex` lives.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct IndexArgument {
    pub(super) entries: u64,
    pub(super) starts: u64,
    pub(super) size: u32,
    pub(super) shift: u32,
    pub(super) k: u32,
    pub(super) forward: u32,
}

fn variant(k: usize) -> usize {
    with_words!(k, W => W.ilog2() as usize)
}

/// The kernel for k-mers of this length.
pub(super) fn module(k: usize) -> &'static Module {
    &MODULES[variant(k)]
}
