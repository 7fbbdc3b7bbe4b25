//! Plain compaction of strings, for the tests.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::UnitigFormat;
use crate::table::reference::{Counts, canonical};

fn reverse_complement(bases: &str) -> String {
    String::from_utf8(bio::alphabets::dna::revcomp(bases.bytes())).unwrap()
}

/// The unitigs in their canonical forms, sorted.
pub fn unitigs(counts: &Counts, k: usize) -> Vec<String> {
    let strands = BTreeSet::from_iter(
        counts.keys().flat_map(|kmer| [kmer.clone(), reverse_complement(kmer)]),
    );
    // For each overlap, the strands that end with it and those that start with it.
    let mut junctions = BTreeMap::<&str, [Vec<&str>; 2]>::new();
    for strand in &strands {
        junctions.entry(&strand[1..]).or_default()[0].push(strand);
        junctions.entry(&strand[..k - 1]).or_default()[1].push(strand);
    }
    let mut inner = BTreeMap::new();
    for [entering, leaving] in junctions.values() {
        if let ([from], [to]) = (&entering[..], &leaving[..])
            && canonical(from, false) != canonical(to, false)
        {
            inner.insert(*from, *to);
        }
    }
    // Once the open paths are taken, the smallest strand that is left starts a cycle.
    let entered = BTreeSet::from_iter(inner.values().copied());
    let open = strands.iter().filter(|strand| !entered.contains(&strand[..]));
    let mut taken = BTreeSet::new();
    let mut found = Vec::new();
    for first in open.chain(&strands) {
        let mut bases = first[..k - 1].to_string();
        let mut next = Some(&first[..]);
        while let Some(strand) = next.filter(|strand| taken.insert(canonical(strand, false))) {
            bases.push_str(&strand[k - 1..]);
            next = inner.get(strand).copied();
        }
        if bases.len() >= k {
            found.push(canonical(&bases, false));
        }
    }
    found.sort();
    found
}

pub fn text(counts: &Counts, unitigs: &[String], k: usize, format: UnitigFormat) -> String {
    let strands = |bases: &String| [('+', bases.clone()), ('-', reverse_complement(bases))];
    let mut starting_with = BTreeMap::<String, Vec<(usize, char)>>::new();
    for (number, bases) in unitigs.iter().enumerate() {
        for (sign, strand) in strands(bases) {
            starting_with.entry(strand[..k - 1].into()).or_default().push((number, sign));
        }
    }
    let opposite = |sign: char| if sign == '+' { '-' } else { '+' };
    let mut fasta = String::new();
    let mut segments = String::new();
    let mut links = String::new();
    for (number, bases) in unitigs.iter().enumerate() {
        let length = bases.len();
        let kmers = (k..=length).map(|end| canonical(&bases[end - k..end], false));
        let total: u64 = kmers.map(|kmer| counts[&kmer]).sum();
        let mean = (10.0 * total as f64 / (length + 1 - k) as f64).round() / 10.0;
        write!(fasta, ">{number} LN:i:{length} KC:i:{total} km:f:{mean:.1}").unwrap();
        for (sign, strand) in strands(bases) {
            for &(other, its_sign) in
                starting_with.get(&strand[length + 1 - k..]).unwrap_or(&vec![])
            {
                write!(fasta, " L:{sign}:{other}:{its_sign}").unwrap();
                if (number, sign) <= (other, opposite(its_sign)) {
                    writeln!(links, "L\t{number}\t{sign}\t{other}\t{its_sign}\t{}M", k - 1)
                        .unwrap();
                }
            }
        }
        writeln!(fasta, "\n{bases}").unwrap();
        writeln!(segments, "S\t{number}\t{bases}\tLN:i:{length}\tKC:i:{total}").unwrap();
    }
    match format {
        UnitigFormat::Fasta => fasta,
        UnitigFormat::Gfa => format!("H\tVN:Z:1.0\n{segments}{links}"),
    }
}
