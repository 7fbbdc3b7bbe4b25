//! Reads a KFF file from front to back.

use std::io::{self, BufRead, Read};

use super::{ENCODING, MAGIC};
use crate::dna::{LETTERS, MAX_K};

/// The most k-mers in a block. It keeps a corrupt length from taking all memory.
const MAX_KMERS: u64 = 1 << 28;

#[derive(Default)]
pub(crate) struct Block {
    /// From 1.
    pub number: u64,
    pub letters: Vec<u8>,
    /// One for each k-mer, or none.
    pub counts: Vec<u32>,
}

/// The variables in force, and the blocks that are left of the current section.
#[derive(Clone, Default)]
pub(crate) struct Section {
    pub k: u64,
    pub max: u64,
    pub data_size: u64,
    pub ordered: bool,
    pub blocks: u64,
    /// The bases that a minimizer section leaves out of each block.
    pub minimizer: Option<Vec<u8>>,
    m: u64,
}

pub(crate) struct Reader<R> {
    stream: R,
    encoding: u8,
    unique: bool,
    canonical: bool,
    /// The letters of each packed byte.
    quads: [[u8; 4]; 256],
    section: Section,
    blocks_read: u64,
    ended: bool,
    bytes: Vec<u8>,
}

fn corrupt<T>(cause: impl std::fmt::Display) -> io::Result<T> {
    Err(io::Error::other(format!("corrupt KFF file: {cause}")))
}

fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the KFF file is truncated"),
        _ => error,
    }
}

/// The bytes that hold a number below `limit`.
fn width(limit: u64) -> usize {
    (u64::BITS - (limit - 1).leading_zeros()).div_ceil(8) as usize
}

impl<R: BufRead> Reader<R> {
    /// Reads up to the first block.
    pub fn new(mut stream: R) -> io::Result<Self> {
        let mut header = [0; 8];
        stream.read_exact(&mut header).map_err(explain)?;
        let [_, _, _, major, minor, encoding, unique, canonical] = header;
        if !header.starts_with(MAGIC) {
            return Err(io::Error::other("not a KFF file"));
        } else if major != 1 {
            return Err(io::Error::other(format!("KFF version {major}.{minor} is not supported")));
        }
        let mut letters = [0; 4];
        for (index, letter) in LETTERS.into_iter().enumerate() {
            letters[usize::from(encoding >> (6 - 2 * index) & 3)] = letter;
        }
        if letters.contains(&0) {
            return corrupt("two bases share a code");
        }
        let mut reader = Self {
            stream,
            encoding,
            unique: unique != 0,
            canonical: canonical != 0,
            quads: std::array::from_fn(|byte| [6, 4, 2, 0].map(|shift| letters[byte >> shift & 3])),
            section: Section::default(),
            blocks_read: 0,
            ended: false,
            bytes: Vec::new(),
        };
        let free_text = reader.number(4)?;
        reader.skip(free_text)?;
        reader.section()?;
        Ok(reader)
    }

    /// `None` if the file declares none.
    pub fn k(&self) -> Option<usize> {
        Some(self.section.k as usize).filter(|&k| k > 0)
    }

    pub fn is_unique(&self) -> bool {
        self.unique
    }

    pub fn is_canonical(&self) -> bool {
        self.canonical
    }

    /// Whether the codes are superk's, so that packed k-mers sort as A<C<G<T.
    pub fn is_alphabetical(&self) -> bool {
        self.encoding == ENCODING
    }

    /// The section that holds the next block, or `None` at the end of the file.
    pub fn section(&mut self) -> io::Result<Option<&Section>> {
        while self.section.blocks == 0 && !self.ended {
            match self.number(1)? as u8 {
                b'v' => self.read_variables()?,
                b'i' => {
                    let entries = self.number(8)?;
                    self.skip(entries.saturating_mul(9).saturating_add(8))?;
                }
                kind @ (b'r' | b'm') => self.begin_blocks(kind == b'm')?,
                b'K' if self.number(2)? == 0x4646 => self.ended = true,
                kind => return corrupt(format!("unknown section '{}'", kind.escape_ascii())),
            }
            if self.ended && !self.stream.fill_buf()?.is_empty() {
                return corrupt("there are bytes after its end");
            }
        }
        Ok((!self.ended).then_some(&self.section))
    }

