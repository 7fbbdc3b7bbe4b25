//! Memory on the card.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::Gpu;
use super::driver::Status;
use crate::error::{Error, Result};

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

    /// Too little free memory is an `Error::OutOfMemory`, after which the card still works.
    pub fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        let driver = gpu.bind()?;
        let bytes = len.max(1).saturating_mul(size_of::<T>());
        let mut address = 0;
        // SAFETY: the memory is only ever read as `Pod` items, for which any bits will do.
        let status = unsafe { (driver.cuMemAlloc_v2)(&mut address, bytes) };
        let mebibytes = bytes.div_ceil(1 << 20);
        match status.doing(format_args!("cannot take {mebibytes} MiB of GPU memory")) {
            Ok(()) => Ok(Self { gpu, address, len, items: PhantomData }),
            Err(error) if status == Status::OUT_OF_MEMORY => {
                Err(Error::OutOfMemory(error.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    /// `None` if the card has too little free memory.
    pub fn try_new(gpu: &'static Gpu, len: usize) -> Result<Option<Self>> {
        match Self::new(gpu, len) {
            Err(Error::OutOfMemory(_)) => Ok(None),
            outcome => outcome.map(Some),
        }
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

    /// As `fit`, with room for the next use to need an eighth more.
    pub(crate) fn fit_generously(&mut self, len: usize) -> Result<Span<'_, T>> {
        if len > self.len {
            self.fit(len + len / 8)?;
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
        if self.address != 0
            && let Ok(driver) = self.gpu.bind()
        {
            // SAFETY: the address came from the driver, and freeing waits for work that uses it.
            _ = unsafe { (driver.cuMemFree_v2)(self.address) };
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
