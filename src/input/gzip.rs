//! gzip on one thread: its members, the rules for its end, and the words for its faults.
//!
//! Faster decoders read what is regular, and leave the rest to this one at a `Checkpoint`.

mod fault;
mod inflate;
pub(super) mod parallel;
#[cfg(test)]
pub(super) mod tests;

use std::io::{self, BufRead, Read};

pub(super) use fault::Fault;
use inflate::{ZlibInflater, crc32};

pub(super) const MAGIC: &[u8] = b"\x1f\x8b";
const DEFLATE: u8 = 8;
/// The bytes of a header before its optional fields.
const FIXED_HEADER: usize = 10;

const HAS_HEADER_CRC: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const RESERVED_FLAGS: u8 = 0xe0;

/// The dialect of a member, which decides what may follow the last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MemberKind {
    Plain,
    /// The last member is empty.
    Bgzf,
    /// An index follows the member.
    Razip,
}

impl MemberKind {
    /// `header` starts at the magic bytes, and should reach to the end of the extra field.
    pub fn of(header: &[u8]) -> Self {
        match extra_field(header) {
            [b'R', b'A', b'Z', b'F', ..] => Self::Razip,
            _ if bgzf_block_size(header).is_some() => Self::Bgzf,
            _ => Self::Plain,
        }
    }
}

/// As much of the extra field as `header` holds.
fn extra_field(header: &[u8]) -> &[u8] {
    match header.split_at_checked(FIXED_HEADER) {
        Some((fixed, [low, high, rest @ ..])) if fixed[3] & HAS_EXTRA != 0 => {
            &rest[..rest.len().min(u16::from_le_bytes([*low, *high]).into())]
        }
        _ => &[],
    }
}

/// The bytes of the whole member, if this header is BGZF's.
pub(super) fn bgzf_block_size(header: &[u8]) -> Option<usize> {
    let mut subfields = extra_field(header);
    loop {
        match *subfields {
            [b'B', b'C', 2, 0, low, high, ..] => {
                return Some(usize::from(u16::from_le_bytes([low, high])) + 1);
            }
            [_, _, low, high, ..] => {
                subfields = subfields.get(4 + usize::from(u16::from_le_bytes([low, high]))..)?;
            }
            _ => return None,
        }
    }
}

/// Where another decoder stopped.
pub(super) struct Checkpoint {
    /// The kind of the open member, or else of the one that has just ended.
    pub kind: MemberKind,
    /// `None` stands right after a member's trailer.
    pub open: Option<OpenMember>,
    /// The bytes of content in the last complete member.
    pub last_size: u64,
}

/// A boundary between two deflate blocks of a member.
pub(super) struct OpenMember {
    /// The low bits of the stream's first byte that are already used: 0 to 7.
    pub skipped_bits: u8,
    /// The last 32 KiB of the member's content so far, or all of it.
    pub window: Vec<u8>,
    /// The CRC-32 and the length of the member's content so far.
    pub crc: u32,
    pub length: u64,
}

enum DecoderState {
    Start,
    Resuming(OpenMember),
    Content,
    Trailer,
    AfterMember,
    End,
    Failed(Fault),
}

/// Reads any number of members. All content before a fault is returned first.
pub(super) struct Decoder<R> {
    stream: R,
    inflater: ZlibInflater,
    place: DecoderState,
    kind: MemberKind,
    last_size: u64,
    crc: u32,
    length: u64,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(stream: R) -> Self {
        Self {
            stream,
            inflater: ZlibInflater::new(),
            place: DecoderState::Start,
            kind: MemberKind::Plain,
            last_size: 0,
            crc: 0,
            length: 0,
        }
    }

    /// Goes on from a checkpoint, at which `stream` stands.
    pub fn resume(stream: R, checkpoint: Checkpoint) -> Self {
        Self {
            place: checkpoint.open.map_or(DecoderState::AfterMember, DecoderState::Resuming),
            kind: checkpoint.kind,
            last_size: checkpoint.last_size,
            ..Self::new(stream)
        }
    }

    /// Moves on by one part of the file. Returns the bytes of content that this gave.
    fn step(&mut self, output: &mut [u8]) -> io::Result<usize> {
        match &self.place {
            DecoderState::Start => self.begin_member(Fault::Header)?,
            DecoderState::Resuming(open) => {
                self.inflater.set_window(&open.window);
                if open.skipped_bits > 0 {
                    let [byte] = read_array(&mut self.stream)?;
                    self.inflater.prime(8 - open.skipped_bits, byte >> open.skipped_bits);
                }
                self.crc = open.crc;
                self.length = open.length;
                self.place = DecoderState::Content;
            }
            DecoderState::Content => return self.inflate(output),
            DecoderState::Trailer => self.end_member()?,
            DecoderState::AfterMember => self.look_past_member()?,
            DecoderState::End => {}
            DecoderState::Failed(fault) => return Err((*fault).into()),
        }
        Ok(0)
    }

