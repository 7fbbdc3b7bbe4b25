#!/usr/bin/env bash
# Assemblers and Jellyfish work from super-k-mers, by the recipes of docs/assemblers.md.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need bcalm megahit velveth velvetg jellyfish
export LC_ALL=C

gzip -dc "$sample" >reads.fq

# The sequences of a two-line FASTA file, each on its smaller strand, sorted.
canonical() {
    grep -v '^>' "$1" >strand.txt
    rev strand.txt | tr ACGT TGCA | paste strand.txt - | awk '{ print ($1 < $2 ? $1 : $2) }' | sort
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
