//! What a run may use of the machine, and how it is watched and stopped.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::ThreadPool;

use crate::error::{Error, Result};
use crate::gpu::Choice;
use crate::pipeline::{self, available_threads, lock};
use crate::system;

/// The device, threads, memory and scratch folder of a call. No result depends on them.
///
/// ```
/// use superk::{DeviceChoice, Resources};
///
/// let resources = Resources::new().device(DeviceChoice::Cpu).threads(2).memory(200 << 20);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Resources {
    device: Choice,
    threads: Option<usize>,
    memory: Option<usize>,
    gpu_memory: Option<usize>,
    folder: PathBuf,
    pub(crate) monitor: Monitor,
}

impl Default for Resources {
    fn default() -> Self {
        Self::new()
    }
}

impl Resources {
    /// The faster device, all cores that the process may use, half of the memory that it is allowed,
    /// and the system's temporary folder.
    pub fn new() -> Self {
        Self {
            device: Choice::Auto,
            threads: None,
            memory: None,
            gpu_memory: None,
            folder: std::env::temp_dir(),
            monitor: Monitor::new(),
        }
    }

    /// Where to count.
    pub fn device(self, device: Choice) -> Self {
        Self { device, ..self }
    }

    /// The most threads. 0 is taken as 1.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), ..self }
    }

    /// The most bytes of host memory. What does not fit goes to the scratch folder.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// The most bytes of a GPU's memory, 512 MiB or more. The default is what is free.
    pub fn gpu_memory(self, bytes: usize) -> Self {
        Self { gpu_memory: Some(bytes), ..self }
    }

    /// Where scratch files go. They have no name, so none is ever left behind.
    pub fn scratch_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// What is told of progress and warnings, and can cancel.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Starts the threads, which end with the work.
    pub(crate) fn run<R>(&self, work: impl FnOnce(Runtime) -> Result<R>) -> Result<R> {
        self.monitor.check()?;
        work(Runtime {
            pool: &pipeline::pool(self.threads.unwrap_or_else(available_threads))?,
            device: self.device,
            memory: self.memory,
            gpu_memory: self.gpu_memory,
            folder: &self.folder,
            observer: &self.monitor,
        })
    }
}

/// The resources of a run that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Runtime<'a> {
    pub pool: &'a ThreadPool,
    pub device: Choice,
    pub memory: Option<usize>,
    pub gpu_memory: Option<usize>,
    /// For scratch files.
    pub folder: &'a Path,
    pub observer: &'a dyn Observer,
}

impl Runtime<'_> {
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The bytes of host memory to keep within.
    pub fn host_memory(&self) -> Result<usize> {
        match self.memory {
            Some(bytes) => Ok(bytes),
            None => Ok(system::memory()? / 2),
        }
    }
}

/// Whoever waits for a run: the command line, or a `Monitor`.
pub(crate) trait Observer: Sync {
    fn warn(&self, message: &str);

    fn begin(&self, _: Stage) {}

    /// Fails if the run is to stop. Every long loop asks.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// What a call is busy with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading the input.
    #[default]
    Reading,
    /// Counting and sorting what was read.
    Counting,
    /// Writing a table.
    Writing,
}

/// How far a call has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is busy with.
    pub stage: Stage,
    /// The bytes read so far, as they are on disk.
    pub bytes_read: u64,
    /// The bytes to read in all, unless an input is a pipe.
    pub bytes_to_read: Option<u64>,
}

/// Lets another thread follow a call and cancel it. Clones share their state.
///
/// ```
/// use superk::{CountOptions, Error, Monitor, Resources};
///
/// let monitor = Monitor::new();
/// let resources = Resources::new().monitor(&monitor);
/// let count = || superk::count(["data/SRR059298_20k.fq.gz"], &CountOptions::new(), &resources);
///
/// count()?;
/// let progress = monitor.progress();
/// assert_eq!(Some(progress.bytes_read), progress.bytes_to_read);
///
/// monitor.cancel();
/// assert!(matches!(count(), Err(Error::Cancelled)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<MonitorState>);

#[derive(Debug, Default)]
struct MonitorState {
    is_cancelled: AtomicBool,
    progress: Mutex<Progress>,
    warnings: Mutex<Vec<String>>,
}

impl Monitor {
    /// One that has seen nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the calls that have this monitor, now or later, end soon with [`Error::Cancelled`]. A
    /// call that waits for a pipe ends when that yields more or closes.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// How far the latest call has come.
    pub fn progress(&self) -> Progress {
        *lock(&self.0.progress)
    }

    /// The warnings since this was last called, as the `superk` command would print them.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0.warnings))
    }

    pub(crate) fn expect_bytes(&self, bytes_to_read: Option<u64>) {
        *lock(&self.0.progress) = Progress { bytes_to_read, ..Progress::default() };
    }

    pub(crate) fn advance(&self, bytes: u64) {
        let mut progress = lock(&self.0.progress);
        // Files are read a second time after a GPU has failed.
        let most = progress.bytes_to_read.unwrap_or(u64::MAX);
        progress.bytes_read = most.min(progress.bytes_read + bytes);
    }
}

impl Observer for Monitor {
    fn warn(&self, message: &str) {
        lock(&self.0.warnings).push(message.into());
    }

    fn begin(&self, stage: Stage) {
        lock(&self.0.progress).stage = stage;
    }

    fn check(&self) -> Result<()> {
        if self.0.is_cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
