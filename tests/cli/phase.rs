//! `phase`.

use crate::simulation::{column, fasta, fastq, genome, mutated, reads};
use crate::support::Folder;

/// Two genomes with a stretch in common and one of their own, and an assembly of each haplotype.
fn family() -> Folder {
    let folder = Folder::new();
    let [shared, mother, father] = [1, 2, 3].map(|seed| genome(seed, 1000));
    let mixed = [&mother[..500], &father[..30], &mother[500..700], &father[500..]].join("N");
    folder.write("mother.fa", fasta(&[shared.clone(), mother]));
    folder.write("father.fa", fasta(&[shared.clone(), father.clone()]));
    folder.write("a.fa", format!(">mixed\n{mixed}\n>plain\n{shared}\n"));
    folder.write("b.fa", format!(">pure\n{father}\n")).write("bare.fa", fasta(&[shared]));
    folder
}

#[test]
fn phase_gives_rates_blocks_and_sequences() {
    let folder = family();
    let rows = folder.out(
        "superk phase mother.fa father.fa a.fa <(cat b.fa) --blocks b.bed --per-sequence s.tsv \
         --plot blobs.svg | sed 's,/dev/fd/[0-9]*,pipe,'; sed -i 's,/dev/fd/[0-9]*,pipe,' b.bed s.tsv",
    );
    let (hamming, switches) = (490.0 / 1150.0, 10.0 / 1150.0);
    let expected = format!(
        "assembly maternal paternal hamming_rate switches switch_rate blocks block_n50\n\
         a.fa 660 490 {hamming} 10 {switches} 2 732\npipe 0 980 0 0 0 1 1000\n"
    );
    assert_eq!(rows.replace('\t', " "), expected);
    assert_eq!(
        folder.read("b.bed").replace('\t', " "),
        "mixed 0 732 maternal 670 10 a.fa\nmixed 733 1233 paternal 480 0 a.fa\n\
         pure 0 1000 paternal 980 0 pipe\n"
    );
    assert_eq!(
        folder.read("s.tsv").replace('\t', " "),
        "name length maternal paternal assembly\nmixed 1233 660 490 a.fa\nplain 1000 0 0 a.fa\n\
         pure 1000 0 980 pipe\n"
    );
    assert!(folder.read("blobs.svg").contains("<circle"));
}

#[test]
fn saved_markers_serve_as_the_parents() {
    let folder = family();
    let expected = folder.out("superk phase mother.fa father.fa a.fa");
    folder.says("superk phase mother.fa father.fa --markers m", 0, &["980 maternal markers"]);
    assert_eq!(folder.out("superk phase m/maternal.kff m/paternal.kff a.fa"), expected);
    folder.says("superk phase mother.fa father.fa --markers m", 2, &["m is not empty"]);
}

#[test]
fn compressed_markers_say_so_and_keep_the_coordinates_as_given() {
    let folder = Folder::new();
    let [mother, father] = [1, 2].map(|seed| genome(seed, 600));
    folder.write("mother.fa", fasta(&[&mother])).write("father.fa", fasta(&[&father]));
    let doubled = |bases: &str| String::from_iter(bases.chars().flat_map(|base| [base; 2]));
    folder.write("a.fa", format!(">a\nNN{}N{}\n", doubled(&mother), doubled(&father)));
    folder.out("superk phase mother.fa father.fa --hpc --markers m");
    folder.out("superk info m/paternal.kff -o info.json");
    assert_eq!(folder.json("info.json")["hpc"], true);

    // A block ends after the first base of its last run.
    let end = |bases: &str| 2 * bases.trim_end_matches(bases.chars().last().unwrap()).len() + 1;
    let expected = format!(
        "a\t2\t{}\tmaternal\na\t1203\t{}\tpaternal\n2403\n",
        2 + end(&mother),
        1203 + end(&father)
    );
    for parents in ["mother.fa father.fa --hpc", "m/maternal.kff m/paternal.kff --chunk-size 100"] {
        folder.out(&format!("superk phase {parents} a.fa --blocks b.bed --per-sequence s.tsv"));
        assert_eq!(folder.out("cut -f 1-4 b.bed; tail -n 1 s.tsv | cut -f 2"), expected);
    }
    folder.out("superk count mother.fa -k 21 -o plain.kff");
    folder.says("superk phase plain.kff m/paternal.kff a.fa", 2, &["homopolymer-compressed"]);
}

