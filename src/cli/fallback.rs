//! Under `--device auto`, a command whose card fails is run again on the CPU, as long as nobody can
//! have seen a result and every input can be read again.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::gpu::{Choice, Device};
use crate::input::Source;
use crate::output::Output;
use crate::pipeline::lock;

/// What the command has done so far. It outlives the command's context.
struct Attempt {
    /// The card that `auto` took.
    gpu: Option<Device>,
    reads_a_pipe: bool,
    /// For each output, whether any of it can be seen.
    shown: Vec<Arc<AtomicBool>>,
    is_second: bool,
}

static ATTEMPT: Mutex<Attempt> =
    Mutex::new(Attempt { gpu: None, reads_a_pipe: false, shown: Vec::new(), is_second: false });

pub(super) fn run(command: impl Fn() -> Result<()>) -> Result<()> {
    let Err(error) = command() else { return Ok(()) };
    let mut attempt = lock(&ATTEMPT);
    let is_repeatable =
        !attempt.reads_a_pipe && !attempt.shown.iter().any(|shown| shown.load(Relaxed));
    match (&error, attempt.gpu) {
        (Error::Device(_) | Error::OutOfMemory(_) | Error::Internal(_), Some(gpu))
            if is_repeatable =>
        {
            super::warn(format_args!("using the CPU, since {gpu} failed: {error}"));
            attempt.is_second = true;
            drop(attempt);
            command()
        }
        _ => Err(error),
    }
}

/// What `--device` comes to in this attempt.
pub(super) fn choice(given: Choice) -> Choice {
    if lock(&ATTEMPT).is_second { Choice::Cpu } else { given }
}

pub(super) fn note_device(choice: Choice, device: Device) {
    if let (Choice::Auto, Device::Gpu(_)) = (choice, device) {
        lock(&ATTEMPT).gpu = Some(device);
    }
}

pub(super) fn note_input(source: &Source) {
    lock(&ATTEMPT).reads_a_pipe |= !source.can_be_read_again();
}

pub(super) fn note_output(output: &Output) {
    lock(&ATTEMPT).shown.push(output.is_shown.clone());
}
