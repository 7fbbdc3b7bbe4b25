//! `scan`, `reduce`, `loglik` and `ecdf`.

use crate::support::Folder;

#[test]
fn each_command_reads_a_column_as_a_spreadsheet_saves_it() {
    let folder = Folder::new();
    folder.write("x", "\u{feff}\"value\"\r\n3\r\n-1\r\n\r\n 4 \r\n2");
    assert_eq!(folder.out("superk scan x"), "3\n2\n6\n8\n");
    assert_eq!(
        folder.out("superk scan x --exclusive -o s.npy; superk reduce s.npy | head -n 2"),
        "count\t4\nsum\t11\n"
    );
    assert_eq!(folder.out("superk ecdf x --points 3"), "-1\t0.25\n1.5\t0.25\n4\t1\n");
    assert_eq!(folder.out("superk ecdf x --quantiles 0.5,0.51"), "0.5\t2\n0.51\t3\n");
    folder.out("superk loglik x --mu 2 --sigma 1 -o l.json");
    let expected = -7.0 - 2.0 * std::f64::consts::TAU.ln();
    assert!((folder.json("l.json")["loglik"].as_f64().unwrap() - expected).abs() < 1e-12);
}

#[test]
fn rounding_shows_neither_in_the_mean_nor_on_the_grid() {
    let folder = Folder::new();
    assert!(
        folder.write("x", "0.1\n".repeat(100_000)).out("superk reduce x").contains("mean\t0.1\n")
    );
    assert!(folder.out("seq 0 2 | superk ecdf --points 99").contains("\n1\t0.666"));
}

#[test]
fn values_come_from_reads_or_a_seed() {
    let folder = Folder::new();
    assert_eq!(
        folder.out("superk ecdf $SAMPLE --of read-length --quantiles 1 --plot p.svg"),
        "1\t72\n"
    );
    folder.out("superk reduce --random normal -n 200000 -o r.json");
    let number = |key: &str| folder.json("r.json")[key].as_f64().unwrap();
    assert!(number("mean").abs() < 0.01 && (number("sd") - 1.0).abs() < 0.01);
}

#[test]
fn bad_values_are_named_with_their_line() {
    let folder = Folder::new();
    folder.write("comma", "1\n2,5\n").write("large", "9223372036854775807\n1\n");
    folder.says("superk reduce comma", 1, &["comma", "line 2"]);
    folder.says("superk scan large", 1, &["large", "overflow"]);
    folder.says("echo 1.797e308 | superk ecdf --plot p.svg", 1, &["p.svg", "cannot draw"]);
    folder.says("superk ecdf < /dev/null", 1, &["no values"]);
}

#[test]
fn quoted_cells_and_empty_ones_after_them_are_read() {
    let folder = Folder::new();
    for text in ["\"3\"\n\"-1\"\n", "3,\n,\n-1,,\n", ";\n\"n\";\n\"3\";\n\" -1 \";\n"] {
        assert_eq!(folder.write("x", text).out("superk scan x"), "3\n2\n", "{text}");
    }
}

#[test]
fn a_first_line_that_is_a_value_is_never_dropped_as_a_header() {
    let folder = Folder::new();
    for first in
        ["NA", "\"NA\"", "n/a,", "NULL", "\"\"", "NaN", "\"inf\"", "'3'", "\"3,5\"", "NA,1"]
    {
        folder.write("x", format!("{first}\n1\n")).says("superk reduce x", 1, &["x: line 1"]);
    }
}
