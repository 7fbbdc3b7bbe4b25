use std::ops::Range;

use super::result::CopySpectrum;
use super::*;
use crate::gpu::Device;
use crate::output::Sink;
use crate::split::reference::fold;
use crate::table::reference::{Counts, canonical, counts};
use crate::testing::{self, on_both_devices};

on_both_devices!(errors_and_the_spectrum_match_the_reference_wherever_sequences_are_cut);

#[derive(Debug, Default, PartialEq)]
struct ErrorRanges(Vec<(String, Range<u64>)>);

impl Sink for ErrorRanges {}

impl QvDetails for ErrorRanges {
    fn error(&mut self, sequence: &[u8], bases: Range<u64>) -> Result<()> {
        self.0.push((String::from_utf8_lossy(sequence).into(), bases));
        Ok(())
    }

    fn sequence(&mut self, _: &[u8], _: Occurrences, _: usize) -> Result<()> {
        Ok(())
    }
}

fn plain_errors(table: &Counts, assembly: &[Vec<u8>], k: usize) -> ErrorRanges {
    let mut errors = ErrorRanges::default();
    for (row, text) in assembly.iter().map(|sequence| fold(sequence)).enumerate() {
        let mut is_wrong = vec![false; text.len()];
        for end in k..=text.len() {
            let kmer = &text[end - k..end];
            if !kmer.contains('N') && !table.contains_key(&canonical(kmer, false)) {
                is_wrong[end - k..end].fill(true);
            }
        }
        let mut start = 0;
        for alike in is_wrong.chunk_by(bool::eq) {
            let end = start + alike.len() as u64;
            errors.0.extend(alike[0].then(|| (format!("r{row}"), start..end)));
            start = end;
        }
    }
    errors
}

fn errors_and_the_spectrum_match_the_reference_wherever_sequences_are_cut(device: Device) {
    let reads = [testing::awkward(1), testing::awkward(1).split_off(74)].concat();
    let mut assembly = [testing::awkward(1), testing::awkward(2).split_off(76)].concat();
    assembly[76].iter_mut().step_by(37).for_each(|letter| *letter = b'A');
    let fasta = testing::file(&testing::fasta(&assembly));
    let assemblies = [Sample::new([fasta.path()]).unwrap()];
    for (k, chunk_size) in [(7, 200), (18, 1 << 20), (37, 300)] {
        let table = counts(&reads, k, false);
        let own = counts(&assembly, k, false);
        let mut expected = CopySpectrum::default();
        for kmer in table.keys().chain(own.keys().filter(|kmer| !table.contains_key(*kmer))) {
            let copies = own.get(kmer).map_or(0, |&copies| copies.min(5));
            expected[copies as usize].add(table.get(kmer).map_or(0, |&count| count as u32), 1);
        }
        let missing = own.iter().filter(|(kmer, _)| !table.contains_key(*kmer));
        let occurrences = Occurrences {
            missing: missing.map(|(_, copies)| copies).sum(),
            kmers: own.values().sum(),
        };
        let solid_found: u64 = expected[1..].iter().map(|found| found.distinct(2..)).sum();

        let counting = CountOptions::new().k(k);
        let counted = crate::count_sequences(&reads, &counting, &testing::on(Device::Cpu)).unwrap();
        let options = QvOptions::new().solid(2).spectrum(true);
        let resources = testing::on(device).chunk_size(chunk_size);
        let mut errors = ErrorRanges::default();
        let found =
            qv_with_details(&counted.into(), &assemblies, &options, &mut errors, &resources)
                .unwrap();
        for row in [&found.assemblies[0], &found.total] {
            assert_eq!((row.occurrences, row.solid_found), (occurrences, solid_found), "k={k}");
        }
        assert_eq!(found.spectrum, Some(expected), "k={k}");
        assert_eq!(errors, plain_errors(&table, &assembly, k), "k={k}");
    }
}

#[test]
fn the_quality_is_defined_at_both_ends() {
    let qv = |missing, kmers| Occurrences { missing, kmers }.qv(1).to_string();
    assert_eq!([qv(0, 5), qv(5, 5), qv(0, 0)], ["inf", "0", "NaN"]);
    assert_eq!(Occurrences { missing: 0, kmers: 5 }.error_rate(21).to_string(), "0");
    assert!((Occurrences { missing: 2098, kmers: 1_000_000 }.qv(21) - 40.0).abs() < 1e-3);
}