    fn begin_member(&mut self, stranger: Fault) -> io::Result<()> {
        self.kind = read_header(&mut self.stream, stranger)?;
        self.inflater.reset();
        self.crc = 0;
        self.length = 0;
        self.place = DecoderState::Content;
        Ok(())
    }

    fn inflate(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let step = self.inflater.inflate(self.stream.fill_buf()?, output);
        self.stream.consume(step.read);
        self.crc = crc32(self.crc, &output[..step.written]);
        self.length += step.written as u64;
        self.place = match step.has_ended {
            Ok(true) => DecoderState::Trailer,
            Ok(false) if step.read + step.written == 0 => DecoderState::Failed(Fault::Truncated),
            Ok(false) => DecoderState::Content,
            Err(fault) => DecoderState::Failed(fault),
        };
        Ok(step.written)
    }

    fn end_member(&mut self) -> io::Result<()> {
        let crc = u32::from_le_bytes(read_array(&mut self.stream)?);
        let length = u32::from_le_bytes(read_array(&mut self.stream)?);
        if crc != self.crc || length != self.length as u32 {
            return Err(Fault::Checksum.into());
        }
        self.last_size = self.length;
        self.place = DecoderState::AfterMember;
        Ok(())
    }

    fn look_past_member(&mut self) -> io::Result<()> {
        match self.kind {
            MemberKind::Razip => self.skip_razip_index()?,
            _ => self.skip_zeros()?,
        }
        match (self.stream.fill_buf()?.is_empty(), self.kind) {
            (false, _) => return self.begin_member(Fault::DataAfter),
            (true, MemberKind::Bgzf) if self.last_size > 0 => {
                return Err(Fault::NoEndBlock { last_size: self.last_size }.into());
            }
            (true, _) => self.place = DecoderState::End,
        }
        Ok(())
    }

    /// The index is a number of cells, 8 bytes for each bin of cells, 4 for each cell, and two sizes.
    /// What follows is taken as part of it, unless it is another member.
    fn skip_razip_index(&mut self) -> io::Result<()> {
        const CELLS_IN_A_BIN: u64 = 1 << 17;
        // The number is big-endian, and would begin like a member only for 15 TiB of content.
        if self.stream.fill_buf()?.first() == MAGIC.first() {
            return Ok(());
        }
        let mut count = Vec::new();
        self.stream.by_ref().take(4).read_to_end(&mut count)?;
        let cells = count.try_into().map_or(0, |count| u64::from(u32::from_be_bytes(count)));
        let size = 8 * (cells / CELLS_IN_A_BIN + 1) + 4 * cells + 16;
        io::copy(&mut self.stream.by_ref().take(size), &mut io::sink())?;
        if !may_begin_member(self.stream.fill_buf()?) {
            io::copy(&mut self.stream, &mut io::sink())?;
        }
        Ok(())
    }

    fn skip_zeros(&mut self) -> io::Result<()> {
        loop {
            match self.stream.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                0 => return Ok(()),
                zeros => self.stream.consume(zeros),
            }
        }
    }
}

/// `stranger` is the fault if something else stands there.
fn read_header(stream: &mut impl Read, stranger: Fault) -> io::Result<MemberKind> {
    let mut header = Vec::new();
    stream.by_ref().take(FIXED_HEADER as u64).read_to_end(&mut header)?;
    if !may_begin_member(&header) {
        return Err(stranger.into());
    } else if header.len() < FIXED_HEADER {
        return Err(Fault::Truncated.into());
    }
    let flags = header[3];
    if header[2] != DEFLATE || flags & RESERVED_FLAGS != 0 {
        return Err(Fault::Header.into());
    }
    if flags & HAS_EXTRA != 0 {
        let length = read_array(stream)?;
        header.extend(length);
        for _ in 0..u16::from_le_bytes(length) {
            header.extend(read_array::<1>(stream)?);
        }
    }
    let mut crc = crc32(0, &header);
    for text in [HAS_NAME, HAS_COMMENT] {
        let mut is_open = flags & text != 0;
        while is_open {
            let byte = read_array::<1>(stream)?;
            crc = crc32(crc, &byte);
            is_open = byte != [0];
        }
    }
    if flags & HAS_HEADER_CRC != 0 && u16::from_le_bytes(read_array(stream)?) != crc as u16 {
        return Err(Fault::Header.into());
    }
    Ok(MemberKind::of(&header))
}

fn may_begin_member(bytes: &[u8]) -> bool {
    bytes.iter().zip(MAGIC).all(|(byte, magic)| byte == magic)
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !output.is_empty() && !matches!(self.place, DecoderState::End) {
            match self.step(output) {
                Ok(0) => {}
                Ok(written) => return Ok(written),
                Err(error) => {
                    if let Some(fault) = Fault::of(&error) {
                        self.place = DecoderState::Failed(fault);
                    }
                    return Err(error);
                }
            }
        }
        Ok(0)
    }
}

fn read_array<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    match stream.read_exact(&mut bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Fault::Truncated.into()),
        outcome => outcome.map(|()| bytes),
    }
}
