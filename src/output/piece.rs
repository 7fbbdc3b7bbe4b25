//! Output that is made in parallel.

use super::codec::Codec;
use super::text::Text;
use crate::error::{InFile, Result};

/// A stretch of output, filled and compressed on one thread and written in order by another.
#[derive(Default)]
pub(crate) struct Piece {
    pub text: Text,
    /// Room for the compressed text.
    pub(super) member: Vec<u8>,
}

impl Piece {
    /// Makes the piece ready for `Output::write_piece`.
    pub fn compress(&mut self, codec: Codec) -> Result<()> {
        if codec != Codec::None && self.text.len() > 0 {
            codec.compress(self.text.bytes(), &mut self.member).in_file("output")?;
            self.text.clear();
            self.text.push(&self.member);
        }
        Ok(())
    }
}
