//! The bytes of host memory that every job has to allow for, whatever it computes.

const MIB: usize = 1 << 20;

/// The program, and the buffers that there is one of.
pub(crate) const PROGRAM: usize = 48 * MIB;
/// A GPU's driver, once it has started.
pub(crate) const GPU_DRIVER: usize = 368 * MIB;
/// A thread that decodes gzip beside others.
pub(crate) const DECODER: usize = 80 * MIB;
