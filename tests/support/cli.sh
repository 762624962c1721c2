# shellcheck shell=bash
# Sourced by every command-line test. The test then runs in an empty folder, with a space in its name, that is removed
# at exit. $root is the checkout.
set -euo pipefail

root=$PWD
FERRY=${FERRY:-$root/build/ferry}
scratch=$(mktemp -d "${TMPDIR:-/tmp}/ferry test XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

die() {
    echo "FAILED at line ${BASH_LINENO[-2]} of ${BASH_SOURCE[-1]}: $*" >&2
    exit 1
}

# Sets $shared, or skips the test.
need_shared() {
    shared=$root/../shared
    [[ -d $shared ]] || { echo "skipped: there is no ../shared"; exit 77; }
}

# ok ARGUMENT...: ferry must succeed. Its output is left in the files out and err.
ok() {
    "$FERRY" "$@" >out 2>err || die "ferry $* exited with $?: $(tail -n 20 err)"
}

# refused STATUS TEXT ARGUMENT...: ferry must exit with STATUS and one line, log lines aside, that holds TEXT.
refused() {
    local expected=$1 text=$2 status=0 message
    shift 2
    "$FERRY" "$@" >out 2>err || status=$?
    [[ $status == "$expected" ]] || die "ferry $* exited with $status, not $expected: $(tail -n 20 err)"
    message=$(grep -avE '^\[[0-9-]+ [0-9:,]+ (INFO|WARNING)\]' err || true)
    [[ $message == *"$text"* && $message != *$'\n'* ]] || die "ferry $* should say '$text' in one line: $message"
    [[ -z $(find . -name '*.tmp') ]] || die "ferry $* left a temporary file"
}

# stopped_after COUNT ARGUMENT...: translate gets this function's input through a pipe that stays open, and SIGTERM once
# it has made COUNT translations.
stopped_after() {
    rm -f pipe
    mkfifo pipe
    : >blocks
    "$FERRY" "${@:2}" -src pipe -verbose >blocks 2>err &
    exec 3>pipe
    cat >&3
    until [[ $(grep -c '^PRED SCORE' blocks) == "$1" ]]; do
        kill -0 $! || die "it ended early: $(cat err)"
        sleep 0.05
    done
    kill -TERM $!
    wait $! && die "it should have been stopped"
    exec 3>&-
}

holds() {
    grep -aqF -- "$2" "$1" || die "$1 lacks '$2': $(tail -n 20 "$1")"
}

lacks() {
    [[ -f $1 ]] || die "there is no $1"
    ! grep -aqF -- "$2" "$1" || die "$1 holds '$2'"
}

equal() {
    [[ $1 == "$2" ]] || die "'$1' is not '$2'"
}

same_files() {
    cmp -s "$1" "$2" || die "$1 and $2 differ: $(diff "$1" "$2" | head -n 10)"
}
