#!/usr/bin/env bash
# superk and KMC give the same counts and read each other's KFF tables.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need kmc kmc_tools
export LC_ALL=C

kmc_count() { quietly kmc -t2 -m2 -ci1 -cs4000000000 "$@" .; }
kmc_dump() { quietly kmc_tools -t2 transform "$1" dump -s "$2"; }

gzip -dc "$sample" >reads.fq

for k in 21 31 32 55; do
    kmc_count "-k$k" reads.fq db
    kmc_dump db "kmc$k.tsv"
    "$superk" count -q "$sample" -k "$k" -o ours.tsv
    same "count equals KMC's dump at k=$k" "kmc$k.tsv" ours.tsv

    "$superk" count -q "$sample" -k "$k" -o ours.kff
    kmc_dump ours.kff dump.tsv
    same "kmc_tools reads superk's table at k=$k" "kmc$k.tsv" dump.tsv
done

"$superk" -q "$sample" -k 31 --for kmc -o superkmers.fa
kmc_count -k31 -fa superkmers.fa db
kmc_dump db dump.tsv
same "KMC counts the same from super-k-mers" kmc31.tsv dump.tsv

# KMC's own KFF table has many sections, each sorted on its own.
kmc_count -k31 -okff reads.fq theirs
"$superk" count -q theirs.kff -o ours.tsv
same "count reads KMC's table" kmc31.tsv ours.tsv

cut -f2 kmc31.tsv | sort -n | uniq -c | awk '{ print $2, $1 }' >expected.txt
"$superk" histogram -q theirs.kff -o ours.txt
same "histogram reads KMC's table" expected.txt ours.txt

awk 'NR % 500 == 1' kmc31.tsv >expected.tsv
printf 'ACGTACGTACGTACGTACGTACGTACGTACG\t0\n' >>expected.tsv
mapfile -t kmers < <(cut -f1 expected.tsv)
"$superk" query -q theirs.kff "${kmers[@]}" -o ours.tsv
same "query reads KMC's table" expected.tsv ours.tsv

# The halves of the sample share the virus's k-mers, and each has errors of its own.
head -n 40000 reads.fq >a.fq
tail -n +40001 reads.fq >b.fq
for half in a b; do
    kmc_count -k31 "$half.fq" "$half-db"
    kmc_count -k31 -okff "$half.fq" "$half-kmc"
    "$superk" count -q "$half.fq" -k 31 -o "$half-superk.kff"
done
quietly kmc_tools -t2 simple a-db b-db \
    union union -cs4000000000 intersect intersect kmers_subtract subtract
for operation in union intersect subtract; do
    kmc_dump "$operation" expected.tsv
    for tables in kmc,kmc superk,superk kmc,superk; do
        "$superk" combine -q "$operation" "a-${tables%,*}.kff" "b-${tables#*,}.kff" -o ours.tsv
        same "$operation of tables from $tables equals kmc_tools simple" expected.tsv ours.tsv
    done
done

quietly kmc_tools -t2 simple a-superk.kff b-superk.kff union of-ours -cs4000000000
kmc_dump of-ours dump.tsv
same "kmc_tools merges superk's tables" kmc31.tsv dump.tsv
