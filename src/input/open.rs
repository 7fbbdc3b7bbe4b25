//! Opens an input as what its first bytes show.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::alignments::Alignments;
use super::bam::BamHeader;
use super::card::Candidate;
use super::database::{jellyfish_as_kff, kmc_as_kff};
use super::decode::{ByteStream, decode, on_threads, peek, suits_threads};
use super::dump::{Dump, Purpose};
use super::fastx::FastxFormat;
use super::gzip::parallel;
use super::options::Options;
use super::replay::Replay;
use super::rewound::Rewound;
use super::sniff::{self, InputFormat, PREFIX};
use super::source::Source;
use super::table_head::TableHead;
use super::vet;
use crate::error::{Error, InFile, Result};
use crate::kff;

pub(super) enum Open {
    /// Uncompressed text in a regular file, which all threads can read at once.
    Plain(Arc<File>, Range<u64>, FastxFormat),
    /// What either the host or a card can decode. None of it is used up.
    Undecided(Rewound, Candidate),
    /// Text that several threads inflate, and that all can copy at once.
    Inflating(Box<parallel::Reader>, FastxFormat),
    /// FASTA or FASTQ, with its format once that has shown.
    Text(ByteStream, Option<FastxFormat>),
    /// BAM, with the number of records read, and its header until the first of them.
    Bam(ByteStream, u64, Option<BamHeader>),
    /// SAM or CRAM.
    Alignments(Box<Alignments>),
    Kff(Box<kff::Reader<ByteStream>>),
    Dump(Dump),
}

pub(super) struct Input {
    pub name: Arc<str>,
    pub open: Open,
    /// The start of its content, until its first chunk is read.
    pub prefix: Option<Vec<u8>>,
    /// Kept as long as the prefix, if the source cannot be opened again.
    pub replay: Option<Replay>,
}

impl Input {
    /// Opens a source. With `may_use_card`, an input that a card could read is left undecided.
    pub fn open(source: &Source, options: &Options, may_use_card: bool) -> Result<Self> {
        let name = source.name.clone();
        if options.are_dumps {
            let open = Open::Dump(Dump::open(source, options, Purpose::Import)?);
            return Ok(Self { name, open, prefix: None, replay: None });
        }
        if source.kmc_prefixes.is_some() {
            let reader = kff::Reader::new(kmc_as_kff(source, options)?).in_file(&name)?;
            let open = Open::Kff(reader.into());
            return Ok(Self { name, open, prefix: Some(Vec::new()), replay: None });
        }
        let mut input = Rewound::from(source.open()?);
        let replay = (!source.can_be_read_again()).then(|| Replay::new(&input.file));
        let replay = replay.transpose().in_file(&name)?;
        if let Some((prefix, range)) = plain_text(&mut input.file).in_file(&name)? {
            recognise(&prefix, &name)?;
            let format = FastxFormat::of(&prefix).expect("it begins with a header");
            let open = Open::Plain(Arc::new(input.file), range, format);
            return Ok(Self { name, open, prefix: Some(prefix), replay });
        }
        if may_use_card
            && let Some((prefix, candidate)) = Candidate::of(&mut input).in_file(&name)?
        {
            return Ok(Self {
                name,
                open: Open::Undecided(input, candidate),
                prefix: Some(prefix),
                replay: None,
            });
        }
        replay.iter().for_each(|replay| replay.record(&mut input));
        Ok(Self { replay, ..Self::decoded(name, input, options)? })
    }

    /// The bytes of a pipe, or of standard input, from their start. No chunk may have been read.
    pub fn rewind(self) -> Result<Rewound> {
        match (self.open, self.replay) {
            (Open::Undecided(input, _), _) => Ok(input),
            (_, replay) => replay.expect("it has not been begun").rewind().in_file(&self.name),
        }
    }

    /// Has the host decode an input that is undecided.
    pub fn on_host(self, options: &Options) -> Result<Self> {
        match self.open {
            Open::Undecided(input, _) => Self::decoded(self.name, input, options),
            _ => Ok(self),
        }
    }

