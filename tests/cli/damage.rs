//! Damaged tables, and databases of other tools where a table is expected.

use crate::support::Folder;

#[test]
fn a_changed_bit_in_any_part_of_a_table_is_refused_however_it_is_read() {
    let folder = Folder::new();
    folder.out("superk count $FIXTURES/reads.fa -k 9 -o t.kff");
    let table = std::fs::read(folder.path("t.kff")).unwrap();
    let after = |name: &str| {
        table.windows(name.len()).position(|bytes| bytes == name.as_bytes()).unwrap() + name.len()
    };
    let canonical_flag = 7;
    let first_entry = after("head_crc32\0") + 8 + 9;
    for at in [
        canonical_flag,
        after("table by"),
        after("k\0") + 7,
        after("ordered\0") + 7,
        after("kind\0") + 7,
        first_entry - 1,
        first_entry + 6,
        after("crc32_0000000000\0") + 7,
        after("first_index\0") + 7,
        table.len() - 24,
    ] {
        let mut damaged = table.clone();
        damaged[at] ^= 1;
        folder.write("bad.kff", damaged);
        for (script, name) in [
            ("superk info bad.kff", "bad.kff"),
            ("superk query bad.kff AAAAAAAAA", "bad.kff"),
            ("superk compare t.kff bad.kff", "bad.kff"),
            ("superk count bad.kff", "bad.kff"),
            ("gzip <bad.kff | superk count", "standard input"),
            ("gzip <bad.kff | superk combine union -", "standard input"),
        ] {
            folder.says(script, 1, &[name]);
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_table_has_the_same_bytes_however_it_is_written() {
    Folder::new().out(
        "superk count $SAMPLE -t 1 -o t.kff
         superk count $SAMPLE -t 3 --memory 1M --format kff | cmp - t.kff
         superk combine union t.kff -t 3 -o again.kff; cmp again.kff t.kff
         superk combine union t.kff --min-count 2 -t 3 -o solid.kff
         superk combine union t.kff --min-count 2 -t 1 --format kff | cmp - solid.kff
         superk info solid.kff",
    );
}
