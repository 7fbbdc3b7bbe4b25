//! Writes a whole table, from the card if it lies on one, and otherwise from a merge of its blocks.

use std::path::Path;

use super::{Entry, Format, Merge, Origin, Rendered, Table, TableWriter};
use crate::dna::with_words;
use crate::error::Result;
use crate::output::{Output, check_extension};
use crate::resources::{Resources, Runtime, Stage};

impl Table {
    /// Writes the table in the format that the path's extension names, or else as TSV. A further
    /// `.gz`, `.bgz`, `.bz2`, `.xz` or `.zst` compresses. The file appears only when complete.
    ///
    /// # Errors
    /// [`Usage`](crate::Error::Usage) if the extension names another format or compression, such as
    /// `.csv`, [`Io`](crate::Error::Io) if the file cannot be written, and any error of reading the
    /// table.
    pub fn save(&self, path: impl AsRef<Path>, resources: &Resources) -> Result<()> {
        let format = Format::of(path.as_ref()).unwrap_or_default();
        self.save_as(path, format, resources)
    }

    /// Writes the table as [`save`](Self::save) does, in this format. The extension must not name
    /// another.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn save_as(
        &self,
        path: impl AsRef<Path>,
        format: Format,
        resources: &Resources,
    ) -> Result<()> {
        check_extension(path.as_ref(), &[format.extension()])?;
        let mut output = Output::create(path)?;
        resources.run(|runtime| self.write(format, &mut output, runtime))?;
        Output::finish([output])
    }

    /// Returns the number of entries written.
    pub(crate) fn write(
        &self,
        format: Format,
        output: &mut Output,
        runtime: Runtime,
    ) -> Result<u64> {
        let mut writer = self.writer(format, output, runtime.folder);
        self.write_entries(&mut writer, runtime)?;
        writer.finish()
    }

    /// A writer that fails unless it is given as many entries as the counts call for.
    pub(super) fn writer<'a>(
        &self,
        format: Format,
        output: &'a mut Output,
        folder: &'a Path,
    ) -> TableWriter<'a> {
        let promised = match &self.origin {
            Origin::Counted(histogram) => Some(histogram.distinct(..)),
            Origin::File { .. } => None,
        };
        TableWriter::new(format, self, promised, output, folder)
    }

    fn write_entries(&self, writer: &mut TableWriter, runtime: Runtime) -> Result<()> {
        runtime.monitor.begin(Stage::Writing);
        if with_words!(self.k, W => self.write_from_card::<W>(writer, runtime))? {
            return Ok(());
        }
        let renderer = writer.renderer();
        let tables = std::slice::from_ref(self);
        with_words!(self.k, W => Merge::<W, Entry<W>>::checked_ahead(tables, runtime)?
            .windows::<Rendered>(runtime)
            .parallel(|window| renderer.render(&window.entries, window.first, &mut window.work))
            .ordered(|window| writer.write(&window.work))
            .run(runtime.pool))
    }
}
