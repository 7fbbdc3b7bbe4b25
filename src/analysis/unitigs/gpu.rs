//! Compaction on a card, from the neighbours to the text. The host only queues kernels and writes
//! the bytes. Freeing memory waits for the card, so all of it is kept to the end.

mod layout;
mod links;
mod rank;
mod text;

use super::budget::UnitigBudget;
use super::compacted::Compacted;
use super::format::UnitigFormat;
use crate::error::Result;
use crate::gpu::Stream;
use crate::output::{Downloader, Output};
use crate::resources::Runtime;
use crate::table::CardIndex;
use links::SortedUnitigs;
use rank::Ranking;
use text::CardText;

/// The most bytes that are written at once.
const PIECE: usize = 1 << 29;

/// The unitigs' text on a card.
pub(super) struct Unitigs {
    stream: Stream,
    text: CardText,
    sorted: SortedUnitigs,
    _ranking: Ranking,
}

pub(super) fn compact(
    index: &CardIndex,
    k: usize,
    format: UnitigFormat,
    budget: &UnitigBudget,
    runtime: Runtime,
) -> Result<Unitigs> {
    assert!(k < 64, "the kernels hold a k-mer in two words");
    index.gpu.while_loading(&[&rank::MODULES[0], &text::MODULES[0]], || {
        let mut stream = Stream::new(index.gpu)?;
        let nodes = links::link(&stream, index)?;
        let ranking = Ranking::new(&mut stream, nodes, budget)?;
        runtime.monitor.check()?;
        let sorted = SortedUnitigs::new(&mut stream, index, k, &ranking)?;
        let text = CardText::new(&mut stream, &ranking, &sorted, k, format)?;
        Ok(Unitigs { stream, text, sorted, _ranking: ranking })
    })
}

impl Compacted for Unitigs {
    fn sizes(&mut self) -> Result<Vec<u32>> {
        let mut sizes = Vec::new();
        self.stream.download(self.sorted.sizes.all(), &mut sizes).map(|()| sizes)
    }

    fn write(&self, output: &mut Output, runtime: Runtime) -> Result<()> {
        let mut downloader = Downloader::new(self.stream.gpu, runtime.threads());
        // A piece of a file is mapped while it is filled, and so counts as memory of the host too.
        for piece in self.text.bytes().chunks(PIECE.min(runtime.host_memory()?.div_ceil(16))) {
            runtime.monitor.check()?;
            output.write_from_card(piece, &mut downloader)?;
        }
        Ok(())
    }
}
