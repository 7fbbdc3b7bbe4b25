//! Where results go: files that appear only when complete, pipes and standard output.

mod card;
mod codec;
mod compressor;
mod csv;
mod destination;
mod destinations;
mod extension;
mod file;
mod folder;
mod mapped;
mod piece;
mod replacement;
mod scratch;
mod sink;
mod text;
mod unfinished;

pub(crate) use card::Downloader;
pub(crate) use codec::Codec;
pub(crate) use compressor::{Compressor, DeflatingJob};
pub use destinations::Destinations;
pub use extension::{check_extension, format_of};
pub use file::Output;
pub(crate) use folder::Folder;
pub(crate) use mapped::{MAPPING, Place};
pub(crate) use piece::Piece;
pub(crate) use scratch::{InScratch, ScratchIn, scratch_file};
pub use sink::Sink;
pub(crate) use text::{DIGITS, Line, SLACK, Text};
#[cfg(feature = "cli")]
pub(crate) use unfinished::remove_all;
#[cfg(feature = "cli")]
pub use unfinished::remove_unfinished_on_signals;
