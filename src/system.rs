//! The few things that superk asks of the operating system directly.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};

use crate::error::{Error, Result};

/// Grows a pipe's buffer to 1 MiB, which saves most of its wake-ups. Other files are unaffected.
pub(crate) fn enlarge_pipe(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and this request takes a number, not a pointer.
    unsafe {
        libc::fcntl(file.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20);
    }
}

/// Closes a file. Network file systems report a full disk only here, and `drop` would hide it.
pub(crate) fn close(file: File) -> io::Result<()> {
    // SAFETY: the file gives up its descriptor, so it is closed exactly once.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The bytes of memory that the machine has, or that this process's control group allows.
pub(crate) fn memory() -> Result<usize> {
    let mut system = sysinfo::System::new()
        .map_err(|error| Error::Device(format!("cannot tell the size of memory: {error}")))?;
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok().and_then(|id| {
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), false);
        system.process(id)?.cgroup_limits()
    });
    Ok(own.map_or(system.total_memory(), |limits| limits.total_memory) as usize)
}
