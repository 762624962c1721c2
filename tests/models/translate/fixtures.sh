# shellcheck shell=bash
# Sourced by the tests that translate with the models that OpenNMT-py 1.2 trained.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
need_shared
fixtures=$shared/fixtures
model=$fixtures/transformer.pt
# shellcheck disable=SC2034
as_opennmt=(-min_length 1 -max_length 100 -split never -on_unreadable translate)
head -n 20 "$fixtures/input.en" >few.en
head -n 20 "$fixtures/input.de" >few.de

# translate ARGUMENT...: the Transformer on few.en, into pred.txt.
translate() {
    ok translate -model "$model" -src few.en "$@"
}

lines_in() {
    wc -l <"$1"
}

# near A B TOLERANCE: two files hold as many numbers, one on a line, and they agree.
near() {
    [[ -s $1 ]] || die "$1 is empty"
    equal "$(lines_in "$1")" "$(lines_in "$2")"
    paste "$1" "$2" | awk -v limit="$3" '$0 !~ /^-?[0-9.]+\t-?[0-9.]+$/ || ($1 - $2) ^ 2 > limit ^ 2 {
        print "line " NR ": " $0; bad = 1 } END { exit bad }' >&2 || die "$1 and $2 differ by more than $3"
}

differ() {
    ! cmp -s "$1" "$2" || die "$1 and $2 should differ"
}
