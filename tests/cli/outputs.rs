//! CSV, bzip2, xz, PNG and man pages.

use std::fs;
use std::io::Read;
use std::ops::Range;

use crate::support::Folder;

fn rows(text: &str, delimiter: u8) -> Vec<csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).delimiter(delimiter).quoting(delimiter == b',');
    reader.from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect()
}

#[test]
fn csv_has_the_cells_of_tsv() {
    let folder = Folder::new();
    folder.write("a \"1\",2.fa", ">x,\"y\"\nGATTACAGGCATCGATC\n>z\nAC\n");
    folder.out("cp $FIXTURES/reads.fa .; superk count reads.fa -k 5 -o t.kff");
    for command in [
        "count t.kff -o",
        "count t.kff --format tsv -o",
        "histogram t.kff -o",
        "info t.kff -o",
        "stats a*.fa -k 5 -m 3 --per-read",
        "stats a*.fa -k 5 -m 3 -o",
        "query t.kff --reads a*.fa -o",
        "compare t.kff a*.fa -o",
        "compare t.kff a*.fa --matrix",
        "matrix t.kff a*.fa -o",
        "screen t.kff a*.fa --per-record -o",
    ] {
        folder.out(&format!("superk {command} r.tsv; superk {command} r.csv"));
        let expected = rows(&folder.read("r.tsv"), b'\t');
        assert!(expected[0].len() > 1, "{command}");
        assert_eq!(rows(&folder.read("r.csv"), b','), expected, "{command}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn compressed_text_is_the_same_text() {
    let folder = Folder::new();
    folder.out("gzip -dc $SAMPLE | sed -n 1,16000p > r.fq; superk count r.fq -o t.kff");
    let expected = folder.out("superk count t.kff");
    assert!(expected.len() > 2 << 20);
    for name in ["t.tsv.bz2", "t.tsv.xz", "t.csv.bz2", "t.csv.xz", "t.csv.gz", "t.csv.zst"] {
        for (options, expected) in [("--threads 2", &expected[..]), ("--min-count 99999", "")] {
            folder.out(&format!("superk count t.kff {options} -o {name}"));
            let mut text = String::new();
            superk::internal::decompressed(&folder.path(name), 1)
                .unwrap()
                .read_to_string(&mut text)
                .unwrap();
            let separator = if name.contains("csv") { "," } else { "\t" };
            assert!(text == expected.replace('\t', separator), "{name} {options}");
        }
    }
}

#[test]
fn a_png_has_the_curve_and_the_titles() {
    let folder = Folder::new();
    folder.out("superk histogram $FIXTURES/reads.fa -k 5 --plot p.PNG");
    let file = fs::read(folder.path("p.PNG")).unwrap();
    assert_eq!(&file[..24], b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0\0\x06\x68\0\0\x03\x98");
    let mut bytes = Vec::new();
    flate2::read::ZlibDecoder::new(&file[41..]).read_to_end(&mut bytes).unwrap();
    let rows = Vec::from_iter(bytes.chunks(1 + 3 * 0x668).map(|row| row[1..].as_chunks::<3>().0));
    let pixels =
        |rows: &[&[[u8; 3]]], colour| rows.concat().iter().filter(|&&it| it == colour).count();
    assert!(rows.len() == 0x398 && pixels(&rows, [255; 3]) > 1_300_000);
    // The title of the y axis runs down the left margin, clear of the edge.
    let is_inked = |row: &&[[u8; 3]], columns: Range<usize>| row[columns].contains(&[0; 3]);
    assert!(rows[400..500].iter().any(|row| is_inked(row, 20..70)));
    assert!(!rows.iter().any(|row| is_inked(row, 0..20)));
    assert!(pixels(&rows[..70], [0; 3]) > 200 && pixels(&rows, [0, 114, 178]) > 1000);
}

#[test]
fn each_command_has_a_man_page() {
    let folder = Folder::new();
    folder.out("superk man share/man1");
    assert!(folder.read("share/man1/superk.1").contains("superk\\-count(1)"));
    assert!(folder.read("share/man1/superk-count.1").contains("\\-\\-min\\-count"));
    folder.says("superk man assemble", 2, &["superk assemble --help"]);
    folder.says("touch file; superk man file", 1, &["file: "]);
}
