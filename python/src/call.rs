//! Runs the library without the GIL, so that other threads go on and Ctrl-C is noticed.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use superk::command::Allocator;
use superk::{Event, Monitor, Resources};

use crate::address_space;
use crate::error::{Error, inform, raised, warn};

/// The time between two looks for a signal.
const POLL: Duration = Duration::from_millis(50);
/// How long cancelled work is given to remove its unfinished files. Work that waits for a pipe
/// may never end, and is left behind.
const GRACE: Duration = Duration::from_secs(1);
/// The longest sequence whose work is too brief to be worth a thread.
pub const BRIEF_BASES: usize = 1 << 18;

/// For work of some milliseconds at most, which gives no warnings.
pub fn briefly<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T, superk::Error> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(raised)
}

/// Does the work on a thread of its own, while this one runs Python's signal handlers. An
/// exception from a handler cancels it.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    resources: &Resources,
    work: impl FnOnce(&Resources) -> Result<T, superk::Error> + Send + 'static,
) -> PyResult<T> {
    let (warner, warnings) = mpsc::channel();
    let monitor = Monitor::with_listener(move |event| {
        if let Event::Warning(warning) = event {
            _ = warner.send(warning.clone());
        }
    });
    let resources = address_space::fit(resources.clone()).map_err(raised)?.monitor(&monitor);
    let (sender, mut receiver) = mpsc::channel();
    let worker = thread::Builder::new()
        .spawn(move || {
            _ = sender.send(work(&resources));
            Allocator::release_freed();
        })
        .map_err(|cause| Error::new_err(format!("cannot start a thread: {cause}")))?;
    loop {
        let received = wait(py, &mut receiver, POLL);
        let pass_on_warnings = |()| warnings.try_iter().try_for_each(|warning| warn(py, &warning));
        if let Err(exception) = py.check_signals().and_then(pass_on_warnings) {
            monitor.cancel();
            _ = wait(py, &mut receiver, GRACE);
            return Err(exception);
        }
        match received {
            Ok(result) => {
                monitor.account().samples.iter().try_for_each(|verdict| inform(py, verdict))?;
                return result.map_err(raised);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                panic::resume_unwind(worker.join().expect_err("only a panic sends no result"))
            }
        }
    }
}

fn wait<T: Send>(
    py: Python,
    receiver: &mut Receiver<T>,
    longest: Duration,
) -> Result<T, RecvTimeoutError> {
    py.detach(move || receiver.recv_timeout(longest))
}
