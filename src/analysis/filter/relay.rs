//! Keeps a program that writes two pipes of mates from waiting for the wrong one.
//!
//! Each pipe is read in chunks of bytes, and the two are used in step by records. A writer could
//! therefore stall on the pipe that is ahead, while the other lacks what completes its chunk. So each
//! pipe is *relayed*: one thread drains it into a backlog, and a second feeds that to a new pipe,
//! which the reader takes in its place. A backlog is small, and grows only while the other pipe has
//! run dry. A large one lies in a scratch file.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tempfile::{SpooledTempFile, spooled_tempfile_in};

use crate::error::{Error, InFile, Result};
use crate::input::Source;
use crate::output::InScratch;
use crate::pipeline::lock;

/// The bytes that are moved at a time.
const STEP: usize = 1 << 18;
/// The bytes of a backlog that stay in memory.
const IN_MEMORY: usize = 1 << 20;
/// A full backlog doubles once the other pipe has been dry for this long.
const PATIENCE: Duration = Duration::from_millis(20);

/// The relays of a run. Their threads end when the pipes do, or soon after this is dropped.
#[derive(Default)]
pub(super) struct Relays {
    pairs: Vec<Arc<RelayPair>>,
    /// The sources that take the pipes' places open these anew.
    outlets: Vec<PipeReader>,
}

/// The relays of two pipes of mates.
struct RelayPair {
    state: Mutex<RelayState>,
    changed: Condvar,
    folder: PathBuf,
}

#[derive(Default)]
struct RelayState {
    backlogs: [Backlog; 2],
    failure: Option<Error>,
    is_abandoned: bool,
}

#[derive(Default)]
struct Backlog {
    /// The bytes that the feeding thread has yet to take, and their number.
    bytes: Option<SpooledTempFile>,
    len: usize,
    /// All bytes that the pipe has given.
    received: u64,
    /// Whether the feeding thread has passed on all that it took.
    is_idle: bool,
    has_ended: bool,
}

impl Backlog {
    fn is_dry(&self) -> bool {
        self.is_idle && self.len == 0 && !self.has_ended
    }
}

impl Relays {
    /// Replaces each pipe of one side that has a counterpart on the other.
    pub fn start(sides: [&mut [Source]; 2], folder: &Path) -> Result<Self> {
        let mut relays = Self::default();
        let [firsts, seconds] =
            sides.map(|sources| sources.iter_mut().filter(|source| source.size().is_none()));
        for (first, second) in firsts.zip(seconds) {
            let pair = Arc::new(RelayPair {
                state: Mutex::default(),
                changed: Condvar::new(),
                folder: folder.into(),
            });
            relays.pairs.push(pair.clone());
            for (side, source) in [first, second].into_iter().enumerate() {
                let (outlet, inlet) = io::pipe().in_file(&source.name)?;
                let mut relayed = Source::new(format!("/dev/fd/{}", outlet.as_raw_fd()).as_ref())?;
                relayed.name = source.name.clone();
                relays.outlets.push(outlet);
                let source = std::mem::replace(source, relayed);
                pair.spawn(move |pair| {
                    pair.note(pair.drain(side, &source));
                    pair.change(|state| state.backlogs[side].has_ended = true);
                })?;
                // A failure is noted before the new pipe closes, which would look like its end.
                pair.spawn(move |pair| pair.note(pair.feed(side, &inlet)))?;
            }
        }
        Ok(relays)
    }

    /// The outcome of reading the relayed pipes, unless a relay has failed and cut one short.
    pub fn check<T>(&self, outcome: Result<T>) -> Result<T> {
        self.pairs.iter().find_map(|pair| lock(&pair.state).failure.take()).map_or(outcome, Err)
    }
}

impl Drop for Relays {
    fn drop(&mut self) {
        self.pairs.iter().for_each(|pair| pair.change(|state| state.is_abandoned = true));
    }
}

impl RelayPair {
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) -> Result<()> {
        let pair = self.clone();
        let thread = thread::Builder::new().spawn(move || work(&pair));
        thread.map(drop).map_err(|cause| Error::Threads { threads: 4, cause: cause.to_string() })
    }

    fn change(&self, change: impl FnOnce(&mut RelayState)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }

    fn note(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.change(|state| _ = state.failure.get_or_insert(error));
        }
    }

    /// Moves a pipe's bytes to its backlog.
    fn drain(&self, side: usize, source: &Source) -> Result<()> {
        let mut pipe = source.open()?;
        let mut buffer = vec![0; STEP];
        let mut allowed = IN_MEMORY - STEP;
        loop {
            let count = match pipe.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome.in_file(&source.name)?,
            };
            let mut state = self.wait_for_room(side, &mut allowed);
            if state.is_abandoned {
                return Ok(());
            }
            let own = &mut state.backlogs[side];
            let bytes =
                own.bytes.get_or_insert_with(|| spooled_tempfile_in(IN_MEMORY, &self.folder));
            bytes.write_all(&buffer[..count]).in_scratch(&self.folder)?;
            own.len += count;
            own.received += count as u64;
            self.changed.notify_all();
        }
    }

    /// Waits until a backlog has fewer bytes than are `allowed`, which it raises if need be.
    fn wait_for_room(&self, side: usize, allowed: &mut usize) -> MutexGuard<'_, RelayState> {
        let mut state = lock(&self.state);
        loop {
            let other = &state.backlogs[1 - side];
            let dry_at = other.is_dry().then_some(other.received);
            let is_full = |state: &mut RelayState| {
                state.backlogs[side].len >= *allowed && !state.is_abandoned
            };
            let waited = self.changed.wait_timeout_while(state, PATIENCE, is_full);
            let (guard, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            state = guard;
            if !wait.timed_out() {
                return state;
            }
            if dry_at == Some(state.backlogs[1 - side].received) {
                *allowed = allowed.saturating_mul(2);
            }
        }
    }

    /// Moves a backlog's bytes to the new pipe.
    fn feed(&self, side: usize, mut inlet: &PipeWriter) -> Result<()> {
        loop {
            let mut state = lock(&self.state);
            state.backlogs[side].is_idle = true;
            let is_dry =
                |state: &mut RelayState| state.backlogs[side].is_dry() && !state.is_abandoned;
            let mut state =
                self.changed.wait_while(state, is_dry).unwrap_or_else(PoisonError::into_inner);
            let own = &mut state.backlogs[side];
            let Some(mut bytes) = own.bytes.take() else { return Ok(()) };
            own.len = 0;
            own.is_idle = false;
            drop(state);
            self.changed.notify_all();
            let copied = bytes.rewind().and_then(|()| {
                io::copy(&mut io::BufReader::with_capacity(STEP, bytes), &mut inlet)
            });
            copied.in_scratch(&self.folder)?;
        }
    }
}
