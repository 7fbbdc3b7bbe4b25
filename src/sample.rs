//! What the user gave: which files belong together, whether they are reads or assembled, and which
//! of their k-mers are solid.

pub(crate) mod mates;
mod name;
