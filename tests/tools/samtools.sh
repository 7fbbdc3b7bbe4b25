#!/usr/bin/env bash
# A BAM file reads as what `samtools fastq` makes of it, and a cut one is an error.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need samtools bgzip

# The sample's reads as unmapped, forward, reverse, secondary and supplementary records in turn.
{
    printf '@SQ\tSN:virus\tLN:10149\n'
    gzip -dc "$sample" | paste - - - - | awk -F '\t' -v OFS='\t' '
        BEGIN { split("4 0 16 256 2064", flags, " ") }
        { print "r" NR, flags[NR % 5 + 1], "virus", 1, 0, length($2) "M", "*", 0, 0, $2, $4, "XY:Z:tag" }'
} | samtools view -b -o reads.bam
quietly samtools fastq -0 reads.fq reads.bam

for quality in 0 20; do
    "$superk" -q --names --min-quality "$quality" reads.fq -o expected.fa
    "$superk" -q --names --min-quality "$quality" reads.bam -o ours.fa
    same "BAM reads as samtools fastq at --min-quality $quality" expected.fa ours.fa
done
samtools view -u reads.bam | "$superk" -q --names --min-quality 20 -t 4 -o ours.fa
same "so does uncompressed BAM from a pipe" expected.fa ours.fa

bgzip reads.fq
for file in reads.bam reads.fq.gz; do
    head -c -28 "$file" >cut.gz
    ! "$superk" -q cut.gz -o cut.fa 2>error.txt || fail "$file was read without its end block"
    grep -q 'cut.gz: .*end block' error.txt || fail "$(cat error.txt)"
    echo "ok: $file without its end block is an error"
done
