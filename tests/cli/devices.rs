//! `--device`, `devices`, `bench`, `simulate` and `completions`.

use crate::support::Folder;

#[test]
fn without_a_gpu_auto_takes_the_cpu_and_gpu_says_why_not() {
    let (folder, hidden) = (Folder::new(), "export CUDA_VISIBLE_DEVICES=;");
    folder.says(&format!("{hidden} cat $SAMPLE | superk histogram"), 0, &["on cpu"]);
    folder.says(&format!("{hidden} SUPERK_DEVICE=gpu superk $SAMPLE"), 1, &["NVIDIA driver"]);
    assert!(folder.out(&format!("{hidden} superk devices")).contains("NVIDIA driver"));
}

#[test]
#[ignore = "needs a GPU"]
fn every_command_gives_the_same_on_the_gpu() {
    let folder = Folder::new();
    for command in [
        "split --names -m 11 --order hash",
        "minimizers",
        "stats --per-read /dev/stdout -o /dev/null",
        "count -k 55",
        "histogram",
        "ecdf --of superkmer-length",
    ] {
        let on = |device| {
            folder.out(&format!("superk {command} $SAMPLE --device {device} --report r.json"))
        };
        assert!(on("cpu") == on("gpu"), "{command}");
        assert_eq!(folder.json("r.json")["device"], "gpu:0");
    }
    let size = if std::env::var_os("STAND_IN").is_some() { "50k" } else { "1M" };
    let bench = format!("superk bench --device gpu --bases {size} --values {size} --runs 1");
    assert!(folder.out(&bench).contains("agree"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn bench_writes_a_table_json_and_a_chart() {
    let folder = Folder::new();
    let table = folder.out(
        "superk bench --device cpu --bases 100k --values 20k --runs 1 --json b.json --plot b.svg",
    );
    assert!(table.contains("long reads") && folder.read("b.svg").contains("sort kernel"));
    let results = folder.json("b.json");
    assert_eq!(["commands", "kernels"].map(|key| results[key].as_array().unwrap().len()), [12, 10]);
    assert_eq!(results["commands"][11]["command"], "unitigs");
    assert_eq!(results["commands"][2]["bases"], 100_000);
    folder.write("a.fa", ">a\nACGTTGCAAGGCTTAACCGGTTACGATCGATTT\n");
    assert!(
        folder.out("superk bench a.fa --device cpu --values 10").contains("survey   not timed")
    );
    folder.says("superk bench <(cat $SAMPLE)", 2, &["many times"]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn simulated_reads_have_their_coverage_and_error_rate() {
    let folder = Folder::new();
    folder.out("superk simulate --bases 3M -o a.fq; superk simulate --bases 3M | cmp - a.fq");
    folder.out("superk count a.fq --min-count 4 -o /dev/null --report r.json");
    let number = |key: &str| folder.json("r.json")[key].as_u64().unwrap();
    assert_eq!(number("kmers"), 2_400_000);
    assert!((99_000..101_000).contains(&number("kmers_written")));
    assert!((420_000..460_000).contains(&number("distinct_kmers")));
}

#[test]
fn completions_name_the_commands() {
    assert!(Folder::new().out("superk completions bash").contains("histogram"));
}
