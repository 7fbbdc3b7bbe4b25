//! BGZF text that lacks its end block.
//!
//! Some sequencers write FASTQ so. But `samtools fastq` ends every block with a whole record, so a
//! file of its that was cut between blocks shows no broken one. It starts a new block only when the
//! next record does not fit, so a last block that had room to spare was a writer's last.

use super::chunk::Chunk;
use super::fastx::FastxFormat;
use super::gzip::Fault;
use crate::error::{Error, Result, Setting};

/// The most bytes of content that writers put in a block.
const BLOCK: u64 = 0xff00;

pub(super) const SEEMS_WHOLE: &str =
    "the BGZF end block is missing; the last record is whole, but check that the file is complete";
pub(super) const MAY_BE_CUT: &str = "the BGZF end block is missing, so reads may be missing too";

/// The warning or the error, if this confirmed chunk ends such a text.
pub(super) fn judge(chunk: &Chunk, allow_truncated: bool) -> Result<Option<&'static str>> {
    let Some(last_size) = chunk.unended_block else { return Ok(None) };
    if chunk.format == FastxFormat::Fastq && last_size + chunk.longest_record as u64 <= BLOCK {
        Ok(Some(SEEMS_WHOLE))
    } else if allow_truncated {
        Ok(Some(MAY_BE_CUT))
    } else {
        let fault = Fault::NoEndBlock { last_size };
        Err(Error::refusal(&chunk.file, fault, &[Setting::AllowTruncated]))
    }
}
