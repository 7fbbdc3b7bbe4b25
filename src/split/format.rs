//! Runs as FASTA, BED or KFF.

use super::gpu;
use super::run::{NumberedRuns, Run};
use super::stencil::Stencil;
use crate::dna::{Batch, Params};
use crate::kff;
use crate::output::{Line, Text};

/// How super-k-mers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SplitFormat {
    /// `>SERIAL MINIMIZER`, then the bases.
    Fasta,
    /// `>NAME:START-END MINIMIZER`, then the bases.
    NamedFasta,
    /// `NAME START END MINIMIZER`.
    Bed,
    /// The binary K-mer File Format.
    Kff,
}

/// Where in which record a super-k-mer lies.
pub(super) struct Locus<'a> {
    pub name: &'a [u8],
    pub start: u64,
    pub end: u64,
}

/// A line's numbers, minimizer and punctuation take no more.
const LINE: usize = 96;

impl SplitFormat {
    /// The nanoseconds a base of processor time that a GPU saves on this output.
    pub(crate) fn gpu_saving(self, params: Params) -> f64 {
        // Only numbered FASTA is also formatted there.
        gpu::gpu_saving(params) + if self == Self::Fasta { 0.8 } else { 0.0 }
    }

    pub(crate) fn header(self, params: Params) -> Vec<u8> {
        match self {
            Self::Kff => kff::sequences_header(params.k),
            _ => Vec::new(),
        }
    }

    pub(crate) fn footer(self) -> &'static [u8] {
        match self {
            Self::Kff => kff::MAGIC,
            _ => b"",
        }
    }

    /// Appends runs that lie wholly in the batch.
    pub(crate) fn render(
        self,
        batch: &Batch,
        params: Params,
        runs: impl NumberedRuns,
        text: &mut Text,
    ) {
        let letters = batch.letters();
        match self {
            Self::Kff => {
                kff_section(runs.map(|(_, run)| &letters[run.positions()]), params.k, text)
            }
            Self::Fasta => numbered_fasta(letters, params, runs, text),
            Self::NamedFasta | Self::Bed => {
                let mut locate = batch.locator();
                for (_, run) in runs {
                    let (name, start) = locate(run.start as usize);
                    let place = Locus { name, start, end: start + run.positions().len() as u64 };
                    self.describe(&place, run.minimizer, params, text);
                    if self == Self::NamedFasta {
                        text.line(1 + run.positions().len(), |line| put_bases(letters, run, line));
                    }
                }
            }
        }
    }

    /// The line of BED, or the header of named FASTA.
    #[inline(always)]
    pub(super) fn describe(self, place: &Locus, minimizer: u64, params: Params, text: &mut Text) {
        let (mark, separators): (&[u8], _) =
            if self == Self::Bed { (b"", b"\t\t\t") } else { (b">", b":- ") };
        text.line(LINE + place.name.len(), |line| {
            line.put(mark);
            line.put(place.name);
            line.put(&separators[..1]);
            line.number(place.start);
            line.put(&separators[1..2]);
            line.number(place.end);
            line.put(&separators[2..]);
            put_minimizer(minimizer, params, line);
        });
    }
}

pub(super) fn numbered_header(serial: u64, minimizer: u64, params: Params, text: &mut Text) {
    text.line(LINE, |line| put_numbered_header(serial, minimizer, params, line));
}

/// The default output. Most records are filled into a stencil, and the rest put field by field.
fn numbered_fasta(letters: &[u8], params: Params, mut runs: impl NumberedRuns, text: &mut Text) {
    // Runs overlap by fewer than k bases.
    let longest = runs.len() * (24 + params.m + params.k) + letters.len();
    text.line(longest, |line| {
        let mut stencil = Stencil::NONE;
        while let Some((serial, run)) = runs.next() {
            put_numbered_header(serial, run.minimizer, params, line);
            put_bases(letters, run, line);
            stencil.move_to(serial);
            runs = stencil.fill(letters, params, runs, line);
        }
    });
}

#[inline(always)]
fn put_bases(letters: &[u8], run: Run, line: &mut Line) {
    line.put_from(&letters[run.start as usize..], (run.end - run.start) as usize);
    line.put(b"\n");
}

fn put_numbered_header(serial: u64, minimizer: u64, params: Params, line: &mut Line) {
    line.put(b">");
    line.number(serial);
    line.put(b" ");
    put_minimizer(minimizer, params, line);
}

#[inline(always)]
fn put_minimizer(minimizer: u64, params: Params, line: &mut Line) {
    params.decode_into(minimizer, line.advance(params.m % 32));
    line.put(b"\n");
}

/// Appends a raw section, unless there are no sequences.
pub(super) fn kff_section<'a>(
    sequences: impl Iterator<Item = &'a [u8]>,
    k: usize,
    text: &mut Text,
) {
    let (start, mut blocks) = (text.len(), 0);
    for block in sequences.flat_map(|letters| kff::cut_blocks(letters, k)) {
        if blocks == 0 {
            text.push(&kff::raw_section(0));
        }
        blocks += 1;
        text.line(2 + block.len() / 4, |line| kff::pack_block(block, k, |byte| line.put(&[byte])));
    }
    if blocks > 0 {
        text.overwrite(start, &kff::raw_section(blocks));
    }
}
