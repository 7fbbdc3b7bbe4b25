#!/usr/bin/env bash
# A BAM file reads as what `samtools fastq` makes of it, and a cut one is an error.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need samtools bgzip

# The sample's reads as unmapped, forward, reverse, secondary, supplementary and paired records.
{
    printf '@SQ\tSN:virus\tLN:10149\n'
    gzip -dc "$sample" | paste - - - - | awk -F '\t' -v OFS='\t' '
        BEGIN { split("4 0 16 256 2064 65 145", flags, " ") }
        { print "r" NR, flags[NR % 7 + 1], "virus", 1, 0, length($2) "M", "*", 0, 0, $2, $4, "XY:Z:tag" }'
} | samtools view -b -o reads.bam
samtools fastq -n reads.bam >reads.fq 2>tool.log

for quality in 0 20; do
    "$superk" -q --names --min-quality "$quality" reads.fq -o expected.fa
    "$superk" -q --names --min-quality "$quality" reads.bam -o ours.fa
    same "BAM reads as samtools fastq at --min-quality $quality" expected.fa ours.fa
done
samtools view -u reads.bam | "$superk" -q --names --min-quality 20 -t 4 -o ours.fa
same "so does uncompressed BAM from a pipe" expected.fa ours.fa

head -c -28 reads.bam >cut.bam
! "$superk" -q cut.bam -o cut.fa 2>error.txt || fail "BAM was read without its end block"
grep -q 'cut.bam: .*end block' error.txt || fail "$(cat error.txt)"
echo "ok: BAM without its end block is an error"

bgzip <reads.fq | head -c -28 >cut.gz
"$superk" -q --names --min-quality 20 cut.gz -o ours.fa 2>error.txt
grep -q 'warning: cut.gz: .*end block' error.txt || fail "no warning about the end block"
same "FASTQ without its end block is read" expected.fa ours.fa

samtools view reads.bam >reads.sam
samtools view -C --output-fmt-option no_ref reads.bam >reads.cram
for format in SAM CRAM; do
    ! "$superk" -q "reads.${format,,}" 2>error.txt || fail "$format was read"
    grep -q "this is $format" error.txt || fail "$(cat error.txt)"
    echo "ok: $format is named"
done
