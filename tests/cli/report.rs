//! What `qv` reports beside the quality: its ceiling, false duplications and the spectra.

use crate::simulation::{column, fasta, fastq, genome, mutated, reads};
use crate::support::Folder;

fn numbers(rows: &str, name: &str) -> Vec<f64> {
    column(rows, name).iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn a_diploid_has_false_duplications_and_a_panel_for_each_spectrum() {
    let folder = Folder::new();
    let one = genome(1, 10_000);
    let two = mutated(2, &one, 0.003);
    folder.write("r.fq", fastq(&[reads(1, &one, 25), reads(2, &two, 25)].concat(), ""));
    folder.write("a<&>.fa", fasta(&[one[..2000].to_string(), one])).write("b.fa", fasta(&[two]));
    let qv =
        "superk qv r.fq a*.fa - < b.fa --assembly-spectrum sets.tsv --plot p.svg --errors e.bed";
    let shares = numbers(&folder.out(qv), "false_duplication");
    assert!((shares[0] - 0.2).abs() < 0.01 && shares[1] == 0.0 && shares[2].is_nan(), "{shares:?}");

    let sets = folder.read("sets.tsv");
    let mut names = column(&sets, "assemblies");
    names.dedup();
    assert_eq!(names, ["none", "1", "2", "1+2"]);
    let plot = folder.read("p.svg");
    for text in ["a&lt;&amp;&gt;.fa: QV", "All assemblies", "in both", "reads only (up to "] {
        assert!(plot.contains(text), "{text}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_ceiling_is_the_quality_of_a_faultless_assembly() {
    let folder = Folder::new();
    let own = genome(1, 100_000);
    folder
        .write("r.fq", fastq(&reads(1, &own, 8), ""))
        .write("thin.fq", fastq(&reads(1, &own, 1), ""));
    folder.write("a.fa", fasta(&[own[100..99_900].to_string()]));
    folder.out("superk count r.fq -k 21 --min-count 2 -o t.kff");
    for table in ["r.fq", "t.kff", "r.fq --min-count 3"] {
        let rows = folder.out(&format!("superk qv {table} a.fa"));
        assert!((numbers(&rows, "qv")[0] - numbers(&rows, "qv_ceiling")[0]).abs() < 3.0, "{rows}");
    }
    assert!(folder.out("superk qv a.fa a.fa").ends_with("\tinf\t0\n"));
    assert!(folder.out("superk qv thin.fq a.fa --solid 1").ends_with("\tNA\tNA\n"));
}

#[test]
fn only_the_assembly_spectrum_has_a_limit_on_the_assemblies() {
    let folder = Folder::new();
    folder.write("a.fa", fasta(&[genome(1, 300)]));
    let qv = format!("superk qv a.fa {}", "a.fa ".repeat(8));
    let rows = folder.out(&format!("{qv} --plot p.svg"));
    assert_eq!(column(&rows, "kmers")[7..], ["280", "2240"]);
    folder.says(&format!("{qv} --assembly-spectrum s.tsv"), 2, &["up to 7 assemblies"]);
}
