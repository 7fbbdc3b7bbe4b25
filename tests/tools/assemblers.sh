#!/usr/bin/env bash
# Assemblers and Jellyfish work from super-k-mers, by the recipes of docs/assemblers.md.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need bcalm megahit velveth velvetg jellyfish
export LC_ALL=C

gzip -dc "$sample" >reads.fq
"$superk" count -q "$root/data/vdv1dwv5.fasta.gz" -k 31 -o genome.kff

# The sequences of a two-line FASTA file, each on its smaller strand, sorted.
canonical() {
    grep -v '^>' "$1" >strand.txt
    rev strand.txt | tr ACGT TGCA | paste strand.txt - | awk '{ print ($1 < $2 ? $1 : $2) }' | sort
}

# matches_genome TOOL CONTIGS PERCENT: the contigs hold this much of the genome's 31-mers.
# The reads have related viruses too, so only half of the contigs' 31-mers must be the genome's.
matches_genome() {
    local genome contigs shared
    "$superk" count -q "$2" -k 31 -o contigs.kff
    genome=$("$superk" count -q genome.kff | wc -l)
    contigs=$("$superk" count -q contigs.kff | wc -l)
    shared=$("$superk" combine -q intersect genome.kff contigs.kff | wc -l)
    local found="$1's contigs have $contigs 31-mers, with $shared of the genome's $genome"
    ((shared > 0 && 100 * shared >= $3 * genome && 2 * shared >= contigs)) || fail "$found"
    echo "ok: $found"
}

"$superk" -q "$sample" -k 31 --for bcalm -o superkmers.fa
for input in reads.fq superkmers.fa; do
    quietly bcalm -in "$input" -kmer-size 31 -abundance-min 2 -nb-cores 2 -out "${input%.*}"
    canonical "${input%.*}.unitigs.fa" >"${input%.*}.txt"
done
same "BCALM's unitigs equal those from the reads" reads.txt superkmers.txt

# From the reads themselves MEGAHIT finds 61% and Velvet 92%; from a split at k, under 2%.
"$superk" -q "$sample" -k 31 --for megahit |
    quietly megahit -r /dev/stdin --k-list 31 -t 2 -o megahit
matches_genome MEGAHIT megahit/final.contigs.fa 55

"$superk" -q "$sample" -k 31 --for velvet | quietly velveth velvet 31 -fasta -short -
quietly velvetg velvet -exp_cov auto -cov_cutoff auto
matches_genome Velvet velvet/contigs.fa 85

jellyfish count -C -m 31 -s 1M -o reads.jf reads.fq
"$superk" -q "$sample" -k 31 --for jellyfish | jellyfish count -C -m 31 -s 1M -o pipe.jf /dev/stdin
jellyfish dump -c -t reads.jf | sort >reads.tsv
jellyfish dump -c -t pipe.jf | sort >pipe.tsv
same "Jellyfish counts the same from the pipe" reads.tsv pipe.tsv
"$superk" count -q "$sample" -k 31 -o ours.tsv
same "count equals Jellyfish's sorted dump" reads.tsv ours.tsv
