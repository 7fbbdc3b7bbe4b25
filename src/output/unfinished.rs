//! Files that must not outlive a run that fails or is interrupted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};
#[cfg(feature = "cli")]
use std::{mem, ptr, thread, time::Duration};

use crate::pipeline::lock;

static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A file or an empty folder that is removed unless it is kept or renamed.
pub(crate) struct Unfinished(PathBuf);

impl Unfinished {
    /// Creates a path and notes it. No signal is acted on between `make` creating a path and its
    /// being noted.
    pub fn create<T>(make: impl FnOnce() -> io::Result<(T, PathBuf)>) -> io::Result<(T, Self)> {
        let mut paths = lock(&PATHS);
        let (made, path) = make()?;
        paths.insert(path.clone());
        Ok((made, Self(path)))
    }

    pub fn rename(self, to: &Path) -> io::Result<()> {
        fs::rename(&self.0, to)?;
        Self::keep([self]);
        Ok(())
    }

    /// Keeps all or, if a signal comes first, none.
    pub fn keep(finished: impl IntoIterator<Item = Self>) {
        let finished = Vec::from_iter(finished);
        let mut paths = lock(&PATHS);
        finished.iter().for_each(|path| _ = paths.remove(&path.0));
        drop(paths);
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let mut paths = lock(&PATHS);
        if paths.remove(&self.0) {
            remove(&self.0);
        }
    }
}

fn remove(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
}

/// Removes every unfinished file, and lets no new one be made. The process must end next.
///
/// The wait for the list of paths is only a second, since the calling thread itself may hold it.
#[cfg(feature = "cli")]
pub(crate) fn remove_all() {
    let wait = |_: &_| thread::sleep(Duration::from_millis(10));
    if let Some(paths) = (0..100).find_map(|_| PATHS.try_lock().inspect_err(wait).ok()) {
        paths.iter().rev().for_each(|path| remove(path));
        mem::forget(paths);
    }
}

/// Has the signals that end a process remove every unfinished file first. It is for a program's
/// `main`: the library installs no handler by itself.
///
/// # Errors
/// If the handlers or their thread cannot be set up.
#[cfg(feature = "cli")]
pub fn remove_unfinished_on_signals() -> io::Result<()> {
    use signal_hook::consts::signal::*;

    // With SIGXFSZ caught, a write past the file size limit fails like any other.
    let caught = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];
    let caught = caught.into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(caught)?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            // The lock is held to the end, so that no new file is made.
            let paths = lock(&PATHS);
            paths.iter().rev().for_each(|path| remove(path));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// Whether the parent, `nohup` for one, has asked for a signal to be ignored.
#[cfg(feature = "cli")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
