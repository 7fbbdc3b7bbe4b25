//! The flags that say how the bytes of reads become bases.

use clap::Args;

use crate::input::Parsing;

#[derive(Args)]
pub(super) struct ParsingFlags {
    /// Break sequences at bases below this Phred quality
    #[arg(long, value_name = "Q", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=93))]
    min_quality: u8,
}

impl ParsingFlags {
    pub fn resolve(&self) -> Parsing {
        Parsing { min_quality: self.min_quality }
    }
}
