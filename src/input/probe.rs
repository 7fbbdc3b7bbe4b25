//! Reading from memory, for the tests and the fuzzer.

use std::io::Write;
use std::sync::LazyLock;

use super::item::Item;
use super::needs::{CardState, Needs};
use super::options::Options;
use super::reads::Reads;
use super::source::Source;
use crate::error::Result;
use crate::pipeline::pool;

/// The name of each record and its sequence in ACGTN, or the error's text.
pub type ReadOutcome = Result<Vec<(Vec<u8>, String)>, String>;

pub(crate) fn file(content: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    file
}

/// Opens this content as an input called `input`.
pub(crate) fn reads(content: &[u8], options: Options) -> Result<Reads> {
    let file = file(content);
    let mut source = Source::new(file.path())?;
    source.name = "input".into();
    Reads::open(vec![source], options)
}

pub(crate) fn chunks_of(chunk_size: usize) -> Options {
    Options { chunk_size, ..Options::default() }
}

pub(super) fn read(content: &[u8], options: Options) -> ReadOutcome {
    records(&reads(content, options).map_err(|error| error.to_string())?, CardState::Absent)
}

pub(super) fn records(reads: &Reads, card: CardState) -> ReadOutcome {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| pool(2).unwrap());
    let mut records: Vec<(Vec<u8>, String)> = Vec::new();
    let needs = Needs { card, ..Needs::default() };
    let stages = reads.batches::<()>(needs).ordered(|Item { batch, .. }| {
        for row in 0..batch.rows() {
            if row > 0 || !batch.is_resumed() {
                records.push((batch.name(row).to_vec(), String::new()));
            }
            records.last_mut().unwrap().1 +=
                str::from_utf8(&batch.letters()[batch.row(row)]).unwrap();
        }
        Ok(())
    });
    stages.run(&POOL).map_err(|error| error.to_string())?;
    Ok(records)
}

/// What the content reads as, in chunks of this size.
pub fn read_in_chunks(content: &[u8], size: usize) -> ReadOutcome {
    read(content, chunks_of(size))
}
