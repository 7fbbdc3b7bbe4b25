//! `compare` and `matrix`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::support::Folder;

/// Three samples at k=3, with names that look like numbers and markup, and one without k-mers.
fn small_samples() -> Folder {
    let folder = Folder::new();
    folder.write("001.fa", ">r\nAAAACC\n").write("1e5.fq", "@r\nGGTTA\n+\nIIIII\n");
    folder.write("c.fa", ">r\nAACNAAC\n").write("none.fa", ">r\nAC\n");
    folder.out("superk count c.fa -k 3 -o 'a<b&\"c.kff.gz'");
    folder.write("list", "001.fa\n1e5.fq\na<b&\"c.kff.gz\n");
    folder
}

#[test]
fn compare_has_a_row_for_each_pair() {
    let folder = small_samples();
    let rows =
        folder.out("superk compare @list none.fa --plot map.svg --report r.json | cut -f 1-8");
    let expected = "a b shared distinct_a distinct_b jaccard a_in_b b_in_a\n\
                    001 1e5 2 3 3 0.5 0.6666666666666666 0.6666666666666666\n\
                    001 a<b&\"c 1 3 1 0.3333333333333333 0.3333333333333333 1\n\
                    001 none 0 3 0 0 0 NA\n\
                    1e5 a<b&\"c 1 3 1 0.3333333333333333 0.3333333333333333 1\n\
                    1e5 none 0 3 0 0 0 NA\n\
                    a<b&\"c none 0 1 0 0 0 NA\n";
    assert_eq!(rows.replace('\t', " "), expected);
    let report = folder.json("r.json");
    assert_eq!([&report["samples"], &report["pairs"], &report["distinct_kmers"]], [4, 6, 4]);
    assert_eq!(report["parameters"]["k"], 3);
    let map = folder.read("map.svg");
    for label in ["001", "1e5", "a&lt;b&amp;&quot;c", "0.500"] {
        assert_eq!(map.lines().filter(|line| line == &label).count(), 2, "{label}");
    }

    folder.out("superk compare @list none.fa -o pairs.json; superk compare c.fa --json > one.json");
    let rows = folder.json("pairs.json");
    assert_eq!([&rows[0]["a"], &rows[0]["b"], &rows[1]["b"]], ["001", "1e5", "a<b&\"c"]);
    let empty = json!({"a": "001", "b": "none", "shared": 0, "distinct_a": 3, "distinct_b": 0,
                       "jaccard": 0.0, "a_in_b": 0.0, "b_in_a": null, "distance": 1.0, "ani": 0.0});
    assert_eq!(rows[2], empty);
    assert_eq!(folder.json("one.json"), json!([]));
}

#[test]
fn distances_make_a_square_a_tree_and_the_order_of_the_heat_map() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let folder = Folder::new();
    let root = Vec::from_iter((0..3000).map(|_| b"ACGT"[rng.usize(..4)]));
    let mut mutated = |genome: &[u8], sites: usize| {
        let mut copy = genome.to_vec();
        (0..sites).for_each(|_| copy[rng.usize(..3000)] = b"ACGT"[rng.usize(..4)]);
        copy
    };
    let clades = [mutated(&root, 40), mutated(&root, 40)];
    let names = ["a 1", "b1", "a2", "b2"];
    for (number, name) in names.iter().enumerate() {
        folder
            .write(&format!("{name}.fa"), [b">r\n", &mutated(&clades[number % 2], 5)[..]].concat());
    }
    let compare = "superk compare 'a 1.fa' b1.fa a2.fa b2.fa";
    folder.out(&format!("{compare} -o p.json --matrix m.tsv --tree t.nwk --plot p.svg"));
    folder.out(&format!("{compare} --matrix m.phy"));

    let text = folder.read("m.tsv");
    let square = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split('\t'))));
    assert_eq!(square[0], ["sample", "a 1", "b1", "a2", "b2"]);
    assert!((1..5).all(|at| square[at][0] == names[at - 1] && square[at][at] == "0"));
    for pair in folder.json("p.json").as_array().unwrap() {
        let [jaccard, distance, ani] =
            ["jaccard", "distance", "ani"].map(|it| pair[it].as_f64().unwrap());
        assert!((distance + (2.0 * jaccard / (1.0 + jaccard)).ln() / 31.0).abs() < 1e-12);
        assert_eq!(ani, 1.0 - distance);
        let [a, b] =
            ["a", "b"].map(|it| 1 + names.iter().position(|name| pair[it] == *name).unwrap());
        assert_eq!([square[a][b], square[b][a]], [&distance.to_string(); 2]);
    }
    let first_row = format!("4\na_1        {}\n", square[1][1..].join(" "));
    assert!(folder.read("m.phy").starts_with(&first_row));

    let tree = folder.out("sed 's/:[0-9.]*//g' t.nwk");
    assert_eq!(tree.replace(['\'', ' ', '1', '2'], "").replace('b', "a"), "((a,a),(a,a));\n");
    let leaves = Vec::from_iter(tree.split(['(', ')', ',', '\'']).filter(|it| names.contains(it)));
    assert!(leaves[0][..1] == leaves[1][..1] && tree.contains("'a 1'"), "{tree}");
    let map = folder.read("p.svg");
    assert!(map.lines().filter(|line| names.contains(line)).step_by(2).eq(leaves));

    folder.says("cp b1.fa a_1.fa; superk compare a?1.fa --matrix m.phy", 2, &["'a 1'", "'a_1'"]);
    folder.says(&format!("{compare} --tree t.svg"), 2, &[".nwk"]);
}

