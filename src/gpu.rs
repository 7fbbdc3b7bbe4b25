//! The GPU: the driver, memory, streams and the device-wide primitives.

mod buffer;
mod card;
mod choice;
mod constant;
mod copiers;
mod crc;
mod driver;
pub(crate) mod kernel;
mod pool;
mod reduce;
mod scan;
mod sort;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::ptr::null;
use std::sync::{Arc, Mutex};

pub use buffer::{Buffer, Span};
pub(crate) use card::Card;
pub use choice::Choice;
pub(crate) use choice::LEAST_MEMORY;
pub(crate) use constant::{constant, read_constant};
pub(crate) use copiers::{Copiers, LazyStream};
pub(crate) use crc::Crc32;
pub(crate) use kernel::kernels;
pub use kernel::{Grid, Module};
pub(crate) use pool::{BufferPool, PooledBuffer};
pub use reduce::{Frame, Number, Reduce, Totals};
pub use scan::{Scan, Sums};
pub use sort::Sort;
pub(crate) use stream::SLOT;
pub use stream::Stream;

use crate::error::{Error, Result};
use crate::pipeline::lock;

use driver::{Driver, Handle};

/// A card that is ready for work. It stays so until the process ends.
pub struct Gpu {
    pub(crate) card: Card,
    context: Handle,
    /// Each has a lock of its own, which is held while the driver compiles it.
    modules: Mutex<HashMap<&'static str, Arc<Mutex<Handle>>>>,
    /// By the names of module and kernel. Asking the driver again would queue behind other threads.
    functions: Mutex<HashMap<(&'static str, &'static str), Handle>>,
}

