//! The GPU: the driver, memory, streams and the device-wide primitives.

mod buffer;
mod reduce;
mod scan;
mod sort;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::sync::Mutex;

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{DriverError, result, sys};

pub use buffer::{Buffer, Span};
pub use reduce::{Frame, Number, Reduce, Totals};
pub use scan::{Scan, Sums};
pub use sort::Sort;
pub(crate) use stream::SLOT;
pub use stream::Stream;

use crate::error::{Error, Result};
use crate::pipeline::lock;

/// CUDA 12.0, which came with driver 525.
const OLDEST_DRIVER: i32 = 12000;
const OLDEST_CARD: (i32, i32) = (7, 5);

/// The kernels of one source file, which the driver compiles when the first of them is launched.
pub struct Module {
    pub name: &'static str,
    pub ptx: &'static str,
}

macro_rules! module {
    ($name:literal) => {
        $crate::gpu::Module {
            name: $name,
            ptx: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $name, ".ptx")),
        }
    };
}

pub(crate) use module;

/// A handle that the driver gave out.
#[derive(Clone, Copy)]
struct Handle<T>(T);

// SAFETY: the driver API is thread-safe, and its handles are opaque: Rust never reads through them.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

trait Explain<T> {
    /// Says what was being done when the driver failed.
    fn doing(self, what: impl fmt::Display) -> Result<T>;
}

impl<T> Explain<T> for Result<T, DriverError> {
    fn doing(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|error| {
            let text =
                error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
            Error::Device(format!("{what}: {text} ({:?})", error.0))
        })
    }
}

/// A card as the driver lists it.
#[derive(Clone)]
pub(crate) struct Card {
    pub number: usize,
    pub name: String,
    pub memory: usize,
    pub capability: (i32, i32),
    pub processors: usize,
    device: sys::CUdevice,
}

impl Card {
    /// Every card, or the reason that there is none.
    pub fn all() -> Result<Vec<Self>> {
        // SAFETY: this loads NVIDIA's driver library, whose initialisers are sound to run.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Device(
                "no NVIDIA driver is installed (libcuda.so was not found)".into(),
            ));
        }
        let mut version = 0;
        // SAFETY: the library is present, and the call writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }
            .result()
            .doing("the NVIDIA driver does not answer")?;
        if version < OLDEST_DRIVER {
            return Err(Error::Device(format!(
                "the NVIDIA driver is too old: it supports CUDA {}.{}, and superk needs 12.0 (driver 525)",
                version / 1000,
                version % 1000 / 10
            )));
        }
        let count = result::init().and_then(|()| result::device::get_count());
        match count.doing("the NVIDIA driver cannot start")? {
            0 => Err(Error::Device("the NVIDIA driver finds no card".into())),
            count => (0..count)
                .map(|number| Self::describe(number).doing("cannot query a GPU"))
                .collect(),
        }
    }

    fn describe(number: i32) -> Result<Self, DriverError> {
        let device = result::device::get(number)?;
        // SAFETY: the device came from the driver just now.
        let attribute = |attribute| unsafe { result::device::get_attribute(device, attribute) };
        Ok(Self {
            number: number as usize,
            name: result::device::get_name(device)?,
            // SAFETY: as above.
            memory: unsafe { result::device::total_mem(device) }?,
            capability: (
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            processors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            device,
        })
    }

    /// Fails if the kernels cannot run on this card.
    pub fn check(&self) -> Result<()> {
        let (major, minor) = self.capability;
        match self.capability >= OLDEST_CARD {
            true => Ok(()),
            false => Err(Error::Device(format!(
                "{} has compute capability {major}.{minor}, and superk needs 7.5",
                self.name
            ))),
        }
    }
}

/// A card that is ready for work. It stays so until the process ends.
pub struct Gpu {
    pub(crate) card: Card,
    context: Handle<sys::CUcontext>,
    modules: Mutex<HashMap<&'static str, Handle<sys::CUmodule>>>,
}

impl Gpu {
    /// Starts the card of this number, or the first that works.
    pub fn open(number: Option<usize>) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Gpu>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        let is_wanted = |card: &Card| number.is_none_or(|number| number == card.number);
        if let Some(gpu) = open.iter().find(|gpu| is_wanted(&gpu.card)) {
            return Ok(gpu);
        }
        let cards = Card::all()?;
        let mut failure =
            Error::Device(format!("there is no such GPU: the last is gpu:{}", cards.len() - 1));
        for card in cards.into_iter().filter(is_wanted) {
            match Self::start(card) {
                Ok(gpu) => {
                    let gpu = &*Box::leak(Box::new(gpu));
                    open.push(gpu);
                    return Ok(gpu);
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn start(card: Card) -> Result<Self> {
        card.check()?;
        // SAFETY: the device came from the driver, and the context is never released.
        let context = unsafe { result::primary_ctx::retain(card.device) };
        let context = Handle(context.doing(format_args!("cannot start {}", card.name))?);
        Ok(Self { card, context, modules: Mutex::default() })
    }

    /// The card's model.
    pub fn name(&self) -> &str {
        &self.card.name
    }

    /// Points this thread's driver calls at this card.
    fn bind(&self) -> Result<()> {
        // SAFETY: the context lives as long as the process.
        unsafe { result::ctx::set_current(self.context.0) }.doing("cannot reach the GPU")
    }

    pub(crate) fn free_memory(&self) -> Result<usize> {
        self.bind()?;
        Ok(result::mem_get_info().doing("cannot query the GPU's memory")?.0)
    }

    /// The blocks for a kernel whose threads each take many of this many items.
    pub(crate) fn blocks_for(&self, items: usize) -> usize {
        items.div_ceil(1 << 12).min(8 * self.card.processors)
    }

    fn load(&self, module: &Module) -> Result<Handle<sys::CUmodule>> {
        let mut modules = lock(&self.modules);
        if let Some(&loaded) = modules.get(module.name) {
            return Ok(loaded);
        }
        let image = CString::new(module.ptx).expect("PTX has no NUL");
        // SAFETY: the image is PTX text that ends with a NUL.
        let loaded = unsafe { result::module::load_data(image.as_ptr().cast()) };
        let loaded = loaded.doing(format_args!("cannot load the {} kernels", module.name))?;
        Ok(*modules.entry(module.name).or_insert(Handle(loaded)))
    }

    fn function(&self, module: &Module, name: &str) -> Result<sys::CUfunction> {
        let (loaded, text) = (self.load(module)?, CString::new(name).expect("a name has no NUL"));
        // SAFETY: modules are never unloaded.
        unsafe { result::module::get_function(loaded.0, text) }
            .doing(format_args!("cannot find kernel {name}"))
    }
}

/// Where a command computes.
#[derive(Clone, Copy)]
pub(crate) enum Device {
    Cpu,
    Gpu(&'static Gpu),
}

impl Device {
    /// As `--device` spells it.
    pub fn id(self) -> String {
        match self {
            Self::Cpu => "cpu".into(),
            Self::Gpu(gpu) => format!("gpu:{}", gpu.card.number),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "cpu ({})", crate::simd::Level::best()),
            Self::Gpu(gpu) => write!(formatter, "{} ({})", self.id(), gpu.card.name),
        }
    }
}
