use super::*;
use crate::table::peak::simulation::{Sequence, Simulator, as_kmc, spectrum};

/// The kinds of these sequences as FASTA, and as a table.
fn kinds(sequences: &[Sequence]) -> [Kind; 2] {
    let bases = sequences.iter().map(|sequence| sequence.len() as u64).sum();
    let records = FastaRecords { records: sequences.len() as u64, bases };
    let histogram = spectrum(sequences, 31);
    [judge(&histogram, Some(records)), judge(&histogram, None)]
}

/// The sequences cut into contigs.
fn contigs(sequences: &[Sequence], length: usize) -> Vec<Sequence> {
    sequences.iter().flat_map(|sequence| sequence.chunks(length)).map(Vec::from).collect()
}

#[test]
fn a_repeat_family_is_no_coverage() {
    let mut simulation = Simulator::new(1);
    for (copies, divergence) in [(12, 0.0), (12, 0.005), (40, 0.002), (300, 0.0)] {
        let (mut genome, repeat) = (simulation.genome(8000), simulation.genome(1500));
        for _ in 0..copies {
            genome.extend(simulation.mutated(&repeat, divergence));
            genome.extend(simulation.genome(100));
        }
        assert_eq!(kinds(&[genome]), [Kind::Assembled; 2], "{copies} {divergence}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn haplotypes_and_strains_are_assembled() {
    let mut simulation = Simulator::new(2);
    let genome = simulation.genome(10_000);
    for copies in [1, 2, 4, 6, 10, 50] {
        for divergence in [0.0, 0.001, 0.005] {
            let strains =
                Vec::from_iter((0..copies).map(|_| simulation.mutated(&genome, divergence)));
            assert_eq!(kinds(&strains), [Kind::Assembled; 2], "{copies} {divergence}");
            assert_eq!(
                kinds(&contigs(&strains, 1000)),
                [Kind::Assembled; 2],
                "{copies} {divergence}"
            );
        }
    }
}

#[test]
fn short_contigs_probes_primers_and_alleles_are_assembled() {
    let mut simulation = Simulator::new(3);
    let genome = simulation.genome(30_000);
    let probes = Vec::from_iter(genome.windows(120).step_by(30).map(Vec::from));
    let primers = simulation.reads(&genome, 3.0, 40, 0.0);
    let alleles = Vec::from_iter((0..500).map(|_| simulation.mutated(&genome[..250], 0.01)));
    for sequences in [contigs(&[genome], 200), probes, primers, alleles, Vec::new()] {
        assert_eq!(kinds(&sequences), [Kind::Assembled; 2], "{}", sequences.len());
    }
}

#[test]
fn reads_with_a_peak_are_reads() {
    let mut simulation = Simulator::new(4);
    let genome = simulation.genome(20_000);
    for (depth, length, rate) in
        [(10.0, 100, 0.005), (40.0, 150, 0.0), (30.0, 1500, 0.001), (40.0, 1500, 0.04)]
    {
        let reads = simulation.reads(&genome, depth, length, rate);
        assert_eq!(kinds(&reads), [Kind::Reads; 2], "{depth} {length} {rate}");
    }
}

#[test]
fn capped_counts_are_of_reads_only_above_errors() {
    let mut simulation = Simulator::new(5);
    let reads = simulation.short_reads(1000, 1000.0, 0.005);
    assert_eq!(judge(&as_kmc(&spectrum(&reads, 31)), None), Kind::Reads);
    let mut genome = vec![simulation.genome(1000); 300];
    genome.push(simulation.genome(50_000));
    assert_eq!(judge(&as_kmc(&spectrum(&genome, 31)), None), Kind::Assembled);
}

#[test]
fn reads_without_a_peak_need_records_that_leave_no_doubt() {
    let mut simulation = Simulator::new(6);
    let genome = simulation.genome(30_000);
    let mut reads = simulation.reads(&genome, 2.0, 100, 0.005);
    assert_eq!(kinds(&reads), [Kind::Reads, Kind::Assembled]);
    reads[0].truncate(70);
    assert_eq!(kinds(&reads), [Kind::Assembled; 2]);
    assert_eq!(kinds(&simulation.reads(&genome, 2.0, 500, 0.005)), [Kind::Assembled; 2]);
}
