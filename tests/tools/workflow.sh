#!/usr/bin/env bash
# The workflow gives the results of one `superk count`, also when jobs are killed on the way.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh" "$@"
need snakemake

# Equal base names, spaces, braces, and a file with no k-mer.
mkdir "lane 1" "lane {2}"
gzip -dc "$sample" >all.fq
head -n 40000 all.fq >"lane 1/my reads.fq"
tail -n +40001 all.fq >"lane {2}/my reads.fq"
printf '>short\nACGT\n' >short.fa
inputs=("lane 1/my reads.fq" "lane {2}/my reads.fq" short.fa)
out="my results"

# Stands in for superk and notes each call's output. The job that writes $VICTIM gets
# a pipe as one more input, which holds it in mid-run until it is killed.
cat >"watched superk" <<'EOF'
#!/usr/bin/env bash
set -euo pipefail
for argument; do
    [[ ${previous-} == -o ]] && output=$argument
    previous=$argument
done
echo "$output" >>calls.txt
[[ $output == */"${VICTIM-}" ]] || exec "$SUPERK" "$@"
"$SUPERK" "$@" stall &
exec 3>stall
kill -KILL $!
wait $!
EOF
chmod +x "watched superk"
mkfifo stall
export SUPERK=$superk

cat >config.yaml <<EOF
inputs: ["${inputs[0]}", "${inputs[1]}", "${inputs[2]}"]
output: $out
superk: ./watched superk
bins: 11
groups: 3
EOF

workflow() {
    timeout 300 snakemake -s "$root/workflow/Snakefile" --cores 2 --configfile config.yaml "$@"
}

# refused MESSAGE ARGUMENT...: the workflow fails, and says this.
refused() {
    if workflow "${@:2}" >refused.log 2>&1 || ! grep -q "$1" refused.log; then
        cat refused.log >&2
        fail "expected a failure with '$1'"
    fi
}

# check WHAT COUNT_OPTION...: the results are those of one count with these options.
check() {
    "$superk" count -q "${inputs[@]}" "${@:2}" -o expected.kff --histogram expected.txt
    same "$1: table" expected.kff "$out/counts.kff"
    same "$1: histogram" expected.txt "$out/histogram.txt"
}

VICTIM=bins/1 refused "Error in rule partition" --keep-going
VICTIM=groups/1.kff refused "Error in rule count" --keep-going
[[ ! -e $out/counts.kff ]] || fail "a failed run left a table"
quietly workflow
check "killed and resumed"

printf '%s\n' bins/1 groups/1.kff >expected.txt
sort calls.txt | uniq -d | sed "s|.*/$out/||" >repeated.txt
same "only the killed jobs ran twice" expected.txt repeated.txt
[[ ! -e $out/bins/0 ]] || fail "the bins were not deleted"

# In the same folder, so that stale results would show.
quietly workflow --config kmer_size=21 forward=True min_quality=10 \
    min_count=2 max_count=50 groups=1
check "changed settings" -k 21 --forward --min-quality 10 --min-count 2 --max-count 50
grep -q '^1 ' "$out/histogram.txt" || fail "the count filter reached the histogram"

refused "groups must not exceed bins" --config groups=12
refused "'mincount' was unexpected" --config mincount=2
ln -s all.fq again.fq
refused "again.fq is given twice" --config 'inputs=[all.fq,again.fq]' output=twice
"$superk" count -q all.fq -o table.kff.gz
refused "table.kff.gz is a table of counts" \
    --config 'inputs=[table.kff.gz]' min_count=2 output=tables
[[ ! -e tables/counts.kff ]] || fail "a table was counted without its counts"
echo "ok: bad settings are refused"
