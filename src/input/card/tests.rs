//! The card against the host, which is the reference for both inflating and parsing.

mod inflating;
mod parsing;
