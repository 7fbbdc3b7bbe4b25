"""From reads to a genome's QV, and to the reads that belong to it.

From the repository's root: `python examples/reads_to_qv.py virus.fq.gz`
"""

import sys

import superk

if len(sys.argv) != 2:
    sys.exit("name a file for the reads")
reads = "data/SRR059298_20k.fq.gz"
genome = "data/vdv1dwv5.fasta.gz"

# These reads are too uneven for a coverage peak, which would otherwise give the solid count.
[found] = superk.qv(reads, genome, solid=5)
print(f"QV {found['qv']:.1f}: the reads lack {found['missing']} of {found['kmers']} k-mers")

totals = superk.filter(genome, reads, sys.argv[1])
print(f"{totals['reads_kept']} of {totals['reads']} reads belong to the genome")
