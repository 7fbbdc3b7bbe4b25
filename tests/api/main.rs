//! The library as another program sees it.

mod counts;
mod released;
