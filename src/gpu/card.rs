//! The cards that the driver lists.

use std::ffi::{CStr, c_int};

use super::driver::{self, Driver};
use crate::error::{Error, Result};

const OLDEST_CAPABILITY: (i32, i32) = (7, 5);

/// A card as the driver lists it.
#[derive(Clone)]
pub(crate) struct Card {
    pub number: usize,
    pub name: String,
    pub memory: usize,
    pub capability: (i32, i32),
    pub processors: usize,
    pub(super) driver: &'static Driver,
    pub(super) device: c_int,
}

impl Card {
    /// Every card, or the reason that there is none.
    pub fn all() -> Result<Vec<Self>> {
        let driver = Driver::start()?;
        let mut count = 0;
        // SAFETY: the call writes one integer.
        unsafe { (driver.cuDeviceGetCount)(&mut count) }.doing("the NVIDIA driver cannot start")?;
        if count <= 0 {
            return Err(Error::Device("the NVIDIA driver finds no card".into()));
        }
        (0..count).map(|number| Self::describe(driver, number)).collect()
    }

    fn describe(driver: &'static Driver, number: c_int) -> Result<Self> {
        const QUERYING: &str = "cannot query a GPU";
        let mut device = 0;
        let mut memory = 0;
        let mut name = [0_u8; 256];
        // SAFETY: two calls write one integer each, and the name is given less room than it has.
        unsafe {
            (driver.cuDeviceGet)(&mut device, number).doing(QUERYING)?;
            (driver.cuDeviceTotalMem_v2)(&mut memory, device).doing(QUERYING)?;
            (driver.cuDeviceGetName)(name.as_mut_ptr().cast(), name.len() as c_int - 1, device)
                .doing(QUERYING)?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the call writes one integer.
            let status = unsafe { (driver.cuDeviceGetAttribute)(&mut value, attribute, device) };
            status.doing(QUERYING).map(|()| value)
        };
        Ok(Self {
            number: number as usize,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            memory,
            capability: (
                attribute(driver::ATTRIBUTE_CAPABILITY_MAJOR)?,
                attribute(driver::ATTRIBUTE_CAPABILITY_MINOR)?,
            ),
            processors: attribute(driver::ATTRIBUTE_PROCESSORS)? as usize,
            driver,
            device,
        })
    }

    /// What it has free, within a few percent, when it is started and no other program uses it.
    pub(super) fn most_free_memory(&self) -> usize {
        self.memory - self.memory / 20
    }

    /// Fails if the kernels cannot run on this card.
    pub fn check(&self) -> Result<()> {
        let (major, minor) = self.capability;
        match self.capability >= OLDEST_CAPABILITY {
            true => Ok(()),
            false => Err(Error::Device(format!(
                "{} has compute capability {major}.{minor}, and superk needs 7.5",
                self.name
            ))),
        }
    }
}
