//! Keeps a job within what the interpreter has left under `ulimit -v`, so that it spills or refuses
//! before the system has to.

use superk::command::{address_space_left, reserve};
use superk::{Error, Resources};

const MIB: usize = 1 << 20;
/// The lowest bound on memory that a job can keep to.
const LEAST_MEMORY: usize = 80 * MIB;
/// The buffers of a job that keeps to that.
const LEAST_BUFFERS: usize = 64 * MIB;
/// What stays free for a job's stacks and for Python. The allocator takes 32 MiB at a time.
const LEAST_LEFT: usize = 48 * MIB;
/// The address space for each thread: its stack, its buffers and its heap in the C library.
const THREAD_ROOM: usize = 256 * MIB;

/// The resources with no more memory and threads than there is room for.
pub fn fit(resources: Resources) -> Result<Resources, Error> {
    let Some(left) = address_space_left() else { return Ok(resources) };
    if left < 2 * LEAST_MEMORY && !has_least_room() {
        return Err(Error::OutOfMemory(format!(
            "out of memory: the process's limit leaves {} MiB, which is too little for a job",
            left / MIB
        )));
    }
    let memory = resources.memory_bound()?.min(LEAST_MEMORY.max(left / 2));
    let threads = resources.thread_count().min(left / THREAD_ROOM);
    Ok(resources.memory(memory).threads(threads))
}

/// The allocator keeps the address space of earlier jobs for later ones. That does not count as left,
/// so only a trial shows it.
fn has_least_room() -> bool {
    let is_left = || address_space_left().is_none_or(|left| left >= LEAST_LEFT);
    let mut buffers = [const { Vec::<u8>::new() }; LEAST_BUFFERS / MIB];
    buffers.iter_mut().all(|buffer| is_left() && reserve(buffer, MIB).is_ok())
}
