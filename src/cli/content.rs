//! What an output holds, and the warning for a name that promises something else.

use std::path::Path;

use crate::output::Codec;

/// Extensions that say what a file holds. Others, such as `.txt` and `.out`, suit anything.
const FORMATS: &str = "bam bed cram csv eps fasta fastq gfa gff gif h5 html jf jpeg jpg json kff \
                       npy npz parquet pdf png sam svg tif tiff tsv vcf webp xls xlsx";
/// Those of compressions and archives that are not written.
const PACKINGS: &str = "7z bgz bz2 lz4 tar tgz xz zip";

#[derive(Clone, Copy)]
pub(super) enum Content {
    SuperKmers,
    /// K-mers and their counts.
    Table,
    Unitigs,
    Bed,
    Fasta,
    Fastq,
    /// Any other rows of text.
    Rows,
    /// Rows of text, or JSON.
    Results,
    /// Numbers, as text or an array.
    Values,
    Json,
    Plot,
}

impl Content {
    fn formats(self) -> &'static [&'static str] {
        match self {
            Self::SuperKmers => &["fasta", "bed", "kff"],
            Self::Table => &["tsv", "fasta", "kff"],
            Self::Unitigs => &["fasta", "gfa"],
            Self::Bed => &["bed", "tsv"],
            Self::Fasta => &["fasta"],
            Self::Fastq => &["fastq"],
            Self::Rows => &["tsv"],
            Self::Results => &["tsv", "json"],
            Self::Values => &["tsv", "npy"],
            Self::Json => &["json"],
            Self::Plot => &["svg"],
        }
    }

    /// The warning, if this path's extension is that of a format which the content cannot have.
    pub fn misnamed(self, path: &Path) -> Option<String> {
        let name = path.display();
        let format = format_of(path);
        let is_among = |extensions: &str| extensions.split(' ').any(|known| known == format);
        if is_among(PACKINGS) {
            Some(format!("{name}: only .gz and .zst compress, not .{format}"))
        } else if is_among(FORMATS) && !self.formats().contains(&&format[..]) {
            let formats = self.formats().join(" or .");
            Some(format!("{name} will not hold {}; name it .{formats}", format.to_uppercase()))
        } else {
            None
        }
    }
}

/// The format that a path's extension names, under any `.gz` or `.zst`.
pub(super) fn format_of(path: &Path) -> String {
    let (_, extension) = Codec::of(path);
    match &extension[..] {
        "fa" | "fna" | "fas" => "fasta".into(),
        "fq" => "fastq".into(),
        _ => extension,
    }
}
