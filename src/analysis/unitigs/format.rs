//! The lines of FASTA and GFA. `kernels/unitig_text.cu` writes the same.

use crate::output::Text;

pub(super) const GFA_HEADER: &[u8] = b"H\tVN:Z:1.0\n";
/// More than the bytes of a header with eight links, or of eight lines of links.
const LONGEST: usize = 320;
const SIGNS: [&[u8]; 2] = [b"+", b"-"];

/// How unitigs are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum UnitigFormat {
    /// As BCALM 2 writes it, with counts and links in the headers
    #[default]
    Fasta,
    /// GFA 1
    Gfa,
}

/// A unitig read in one direction: twice its number, plus one for its reverse complement.
pub(super) type Label = u32;
pub(super) const NO_LINK: Label = u32::MAX;

/// All that is written of a unitig, but its bases.
pub(super) struct UnitigHeader {
    pub number: u32,
    pub k: usize,
    pub kmers: u32,
    /// The sum of the counts.
    pub total: u64,
    /// The successors of the unitig and of its reverse complement, sorted.
    pub links: [[Label; 4]; 2],
}

impl UnitigHeader {
    fn bases(&self) -> u64 {
        u64::from(self.kmers) + self.k as u64 - 1
    }

    /// The mean count in tenths, with halves rounded up.
    fn mean_tenths(&self) -> u64 {
        let kmers = u64::from(self.kmers);
        self.total / kmers * 10 + (self.total % kmers * 20 + kmers) / (2 * kmers)
    }

    /// The unitig's links, each as the labels that it leaves and enters.
    fn each_link(&self) -> impl Iterator<Item = (Label, Label)> {
        let by_strand = self.links.iter().zip(2 * self.number..);
        by_strand
            .flat_map(|(targets, from)| targets.iter().map(move |&to| (from, to)))
            .filter(|&(_, to)| to != NO_LINK)
    }

    pub fn write_before_bases(&self, format: UnitigFormat, text: &mut Text) {
        text.line(LONGEST, |line| match format {
            UnitigFormat::Fasta => {
                line.put(b">");
                line.number(self.number.into());
                line.put(b" LN:i:");
                line.number(self.bases());
                line.put(b" KC:i:");
                line.number(self.total);
                let tenths = self.mean_tenths();
                line.put(b" km:f:");
                line.number(tenths / 10);
                line.put(&[b'.', b'0' + (tenths % 10) as u8]);
                for (from, to) in self.each_link() {
                    line.put(b" L:");
                    line.put(sign(from));
                    line.put(b":");
                    line.number((to / 2).into());
                    line.put(b":");
                    line.put(sign(to));
                }
                line.put(b"\n");
            }
            UnitigFormat::Gfa => {
                line.put(b"S\t");
                line.number(self.number.into());
                line.put(b"\t");
            }
        });
    }

    pub fn write_after_bases(&self, format: UnitigFormat, text: &mut Text) {
        text.line(LONGEST, |line| {
            if format == UnitigFormat::Gfa {
                line.put(b"\tLN:i:");
                line.number(self.bases());
                line.put(b"\tKC:i:");
                line.number(self.total);
            }
            line.put(b"\n");
        });
    }

    /// Leaves out the links whose reverse complements sort before them.
    pub fn write_gfa_links(&self, text: &mut Text) {
        text.line(LONGEST, |line| {
            for (from, to) in self.each_link().filter(|&(from, to)| from <= to ^ 1) {
                line.put(b"L\t");
                for label in [from, to] {
                    line.number((label / 2).into());
                    line.put(b"\t");
                    line.put(sign(label));
                    line.put(b"\t");
                }
                line.number(self.k as u64 - 1);
                line.put(b"M\n");
            }
        });
    }
}

fn sign(label: Label) -> &'static [u8] {
    SIGNS[label as usize % 2]
}
