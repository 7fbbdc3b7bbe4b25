//! From reads to a genome's QV, and to the reads that belong to it.
//!
//! From the repository's root: `cargo run --example reads_to_qv -- virus.fq.gz`

use superk::{Error, FilterOptions, Output, QvOptions, Resources, Sample};

fn main() -> Result<(), Error> {
    let kept =
        std::env::args_os().nth(1).ok_or(Error::Usage("name a file for the reads".into()))?;
    let resources = Resources::new();
    let reads = Sample::new(["data/SRR059298_20k.fq.gz"])?;
    let genomes = [Sample::new(["data/vdv1dwv5.fasta.gz"])?];

    // These reads are too uneven for a coverage peak, which would otherwise give the solid count.
    let quality = superk::qv(&reads, &genomes, &QvOptions::new().solid(5), &resources)?;
    let found = quality.total.occurrences;
    let (missing, kmers) = (found.missing, found.kmers);
    println!("QV {:.1}: the reads lack {missing} of {kmers} k-mers", found.qv(quality.k));

    let mut outputs = [Output::create(kept)?];
    let totals =
        superk::filter(&genomes[0], &reads, &FilterOptions::new(), &mut outputs, &resources)?;
    Output::finish(outputs)?;
    println!("{} of {} reads belong to the genome", totals.reads_kept, totals.reads.input.reads);
    Ok(())
}
