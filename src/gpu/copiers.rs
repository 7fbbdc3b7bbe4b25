//! Copies on several threads. One thread cannot fill or empty pinned memory as fast as the bus does.
//!
//! Copiers spawn their own threads, since their callers may hold every thread of the run's pool.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use super::context::Gpu;
use super::stream::Stream;
use crate::error::{Error, Result};

/// Streams that share out copy jobs, each on a thread of its own.
pub(crate) struct Copiers {
    gpu: &'static Gpu,
    /// A stream for each thread.
    streams: Vec<LazyStream>,
}

impl Copiers {
    pub fn new(gpu: &'static Gpu, threads: usize) -> Self {
        Self { gpu, streams: (0..threads.max(1)).map(|_| LazyStream::default()).collect() }
    }

    /// The stream for work that one thread must do alone.
    pub fn first_stream(&mut self) -> Result<&mut Stream> {
        self.streams[0].on(self.gpu)
    }

    /// Does every job, and waits for its copies. Returns the results in order, or the first error.
    pub fn run<J: Sync, R: Send>(
        &mut self,
        jobs: &[J],
        work: impl Fn(&mut Stream, &J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let gpu = self.gpu;
        let next = AtomicUsize::new(0);
        let serve = |stream: &mut LazyStream| -> Result<Vec<(usize, Result<R>)>> {
            let stream = stream.on(gpu)?;
            let mut done = Vec::new();
            while let index = next.fetch_add(1, Relaxed)
                && let Some(job) = jobs.get(index)
            {
                done.push((index, work(stream, job)));
            }
            stream.finish()?;
            Ok(done)
        };
        let threads = self.streams.len().min(jobs.len());
        let Some((own, others)) = self.streams[..threads].split_first_mut() else {
            return Ok(Vec::new());
        };
        let mut done = thread::scope(|scope| {
            let mut helpers = Vec::new();
            for stream in others {
                let helper = thread::Builder::new().spawn_scoped(scope, || serve(stream));
                helpers.push(
                    helper.map_err(|cause| Error::Threads { threads, cause: cause.to_string() })?,
                );
            }
            let mut done = serve(own)?;
            for helper in helpers {
                done.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic))?);
            }
            Ok::<_, Error>(done)
        })?;
        done.sort_unstable_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

/// A stream that is made when it first has work.
#[derive(Default)]
pub(crate) struct LazyStream(Option<Stream>);

impl LazyStream {
    pub fn on(&mut self, gpu: &'static Gpu) -> Result<&mut Stream> {
        match &mut self.0 {
            Some(stream) => Ok(stream),
            none => Ok(none.insert(Stream::new(gpu)?)),
        }
    }
}
