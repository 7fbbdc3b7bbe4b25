//! Memory on the card.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use cudarc::driver::result;

use super::{Explain, Gpu};
use crate::error::Result;

/// Room for items on the card, with no defined content at first.
pub struct Buffer<T> {
    gpu: &'static Gpu,
    address: u64,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn empty(gpu: &'static Gpu) -> Self {
        Self { gpu, address: 0, len: 0, items: PhantomData }
    }

    pub fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        let bytes = len.max(1).saturating_mul(size_of::<T>());
        gpu.bind()?;
        // SAFETY: the memory is only ever read as `Pod` items, for which any bits will do.
        let address = unsafe { result::malloc_sync(bytes) };
        let address = address
            .doing(format_args!("cannot take {} MiB of GPU memory", bytes.div_ceil(1 << 20)))?;
        Ok(Self { gpu, address, len, items: PhantomData })
    }

    /// The first `len` items. If the buffer has to grow for that, its content is lost.
    pub fn fit(&mut self, len: usize) -> Result<Span<'_, T>> {
        if len > self.len {
            *self = Self::empty(self.gpu);
            // Some slack saves regrowing for each slightly larger batch.
            *self = Self::new(self.gpu, len.saturating_add((len / 4).min(1 << 20)))?;
        }
        Ok(self.span(0..len))
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub fn all(&self) -> Span<'_, T> {
        Span { address: self.address, len: self.len, buffer: PhantomData }
    }

    pub fn span(&self, range: Range<usize>) -> Span<'_, T> {
        self.all().span(range)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.address != 0 && self.gpu.bind().is_ok() {
            // SAFETY: the address came from `malloc_sync`, and freeing waits for work that uses it.
            _ = unsafe { result::free_sync(self.address) };
        }
    }
}

/// A stretch of a buffer.
#[derive(Clone, Copy)]
pub struct Span<'a, T> {
    address: u64,
    len: usize,
    buffer: PhantomData<&'a T>,
}

impl<'a, T: Pod> Span<'a, T> {
    /// The address, as a kernel's argument.
    pub fn at(self) -> u64 {
        self.address
    }

    pub(crate) fn len(self) -> usize {
        self.len
    }

    pub fn span(self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "{range:?} is outside {}",
            self.len
        );
        Self {
            address: self.address + (range.start * size_of::<T>()) as u64,
            len: range.len(),
            ..self
        }
    }

    /// Its stretches of at most `len` items.
    pub fn chunks(self, len: usize) -> impl Iterator<Item = Self> {
        (0..self.len).step_by(len).map(move |start| self.span(start..self.len.min(start + len)))
    }

    /// The same bytes as items of another type.
    pub fn cast<U: Pod>(self) -> Span<'a, U> {
        assert!(self.address.is_multiple_of(align_of::<U>() as u64));
        Span {
            address: self.address,
            len: self.len * size_of::<T>() / size_of::<U>(),
            buffer: PhantomData,
        }
    }
}