impl Gpu {
    /// Starts the card of this number. Without one, it takes a card that this process has started
    /// already, or else the one with the most free memory.
    pub fn open(number: Option<usize>) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Gpu>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        let is_wanted = |card: &Card| number.is_none_or(|number| number == card.number);
        if let Some(gpu) = open.iter().find(|gpu| is_wanted(&gpu.card)) {
            return Ok(gpu);
        }
        let mut cards = Card::all()?;
        let last = cards.len() - 1;
        cards.retain(is_wanted);
        let gpu = match cards.len() {
            0 => Err(Error::Device(format!("there is no such GPU: the last is gpu:{last}"))),
            1 => Self::start(cards.remove(0)),
            _ => Self::start_emptiest(cards),
        }?;
        let gpu = &*Box::leak(Box::new(gpu));
        open.push(gpu);
        Ok(gpu)
    }

    /// The card with the most free memory, or the first one's failure if none starts.
    ///
    /// Only a card that has been started tells its free memory, and that takes long. So a card is
    /// passed over if it cannot have clearly more than the best so far.
    fn start_emptiest(cards: Vec<Card>) -> Result<Self> {
        let mut best = None;
        let mut most_free = 0;
        let mut failure = None;
        for card in cards {
            if best.is_some() && card.most_free_memory() <= most_free {
                continue;
            }
            match Self::start(card).and_then(|gpu| Ok((gpu.free_memory()?, gpu))) {
                Ok((free, gpu)) if best.is_none() || free > most_free => {
                    best = Some(gpu);
                    most_free = free;
                }
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        best.ok_or_else(|| failure.expect("each card has started or failed"))
    }

    fn start(card: Card) -> Result<Self> {
        card.check()?;
        let driver = card.driver;
        // Threads that wait for the card then leave their cores to those that feed it. This fails
        // harmlessly if the program that uses superk has started the card already.
        let flags = driver::CONTEXT_YIELDS_WHILE_WAITING;
        // SAFETY: the device came from the driver.
        _ = unsafe { (driver.cuDevicePrimaryCtxSetFlags_v2)(card.device, flags) };
        let mut context = Handle::NONE;
        // SAFETY: as above, and the call writes one handle.
        unsafe { (driver.cuDevicePrimaryCtxRetain)(&mut context, card.device) }
            .doing(format_args!("cannot start {}", card.name))?;
        Ok(Self { card, context, modules: Mutex::default(), functions: Mutex::default() })
    }

    /// The card's model.
    pub fn name(&self) -> &str {
        &self.card.name
    }

    /// Points this thread's driver calls at this card.
    fn bind(&self) -> Result<&'static Driver> {
        let driver = self.card.driver;
        // SAFETY: the context lives as long as `self`.
        unsafe { (driver.cuCtxSetCurrent)(self.context) }.doing("cannot reach the GPU")?;
        Ok(driver)
    }

    pub(crate) fn free_memory(&self) -> Result<usize> {
        let driver = self.bind()?;
        let mut free = 0;
        // SAFETY: the call writes two integers.
        unsafe { (driver.cuMemGetInfo_v2)(&mut free, &mut 0) }
            .doing("cannot query the GPU's memory")?;
        Ok(free)
    }

    /// The blocks for a kernel whose threads each take many of this many items.
    pub(crate) fn blocks_for(&self, items: usize) -> usize {
        items.div_ceil(1 << 12).min(8 * self.card.processors)
    }

    /// Loads modules now instead of at their first launch. Other threads go on launching
    /// meanwhile, and wait only for a module that they need.
    pub fn load(&self, modules: &[Module]) -> Result<()> {
        modules.iter().try_for_each(|module| self.module(module).map(drop))
    }

    /// Does some work while other threads load the modules that it will need. The driver compiles
    /// a module when it first meets it. One that cannot be loaded fails at its launch.
    pub(crate) fn while_loading<T>(&self, modules: &[&Module], work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            for module in modules {
                _ = std::thread::Builder::new().spawn_scoped(scope, || self.module(module).is_ok());
            }
            work()
        })
    }

    fn module(&self, module: &Module) -> Result<Handle> {
        let unloaded = || Arc::new(Mutex::new(Handle::NONE));
        let slot = lock(&self.modules).entry(module.name).or_insert_with(unloaded).clone();
        let mut loaded = lock(&slot);
        if !loaded.is_some() {
            *loaded = self.compile(module)?;
        }
        Ok(*loaded)
    }

    /// The driver compiles libraries side by side, but plain modules only one at a time.
    fn compile(&self, module: &Module) -> Result<Handle> {
        let driver = self.bind()?;
        let image = CString::new(module.ptx).expect("PTX has no NUL");
        let doing = format!("cannot load the {} kernels", module.name);
        let mut library = Handle::NONE;
        let mut handle = Handle::NONE;
        // SAFETY: the image is PTX text that ends with a NUL, which the driver copies. There are no
        // options, and each call writes one handle.
        unsafe {
            (driver.cuLibraryLoadData)(
                &mut library,
                image.as_ptr(),
                null(),
                null(),
                0,
                null(),
                null(),
                0,
            )
            .doing(&doing)?;
            (driver.cuLibraryGetModule)(&mut handle, library).doing(&doing)?;
        }
        Ok(handle)
    }

    fn function(&self, module: &Module, name: &'static str) -> Result<Handle> {
        let key = (module.name, name);
        if let Some(&function) = lock(&self.functions).get(&key) {
            return Ok(function);
        }
        let module = self.module(module)?;
        let symbol = CString::new(name).expect("a name has no NUL");
        let mut function = Handle::NONE;
        // SAFETY: modules are never unloaded, and the name ends with a NUL.
        unsafe { (self.card.driver.cuModuleGetFunction)(&mut function, module, symbol.as_ptr()) }
            .doing(format_args!("cannot find kernel {name}"))?;
        lock(&self.functions).insert(key, function);
        Ok(function)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: this matches the retain in `start`. Buffers and streams borrow their card forever,
        // so one that is dropped has none.
        _ = unsafe { (self.card.driver.cuDevicePrimaryCtxRelease_v2)(self.card.device) };
    }
}

/// Where a command computes.
#[derive(Clone, Copy)]
pub(crate) enum Device {
    Cpu,
    Gpu(&'static Gpu),
}

impl Device {
    /// The choice that names just this device.
    pub fn choice(self) -> Choice {
        match self {
            Self::Cpu => Choice::Cpu,
            Self::Gpu(gpu) => Choice::Gpu(Some(gpu.card.number)),
        }
    }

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