    /// A warning about FASTA or FASTQ that has not been begun, or its refusal. `k` is the run's.
    pub fn vet_text(&self, options: &Options, k: Option<usize>) -> Result<Option<&'static str>> {
        let (Some(prefix), true) = (&self.prefix, self.is_text()) else { return Ok(None) };
        vet::text(&self.name, prefix, options, k)
    }

    fn is_text(&self) -> bool {
        match &self.open {
            Open::Plain(..) | Open::Inflating(..) | Open::Text(..) => true,
            Open::Undecided(_, candidate) => candidate.format.is_some(),
            Open::Bam(..) | Open::Alignments(_) | Open::Kff(_) | Open::Dump(_) => false,
        }
    }

    /// The header of an input that has not been begun. Refuses one that has none.
    pub fn bam_header(&mut self) -> Result<BamHeader> {
        match &mut self.open {
            Open::Bam(_, _, Some(header)) => Ok(header.clone()),
            Open::Alignments(alignments) => alignments.bam_header(),
            Open::Undecided(input, candidate @ Candidate { format: None, .. }) => {
                candidate.bam_header(input).in_file(&self.name)
            }
            _ => Err(Error::Usage(format!(
                "{} has no BAM records, and only those are written as BAM; write FASTQ or FASTA, \
                 or convert it first with `samtools import`",
                self.name
            ))),
        }
    }

    /// `None` for any other input than KFF.
    pub fn table_head(&mut self) -> Result<Option<TableHead>> {
        let Open::Kff(reader) = &mut self.open else { return Ok(None) };
        TableHead::of(&self.name, reader).map(Some).in_file(&self.name)
    }

    fn decoded(name: Arc<str>, mut input: Rewound, options: &Options) -> Result<Self> {
        if suits_threads(&input.file, options).in_file(&name)?
            && let Some((prefix, Candidate { format: Some(format), mark: 0, .. })) =
                Candidate::of(&mut input).in_file(&name)?
        {
            let reader = on_threads(input.file, options).in_file(&name)?;
            let open = Open::Inflating(reader.into(), format);
            return Ok(Self { name, open, prefix: Some(prefix), replay: None });
        }
        let (prefix, mut stream) = decode(input, options).and_then(peek).in_file(&name)?;
        let open = match recognise(&prefix, &name)? {
            InputFormat::Text(format) => Open::Text(stream, format),
            InputFormat::Bam => {
                let header = BamHeader::read(&mut stream).in_file(&name)?;
                Open::Bam(stream, 0, Some(header))
            }
            InputFormat::Sam => {
                Open::Alignments(Alignments::of_sam(&name, stream, options)?.into())
            }
            InputFormat::Cram => {
                Open::Alignments(Alignments::of_cram(&name, stream, options)?.into())
            }
            InputFormat::Jellyfish => {
                let reader = jellyfish_as_kff(&name, stream, options).and_then(kff::Reader::new);
                Open::Kff(reader.in_file(&name)?.into())
            }
            InputFormat::Kff => Open::Kff(Box::new(kff::Reader::new(stream).in_file(&name)?)),
        };
        Ok(Self { name, open, prefix: Some(prefix), replay: None })
    }
}

fn recognise(prefix: &[u8], name: &str) -> Result<InputFormat> {
    sniff::recognise(prefix, name).map_err(|refusal| Error::input(name, refusal))
}

/// The first bytes and the extent of a regular file of plain FASTA or FASTQ, which uses it up.
fn plain_text(file: &mut File) -> io::Result<Option<(Vec<u8>, Range<u64>)>> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let start = file.stream_position()?;
    let mut prefix = vec![0; metadata.len().saturating_sub(start).min(PREFIX as u64) as usize];
    if file.read_exact_at(&mut prefix, start).is_err()
        || !matches!(prefix[..], [b'>' | b'@', ..])
        || sniff::is_sam(&prefix)
    {
        return Ok(None);
    }
    Ok(Some((prefix, use_up(file)?)))
}

/// What is left of a regular file. Whoever shares the descriptor then finds it at its end.
pub(super) fn use_up(file: &mut File) -> io::Result<Range<u64>> {
    let start = file.stream_position()?;
    let end = file.seek(SeekFrom::End(0))?;
    Ok(start..end.max(start))
}
