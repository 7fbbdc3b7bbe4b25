use fastrand::Rng;

use super::summary::ValueSummary;
use super::*;
use crate::dna::{Order, Params};
use crate::gpu::{Device, Number, Sums};
use crate::input::Source;
use crate::testing::{self, compensated_sum};

/// Runs `work` on a file of this content, read in small blocks.
fn on<T>(device: Device, content: impl AsRef<[u8]>, work: impl FnOnce(NumericJob) -> T) -> T {
    let (file, pool) = (testing::file(content.as_ref()), crate::pipeline::pool(3).unwrap());
    let (sources, options) = ([Source::new(file.path()).unwrap()], testing::chunks_of(5000));
    work(NumericJob { values: ValueSource::Files(&sources, &options), device, pool: &pool })
}

fn lines<T: std::fmt::Debug>(values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().map(|value| format!("{value:?}\n")).collect()
}

fn scanned(job: NumericJob, sums: Sums, is_npy: bool) -> Result<Vec<u8>, String> {
    let mut outcome = Ok(0);
    let bytes = testing::written(|output| {
        outcome = job.scan(sums, false, ValueWriter::new(output, is_npy).unwrap())
    });
    outcome.map(|_| bytes).map_err(|error| error.to_string())
}

fn floats(text: Vec<u8>) -> Vec<f64> {
    String::from_utf8(text).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

fn assert_close(found: f64, expected: f64, error: f64) {
    assert!((found - expected).abs() <= error * expected.abs(), "{found} against {expected}");
}

fn scans_are_exact_or_fail(device: Device) {
    let rng = &mut Rng::with_seed(1);
    let integers = Vec::from_iter((0..3000).map(|_| rng.i64(-(1 << 55)..1 << 55)));
    let sums = Vec::from_iter((0..=3000).map(|end| integers[..end].iter().sum::<i64>()));
    let scan = |text: &[u8], sums, is_npy| on(device, text, |job| scanned(job, sums, is_npy));
    assert!(
        scan(lines(&integers).as_bytes(), Sums::Inclusive, false).unwrap()
            == lines(&sums[1..]).as_bytes()
    );
    assert!(
        scan(lines(&integers).as_bytes(), Sums::Exclusive, false).unwrap()
            == lines(&sums[..3000]).as_bytes()
    );

    let array = scan(b"1\n-3\n", Sums::Inclusive, true).unwrap();
    assert_eq!(npyz::NpyFile::new(&array[..]).unwrap().into_vec::<i64>().unwrap(), [1, -2]);
    assert_eq!(scan(&array, Sums::Inclusive, false).unwrap(), b"1\n-1\n");
    assert!(
        scan(&array[..array.len() - 1], Sums::Inclusive, false).unwrap_err().contains("truncated")
    );
    assert!(scan(b"1\n0.5\n", Sums::Inclusive, true).unwrap_err().contains("no integer"));
    assert_eq!(scan(b"2\n0.5\n3\n", Sums::Exclusive, false).unwrap(), b"0\n2\n2.5\n");

    // An overflow counts even if later values undo it, and ends at the first float.
    let large = lines([i64::MAX, 1, -5]);
    assert!(scan(large.as_bytes(), Sums::Inclusive, false).unwrap_err().contains("up to value 2"));
    let sums = floats(
        scan(format!("0.5\n{}{large}", "0\n".repeat(9000)).as_bytes(), Sums::Inclusive, false)
            .unwrap(),
    );
    assert_close(sums[9003], i64::MAX as f64, 1e-12);
}

fn moments_hold_at_any_mean_and_scale(device: Device) {
    let rng = &mut Rng::with_seed(2);
    let mut units = Vec::from_iter((0..4000).map(|_| f64::from(rng.i16(..)) / 32768.0));
    units.sort_by(f64::total_cmp);
    let mean = compensated_sum(units.iter().copied()) / 4000.0;
    let sd = (compensated_sum(units.iter().map(|unit| (unit - mean).powi(2))) / 4000.0).sqrt();
    for (shift, scale) in [(0.0, 1.0), (1e9, 1.0), (3.0, 1e200), (3.0, 1e-200)] {
        let values = Vec::from_iter(units.iter().map(|unit| (unit + shift) * scale));
        let summary = on(device, lines(&values), |job| job.summarize(false, None).unwrap());
        assert_eq!(
            (summary.count, summary.min, summary.max),
            (4000, Number::Float(values[0]), Number::Float(values[3999]))
        );
        assert_close(
            summary.sum().unwrap().float(),
            compensated_sum(values.iter().copied()),
            1e-12,
        );
        assert_close(summary.spread(None), sd * scale, 1e-12);
    }
    let sum = |integers: &[i64]| {
        on(device, lines(integers), |job| job.summarize(false, None).unwrap().sum())
    };
    assert_eq!(sum(&[i64::MAX, 7, -9]), Ok(Number::Integer((i64::MAX - 2).into())));
    assert!(sum(&[i64::MAX, 1]).is_err());
}

fn likelihood_and_densities_follow_the_formula(device: Device) {
    let values =
        Vec::from_iter((0..3000).map(|step| f64::from(step) / 29.0 - 50.0).chain([2000.0]));
    let log_density =
        |x: &f64| -0.5 * ((x - 0.3) / 1.5).powi(2) - (1.5 * std::f64::consts::TAU.sqrt()).ln();
    let (normal, mut summary) = (Normal { mu: 0.3, sigma: 1.5 }, ValueSummary::default());
    let densities = testing::written(|output| {
        let writer = ValueWriter::new(output, false).unwrap();
        summary =
            on(device, lines(&values), |job| job.summarize(true, Some((normal, writer))).unwrap());
    });
    let densities = floats(densities);
    assert_eq!(densities.len(), values.len());
    densities
        .into_iter()
        .zip(&values)
        .for_each(|(found, x)| assert_close(found, log_density(x).exp(), 1e-12));
    assert_close(
        Normal::fit(&summary, Some(0.3), Some(1.5)).1,
        compensated_sum(values.iter().map(log_density)),
        1e-12,
    );
}

fn curves_and_quantiles_match_counting(device: Device) {
    let rng = &mut Rng::with_seed(3);
    let spread = Vec::from_iter((0..5000).map(|_| f64::from(rng.i8(..)) / 10.0));
    for (values, points) in [
        (&spread[..], 256),
        (&spread, 9001),
        (&spread, 2),
        (&[7.0; 3], 4),
        (&[-1e308, 0.0, 1e308], 5),
    ] {
        let mut sample = on(device, lines(values), |job| job.sample().unwrap());
        let share = |x: f64| {
            values.iter().filter(|&&value| value <= x).count() as f64 / values.len() as f64
        };
        let curve = sample.curve(points).unwrap();
        assert!(
            curve.len() == points && values.contains(&curve[0].0) && curve[points - 1].1 == 1.0
        );
        assert!(curve.iter().all(|&(x, f)| f == share(x)), "{points} points");
    }
    let mut sample = on(device, lines((1..=100).rev()), |job| job.sample().unwrap());
    let quantiles = sample.quantiles(&[0.0, 0.07, 0.071, 0.29, 1.0]).unwrap();
    assert!(quantiles.iter().map(|pair| pair.1).eq([1.0, 7.0, 8.0, 29.0, 100.0]));
}

fn measures_of_reads_do_not_depend_on_cuts(device: Device) {
    let (sequences, pool) = (testing::awkward(1), crate::pipeline::pool(2).unwrap());
    let params = Params::new(31, 4, Order::Lex).unwrap();
    for measure in
        [Measure::ReadLength, Measure::Gc, Measure::SuperkmersPerRead, Measure::SuperkmerLength]
    {
        let expected = Vec::from_iter(sequences.iter().flat_map(|sequence| {
            let (text, runs) = (
                crate::split::reference::fold(sequence),
                crate::split::reference::superkmers(sequence, params),
            );
            let gc = text.matches(['C', 'G']).count() as f64 / text.replace('N', "").len() as f64;
            match measure {
                Measure::ReadLength => vec![sequence.len() as f64],
                Measure::Gc => Vec::from_iter(gc.is_finite().then_some(gc)),
                Measure::SuperkmersPerRead => vec![runs.len() as f64],
                Measure::SuperkmerLength => runs.iter().map(|run| run.0.len() as f64).collect(),
            }
        }));
        let reads = testing::reads(&testing::fasta(&sequences), testing::chunks_of(333)).unwrap();
        let job =
            NumericJob { values: ValueSource::Reads(&reads, measure, params), device, pool: &pool };
        let sums = floats(scanned(job, Sums::Inclusive, false).unwrap());
        assert_eq!(sums.len(), expected.len(), "{measure:?}");
        (0..sums.len())
            .for_each(|last| assert_close(sums[last], expected[..=last].iter().sum(), 1e-12));
    }
}

testing::on_both_devices!(
    scans_are_exact_or_fail,
    moments_hold_at_any_mean_and_scale,
    likelihood_and_densities_follow_the_formula,
    curves_and_quantiles_match_counting,
    measures_of_reads_do_not_depend_on_cuts
);

#[test]
#[ignore = "needs a GPU"]
fn both_devices_draw_the_same_bits() {
    let pool = crate::pipeline::pool(2).unwrap();
    for distribution in [Distribution::Uniform, Distribution::Normal, Distribution::Lognormal] {
        let values = ValueSource::Random(Random { distribution, seed: 1 << 40 | 7 }, 70_001);
        let shares = Vec::from_iter((0..=50).map(|step| f64::from(step) / 50.0));
        let [on_cpu, on_gpu] = [Device::Cpu, testing::on_gpu()].map(|device| {
            let mut sample = NumericJob { values, device, pool: &pool }.sample().unwrap();
            (sample.curve(100).unwrap(), sample.quantiles(&shares).unwrap())
        });
        assert!(on_cpu == on_gpu, "{distribution:?}");
    }
}

#[test]
fn text_is_read_as_people_save_it_or_refused_with_its_line() {
    let sum = |text: &[u8]| {
        on(Device::Cpu, text, |job| {
            job.summarize(false, None).map(|summary| summary.sum().unwrap().float())
        })
    };
    for text in ["\u{feff}depth\r\n1\r\n\r\n 2 \r\n", "\n\"a, b\"\n+1\n2", "µm\n1.\n.2E1\n"] {
        assert_eq!(sum(text.as_bytes()).unwrap(), 3.0, "{text:?}");
    }
    let late = format!("{}x\n", "1\n".repeat(9000));
    let cases = [
        ("NaN\n1\n", "line 1: NaN"),
        ("1\n-inf\n", "line 2: infinity"),
        ("1\n2,5\n", "line 2: \"2,5\" is not a number"),
        ("a\nb\n", "line 2: \"b\""),
        ("depth\r1\r2\r", "CR line ends"),
        ("99999999999999999999\n", "line 1: overflow"),
        (">r\nACGT\n", "what to measure"),
        ("depth\n\n", "no values"),
        (&late, "line 9001: "),
    ];
    for (text, cause) in cases {
        let error = sum(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
