//! A look at the start of a file, before it is read in earnest.

use std::sync::Mutex;

use super::container::Container;
use super::item::Item;
use super::needs::Needs;
use super::options::Options;
use super::reads::Reads;
use super::source::Source;
use crate::pipeline::lock;

/// The bytes that are parsed at a time.
const CHUNK: usize = 1 << 14;
/// A record that runs over this many batches is a chromosome, and no read.
const MOST_BATCHES: usize = 256;

/// The first records of a FASTA or FASTQ file.
pub(crate) struct Head {
    pub container: Container,
    /// The headers, without their `>` or `@`.
    pub headers: Vec<Vec<u8>>,
}

impl Head {
    /// Reads up to `records` headers, for as long as each `is_wanted`.
    ///
    /// A pipe gives `None`, since a look would use it up. So do other containers, and a file with a
    /// fault, which is reported when the file is read.
    pub fn of(
        source: &Source,
        records: usize,
        is_wanted: impl Fn(Container, &[u8]) -> bool + Sync,
    ) -> Option<Self> {
        let reads = open(source)?;
        let container = reads
            .container()
            .filter(|container| matches!(container, Container::Fasta | Container::Fastq))?;
        let found = Mutex::new((Vec::<Vec<u8>>::new(), 0));
        let has_enough = || {
            let (headers, batches) = &*lock(&found);
            let is_unwanted = headers.iter().any(|header| !is_wanted(container, header));
            is_unwanted || headers.len() >= records || *batches >= MOST_BATCHES
        };
        let collect = |Item { batch, .. }: &mut Item<()>| {
            let (headers, batches) = &mut *lock(&found);
            let rows = usize::from(batch.is_resumed())..batch.rows();
            headers.extend(rows.take(records - headers.len()).map(|row| batch.header(row).into()));
            *batches += 1;
            Ok(())
        };
        let stages = reads.batches(Needs::default()).until(has_enough).ordered(collect);
        stages.run_here().ok()?;
        let headers = std::mem::take(&mut lock(&found).0);
        Some(Self { container, headers })
    }
}

impl Container {
    /// The container of a regular file, if it can be told.
    pub fn of(source: &Source) -> Option<Self> {
        open(source)?.container()
    }
}

fn open(source: &Source) -> Option<Reads> {
    let options = Options { chunk_size: CHUNK, ..Options::default() };
    source.can_be_read_again().then(|| Reads::open(vec![source.clone()], options).ok())?
}
