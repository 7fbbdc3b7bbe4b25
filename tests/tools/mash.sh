#!/usr/bin/env bash
# `compare` gives the Jaccard indices of Mash, whose sketches here hold every k-mer.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need kmc mash
export LC_ALL=C

# A virus and its relatives: mutated, turned, cut short and with gaps.
gzip -dc "$root/data/vdv1dwv5.fasta.gz" | awk '!/^>/ { printf "%s", $0 } END { print "" }' >virus.txt
genome() { (echo ">$1" && cat) >"$1.fa"; }
genome virus <virus.txt
sed -E 's/(.{97})./\1A/g' virus.txt | genome near
sed -E 's/(.{40})./\1C/g' virus.txt | rev | tr ACGT TGCA | genome far
cut -c 2000-6000 virus.txt | tr ACGT acgt | genome part
sed -E 's/(.{500}).{9}/\1NNNNNNNNN/g' virus.txt | genome gaps
rev virus.txt | genome unrelated
genomes=(virus.fa near.fa far.fa part.fa gaps.fa unrelated.fa)

# Mash's hashes have 64 bits from k=17 on, so none collide.
for k in 17 21 32; do
    quietly mash sketch -k "$k" -s 1000000 -o sketches "${genomes[@]}"
    mash dist sketches.msh sketches.msh | sed 's/\.fa\t/\t/g; s|/|\t|' >dist.tsv
    awk '$1 < $2 { printf "%s %s %d/%d %.12f\n", $1, $2, $5, $6, $5 / $6 }' dist.tsv | sort >expected.txt

    quietly kmc -t2 -m2 -ci1 "-k$k" -fm -okff near.fa near .
    "$superk" count -q virus.fa -k "$k" -o virus.kff
    "$superk" compare -q far.fa gaps.fa near.kff part.fa unrelated.fa virus.kff |
        awk 'NR > 1 { printf "%s %s %d/%d %.12f\n", $1, $2, $3, $4 + $5 - $3, $6 }' >ours.txt
    same "compare equals mash dist at k=$k" expected.txt ours.txt
done
