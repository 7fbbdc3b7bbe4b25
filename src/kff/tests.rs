use fastrand::Rng;

use super::sample::{BlockContent, SampleFile, variables};
use super::*;

/// The letters and the counts of every block, or the error's text.
fn read(bytes: &[u8]) -> Result<Vec<BlockContent>, String> {
    let mut reader = Reader::new(bytes).map_err(|error| error.to_string())?;
    let mut block = SequenceBlock::default();
    let mut blocks = Vec::new();
    while reader.read_block(&mut block, true).map_err(|error| error.to_string())? {
        blocks.push((block.letters.clone(), block.counts.clone()));
    }
    Ok(blocks)
}

/// A file in superk's encoding with these sections.
fn file(sections: &[&[u8]]) -> Vec<u8> {
    [b"KFF\x01\x00\x1b\0\0\0\0\0\0", &sections.concat()[..], MAGIC].concat()
}

#[test]
fn files_of_every_layout_and_encoding_give_their_blocks() {
    for seed in 0..500 {
        let sample = SampleFile::of_sequences(&mut Rng::with_seed(seed));
        assert_eq!(read(&sample.bytes), Ok(sample.blocks), "seed {seed}");
    }
}

#[test]
fn a_minimizer_is_put_back_into_its_block() {
    let values = variables(&[("k", 5), ("m", 3), ("max", 4), ("data_size", 1)]);
    // The minimizer is ACG. The block has 2 k-mers: TT before it, and G after it.
    let section = [&b"m\x06"[..], &1_u64.to_be_bytes(), &[2, 2, 0b11_11_10, 7, 9]].concat();
    assert_eq!(read(&file(&[&values, &section])), Ok(vec![(b"TTACGG".into(), vec![7, 9])]));
}

#[test]
fn variables_end_with_their_section() {
    let all = [("k", 2), ("m", 1), ("max", 1), ("data_size", 0), ("ordered", 1)];
    let raw = [&raw_section(1)[..], &[0b0110]].concat();
    let with_minimizer = [&b"m\x01"[..], &1_u64.to_be_bytes(), &[0, 2]].concat();
    let lacking = |name| {
        let rest = Vec::from_iter(all.into_iter().filter(|(other, _)| *other != name));
        file(&[&variables(&all), &raw, &variables(&rest), &with_minimizer])
    };
    for name in ["k", "m", "max", "data_size"] {
        assert!(read(&lacking(name)).unwrap_err().contains("without a valid"), "{name}");
    }
    let bytes = lacking("ordered");
    assert_eq!(read(&bytes), Ok(vec![(b"CG".into(), vec![]); 2]));
    let mut reader = Reader::new(&bytes[..]).unwrap();
    assert!(reader.section().unwrap().unwrap().ordered);
    reader.read_block(&mut SequenceBlock::default(), true).unwrap();
    assert!(!reader.section().unwrap().unwrap().ordered);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn every_cut_of_a_file_is_an_error() {
    for seed in 0..20 {
        let bytes = SampleFile::of_sequences(&mut Rng::with_seed(seed)).bytes;
        assert!((0..bytes.len()).all(|length| read(&bytes[..length]).is_err()), "seed {seed}");
    }
}

#[test]
fn a_block_that_claims_more_than_the_file_holds_takes_no_memory_for_it() {
    let values = variables(&[("k", 31), ("max", 1 << 32), ("data_size", 0)]);
    let bytes = file(&[&values, &raw_section(1), &(1_u32 << 28).to_be_bytes()]);
    let mut block = SequenceBlock::default();
    let error = Reader::new(&bytes[..]).unwrap().read_block(&mut block, true).unwrap_err();
    assert!(error.to_string().contains("truncated"));
    assert_eq!(block.letters.capacity(), 0);
}

#[test]
fn a_table_with_an_unknown_property_or_version_needs_a_later_release() {
    let head = TableFrame::new(5, true, None).head(1);
    let value_of = |name: &[u8]| {
        head.windows(name.len()).position(|bytes| bytes == name).unwrap() + name.len() + 8
    };
    let mut heads = [b"superk_table".as_slice(), b"kind"]
        .map(|name| {
            let mut changed = head.clone();
            changed[value_of(name)] = 4;
            changed
        })
        .to_vec();
    let mut extended = head.clone();
    let after_kind = value_of(b"kind") + 1;
    extended.splice(after_kind..after_kind, writer::variable("x", 1));
    extended[value_of(frame::MARK)] += 1;
    heads.push(extended);
    for mut head in heads {
        assert!(read(&head).unwrap_err().contains("corrupt"));
        frame::seal(&mut head);
        assert!(read(&head).unwrap_err().contains("later release"));
    }
}

#[test]
fn page_sums_do_not_depend_on_where_stretches_end() {
    let frame = TableFrame { page_entries: 4, ..TableFrame::new(4, true, None) };
    for entries in 0..14 {
        let bytes = Vec::from_iter(0..5 * entries as u8);
        let mut expected = frame.before_page_sums(entries as u64);
        for (page, bytes) in (0..).zip(bytes.chunks(20)) {
            expected.extend(page_sum(page, Checksum::of(bytes).crc32));
        }
        expected.extend(frame.ending(entries as u64, Checksum::of(&bytes).crc32));
        for cut in 0..=entries {
            let mut sums = PageSums::new(frame);
            for (first, stretch) in [(0, &bytes[..5 * cut]), (cut as u64, &bytes[5 * cut..])] {
                let parts = frame.page_parts(first, stretch.len() / 5);
                parts.for_each(|part| sums.append(Checksum::of(&stretch[part])));
            }
            assert_eq!(Vec::from_iter(sums.tail().flatten()), expected, "{entries}, {cut}");
        }
    }
}
