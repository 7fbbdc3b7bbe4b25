//! A queue of copies and kernels. Each thread has its own, so one's copies overlap another's kernels.

use std::ffi::c_void;
use std::slice;

use bytemuck::Pod;
use cudarc::driver::result::{self, event, stream};
use cudarc::driver::sys::{self, CUevent_flags};

use super::{Explain, Gpu, Handle, Module, Span};
use crate::error::Result;

/// Pinning costs 0.6 ms a MiB, so copies go through two small slots in turn.
const SLOT: usize = 1 << 19;

pub struct Stream {
    pub gpu: &'static Gpu,
    queue: Handle<sys::CUstream>,
    /// Both slots.
    pinned: Handle<*mut c_void>,
    /// For each slot, the end of the last copy that used it.
    copied: [Handle<sys::CUevent>; 2],
    next: usize,
}

impl Stream {
    /// The most bytes that one copy moves.
    pub(crate) const SLOT: usize = SLOT;
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        gpu.bind()?;
        let create = || {
            let event = || event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING).map(Handle);
            Ok(Self {
                gpu,
                queue: Handle(stream::create(stream::StreamKind::NonBlocking)?),
                copied: [event()?, event()?],
                // SAFETY: a slot is written before it is read. No flags: write-combined memory,
                // cudarc's default, is very slow to read.
                pinned: Handle(unsafe { result::malloc_host(2 * SLOT, 0) }?),
                next: 0,
            })
        };
        create().doing("cannot make a GPU stream")
    }

    /// The first bytes of a slot, once no copy uses it.
    fn slot(&mut self, slot: usize, bytes: usize) -> Result<&mut [u8]> {
        assert!(slot < 2 && bytes <= SLOT);
        // SAFETY: the event and the pinned memory live as long as `self`. After the wait the card
        // does not touch the slot until a later call, which needs `self` back.
        unsafe {
            event::synchronize(self.copied[slot].0).doing("the GPU failed")?;
            Ok(slice::from_raw_parts_mut(self.pinned.0.cast::<u8>().add(slot * SLOT), bytes))
        }
    }

    /// Queues a copy to the start of `to`.
    pub fn upload<T: Pod>(&mut self, items: &[T], to: Span<T>) -> Result<()> {
        self.gpu.bind()?;
        let to = to.span(0..items.len()).at();
        for (index, part) in bytemuck::cast_slice::<T, u8>(items).chunks(SLOT).enumerate() {
            let (slot, queue) = (self.next, self.queue.0);
            self.next ^= 1;
            let staged = self.slot(slot, part.len())?;
            staged.copy_from_slice(part);
            // SAFETY: the span holds these bytes, and the event guards the slot until they are copied.
            unsafe {
                result::memcpy_htod_async(to + (index * SLOT) as u64, staged, queue)
                    .and_then(|()| event::record(self.copied[slot].0, queue))
                    .doing("cannot copy to the GPU")?;
            }
        }
        Ok(())
    }

    /// Waits for the queue, and fills `items` from the start of `from`.
    pub fn download<T: Pod>(&mut self, from: Span<T>, items: &mut [T]) -> Result<()> {
        self.gpu.bind()?;
        let from = from.span(0..items.len()).at();
        let mut arriving: Option<(usize, &mut [u8])> = None;
        for (index, part) in bytemuck::cast_slice_mut::<T, u8>(items).chunks_mut(SLOT).enumerate() {
            let (slot, queue) = (self.next, self.queue.0);
            self.next ^= 1;
            // SAFETY: the span holds these bytes and the slot has room for them. The queue orders
            // this copy after the slot's last, and the event guards the slot until it is done.
            unsafe {
                sys::cuMemcpyDtoHAsync_v2(
                    self.pinned.0.add(slot * SLOT),
                    from + (index * SLOT) as u64,
                    part.len(),
                    queue,
                )
                .result()
                .and_then(|()| event::record(self.copied[slot].0, queue))
                .doing("cannot copy from the GPU")?;
            }
            if let Some((slot, part)) = arriving.replace((slot, part)) {
                part.copy_from_slice(self.slot(slot, part.len())?);
            }
        }
        if let Some((slot, part)) = arriving {
            part.copy_from_slice(self.slot(slot, part.len())?);
        }
        Ok(())
    }

    /// Replaces the content of `items` with all of `from`.
    pub fn download_all<T: Pod>(&mut self, from: Span<T>, items: &mut Vec<T>) -> Result<()> {
        items.resize(from.len(), T::zeroed());
        self.download(from, items)
    }

    pub fn first<T: Pod>(&mut self, from: Span<T>) -> Result<T> {
        let mut item = T::zeroed();
        self.download(from, slice::from_mut(&mut item))?;
        Ok(item)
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
                self.copied.iter().for_each(|copied| _ = event::destroy(copied.0));
                _ = stream::destroy(self.queue.0);
                _ = result::free_host(self.pinned.0);
            }
        }
    }
}
