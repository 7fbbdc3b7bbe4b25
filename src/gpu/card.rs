//! The cards that the driver lists.

use cudarc::driver::result::device;
use cudarc::driver::sys::{CUdevice, CUdevice_attribute};

use super::driver::{Driver, DriverOutcome};
use crate::error::{Error, Result};

const OLDEST_CAPABILITY: (i32, i32) = (7, 5);

/// What the driver tells of a card before it is started.
#[derive(Clone)]
pub(crate) struct CardInfo {
    pub number: usize,
    pub name: String,
    /// The total memory, in bytes.
    pub memory: usize,
    /// The compute capability, major and minor.
    pub capability: (i32, i32),
    /// The number of streaming multiprocessors.
    pub processors: usize,
    pub(super) device: CUdevice,
}

impl CardInfo {
    /// Every card, or the reason that there is none.
    pub fn all() -> Result<Vec<Self>> {
        Driver::start()?;
        let count = device::get_count().doing("the NVIDIA driver cannot start")?;
        if count <= 0 {
            return Err(Error::Device("the NVIDIA driver finds no card".into()));
        }
        (0..count).map(Self::describe).collect()
    }

    fn describe(number: i32) -> Result<Self> {
        const QUERYING: &str = "cannot query a GPU";
        let device = device::get(number).doing(QUERYING)?;
        // SAFETY: the device came from the driver.
        let attribute = |which| unsafe { device::get_attribute(device, which) }.doing(QUERYING);
        Ok(Self {
            number: number as usize,
            // SAFETY: as above.
            memory: unsafe { device::total_mem(device) }.doing(QUERYING)?,
            name: device::get_name(device).doing(QUERYING)?,
            capability: (
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            processors: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                as usize,
            device,
        })
    }

    /// The card's free memory, within a few percent, once started and with no other program on it.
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
