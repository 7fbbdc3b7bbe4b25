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
            "$superk" filter -q "$table" "$sample" --keep-simple --unpaired -k "$k" "${options[@]}" | sorted >ours.txt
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

# Pairs, half of them with the second read first, and some reads without their mates.
{
    printf '@SQ\tSN:virus\tLN:10149\n'
    paste - - - - - - - - <reads.fq | awk -F '\t' -v OFS='\t' '
        function read(flag, at) {
            print "p" NR, flag, "virus", 1 + (7 * NR + at) % 9000, 0, length($at) "M", "*", 0, 0, $at, $(at + 2)
        }
        NR % 2 { read(145, 6) }
        NR % 7 { read(65, 2) }
        NR % 2 == 0 { read(145, 6) }'
} | samtools view -b -o pairs.bam
quietly samtools fastq -n -1 in_1.fq -2 in_2.fq -s in_0.fq pairs.bam
"$superk" filter -q virus.fa in_1.fq --mates in_2.fq -o expected_1.fq --mates-output expected_2.fq
"$superk" filter -q virus.fa in_0.fq -o expected_0.fq
"$superk" filter -q virus.fa pairs.bam -o ours_1.fq --mates-output ours_2.fq --singles-output ours_0.fq
for part in 0 1 2; do
    same "BAM pairs up as samtools fastq has it, in file $part" "expected_$part.fq" "ours_$part.fq"
done

quietly samtools sort -o sorted.bam pairs.bam
"$superk" filter -q virus.fa sorted.bam -o ours.fq 2>refusal.txt || true
grep -q 'samtools collate' refusal.txt
quietly samtools collate -o collated.bam sorted.bam
cat expected_?.fq | sorted >expected.txt
"$superk" filter -q virus.fa collated.bam | sorted >ours.txt
same "a sorted BAM is refused, and taken after samtools collate" expected.txt ours.txt
