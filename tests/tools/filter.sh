#!/usr/bin/env bash
# `filter` keeps the reads that `kmc_tools filter` keeps, and writes BAM as `samtools fastq` does.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need kmc kmc_tools samtools
export LC_ALL=C

# One line a read, in order, since KMC's threads write in any. Its `+` lines are left out.
sorted() { paste - - - - | cut -f 1,2,4 | sort; }

gzip -dc "$sample" >reads.fq
gzip -dc "$root/data/vdv1dwv5.fasta.gz" >virus.fa

for k in 21 31 55; do
    quietly kmc -t2 -m2 -ci1 "-k$k" -fm virus.fa db .
    quietly kmc -t2 -m2 -ci1 "-k$k" -fm -okff virus.fa theirs .
    while IFS='|' read -r limits options; do
        read -ra limits <<<"$limits"
        read -ra options <<<"$options"
        quietly kmc_tools -t2 filter db reads.fq "${limits[@]}" kept.fq
        sorted <kept.fq >expected.txt
        for table in virus.fa theirs.kff; do
            "$superk" filter -q "$table" "$sample" -k "$k" "${options[@]}" | sorted >ours.txt
            same "filter $table ${options[*]} equals kmc_tools at k=$k" expected.txt ours.txt
        done
    done <<'END'
-ci1|--min-hits 1
-ci10|--min-hits 10
-ci0 -cx0|--invert
END
done

# Unmapped, reverse and secondary records.
{
    printf '@SQ\tSN:virus\tLN:10149\n'
    paste - - - - <reads.fq | awk -F '\t' -v OFS='\t' '
        BEGIN { split("4 16 256", flags, " ") }
        { print "r" NR, flags[NR % 3 + 1], "virus", 1, 0, length($2) "M", "*", 0, 0, $2, $4 }'
} | samtools view -b -o reads.bam
samtools fastq -n reads.bam 2>tool.log | "$superk" filter -q virus.fa -o expected.fq
"$superk" filter -q virus.fa reads.bam -o ours.fq
same "BAM is filtered as what samtools fastq makes of it" expected.fq ours.fq