#[test]
fn the_commands_of_other_tools_get_a_hint() {
    let folder = small_samples();
    folder.says("superk dist -k 21 001.fa c.fa", 2, &["`superk compare`"]);
    folder.says("superk triangle 001.fa c.fa", 2, &["`superk compare --matrix FILE`"]);
    folder.says("cp c.fa dist; superk dist -k 3 -m 2", 0, &[]);
}

#[test]
fn matrix_has_a_column_for_each_sample() {
    let folder = small_samples();
    let rows = |options| folder.out(&format!("superk matrix @list {options}")).replace('\t', " ");
    let header = "kmer 001 1e5 a<b&\"c\n";
    assert_eq!(rows(""), format!("{header}AAA 2 0 0\nAAC 1 1 2\nACC 1 1 0\nTAA 0 1 0\n"));
    assert_eq!(rows("--min-samples 3"), format!("{header}AAC 1 1 2\n"));
    let rare = format!("{header}AAA 1 0 0\nACC 1 1 0\nTAA 0 1 0\n");
    assert_eq!(rows("--presence --max-samples 2"), rare);
    folder.says("superk matrix @list --min-samples 3 --max-samples 2", 2, &["samples"]);
    // Only the reads are thinned.
    assert_eq!(rows("--min-count 2"), format!("{header}AAA 2 0 0\nAAC 1 0 2\nACC 1 0 0\n"));
    assert_eq!(rows("--min-samples 2 -o m.tsv.gz; gzip -dc m.tsv.gz").lines().count(), 3);

    folder.out("superk matrix @list --min-count 2 -o m.json; superk matrix none.fa -o 0.json");
    let expected = json!([
        {"kmer": "AAA", "001": 2, "1e5": 0, "a<b&\"c": 0},
        {"kmer": "AAC", "001": 1, "1e5": 0, "a<b&\"c": 2},
        {"kmer": "ACC", "001": 1, "1e5": 0, "a<b&\"c": 0},
    ]);
    assert_eq!(folder.json("m.json"), expected);
    assert_eq!(folder.json("0.json"), json!([]));
}

#[test]
fn samples_that_cannot_be_told_apart_or_compared_are_refused() {
    let folder = small_samples();
    folder.out("superk count c.fa -k 4 -o c.kff; cp c.fa kmer.fa; cp c.fa $'a\\tb.fa'");
    folder.says("superk compare c.fa c.kff", 2, &["'c'", "c.fa and c.kff"]);
    folder.says("superk matrix c.fa a?b.fa", 2, &["a\\tb.fa", "tab"]);
    folder.says("superk matrix c.fa kmer.fa --json", 2, &["'kmer'"]);
    folder.says("superk compare @list c.kff", 2, &["3-mers", "4-mers"]);
    folder.says("superk compare @list -o 001.fa", 2, &["001.fa"]);
    folder.says("superk compare @list none.fa", 0, &["sample none.fa has no k-mer"]);
    let many = "for name in $(seq 20); do ln c.kff $name.kff; done";
    folder.says(&format!("{many}; superk compare *.kff --memory 2K"), 1, &["needs", "--memory"]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn there_may_be_more_samples_than_open_files() {
    const K: usize = 9;
    const SAMPLES: usize = 120;
    let mut rng = fastrand::Rng::with_seed(1);
    let genome = Vec::from_iter((0..150).map(|_| b"ACGT"[rng.usize(..4)]));
    let folder = Folder::new();
    let mut rows = BTreeMap::new();
    let mut kmers = Vec::new();
    for sample in 0..SAMPLES {
        let mut own = genome.clone();
        own[rng.usize(..genome.len())] = b'A';
        let own = String::from_utf8(own).unwrap().repeat(1 + sample % 12);
        let words = Vec::from_iter((K..=own.len()).map(|end| own[end - K..end].to_string()));
        for word in &words {
            rows.entry(word.clone()).or_insert([0; SAMPLES])[sample] += 1;
        }
        kmers.push(BTreeSet::from_iter(words));
        folder.write(&format!("{sample:03}.fa"), format!(">r\n{own}\n"));
    }
    // Each kind would need a file of its own: open tables, copies, and what counting spills.
    folder.out(
        "for name in $(seq -w 0 3 119); do superk count $name.fa -k 9 --forward -o $name.kff; done
         for name in $(seq -w 1 3 119); do superk count $name.fa -k 9 --forward -o $name.kff.gz; done
         rm $(seq -f %03g.fa 0 3 119) $(seq -f %03g.fa 1 3 119)",
    );
    let run = |command| folder.out(&format!("ulimit -n 32; superk {command} * --memory 1M"));

    let row = |(kmer, counts): (&String, &[u32; SAMPLES])| {
        format!("{kmer}\t{}", counts.map(|count| count.to_string()).join("\t"))
    };
    assert!(run("matrix").lines().skip(1).eq(rows.iter().map(row)));
    let pairs = (0..SAMPLES).flat_map(|a| (a + 1..SAMPLES).map(move |b| (a, b)));
    let found = run("compare");
    assert_eq!(found.lines().count(), 1 + pairs.clone().count());
    for (line, (a, b)) in found.lines().skip(1).zip(pairs) {
        let shared = kmers[a].intersection(&kmers[b]).count();
        let start = format!("{a:03}\t{b:03}\t{shared}\t{}\t{}\t", kmers[a].len(), kmers[b].len());
        assert!(line.starts_with(&start), "{line}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn samples_that_are_counted_keep_the_bound_on_memory_together() {
    let folder = Folder::new();
    folder.out(
        "for seed in $(seq 8); do superk simulate genome --bases 1M --seed $seed -o $seed.fa; done",
    );
    // Their tables alone take 160 MB.
    let peak = folder.peak_memory("superk matrix *.fa -k 40 -t 8 -q --device cpu --memory 120M");
    assert!(peak <= 120 << 20, "{peak} bytes");
}
