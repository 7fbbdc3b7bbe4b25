//! The memory that compaction takes beside the index, and the limits of its 32-bit numbers.

use super::graph::{Node, SAMPLING};
use crate::dna::with_words;
use crate::error::{Error, Result, Setting};
use crate::gpu::Device;
use crate::resources::Runtime;
use crate::table::{Entry, Index, Table};

/// A node, and a letter of the result.
const KMER_BYTES: usize = size_of::<Node>() + 1;
/// The most k-mers, and the most sublists.
const MOST: usize = u32::MAX as usize - 1;

/// A sublist with two jumps, and half of a unitig, which has two sublists or more.
fn sublist_bytes(k: usize, device: Device) -> usize {
    let unitig = match device {
        Device::Cpu => 48,
        // Its text is there too.
        Device::Gpu(_) => 192,
    };
    64 + (unitig + k) / 2
}

/// The bytes a k-mer of a graph with no branches. Only the graph tells what its branches add.
pub(super) fn least_bytes_per_kmer(k: usize, device: Device) -> usize {
    KMER_BYTES + (2 * sublist_bytes(k, device)).div_ceil(SAMPLING)
}

pub(super) fn check_kmers(table: &Table) -> Result<()> {
    match table.len() {
        kmers if kmers <= MOST as u64 => Ok(()),
        kmers => Err(past_limit(format!(
            "unitigs are made of at most {MOST} k-mers, and there are {kmers}"
        ))),
    }
}

/// The refusal of a graph that no memory would hold.
fn past_limit(cause: String) -> Error {
    Error::DoesNotFit { cause, on_gpu: false, settings: &[Setting::MinCount] }
}

pub(super) struct UnitigBudget {
    /// The bytes of the index and the nodes.
    taken: usize,
    sublist_bytes: usize,
    limit: usize,
    on_gpu: bool,
}

impl UnitigBudget {
    pub fn new(index: &Index, runtime: Runtime) -> Result<Self> {
        let on_gpu = matches!(index.device(), Device::Gpu(_));
        let limit = if on_gpu {
            runtime.gpu_memory.unwrap_or(usize::MAX)
        } else {
            runtime.host_memory()?
        };
        let indexed = with_words!(index.k, W => size_of::<Entry<W>>()) + size_of::<u32>();
        Ok(Self {
            taken: index.len() as usize * (indexed + KMER_BYTES),
            sublist_bytes: sublist_bytes(index.k, index.device()),
            limit,
            on_gpu,
        })
    }

    /// Refuses more sublists than fit.
    pub fn admit(&self, sublists: usize) -> Result<()> {
        if sublists > MOST {
            return Err(past_limit("the graph has about 2^31 unitigs or more".into()));
        }
        let needed = self.taken + sublists * self.sublist_bytes;
        if needed <= self.limit {
            return Ok(());
        }
        let cause = format!(
            "the unitigs need {} MiB of memory, but {} MiB are allowed",
            needed.div_ceil(1 << 20),
            self.limit >> 20
        );
        let settings: &[_] = match self.on_gpu {
            true => &[Setting::GpuMemory, Setting::MinCount],
            false => &[Setting::Memory, Setting::MinCount],
        };
        Err(Error::DoesNotFit { cause, on_gpu: self.on_gpu, settings })
    }
}
