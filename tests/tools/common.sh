# shellcheck shell=bash
# Sourced by each test: checks its argument and moves into a scratch folder.
# shellcheck disable=SC2034 # The tests use the variables.

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

need() {
    local tool
    for tool in "$@"; do
        command -v "$tool" >/dev/null || fail "$tool is not on PATH"
    done
}

# Runs a talkative tool, and shows its output only if it fails.
quietly() {
    "$@" >tool.log 2>&1 || {
        cat tool.log >&2
        fail "$*"
    }
}

# same WHAT EXPECTED ACTUAL: two files have the same bytes, and are not empty.
same() {
    [[ -s $2 ]] || fail "$1: $2 is empty"
    cmp "$2" "$3" || fail "$1"
    echo "ok: $1"
}

# matches_genome TOOL CONTIGS PERCENT: the contigs hold this much of the 31-mers of the sample's genome.
# The reads have related viruses too, so only half of the contigs' 31-mers must be the genome's.
matches_genome() {
    local genome contigs shared
    "$superk" count -q "$root/data/vdv1dwv5.fasta.gz" -k 31 -o genome.kff
    "$superk" count -q "$2" -k 31 -o contigs.kff
    genome=$("$superk" count -q genome.kff | wc -l)
    contigs=$("$superk" count -q contigs.kff | wc -l)
    shared=$("$superk" combine -q intersect genome.kff contigs.kff | wc -l)
    local found="$1's contigs have $contigs 31-mers, with $shared of the genome's $genome"
    ((shared > 0 && 100 * shared >= $3 * genome && 2 * shared >= contigs)) || fail "$found"
    echo "ok: $found"
}

[[ $# -eq 1 && -f $1 && -x $1 ]] || fail "usage: $0 PATH_OF_SUPERK"
superk=$(realpath "$1")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
sample=$root/data/SRR059298_20k.fq.gz

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAIL: $0, line $LINENO: $BASH_COMMAND" >&2' ERR
set -o errtrace
cd "$scratch" || exit
