//! Assemblies of simulated reads, judged against their genomes.

use bio::alphabets::dna::revcomp;
use fastrand::Rng;

use super::*;
use crate::gpu::Device;
use crate::testing::{self, dna, reads_of};

fn random(rng: &mut Rng, length: usize) -> Vec<u8> {
    dna(rng, length, b"ACGT")
}

/// Unique stretches of this length, with the repeats between them.
fn genome_with(rng: &mut Rng, unique: usize, repeats: &[&[u8]]) -> Vec<u8> {
    let mut genome = random(rng, unique);
    for repeat in repeats {
        genome.extend([repeat.to_vec(), random(rng, unique)].concat());
    }
    genome
}

fn assembled(
    reads: &[Vec<u8>],
    options: &AssembleOptions,
    resources: &Resources,
) -> Result<Assembly> {
    let file = testing::file(&testing::fasta(reads));
    assemble(&Sample::new([file.path()])?, options, resources)
}

fn contigs_of(reads: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let assembly = assembled(reads, &AssembleOptions::new(), &testing::on(Device::Cpu)).unwrap();
    assembly.contigs().map(|contig| contig.bases).collect()
}

fn lies_in(contig: &[u8], genome: &[u8]) -> bool {
    [contig, &revcomp(contig)].iter().any(|it| memchr::memmem::find(genome, it).is_some())
}

fn text_of(assembly: &Assembly) -> [Vec<u8>; 2] {
    let resources = Resources::new().threads(2);
    [Assembly::write_contigs, Assembly::write_graph]
        .map(|write| testing::written(|output| write(assembly, output, &resources).unwrap()))
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn repeats_shorter_than_a_read_are_crossed_at_any_depth() {
    for depth in [40, 300] {
        let rng = &mut Rng::with_seed(depth as u64);
        let [short, long] = [35, 55].map(|length| random(rng, length));
        let genome = genome_with(rng, 600, &[&short, &long, &short, &revcomp(&long), &long]);
        let contigs = contigs_of(&reads_of(rng, &genome, depth));
        assert_eq!(contigs.len(), 1, "at {depth}x");
        assert!(lies_in(&contigs[0], &genome) && contigs[0].len() > genome.len() - 50);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn no_contig_crosses_a_long_repeat_although_the_last_k_is_thin() {
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let repeat = random(rng, 300);
        let genome = genome_with(rng, 800, &[&repeat, &repeat]);
        let (reads, options) = (reads_of(rng, &genome, 25), AssembleOptions::new().k([31, 63, 95]));
        let assembly = assembled(&reads, &options, &testing::on(Device::Cpu)).unwrap();
        assert_eq!(assembly.contig_count(), 4, "seed {seed}");
        assert!(assembly.contigs().all(|contig| lies_in(&contig.bases, &genome)), "seed {seed}");
    }
}

#[test]
fn heterozygous_sites_are_bridged() {
    for seed in 0..4 {
        let rng = &mut Rng::with_seed(seed);
        let one = random(rng, 1500);
        let mut other = one.clone();
        for at in [300, 600, 640, 900] {
            other[at] = if one[at] == b'A' { b'C' } else { b'A' };
        }
        other.drain(1200..1203);
        let contigs = contigs_of(&[reads_of(rng, &one, 25), reads_of(rng, &other, 25)].concat());
        assert!(contigs[0].len() > 1450, "seed {seed}");
    }
}

#[test]
fn a_rare_member_of_a_mixture_stays() {
    let rng = &mut Rng::with_seed(2);
    let [abundant, rare] = [2000, 1500].map(|length| random(rng, length));
    let contigs = contigs_of(&[reads_of(rng, &abundant, 300), reads_of(rng, &rare, 18)].concat());
    assert_eq!(contigs.len(), 2);
    assert!(lies_in(&contigs[0], &abundant) && lies_in(&contigs[1], &rare));
    assert!(contigs[1].len() > 1400);
}

#[test]
fn a_circle_is_one_contig_whose_ends_overlap() {
    let rng = &mut Rng::with_seed(3);
    let circle = random(rng, 1000);
    let reads = reads_of(rng, &circle.repeat(3), 60);
    let options = AssembleOptions::new().k([31, 63]);
    let assembly = assembled(&reads, &options, &testing::on(Device::Cpu)).unwrap();
    let contigs = Vec::from_iter(assembly.contigs());
    assert!(contigs.len() == 1 && lies_in(&contigs[0].bases, &circle.repeat(3)));
    assert_eq!(contigs[0].bases.len(), 1000 + 62);
    assert!(text_of(&assembly)[1].ends_with(b"L\t0\t+\t0\t+\t62M\n"));
}

#[test]
fn the_mean_count_is_that_of_the_reads_alone() {
    let read = random(&mut Rng::with_seed(4), 250);
    let contig = String::from_utf8(revcomp(&read).min(read.clone())).unwrap();
    for values in [&[31][..], &[31, 63, 201]] {
        let options = AssembleOptions::new().k(values.to_vec());
        let assembly = assembled(&vec![read.clone(); 7], &options, &testing::on(Device::Cpu));
        let [fasta, _] = text_of(&assembly.unwrap());
        assert_eq!(String::from_utf8(fasta).unwrap(), format!(">0 LN:i:250 km:f:7.0\n{contig}\n"));
    }
}

#[test]
fn reads_that_are_short_thin_or_noisy_are_refused() {
    let rng = &mut Rng::with_seed(5);
    let genome = random(rng, 5000);
    let mut noisy = reads_of(rng, &genome, 20);
    for base in noisy.iter_mut().flatten() {
        *base = if rng.usize(..6) == 0 { b"ACGT"[rng.usize(..4)] } else { *base };
    }
    let cases = [
        (vec![genome[..30].to_vec(); 50], "no read has k=31 bases"),
        (reads_of(rng, &genome, 1), "too thin or too noisy"),
        (noisy, "too thin or too noisy"),
        (vec![genome[..150].to_vec(); 50], "no contig has 200 bases"),
    ];
    for (reads, words) in cases {
        let outcome = assembled(&reads, &AssembleOptions::new(), &testing::on(Device::Cpu));
        assert!(
            matches!(&outcome, Err(Error::Input { cause, .. }) if cause.contains(words)),
            "{outcome:?}"
        );
    }
}

/// The text is that of one thread, even where long records run over several batches.
fn agrees_with_one_thread(device: Device) {
    let rng = &mut Rng::with_seed(6);
    let repeat = random(rng, 200);
    let genome = genome_with(rng, 400, &[&repeat, &repeat]);
    let reads = [reads_of(rng, &genome, 20), vec![genome; 2]].concat();
    let options = AssembleOptions::new().k([31, 63, 75]);
    let text = |resources: Resources| text_of(&assembled(&reads, &options, &resources).unwrap());
    let expected = text(testing::on(Device::Cpu).threads(1));
    assert_eq!(text(testing::on(device)), expected);
    assert_eq!(text(testing::on(device).chunk_size(70)), expected);
}

#[test]
fn threads_and_batches_change_nothing() {
    agrees_with_one_thread(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_gives_the_same_bytes() {
    agrees_with_one_thread(testing::on_gpu());
}
