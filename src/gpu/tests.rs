use bytemuck::Pod;
use fastrand::Rng;

use super::reduce::Reducible;
use super::scan::Summand;
use super::*;
use crate::testing::{self, compensated_sum, gpu};

/// Sizes around a warp, two warps, a block and each kernel's tile, and past one look-back step.
const SIZES: [usize; 16] =
    [1, 2, 17, 31, 32, 33, 65, 129, 255, 257, 4095, 4096, 4097, 8193, 70_001, 1_200_003];

/// Uploads the items at an offset, runs `work` on them, and returns what they have become.
fn with<T: Pod>(items: &[T], offset: usize, work: impl FnOnce(&mut Stream, Span<T>)) -> Vec<T> {
    let mut stream = Stream::new(gpu()).unwrap();
    let buffer = Buffer::new(gpu(), offset + items.len()).unwrap();
    let span = buffer.span(offset..buffer.len());
    let mut after = Vec::new();
    stream.upload(items, span).unwrap();
    work(&mut stream, span);
    stream.download(span, &mut after).unwrap();
    after
}

#[test]
#[ignore = "needs a GPU"]
fn copies_of_any_size_arrive_whole_while_others_are_queued() {
    let mut rng = Rng::with_seed(1);
    let mut stream = Stream::new(gpu()).unwrap();
    // Their size does not divide a slot.
    let items = Vec::from_iter((0..3_000_000).map(|_| [(); 3].map(|()| rng.u32(..))));
    let buffer = Buffer::new(gpu(), items.len()).unwrap();
    let mut found = Vec::new();
    let slot = SLOT / size_of::<[u32; 3]>();
    let mut sent = 0;
    while sent < items.len() {
        let len = rng.choice([0, 1, 21, 22, slot / 3, slot, slot + 1, 3 * slot]).unwrap();
        let end = items.len().min(sent + len);
        stream.upload(&items[sent..end], buffer.span(sent..end)).unwrap();
        sent = end;
        if rng.u8(..4) == 0 || sent == items.len() {
            stream.append(buffer.span(found.len()..sent), &mut found).unwrap();
        }
    }
    assert!(found == items);
}

