//! Looks into an input, without using it up, to see whether the card can read it. The host's
//! threads share the inflating of just such text too.

use std::io::{self, BufRead, BufReader, Read};

use crate::input::bam::BamHeader;
use crate::input::compression::Compression;
use crate::input::fastx::FastxFormat;
use crate::input::gzip;
use crate::input::rewound::Rewound;
use crate::input::sniff::{self, InputFormat, PREFIX};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// A gzip file whose prefix takes more bytes than this is left to the host.
const MOST_READ: u64 = 1 << 20;

/// FASTA, FASTQ or BAM, plain or gzip.
pub(in crate::input) struct Candidate {
    pub is_gzip: bool,
    /// `None` is BAM.
    pub format: Option<FastxFormat>,
    /// The bytes of a byte-order mark.
    pub mark: usize,
}

impl Candidate {
    /// The first bytes of an input's content and the candidate, if a card could read the input.
    /// Whatever is wrong with an input is left for the host's reader to find.
    pub fn of(input: &mut Rewound) -> io::Result<Option<(Vec<u8>, Self)>> {
        input.look(|input| Self::read(input.take(MOST_READ)))
    }

    /// The header of an input that is BAM, which is not used up.
    pub fn bam_header(&self, input: &mut Rewound) -> io::Result<BamHeader> {
        input.look(|input| {
            let mut content = content(BufReader::new(input), self.is_gzip);
            content.read_exact(&mut vec![0; self.mark])?;
            BamHeader::read(&mut content)
        })?
    }

    fn read(input: impl Read) -> Option<(Vec<u8>, Self)> {
        let mut input = BufReader::new(input);
        let is_gzip = match Compression::of(input.fill_buf().ok()?) {
            Some(Compression::Gzip) => true,
            Some(_) => return None,
            None => false,
        };
        let content = content(input, is_gzip);
        let mut prefix = Vec::new();
        content.take((BYTE_ORDER_MARK.len() + PREFIX) as u64).read_to_end(&mut prefix).ok()?;
        let mark = if prefix.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        prefix.drain(..mark);
        prefix.truncate(PREFIX);
        let format = match (sniff::recognise(&prefix, "").ok()?, prefix.trim_ascii_start()) {
            (InputFormat::Text(Some(format)), [b'>' | b'@', ..]) => Some(format),
            (InputFormat::Bam, _) => None,
            _ => return None,
        };
        Some((prefix, Self { is_gzip, format, mark }))
    }
}

fn content<'a>(input: impl BufRead + 'a, is_gzip: bool) -> Box<dyn Read + 'a> {
    if is_gzip { Box::new(gzip::Decoder::new(input)) } else { Box::new(input) }
}