    /// Hands over the stream, for the caller to move it past the rest of the section.
    pub fn leave_section(&mut self) -> &mut R {
        self.section.blocks = 0;
        &mut self.stream
    }

    fn read_variables(&mut self) -> io::Result<()> {
        for _ in 0..self.number(8)? {
            let mut name = Vec::new();
            self.stream.by_ref().take(1 << 16).read_until(0, &mut name)?;
            let value = self.number(8)?;
            match &name[..] {
                b"k\0" if value > MAX_K as u64 => {
                    return corrupt(format!("k={value} is past the limit of {MAX_K}"));
                }
                b"k\0" => self.section.k = value,
                b"m\0" => self.section.m = value,
                b"max\0" => self.section.max = value,
                b"data_size\0" => self.section.data_size = value,
                b"ordered\0" => self.section.ordered = value != 0,
                _ => {}
            }
        }
        Ok(())
    }

    fn begin_blocks(&mut self, with_minimizer: bool) -> io::Result<()> {
        let Section { k, m, max, .. } = self.section;
        if k == 0 || max == 0 || (with_minimizer && !(1..=k).contains(&m)) {
            return corrupt("a section of blocks comes without a valid k, m or max");
        }
        self.section.minimizer = None;
        if with_minimizer {
            let mut minimizer = Vec::new();
            self.read_letters(m as usize, &mut minimizer)?;
            self.section.minimizer = Some(minimizer);
        }
        self.section.blocks = self.number(8)?;
        Ok(())
    }

    /// Returns false at the end. With `counts`, each k-mer's data is read as its count.
    pub fn read_block(&mut self, block: &mut Block, counts: bool) -> io::Result<bool> {
        if self.section()?.is_none() {
            return Ok(false);
        }
        self.section.blocks -= 1;
        self.blocks_read += 1;
        block.number = self.blocks_read;
        let outcome = self.read_fields(block, counts);
        outcome.map_err(|error| io::Error::other(format!("block {}: {error}", block.number)))?;
        Ok(true)
    }

    fn read_fields(&mut self, block: &mut Block, counts: bool) -> io::Result<()> {
        let Section { k, m, max, data_size, .. } = self.section;
        let kmers = if max == 1 { 1 } else { self.number(width(max))? };
        if !(1..=max.min(MAX_KMERS)).contains(&kmers) {
            return corrupt(format!("it claims {kmers} k-mers"));
        }
        if self.section.minimizer.is_some() {
            let at = self.number(width(max.saturating_add(k - 1)))? as usize;
            self.read_letters((kmers + k - 1 - m) as usize, &mut block.letters)?;
            if at > block.letters.len() {
                return corrupt("its minimizer lies outside it");
            }
            block.letters.splice(at..at, self.section.minimizer.iter().flatten().copied());
        } else {
            self.read_letters((kmers + k - 1) as usize, &mut block.letters)?;
        }
        block.counts.clear();
        match data_size {
            0 => {}
            _ if !counts => self.skip(kmers.saturating_mul(data_size))?,
            1..=8 => {
                for _ in 0..kmers {
                    block
                        .counts
                        .push(self.number(data_size as usize)?.try_into().unwrap_or(u32::MAX));
                }
            }
            _ => {
                return Err(io::Error::other(format!(
                    "{data_size} bytes of data a k-mer are not a count"
                )));
            }
        }
        Ok(())
    }

    fn read_letters(&mut self, length: usize, letters: &mut Vec<u8>) -> io::Result<()> {
        self.bytes.resize(length.div_ceil(4), 0);
        self.stream.read_exact(&mut self.bytes).map_err(explain)?;
        letters.resize(4 * self.bytes.len(), 0);
        for (quad, &byte) in letters.as_chunks_mut().0.iter_mut().zip(&self.bytes) {
            *quad = self.quads[usize::from(byte)];
        }
        letters.drain(..letters.len() - length);
        Ok(())
    }

    fn number(&mut self, size: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.stream.read_exact(&mut bytes[8 - size..]).map_err(explain)?;
        Ok(u64::from_be_bytes(bytes))
    }

    fn skip(&mut self, size: u64) -> io::Result<()> {
        match io::copy(&mut self.stream.by_ref().take(size), &mut io::sink())? == size {
            true => Ok(()),
            false => Err(explain(io::ErrorKind::UnexpectedEof.into())),
        }
    }
}