#[test]
#[ignore = "needs a GPU"]
fn a_short_fill_ends_an_upload_and_slots_come_back_in_order() {
    let mut stream = Stream::with_slots(gpu(), 1000).unwrap();
    let buffer = Buffer::new(gpu(), 5000).unwrap();
    let bytes = Vec::from_iter((0..6000).map(|at| (at % 251) as u8));
    for length in [0, 1, 1024, 2048, 3333, 5000, 6000] {
        let mut source = &bytes[..length];
        let read = |slot: &mut [u8]| Ok(std::io::Read::read(&mut source, slot).unwrap());
        let sent = stream.upload_with(buffer.all(), read).unwrap();
        assert_eq!(sent, length.min(5000));
        let mut found = Vec::new();
        let keep = |slot: &[u8]| {
            found.extend_from_slice(slot);
            Ok(())
        };
        stream.download_with(buffer.span(0..sent), keep).unwrap();
        assert_eq!(found, bytes[..sent]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_that_does_not_fit_is_told_from_a_failure() {
    assert!(Buffer::<u8>::try_new(gpu(), 2 * gpu().card.memory).unwrap().is_none());
    assert!(Buffer::<u8>::try_new(gpu(), 1000).unwrap().is_some());
}

fn check_scan<T: Summand + PartialEq + std::fmt::Debug>(
    mut random: impl FnMut() -> T,
    add: fn(T, T) -> T,
) {
    let mut scan = Scan::new(gpu());
    for size in SIZES {
        let items = Vec::from_iter((0..size).map(|_| random()));
        let mut expected = vec![T::zeroed()];
        items.iter().for_each(|&item| expected.push(add(expected[expected.len() - 1], item)));
        for (sums, first, offset) in [(Sums::Inclusive, 1, 0), (Sums::Exclusive, 0, size % 2)] {
            let found = with(&items, offset, |stream, span| {
                let total = scan.run(stream, span, span, sums).unwrap();
                assert_eq!(stream.first(total).unwrap(), expected[size]);
            });
            assert!(found == expected[first..first + size], "{sums:?} of {size}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn scans_match_a_loop() {
    let rng = &mut Rng::with_seed(1);
    check_scan(|| rng.u32(..), u32::wrapping_add);
    check_scan(|| rng.i64(..), i64::wrapping_add);
    // Sums of eighths are exact in any order.
    check_scan(|| f64::from(rng.i16(..)) / 8.0, |a, b| a + b);
}

fn reduced<T: Reducible>(items: &[T], offset: usize, frame: Frame) -> Totals {
    let mut totals = Vec::new();
    with(items, offset, |stream, span| {
        totals.extend((0..2).map(|_| Reduce::new(gpu()).run(stream, span, frame).unwrap()))
    });
    assert_eq!(totals[0], totals[1], "two runs differ");
    totals[0]
}

#[test]
#[ignore = "needs a GPU"]
fn reductions_match_exact_and_compensated_sums() {
    let rng = &mut Rng::with_seed(2);
    for size in SIZES {
        let integers = Vec::from_iter((0..size).map(|_| rng.i64(..)));
        let small = Vec::from_iter(integers.iter().map(|&integer| integer as u32));
        let exact = |items: Vec<i128>| {
            [items.iter().sum(), *items.iter().min().unwrap(), *items.iter().max().unwrap()]
                .map(Number::Integer)
        };
        let Totals { sum, min, max, .. } = reduced(&integers, size % 3, Frame::PLAIN);
        assert_eq!([sum, min, max], exact(integers.into_iter().map(i128::from).collect()));
        let Totals { sum, min, max, .. } = reduced(&small, 0, Frame::PLAIN);
        assert_eq!([sum, min, max], exact(small.into_iter().map(i128::from).collect()));

        let floats = Vec::from_iter((0..size).map(|_| rng.f64() + 2.0));
        let totals = reduced(&floats, size % 3, Frame { origin: 1.0, scale: 3.0 });
        let sum_of =
            |term: fn(f64) -> f64| compensated_sum(floats.iter().map(|&float| term(float)));
        let expected =
            [sum_of(|x| x), sum_of(|x| 3.0 * (x - 1.0)), sum_of(|x| 9.0 * (x - 1.0).powi(2))];
        for (found, expected) in
            [totals.sum.float(), totals.shifted, totals.squares].into_iter().zip(expected)
        {
            assert!((found / expected - 1.0).abs() < 1e-13, "{size}: {found} against {expected}");
        }
        assert_eq!(totals.min.float(), floats.iter().copied().fold(9.0, f64::min));
        assert_eq!(totals.max.float(), floats.iter().copied().fold(0.0, f64::max));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn large_sums_of_singles_keep_double_precision() {
    let rng = &mut Rng::with_seed(3);
    let singles = Vec::from_iter((0..25_600_000).map(|_| rng.f32()));
    for size in (0..9).map(|doublings| 100_000 << doublings) {
        let expected = compensated_sum(singles[..size].iter().map(|&single| single.into()));
        let found = reduced(&singles[..size], 0, Frame::PLAIN).sum.float();
        assert!((found - expected).abs() <= 1e-12 * expected, "{size}: {found} against {expected}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sorts_match_a_stable_sort() {
    let rng = &mut Rng::with_seed(4);
    let mut sort = Sort::new(gpu());
    for (size, bits) in SIZES.into_iter().rev().zip([17, 64, 1, 40, 62].into_iter().cycle()) {
        let keys = Vec::from_iter((0..size).map(|_| (rng.u64(..) | rng.u64(..)) >> (64 - bits)));
        let mut order = Vec::from_iter(0..size as u32);
        let mut values = Vec::new();
        let sorted = with(&keys, 0, |stream, keys| {
            values = with(&order, 1, |own, values| {
                stream.finish().unwrap();
                sort.run(own, keys, Some(values), bits).unwrap();
            });
        });
        order.sort_by_key(|&at| keys[at as usize]);
        assert!(values == order, "{size} values, {bits} bits");
        assert!(order.iter().map(|&at| &keys[at as usize]).eq(&sorted), "{size} keys, {bits} bits");

        let mut doubles =
            Vec::from_iter((0..size.min(70_001)).map(|_| f64::from_bits(rng.u64(..))));
        let sorted = with(&doubles, 1, |stream, span| sort.doubles(stream, span).unwrap());
        doubles.sort_by(f64::total_cmp);
        assert!(
            bytemuck::cast_slice::<_, u64>(&sorted) == bytemuck::cast_slice::<_, u64>(&doubles),
            "{size} doubles"
        );
    }
}

#[test]
#[ignore = "needs a GPU with 40 GiB"]
fn large_inputs_go_past_two_to_the_31_items() {
    let boundary = testing::size(1 << 31, 1 << 15);
    let count = boundary + 12_345;
    let stream = &mut Stream::new(gpu()).unwrap();
    let buffer = Buffer::<u64>::new(gpu(), count).unwrap();
    let items = buffer.all();
    stream.upload(&[u64::MAX], items).unwrap();
    for filled in (0..=boundary.ilog2()).map(|power| 1 << power) {
        stream.copy(items.span(0..filled.min(count - filled)), items.span(filled..count)).unwrap();
    }
    // The sums of −1 are −1, −2 and so on, which the sort must reverse.
    let mut scan = Scan::new(gpu());
    let total = scan.run(stream, items, items, Sums::Inclusive).unwrap();
    assert_eq!(stream.first(total).unwrap() as i64, -(count as i64));
    let totals = Reduce::new(gpu()).run(stream, items.cast::<i64>(), Frame::PLAIN).unwrap();
    assert_eq!(totals.sum, Number::Integer(-(count as i128) * (count as i128 + 1) / 2));
    Sort::new(gpu()).run(stream, items, None, 64).unwrap();
    for at in (0..count).step_by(9_999_991).chain([boundary, count - 1]) {
        assert_eq!(stream.first(items.span(at..count)).unwrap() as i64, at as i64 - count as i64);
    }
}
