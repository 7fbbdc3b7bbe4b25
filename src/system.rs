//! The few things that superk asks of the operating system directly.

mod cgroup;

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};

/// Grows a pipe's buffer to 1 MiB, which saves most of its wake-ups. Other files are unaffected.
pub(crate) fn enlarge_pipe(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and this request takes a number, not a pointer.
    unsafe {
        libc::fcntl(file.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20);
    }
}

/// Reserves disk space without changing the file's length. If there is none, a write will say so.
pub(crate) fn reserve(file: &File, bytes: Range<u64>) {
    let (start, length) = (bytes.start as libc::off_t, (bytes.end - bytes.start) as libc::off_t);
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call takes only numbers.
    unsafe {
        libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, start, length);
    }
}

/// Takes disk space for these bytes, and makes the file that long. Returns whether it could.
pub(crate) fn allocate(file: &File, bytes: Range<u64>) -> bool {
    // Passing `ulimit -f` would raise a signal.
    if soft_limit(libc::RLIMIT_FSIZE).is_some_and(|limit| bytes.end > limit) {
        return false;
    }
    let start = bytes.start as libc::off_t;
    let length = (bytes.end - bytes.start) as libc::off_t;
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call takes only numbers.
    return unsafe { libc::fallocate(file.as_raw_fd(), 0, start, length) } == 0;
    #[cfg(not(target_os = "linux"))]
    false
}

/// Whether a file lies on a common local file system. Those of a network are slow to fill through a
/// mapping, and can fail where a store cannot say so.
pub(crate) fn is_local(file: &File) -> bool {
    use libc::{EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC};
    let local = [EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC];
    rustix::fs::fstatfs(file).is_ok_and(|system| local.contains(&system.f_type))
}

/// Has the system begin to fetch the first bytes of a file.
pub(crate) fn read_soon(file: &File, bytes: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call takes only numbers.
    unsafe {
        libc::posix_fadvise(file.as_raw_fd(), 0, bytes as libc::off_t, libc::POSIX_FADV_WILLNEED);
    }
}

/// Returns whether a read would not block, at the latest after this time.
pub(crate) fn wait_for_input(file: &File, longest: Duration) -> bool {
    let mut wanted = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the call reads and writes the one struct that it is given.
    unsafe { libc::poll(&mut wanted, 1, longest.as_millis() as libc::c_int) > 0 }
}

/// A new file in this folder that has no name until it is linked, if the system has such files.
pub(crate) fn unnamed_file(folder: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::OpenOptionsExt;
        let file =
            File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder);
        file.ok().filter(|file| Path::new(&descriptor_path(file)).exists())
    }
    #[cfg(not(target_os = "linux"))]
    None
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Gives an unnamed file a name that no other has.
pub(crate) fn link(file: &File, path: &Path) -> io::Result<()> {
    let from = CString::new(descriptor_path(file))?;
    let to = CString::new(path.as_os_str().as_bytes())?;
    let here = libc::AT_FDCWD;
    // SAFETY: both strings end in a zero and outlive the call, which only reads them.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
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

/// The bytes of memory that the machine has, or that this process's control group or `ulimit` allows.
pub(crate) fn memory() -> Result<usize> {
    let mut system = sysinfo::System::new()
        .map_err(|error| Error::OutOfMemory(format!("cannot tell the size of memory: {error}")))?;
    system.refresh_memory();
    // Much of the address space is reserved and never used.
    let limits = [cgroup::memory_limit(), address_space().map(|bytes| bytes / 2)];
    Ok(limits.into_iter().flatten().fold(system.total_memory(), u64::min) as usize)
}

/// The bytes that `ulimit -v` and `ulimit -d` allow, if either is set. It allocates nothing.
pub(crate) fn address_space() -> Option<u64> {
    address_limits().into_iter().flatten().min()
}

/// The bytes that `ulimit -v` allows, and those that `ulimit -d` does. It allocates nothing.
pub(crate) fn address_limits() -> [Option<u64>; 2] {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(soft_limit)
}

/// The limit on a resource, if one is set. C libraries differ in the type of its number.
fn soft_limit(resource: impl Into<i64>) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call only fills the struct.
    unsafe { libc::getrlimit(resource.into() as _, &mut limit) };
    Some(limit.rlim_cur).filter(|&bytes| bytes != libc::RLIM_INFINITY)
}

/// Hands back to the system what this thread and those of the pool have freed. An idle thread would
/// keep that, while later work on other threads takes its own.
pub(crate) fn release_freed_memory(pool: &rayon::ThreadPool) {
    pool.broadcast(|_| release_freed_by_thread());
    release_freed_by_thread();
}

/// Hands back to the system what this thread has freed. Only the command's allocator needs it.
pub(crate) fn release_freed_by_thread() {
    #[cfg(feature = "cli")]
    // SAFETY: any thread may call it at any time, and it touches only memory that is free.
    unsafe {
        libmimalloc_sys::mi_collect(true);
    }
}

/// The most files that this process may have open.
pub(crate) fn open_file_limit() -> usize {
    // SAFETY: the call takes only a number.
    unsafe { libc::sysconf(libc::_SC_OPEN_MAX) }.try_into().unwrap_or(usize::MAX)
}

/// Raises the limit on open files as far as this process may.
pub(crate) fn allow_open_files() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the first call fills the struct, and the second only reads it.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            libc::setrlimit(
                libc::RLIMIT_NOFILE,
                &libc::rlimit { rlim_cur: limit.rlim_max, ..limit },
            );
        }
    }
}
