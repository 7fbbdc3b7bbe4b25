//! Summarizes a stream of values, and writes their densities on the way.

use super::blocks::Carrier;
use super::job::NumericJob;
use super::normal::Normal;
use super::summary::ValueSummary;
use super::writer::ValueWriter;
use crate::error::{Error, Result};
use crate::output::Piece;

impl NumericJob<'_> {
    /// Summarizes the values, as floats if `floats`. On the way it can write their densities, for
    /// which they must be floats.
    pub fn summarize(
        self,
        floats: bool,
        densities: Option<(Normal, ValueWriter)>,
    ) -> Result<ValueSummary> {
        let (normal, mut writer) = densities.unzip();
        let (layout, mut total) =
            (writer.as_ref().map(|writer| writer.layout), ValueSummary::default());
        self.blocks(floats)
            .parallel_with(
                || self.engine(),
                |engine, item: &mut Carrier<(ValueSummary, Piece)>| {
                    let (block, (summary, piece)) = (&mut item.work.1.block, &mut item.work.1.work);
                    engine.load(block)?;
                    *summary = engine.summarize(block)?;
                    let Some((normal, layout)) = normal.zip(layout) else { return Ok(()) };
                    engine.densities(block, normal)?;
                    layout.render(&block.numbers, piece)
                },
            )
            .ordered(|item| {
                let (block, (summary, piece)) = (&item.work.1.block, &item.work.1.work);
                total = total.merge(*summary);
                writer.as_mut().map_or(Ok(()), |writer| writer.write(&block.numbers, piece))
            })
            .run(self.pool)?;
        self.values.require_some(total.count)?;
        writer.map_or(Ok(()), ValueWriter::finish)?;
        match total.spread(None).is_finite() {
            true => Ok(total),
            false => Err(Error::input(
                self.values.name(),
                "overflow: the spread is too large for a double",
            )),
        }
    }
}
