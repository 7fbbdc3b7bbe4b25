//! The functions of NVIDIA's driver that superk calls, loaded at run time.

#![allow(non_snake_case, reason = "the driver's own names")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::{fmt, ptr};

use libloading::Library;

use crate::error::{Error, Result};

/// Plain `libcuda.so` may be the toolkit's stub, which would hide a working driver.
const LIBRARY: &str = "libcuda.so.1";
/// CUDA 12.0, which came with driver 525.
const OLDEST_VERSION: c_int = 12000;

pub(super) const ATTRIBUTE_PROCESSORS: c_int = 16;
pub(super) const ATTRIBUTE_CAPABILITY_MAJOR: c_int = 75;
pub(super) const ATTRIBUTE_CAPABILITY_MINOR: c_int = 76;
pub(super) const CONTEXT_YIELDS_WHILE_WAITING: c_uint = 2;
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_WITHOUT_TIMING: c_uint = 2;

/// A context, library, module, function, stream or event.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Handle(*mut c_void);

// SAFETY: the driver is thread-safe, and its handles are opaque: Rust never reads through them.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NONE: Self = Self(ptr::null_mut());

    pub fn is_some(self) -> bool {
        !self.0.is_null()
    }
}

/// What a call returns. It is no enum, since every driver release adds codes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
#[repr(transparent)]
pub(super) struct Status(c_int);

impl Status {
    const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    const STUB_LIBRARY: Self = Self(34);
    const NO_DEVICE: Self = Self(100);

    /// Turns a failure into an error that says what was being done.
    pub fn doing(self, what: impl fmt::Display) -> Result<()> {
        if self == Self::SUCCESS {
            return Ok(());
        }
        let driver = Driver::get()?;
        let text = self.look_up(driver.cuGetErrorString).unwrap_or("unknown error".into());
        let name = self.look_up(driver.cuGetErrorName).unwrap_or(format!("code {}", self.0));
        Err(Error::Device(format!("{what}: {text} ({name})")))
    }

    fn look_up(
        self,
        call: unsafe extern "C" fn(Self, *mut *const c_char) -> Self,
    ) -> Option<String> {
        let mut text = ptr::null();
        // SAFETY: both look-ups take any code, and write one pointer.
        let is_known = unsafe { call(self, &mut text) } == Self::SUCCESS && !text.is_null();
        // SAFETY: the pointer is to a static string that ends with a NUL.
        is_known.then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
    }
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        pub(super) struct Driver {
            $(pub $name: unsafe extern "C" fn($($argument: $type),*) -> Status,)*
        }

        impl Driver {
            fn find_in(library: &'static Library) -> Result<Self, String> {
                Ok(Self { $($name: {
                    // SAFETY: the field has the function's type in `cuda.h`.
                    let symbol = unsafe { library.get(stringify!($name)) };
                    *symbol.map_err(|_| too_old(concat!("it lacks ", stringify!($name))))?
                },)* })
            }
        }
    };
}

functions! {
    fn cuGetErrorName(status: Status, name: *mut *const c_char);
    fn cuGetErrorString(status: Status, text: *mut *const c_char);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuInit(flags: c_uint);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut c_int, number: c_int);
    fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    fn cuDevicePrimaryCtxSetFlags_v2(device: c_int, flags: c_uint);
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    fn cuDevicePrimaryCtxRelease_v2(device: c_int);
    fn cuCtxSetCurrent(context: Handle);

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut u64, bytes: usize);
    fn cuMemFree_v2(address: u64);
    fn cuMemHostAlloc(pinned: *mut *mut u8, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(pinned: *mut u8);
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: Handle);
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: Handle);
    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle);
    fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle);

    fn cuStreamCreate(stream: *mut Handle, flags: c_uint);
    fn cuStreamSynchronize(stream: Handle);
    fn cuStreamDestroy_v2(stream: Handle);
    fn cuEventCreate(event: *mut Handle, flags: c_uint);
    fn cuEventRecord(event: Handle, stream: Handle);
    fn cuEventSynchronize(event: Handle);
    fn cuEventDestroy_v2(event: Handle);

    fn cuLibraryLoadData(
        library: *mut Handle,
        image: *const c_char,
        compiler_options: *const c_int,
        compiler_values: *const *const c_void,
        compiler_option_count: c_uint,
        options: *const c_int,
        values: *const *const c_void,
        option_count: c_uint
    );
    fn cuLibraryGetModule(module: *mut Handle, library: Handle);
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    fn cuLaunchKernel(
        function: Handle,
        blocks_x: c_uint,
        blocks_y: c_uint,
        blocks_z: c_uint,
        threads_x: c_uint,
        threads_y: c_uint,
        threads_z: c_uint,
        shared_bytes: c_uint,
        stream: Handle,
        arguments: *const *const c_void,
        extra: *const *const c_void
    );
}

fn too_old(evidence: &str) -> String {
    format!("the NVIDIA driver is too old: {evidence}, and superk needs CUDA 12.0 (driver 525)")
}

impl Driver {
    /// The library's functions. It is loaded once, and never unloaded.
    fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Driver, String>> = OnceLock::new();
        let loaded = LOADED.get_or_init(|| {
            // SAFETY: this is NVIDIA's driver library, whose initialisers are sound to run.
            let library = unsafe { Library::new(LIBRARY) };
            let library = library
                .map_err(|_| format!("no NVIDIA driver is installed ({LIBRARY} was not found)"))?;
            Self::find_in(Box::leak(Box::new(library)))
        });
        loaded.as_ref().map_err(|reason| Error::Device(reason.clone()))
    }

    /// Whether the machine lacks a driver or a card, as opposed to having one that fails.
    pub fn has_no_card() -> bool {
        let Ok(driver) = Self::get() else { return true };
        // SAFETY: the call may be repeated, from any thread.
        matches!(unsafe { (driver.cuInit)(0) }, Status::NO_DEVICE | Status::STUB_LIBRARY)
    }

    /// A driver that is recent enough and has been initialised.
    pub fn start() -> Result<&'static Self> {
        let driver = Self::get()?;
        let mut version = 0;
        // SAFETY: the call writes one integer.
        unsafe { (driver.cuDriverGetVersion)(&mut version) }
            .doing("the NVIDIA driver does not answer")?;
        if version < OLDEST_VERSION {
            let evidence = format!("it supports CUDA {}.{}", version / 1000, version % 1000 / 10);
            return Err(Error::Device(too_old(&evidence)));
        }
        // SAFETY: the call may be repeated, from any thread.
        unsafe { (driver.cuInit)(0) }.doing("the NVIDIA driver cannot start")?;
        Ok(driver)
    }
}