#[test]
fn reads_give_the_markers_that_the_child_has_inherited() {
    let folder = Folder::new();
    let haplotypes = [1, 2, 3, 4].map(|seed| mutated(seed, &genome(0, 5000), 0.005));
    for (name, [one, other]) in [("mother", [0, 1]), ("father", [2, 3]), ("child", [0, 2])] {
        let both = [one, other].map(|it| reads((10 * name.len() + it) as u64, &haplotypes[it], 25));
        folder.write(&format!("{name}.fq"), fastq(&both.concat(), name));
    }
    folder.write("passed.fa", fasta(&haplotypes[..1])).write("kept.fa", fasta(&haplotypes[1..2]));
    let maternal = |child: &str| -> Vec<u64> {
        let rows =
            folder.out(&format!("superk phase mother.fq father.fq passed.fa kept.fa {child}"));
        assert_eq!(column(&rows, "paternal"), ["0", "0"]);
        column(&rows, "maternal").iter().map(|cell| cell.parse().unwrap()).collect()
    };
    let (all, inherited) = (maternal(""), maternal("--child child.fq"));
    assert!(
        all[1] > 300 && inherited[1] < all[1] / 5 && inherited[0] > all[0] / 10 * 9,
        "{all:?} {inherited:?}"
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_thin_parent_and_a_stranger_as_the_child_get_warnings() {
    let folder = Folder::new();
    let shared = genome(0, 20_000);
    let [mother, father] = [1, 2].map(|seed| mutated(seed, &shared, 0.002));
    folder.write("deep.fq", fastq(&reads(1, &mother, 25), ""));
    folder.write("thin.fq", fastq(&reads(1, &mother, 7), ""));
    folder.write("father.fq", fastq(&reads(2, &father, 25), ""));
    folder.write("child.fa", fasta(&[&mother, &father]));
    folder.write("stranger.fa", fasta(&[&mother, &father[..1000]]));
    let phase = |arguments: &str| folder.out(&format!("superk phase {arguments} child.fa 2>&1"));
    assert!(!phase("deep.fq father.fq --child child.fa").contains("warning"));
    assert!(phase("thin.fq father.fq").contains("of father.fq may be false, as thin.fq lacks"));
    let words = "of father.fq are solid in stranger.fa";
    assert!(phase("deep.fq father.fq --child stranger.fa").contains(words));
    folder.says("superk trio father.fq thin.fq deep.fq -o sorted", 0, &["may be false"]);
}

#[test]
fn reads_in_the_place_of_an_assembly_do_not_pass_in_silence() {
    let folder = family();
    let child = reads(1, &genome(2, 1000), 200);
    folder.write("c_R1.fq", fastq(&child, "/1")).write("c_R2.fq", fastq(&child, "/2"));
    folder.write("c.fa", fasta(&child));
    let phase = "superk phase mother.fa father.fa";
    let script = format!("{phase} --child c_R1.fq c_R2.fq --markers m");
    folder.says(&script, 2, &["c_R2.fq holds more of the child's reads"]);
    folder.says(&format!("{phase} c.fa"), 0, &["reads are phased as if they were an assembly"]);
    folder.says("superk qv mother.fa c.fa", 0, &["give the reads first"]);
}

#[test]
fn recurring_errors_of_one_individual_are_no_markers() {
    let folder = Folder::new();
    let own = genome(0, 6000);
    let other = mutated(0, &own, 0.01);
    for (seed, name) in [(1, "one.fq"), (2, "other.fq")] {
        // K-mers of no genome, each of whose counts is three fifths as common as the one before.
        let errors = (1..14).flat_map(|count| {
            let length = 20 + (1000.0 * 0.6_f64.powi(count as i32)) as usize;
            vec![genome(100 * seed + count, length); count as usize]
        });
        let all = Vec::from_iter(
            [reads(seed, &own, 21), reads(seed + 2, &other, 21)].concat().into_iter().chain(errors),
        );
        folder.write(name, fastq(&all, name));
    }
    folder.write("a.fa", fasta(&[own]));
    let words = ["warning: most markers have the low counts of errors", "seem to be errors"];
    folder.says("superk phase one.fq other.fq a.fa", 1, &words);
}

#[test]
fn bad_input_gets_an_error_or_no_number() {
    let folder = family();
    let phase = "superk phase mother.fa father.fa";
    assert!(folder.out(&format!("{phase} bare.fa")).ends_with("bare.fa\t0\t0\tNA\t0\tNA\t0\tNA\n"));
    folder.says(&format!("{phase} bare.fa --plot p.svg -o r.json"), 0, &["bare.fa has no marker"]);
    assert!(folder.json("r.json")[0]["block_n50"].is_null());

    folder.write("r.fq", fastq(&[genome(2, 100)], ""));
    folder.out("superk count mother.fa -k 21 -o m.kff; superk count father.fa -k 23 -o f.kff");
    let names = folder.names();
    for (arguments, status, words) in [
        ("mother.fa mother.fa a.fa", 1, "one individual"),
        ("mother.fa father.fa a.fa --child b.fa", 1, "no marker of mother.fa is solid in it"),
        ("m.kff f.kff a.fa", 2, "but f.kff holds canonical 23-mers"),
        ("mother.fa father.fa m.kff", 2, "has to be sequences"),
        ("mother.fa father.fa r.fq a.fa", 2, "r.fq holds reads"),
        ("mother.fa father.fa", 2, "ASSEMBLY"),
    ] {
        folder.says(
            &format!("superk phase {arguments} --markers m --blocks b.bed"),
            status,
            &[words],
        );
    }
    assert_eq!(folder.names(), names);
}
