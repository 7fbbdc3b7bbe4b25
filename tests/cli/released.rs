//! What earlier releases stored must still open. A fixture is never regenerated; a new version of a
//! format gets a new one.

use crate::support::Folder;

#[test]
fn stored_files_hold_the_kmers_of_their_reads() {
    let folder = Folder::new();
    let expected = folder.out("cat $FIXTURES/counts.tsv");
    for arguments in [
        "count reads.fa -k 9",
        "count table-1.kff",
        "combine union table-1.kff",
        "count table-2.kff",
        "combine union table-2.kff",
        "count table-3.kff",
        "combine union table-3.kff",
        "count superkmers-1.kff",
        "count bins-1/*.kff",
    ] {
        assert_eq!(
            folder.out(&format!("cd $FIXTURES; superk {arguments}")),
            expected,
            "{arguments}"
        );
    }
}

#[test]
fn a_new_table_has_the_bytes_of_the_latest_stored_one() {
    Folder::new()
        .out("superk count $FIXTURES/reads.fa -k 9 -o t.kff; cmp t.kff $FIXTURES/table-3.kff");
}

#[test]
fn new_bins_match_stored_ones() {
    let folder = Folder::new();
    folder.out(
        "superk partition $FIXTURES/reads.fa -k 9 -m 5 --bins 3 -o new; cp -r $FIXTURES/bins-1 old",
    );
    let (old, new) = (folder.json("old/manifest.json"), folder.json("new/manifest.json"));
    assert!(old.as_object().unwrap().iter().all(|(key, value)| new[key] == *value));
    for file in old["bins"].as_array().unwrap().iter().map(|bin| bin["file"].as_str().unwrap()) {
        assert_eq!(
            folder.out(&format!("superk count old/{file}")),
            folder.out(&format!("superk count new/{file}"))
        );
    }
}
