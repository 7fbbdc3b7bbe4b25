//! `superk simulate`.

use crate::simulation::column;
use crate::support::Folder;

/// The first cell of a column of rows.
fn number(rows: &str, name: &str) -> f64 {
    column(rows, name)[0].parse().unwrap()
}

#[test]
fn the_benchmark_sets_keep_their_bytes() {
    let sets = "for set in short long genome assembly poly-g amplicon; do \
                superk simulate $set --bases 700K; done | cksum";
    assert_eq!(Folder::new().out(sets), "3031012426 7456521\n");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn diploid_reads_are_the_same_on_any_threads_and_in_gzip() {
    let folder = Folder::new();
    for set in ["short", "long"] {
        let simulate = format!("superk simulate {set} --diploid 100K --coverage 25");
        folder.out(&format!("{simulate} -t 1 -o one.fq.gz; {simulate} -t 3 -o three.fq.gz"));
        folder.out(&format!("cmp one.fq.gz three.fq.gz; cmp <({simulate}) <(gzip -dc one.fq.gz)"));
        let reads = folder.out("gzip -dc one.fq.gz");
        let bases: usize = reads.lines().skip(1).step_by(4).map(str::len).sum();
        assert!(bases.abs_diff(2_500_000) < 150_000, "{set}: {bases}");
        let names = std::collections::HashSet::<&str>::from_iter(reads.lines().step_by(4));
        assert_eq!(names.len(), reads.lines().count() / 4, "{set}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn diploid_sets_have_the_errors_and_variants_that_they_state() {
    let folder = Folder::new();
    let error_rate = |truth: &str, set: &str| {
        let simulate = format!("superk simulate --diploid 150K {set}");
        let rows = folder.out(&format!("superk qv -q {truth} <({simulate} | sed '{AS_FASTA}')"));
        number(&rows, "error_rate")
    };
    const AS_FASTA: &str = "/^@/{s/^@/>/;n;n;N;d}";
    folder.out(
        "for h in 1 2; do superk simulate genome --diploid 150K --haplotype $h -o $h.fa; done",
    );
    for (truth, set, expected) in [
        ("1.fa", "genome --haplotype 2", 0.001),
        ("2.fa", "assembly --haplotype 2 --error-rate 0.004", 0.004),
        ("2.fa", "short --coverage 1 --haplotype 2 --error-rate 0", 0.0),
        ("1.fa,2.fa", "long --coverage 1 --error-rate 0", 0.0),
        ("1.fa", "short --coverage 3 --error-rate 0", 0.0005),
        ("1.fa,2.fa", "short --coverage 1", 0.002),
        ("1.fa,2.fa", "long --coverage 2", 0.001),
    ] {
        let found = error_rate(truth, set);
        assert!((found - expected).abs() <= 0.25 * expected, "{set}: {found}");
    }
}

#[test]
fn a_diploid_genome_has_its_size_and_repeats() {
    let folder = Folder::new();
    for size in [1, 149, 256_001] {
        let genome = folder.out(&format!("superk simulate genome --diploid {size}"));
        assert_eq!(genome.lines().skip(1).map(str::len).sum::<usize>(), size);
        folder
            .out(&format!("superk simulate long --diploid {size} --coverage 1 | superk stats -q"));
    }
    let repeated = "superk simulate genome --diploid 500K | superk count -q -k 21 --min-count 10";
    assert!(folder.out(repeated).lines().count() > 500);
}

#[test]
fn options_without_a_meaning_are_refused() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("--coverage 5", "--diploid"),
        ("--diploid 1K --bases 1K", "--bases"),
        ("amplicon --diploid 1K", "short reads, long reads"),
        ("genome --diploid 1K --error-rate 0.1", "no errors"),
        ("assembly --diploid 1K --coverage 3", "only reads"),
        ("--diploid 1K --coverage nan", "above 0"),
        ("--diploid 1K --error-rate 2", "from 0 to"),
        ("--diploid 1K --haplotype 3", "1 or 2"),
    ] {
        folder.says(&format!("superk simulate {arguments} -o x"), 2, &[words]);
    }
    folder.says("superk simulate --diploid 9000T -o x", 1, &["the genome takes"]);
    assert!(folder.names().is_empty());
}
