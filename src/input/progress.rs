//! Reports how much of the inputs has been read.

use std::io::{self, Read};
use std::sync::Arc;

/// A callback for each number of bytes that is read from disk or a pipe.
pub(crate) type OnBytesRead = Arc<dyn Fn(u64) + Send + Sync>;

/// A reader that reports the bytes that pass through it.
pub(super) struct ProgressReader<R> {
    pub input: R,
    pub progress: OnBytesRead,
}

impl<R: Read> Read for ProgressReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| (self.progress)(count as u64))
    }
}
