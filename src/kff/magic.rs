//! The fixed bytes of a KFF header.

/// The bytes that a file begins and ends with.
pub(crate) const MAGIC: &[u8] = b"KFF";
/// superk's codes of the bases: A=0, C=1, G=2, T=3.
pub(super) const ENCODING: u8 = 0x1B;
