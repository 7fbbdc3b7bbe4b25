//! Reads and assemblies, and the counts that each keeps by default.

use serde_json::json;

use crate::simulation::{column, fasta, fastq, genome, reads};
use crate::support::Folder;

const LENGTH: usize = 8000;

/// A genome, and its reads at two depths with a peak and at one without.
fn samples() -> Folder {
    let folder = Folder::new();
    let own = genome(1, LENGTH);
    for (name, depth) in [("deep", 150), ("shallow", 25), ("thin", 2)] {
        folder.write(&format!("{name}.fq"), fastq(&reads(depth as u64, &own, depth), ""));
    }
    folder.write("reads.fa", fasta(&reads(3, &own, 40))).write("genome.fa", fasta(&[own]));
    folder
}

fn numbers(rows: &str, name: &str) -> Vec<f64> {
    column(rows, name).iter().map(|cell| cell.parse().unwrap()).collect()
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_table_records_its_kind_and_hands_it_on() {
    let folder = samples();
    for (command, kind) in [
        ("count thin.fq", "reads"),
        ("count reads.fa", "reads"),
        ("count genome.fa", "assembled"),
        ("count genome.fa --kind reads", "reads"),
        ("count <(superk count thin.fq --format kff)", "reads"),
        ("count thin.fq genome.fa", "assembled"),
        ("import <(superk count deep.fq)", "reads"),
        ("import <(superk count genome.fa)", "assembled"),
    ] {
        folder.out(&format!("superk {command} -o t.kff; superk info t.kff -o t.json"));
        assert_eq!(folder.json("t.json")["kind"], kind, "{command}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn compare_ranks_by_genome_and_not_by_depth() {
    let folder = samples();
    let rows = folder.out("superk compare deep.fq shallow.fq reads.fa genome.fa --report r.json");
    assert!(numbers(&rows, "jaccard").iter().all(|&jaccard| jaccard > 0.96), "{rows}");
    let parameters = &folder.json("r.json")["parameters"];
    assert_eq!(parameters["min_count"], "auto");
    let verdict =
        json!({"files": ["genome.fa"], "kind": "assembled", "min_count": 1, "solid": null});
    assert_eq!(parameters["samples"][3], verdict);

    folder.out("for name in deep.fq shallow.fq reads.fa genome.fa; do superk count $name -o ${name%.*}.kff; done");
    assert_eq!(folder.out("superk compare {deep,shallow,reads,genome}.kff"), rows);
    folder.says("superk compare thin.fq genome.fa", 0, &["thin.fq has no coverage peak"]);
}

#[test]
fn a_lowest_count_spares_assemblies_only_among_reads() {
    let folder = samples();
    folder.out("superk count genome.fa -o table.kff; cp genome.fa copy.fa");
    let all = (LENGTH - 30) as f64;
    for (samples, kept) in [
        ("thin.fq genome.fa", all),
        ("thin.fq table.kff", all),
        ("copy.fa genome.fa", 0.0),
        ("copy.fa table.kff", 0.0),
    ] {
        let rows = folder.out(&format!("superk compare {samples} --min-count 2"));
        assert_eq!(numbers(&rows, "distinct_b"), [kept], "{samples}");
    }
    let rows = folder.out("superk matrix thin.fq genome.fa --min-count 2");
    assert!(!column(&rows, "thin").contains(&"1".into()));
    assert_eq!(numbers(&rows, "genome").iter().sum::<f64>(), all);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn completeness_is_right_for_reads_and_for_a_genome_or_is_refused() {
    let folder = samples();
    folder.write("half.fa", fasta(&[&genome(1, LENGTH)[..LENGTH / 2]]));
    for table in
        ["genome.fa", "deep.fq", "reads.fa", "deep.fq --min-count 2", "deep.fq --solid auto"]
    {
        let rows = folder.out(&format!("superk qv {table} half.fa"));
        assert!((numbers(&rows, "completeness")[0] - 0.5).abs() < 0.01, "{table}: {rows}");
    }
    folder.says("superk qv thin.fq half.fa", 1, &["thin.fq", "coverage", "--solid"]);
    folder.says(
        "superk trio thin.fq deep.fq shallow.fq -o bins",
        1,
        &["thin.fq", "coverage", "--solid"],
    );
    folder.out("superk qv thin.fq half.fa --solid 1");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn auto_is_one_count_wherever_a_lowest_count_is_given() {
    let folder = samples();
    let expected = folder.out("superk count deep.fq --min-count auto --report r.json");
    let solid = folder.json("r.json")["parameters"]["min_count"].as_u64().unwrap();
    assert!((4..40).contains(&solid), "{solid}");
    assert_eq!(folder.out(&format!("superk count deep.fq --min-count {solid}")), expected);
    folder.out("superk count deep.fq -o t.kff");
    for command in ["count t.kff", "combine union t.kff", "import <(superk count t.kff)"] {
        assert_eq!(
            folder.out(&format!("superk {command} --min-count auto")),
            expected,
            "{command}"
        );
    }
    for command in ["qv t.kff genome.fa", "filter t.kff thin.fq", "unitigs deep.fq", "matrix t.kff"]
    {
        let with = |least: &str| folder.out(&format!("superk {command} --min-count {least}"));
        assert_eq!(with("auto"), with(&solid.to_string()), "{command}");
    }
    assert_eq!(folder.out("superk count genome.fa --min-count auto").lines().count(), LENGTH - 30);
}

#[test]
fn unitigs_keep_all_of_a_genome_and_drop_what_reads_have_once() {
    let folder = samples();
    folder.out("superk count genome.fa -o genome.kff");
    for (input, least) in [("genome.fa", 1), ("genome.kff", 1), ("reads.fa", 2), ("thin.fq", 2)] {
        let expected = folder.out(&format!("superk unitigs {input} --min-count {least}"));
        assert_eq!(
            folder.out(&format!("superk unitigs {input} --report r.json")),
            expected,
            "{input}"
        );
        assert_eq!(folder.json("r.json")["parameters"]["min_count"], least);
    }
    folder.says("superk unitigs genome.fa --min-count 2 --report r.json", 0, &["keeps only 0"]);
    assert!(folder.json("r.json")["warnings"][0].as_str().unwrap().contains("--min-count"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_spectrum_of_a_wrong_assembly_keeps_the_bound_on_memory() {
    let folder = samples();
    folder.out("superk simulate genome --bases 40M -o other.fa");
    let qv = "superk qv genome.fa other.fa --memory 100M -t 8 --device cpu --spectrum cn.tsv";
    assert!(folder.peak_memory_in_all(qv) <= 100 << 20);
    assert!(folder.read("cn.tsv").contains("\n1\t0\t399"));
}

#[test]
fn a_qv_that_the_coverage_limits_is_called_a_lower_bound() {
    let folder = Folder::new();
    let own = genome(1, 50_000);
    folder.write("thin.fq", fastq(&reads(1, &own, 7), "")).write("genome.fa", fasta(&[own]));
    folder.says("superk qv thin.fq genome.fa", 0, &["warning", "lower bound"]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_table_that_is_cut_at_its_valley_gives_no_error_rate() {
    let folder = Folder::new();
    folder.out("superk simulate --bases 6M | superk count -k 21 --min-count auto -o t.kff");
    folder.out("superk survey t.kff -o survey.json");
    assert!(folder.json("survey.json")["error_rate"].is_null());
}
