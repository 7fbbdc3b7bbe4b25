//! Large buffers that are used again. Giving one back to the driver waits for all work on the card.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::buffer::Buffer;
use super::context::Gpu;
use crate::error::Result;
use crate::pipeline::lock;

/// A free list of buffers. Clones share the list.
#[derive(Clone)]
pub(crate) struct BufferPool {
    pub gpu: &'static Gpu,
    idle: Arc<Mutex<Vec<Buffer<u8>>>>,
}

/// A buffer that returns to its pool. No work on it may be queued when it is dropped.
pub(crate) struct PooledBuffer {
    buffer: Buffer<u8>,
    pool: BufferPool,
}

impl BufferPool {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, idle: Arc::default() }
    }

    /// A buffer of at least `len` bytes.
    pub fn take(&self, len: usize) -> Result<PooledBuffer> {
        let mut buffer = lock(&self.idle).pop().unwrap_or_else(|| Buffer::empty(self.gpu));
        buffer.fit_generously(len)?;
        Ok(PooledBuffer { buffer, pool: self.clone() })
    }
}

impl PooledBuffer {
    pub fn gpu(&self) -> &'static Gpu {
        self.pool.gpu
    }
}

impl Deref for PooledBuffer {
    type Target = Buffer<u8>;

    fn deref(&self) -> &Buffer<u8> {
        &self.buffer
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        let buffer = std::mem::replace(&mut self.buffer, Buffer::empty(self.pool.gpu));
        lock(&self.pool.idle).push(buffer);
    }
}
