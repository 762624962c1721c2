# shellcheck shell=bash
# Sourced by every command-line test. The test then runs in an empty folder, with a space in its name, that is removed
# at exit. $root is the checkout.
set -euo pipefail

root=$PWD
FERRY=${FERRY:-$root/build/ferry}
scratch=$(mktemp -d "${TMPDIR:-/tmp}/ferry test XXXXXX")
cd "$scratch"

clean_up() {
    local job
    for job in $(jobs -p); do
        kill -KILL "$job" || continue
        wait "$job" || true
    done 2>/dev/null
    rm -rf "$scratch"
}
trap clean_up EXIT

# Seconds after which a wait fails the test. No result depends on it, as nothing that a test waits for comes near it.
wait_limit=120

die() {
    echo "FAILED at line ${BASH_LINENO[-2]} of ${BASH_SOURCE[-1]}: $*" >&2
    exit 1
}

# await COMMAND...: repeats the command until it succeeds. Every poll in the tests goes through this.
await() {
    local deadline=$((SECONDS + wait_limit))
    until "$@"; do
        ((SECONDS < deadline)) || die "timed out waiting for: $*"$'\n'"$(tail -v -n 20 err ./*.log 2>/dev/null)"
        sleep 0.02
    done
}

# has_text FILE TEXT [COUNT]: whether at least so many lines hold the text.
has_text() {
    [[ -f $1 ]] && (($(grep -acF -- "$2" "$1") >= ${3:-1}))
}

has_exited() {
    ! kill -0 "$1" 2>/dev/null
}

# await_exit PID: like `wait`, it returns the job's exit status.
await_exit() {
    await has_exited "$1"
    wait "$1"
}

# await_log PID FILE TEXT [COUNT]: waits for the text, and fails at once if the job exits without writing it.
await_log() {
    await has_text_or_exited "$@"
    has_text "${@:2}" || die "it exited before writing '$3': $(tail -n 20 "$2" err 2>/dev/null)"
}

has_text_or_exited() {
    has_text "${@:2}" || has_exited "$1"
}

# Only for a comparison with other people's results. Sets $shared, or skips the test.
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
    exec 3<>pipe
    timeout "$wait_limit" cat >&3
    await_log $! blocks 'PRED SCORE' "$1"
    kill -TERM $!
    await_exit $! && die "it should have been stopped"
    equal "$(grep -c '^PRED SCORE' blocks)" "$1"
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

differ() {
    ! cmp -s "$1" "$2" || die "$1 and $2 should differ"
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
