//! Counting, tables, progress and cancellation.

use std::fs;
use std::io::Write;

use superk::{
    CountOptions, DeviceChoice, Entries, Error, Format, Histogram, Monitor, Resources, Stage, Table,
};

const SAMPLE: &str = "data/SRR059298_20k.fq.gz";

fn on_cpu() -> Resources {
    Resources::new().device(DeviceChoice::Cpu).threads(2)
}

fn entries(table: &Table) -> Vec<(String, u32)> {
    table.iter().collect::<Result<_, _>>().unwrap()
}

#[test]
fn every_type_can_be_owned_and_shared_by_any_thread() {
    fn check<T: Send + Sync + 'static>() {}
    check::<(Table, Entries, Histogram, CountOptions, Resources, Monitor, Error)>();
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn sequences_in_memory_count_as_their_file_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |length| Vec::from_iter((0..length).map(|_| b"ACGTacgu"[rng.usize(..8)]));
    let mut sequences = Vec::from_iter([0, 20, 21, 22, 600_000, 1 << 18].map(&mut random));
    sequences.extend((0..3000).map(|_| [random(50), b"N.".into(), random(50)].concat()));
    let mut file = tempfile::NamedTempFile::new().unwrap();
    for sequence in &sequences {
        file.write_all(&[b">\n", &sequence[..], b"\n"].concat()).unwrap();
    }
    let options = CountOptions::new().k(21);
    let expected = entries(&superk::count([file.path()], &options, &on_cpu()).unwrap());
    // With this little memory, the sequences wait in a scratch file.
    for resources in [on_cpu(), on_cpu().memory(80 << 20)] {
        let table = superk::count_sequences(&sequences, &options, &resources).unwrap();
        assert!(entries(&table) == expected);
    }
}

#[test]
fn a_table_is_saved_in_each_format_and_opens_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let options = CountOptions::new().k(3).forward(true).min_count(2).max_count(3);
    let table = superk::count_sequences(["AAAAAACCCCGTTTTT"], &options, &on_cpu()).unwrap();
    assert!(table.histogram(&on_cpu()).unwrap().rows().eq([(2, 1), (3, 1)]));
    for name in ["t.txt", "t.fa", "t.kff.gz"] {
        table.save(path(name), &on_cpu()).unwrap();
    }
    table.save_as(path("t"), Format::Kff, &on_cpu()).unwrap();
    assert_eq!(fs::read_to_string(path("t.txt")).unwrap(), "CCC\t2\nTTT\t3\n");
    assert_eq!(fs::read_to_string(path("t.fa")).unwrap(), ">2\nCCC\n>3\nTTT\n");
    for name in ["t.kff.gz", "t"] {
        let opened = Table::open(path(name)).unwrap();
        // A table may replace the file that it is read from.
        opened.save_as(path(name), Format::Kff, &on_cpu()).unwrap();
        assert_eq!(entries(&opened), entries(&table));
        assert_eq!(["TTT", "AAA"].map(|kmer| opened.get(kmer).unwrap()), [3, 0]);
    }
}

#[test]
fn nothing_to_count_gives_an_empty_table_and_a_warning() {
    let monitor = Monitor::new();
    let resources = on_cpu().monitor(&monitor);
    let empty = tempfile::NamedTempFile::new().unwrap();
    let table = superk::count([empty.path()], &CountOptions::new(), &resources).unwrap();
    assert!(table.is_empty() && table.iter().next().is_none());
    assert!(monitor.take_warnings().concat().contains("no records"));
    table.save_as(empty.path(), Format::Kff, &resources).unwrap();
    let opened = Table::open(empty.path()).unwrap();
    assert_eq!((opened.k(), opened.len()), (31, 0));
}

#[test]
fn bad_options_and_bad_input_are_errors() {
    let all = CountOptions::new;
    for options in
        [all().k(0), all().k(257), all().min_count(3).max_count(2), all().min_quality(94)]
    {
        let outcome = superk::count([SAMPLE], &options, &on_cpu());
        assert!(matches!(outcome, Err(Error::Usage(_))), "{options:?}");
    }
    let error = superk::count_sequences(["ACGT", "AC1"], &all(), &on_cpu()).unwrap_err();
    assert_eq!(error.to_string(), "sequence 2: '1' at position 2 is not allowed");
    assert!(matches!(superk::count(["none"], &all(), &on_cpu()), Err(Error::Io { .. })));
    assert!(matches!(Table::open(SAMPLE), Err(Error::Input { .. })));
}

#[test]
fn cancelling_ends_the_count_of_an_endless_pipe() {
    let monitor = Monitor::new();
    let resources = on_cpu().monitor(&monitor);
    let (reader, mut writer) = std::io::pipe().unwrap();
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader));
    std::thread::scope(|scope| {
        let counting = scope.spawn(|| {
            let outcome = superk::count([path], &CountOptions::new(), &resources);
            drop(reader);
            outcome
        });
        while writer.write_all(&b">r\nACGTTGCA\n".repeat(1000)).is_ok() {
            if monitor.progress().bytes_read > 1 << 21 {
                monitor.cancel();
            }
        }
        assert!(matches!(counting.join().unwrap(), Err(Error::Cancelled)));
    });
    let progress = monitor.progress();
    assert_eq!((progress.stage, progress.bytes_to_read), (Stage::Reading, None));
}

#[test]
fn a_cancelled_save_leaves_no_file() {
    let table = superk::count_sequences(["ACGT"], &CountOptions::new().k(2), &on_cpu()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let monitor = Monitor::new();
    monitor.cancel();
    let outcome = table.save(folder.path().join("t.kff"), &on_cpu().monitor(&monitor));
    assert!(matches!(outcome, Err(Error::Cancelled)));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
