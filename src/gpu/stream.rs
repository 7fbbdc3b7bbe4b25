//! A queue of copies and kernels. Each thread has its own, so one's copies overlap another's kernels.

use std::ffi::c_void;
use std::ptr::slice_from_raw_parts;
use std::slice;

use bytemuck::Pod;
use cudarc::driver::result::{self, event, stream};
use cudarc::driver::sys::{self, CUevent_flags};

use super::{Explain, Gpu, Handle, Module, Span};
use crate::error::Result;

/// Pinning costs 0.6 ms a MiB, so copies go through two small slots in turn. Small copies share a
/// slot, which saves calls to the driver: it serves one thread at a time.
pub(crate) const SLOT: usize = 1 << 19;
const ALIGNMENT: usize = 256;

pub struct Stream {
    pub gpu: &'static Gpu,
    queue: Handle<sys::CUstream>,
    /// Both slots.
    pinned: Handle<*mut c_void>,
    /// For each slot, where the queue stood when it was last left.
    left: [Handle<sys::CUevent>; 2],
    /// The slot in use, and how many of its bytes are.
    slot: usize,
    claimed: usize,
}

impl Stream {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        gpu.bind()?;
        let create = || {
            let event = || event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING).map(Handle);
            Ok(Self {
                gpu,
                queue: Handle(stream::create(stream::StreamKind::NonBlocking)?),
                left: [event()?, event()?],
                // SAFETY: a slot is written before it is read. No flags: write-combined memory,
                // cudarc's default, is very slow to read.
                pinned: Handle(unsafe { result::malloc_host(2 * SLOT, 0) }?),
                slot: 0,
                claimed: 0,
            })
        };
        create().doing("cannot make a GPU stream")
    }

    /// Pinned memory that no queued copy uses. The caller queues its copy before the next claim.
    fn claim(&mut self, bytes: usize) -> Result<*mut u8> {
        assert!(bytes <= SLOT);
        if self.claimed + bytes > SLOT {
            // SAFETY: the event and the queue live as long as `self`.
            unsafe { event::record(self.left[self.slot].0, self.queue.0) }
                .doing("the GPU failed")?;
            (self.slot, self.claimed) = (self.slot ^ 1, 0);
            self.wait_for(self.slot)?;
        }
        let start = self.slot * SLOT + self.claimed;
        self.claimed += bytes.next_multiple_of(ALIGNMENT);
        Ok(self.pinned.0.cast::<u8>().wrapping_add(start))
    }

    /// Waits for the copies that were queued before a slot was left.
    fn wait_for(&self, slot: usize) -> Result<()> {
        // SAFETY: the event lives as long as `self`.
        unsafe { event::synchronize(self.left[slot].0) }.doing("the GPU failed")
    }

    /// Queues a copy to the start of `to`.
    pub fn upload<T: Pod>(&mut self, items: &[T], to: Span<T>) -> Result<()> {
        self.gpu.bind()?;
        let to = to.span(0..items.len()).at();
        for (index, part) in bytemuck::cast_slice::<T, u8>(items).chunks(SLOT).enumerate() {
            let staged = self.claim(part.len())?;
            // SAFETY: the claim and the span hold these bytes, and the claim is not given out again
            // before this copy is done.
            unsafe {
                let staged = slice::from_raw_parts_mut(staged, part.len());
                staged.copy_from_slice(part);
                result::memcpy_htod_async(to + (index * SLOT) as u64, staged, self.queue.0)
                    .doing("cannot copy to the GPU")?;
            }
        }
        Ok(())
    }

    /// Replaces the content of `items` with all of `from`.
    pub fn download<T: Pod>(&mut self, from: Span<T>, items: &mut Vec<T>) -> Result<()> {
        items.clear();
        self.append(from, items)
    }

    /// Adds all of `from` to `items`, as the work in the queue leaves it.
    pub fn append<T: Pod>(&mut self, from: Span<T>, items: &mut Vec<T>) -> Result<()> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        self.gpu.bind()?;
        items.reserve(from.len());
        let mut arriving: Option<*const [T]> = None;
        for part in from.chunks(SLOT / size_of::<T>()) {
            let (bytes, queue) = (part.len() * size_of::<T>(), self.queue.0);
            // A whole slot is never the one that the part before is arriving in.
            let staged = self.claim(if arriving.is_some() { SLOT } else { bytes })?;
            // SAFETY: the span and the claim hold these bytes.
            unsafe { sys::cuMemcpyDtoHAsync_v2(staged.cast(), part.at(), bytes, queue) }
                .result()
                .doing("cannot copy from the GPU")?;
            if let Some(before) = arriving.replace(slice_from_raw_parts(staged.cast(), part.len()))
            {
                self.wait_for(self.slot ^ 1)?;
                // SAFETY: its copy is done, and its slot has not been claimed from since.
                items.extend_from_slice(unsafe { &*before });
            }
        }
        if let Some(last) = arriving {
            self.finish()?;
            // SAFETY: every copy is done, and nothing has been claimed since this one.
            items.extend_from_slice(unsafe { &*last });
            self.claimed = 0;
        }
        Ok(())
    }

    pub fn first<T: Pod>(&mut self, from: Span<T>) -> Result<T> {
        let mut items = Vec::new();
        self.append(from.span(0..1), &mut items).map(|()| items[0])
    }

    pub fn zero<T: Pod>(&self, span: Span<T>) -> Result<()> {
        self.gpu.bind()?;
        // SAFETY: the span holds this many bytes.
        unsafe { result::memset_d8_async(span.at(), 0, span.len() * size_of::<T>(), self.queue.0) }
            .doing("cannot clear GPU memory")
    }

    /// Queues a copy to the start of `to`, which must not overlap `from`.
    pub fn copy<T: Pod>(&self, from: Span<T>, to: Span<T>) -> Result<()> {
        self.gpu.bind()?;
        let (to, bytes) = (to.span(0..from.len()).at(), from.len() * size_of::<T>());
        // SAFETY: both spans hold this many bytes.
        unsafe { result::memcpy_dtod_async(to, from.at(), bytes, self.queue.0) }
            .doing("cannot copy on the GPU")
    }

    /// Queues a kernel, unless there are no blocks. An argument of fewer than 64 bits is read from
    /// the low bits of its number.
    ///
    /// # Safety
    /// The arguments must be those of the kernel, and each address must have room for all that the
    /// kernel reads or writes there.
    pub unsafe fn launch(
        &self,
        module: &Module,
        name: &str,
        blocks: usize,
        threads: usize,
        arguments: &[u64],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        self.gpu.bind()?;
        let function = self.gpu.function(module, name)?;
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|value| (&raw const *value).cast_mut().cast()).collect();
        let (grid, block) = ((blocks.try_into().unwrap_or(u32::MAX), 1, 1), (threads as u32, 1, 1));
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        unsafe { result::launch_kernel(function, grid, block, 0, self.queue.0, &mut pointers) }
            .doing(format_args!("cannot launch kernel {name}"))
    }

    /// Queues a kernel with a thread for each item, and some more to fill the last block.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_each(
        &self,
        module: &Module,
        name: &str,
        items: usize,
        arguments: &[u64],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch(module, name, items.div_ceil(256), 256, arguments) }
    }

    /// Waits for everything in the queue.
    pub fn finish(&self) -> Result<()> {
        self.gpu.bind()?;
        // SAFETY: the queue lives as long as `self`.
        unsafe { stream::synchronize(self.queue.0) }.doing("the GPU failed")
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.finish().is_ok() {
            // SAFETY: the queue is idle, and nothing uses these handles again.
            unsafe {
                self.left.iter().for_each(|left| _ = event::destroy(left.0));
                _ = stream::destroy(self.queue.0);
                _ = result::free_host(self.pinned.0);
            }
        }
    }
}
