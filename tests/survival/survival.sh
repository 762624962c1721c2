# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its variables
# Sourced by the fault-injection tests, which stop ferry, kill it and break its storage.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

tools=$(dirname "$FERRY")/tests/survival
here=$(pwd -P)
export TMPDIR=$here # for the spool

# launch ARGUMENT...: starts ferry in the background as $pid, with its output in out and err.
launch() {
    : >out
    : >err
    env --default-signal "$FERRY" "$@" >out 2>err &
    pid=$!
}

# exits_with STATUS: waits for $pid.
exits_with() {
    local status=0
    await_exit "$pid" || status=$?
    [[ $status == "$1" ]] || die "ferry exited with $status, not $1: $(tail -n 20 err)"
}

# faulty PATH FAULT_NAME=VALUE... -- ARGUMENT...: runs ferry with the settings of faults.c on what lies under PATH. Sets
# $status, and leaves the calls that counted in the file `calls`.
faulty() {
    local fault=("FAULT_PATH=$here/$1" "FAULT_LOG=$here/calls")
    for (( ; ; )); do
        shift
        [[ $1 != -- ]] || break
        fault+=("$1")
    done
    : >calls
    status=0
    # The loader splits LD_PRELOAD at spaces, so the folder is given apart.
    { env --default-signal "${fault[@]}" LD_PRELOAD=libfaults.so LD_LIBRARY_PATH="$tools${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" "$FERRY" "${@:2}" >out 2>err || status=$?; } 2>/dev/null
}

exited() {
    [[ $status == "$1" ]] || die "ferry exited with $status, not $1, after $(grep -n FAULT calls | head -n 3): $(tail -n 20 err)"
}

# make_mount FOLDER TYPE: ferry takes the folder for a mount of that type.
make_mount() {
    mkdir -p "$1"
    printf '%s %s %s rw 0 0\n' disk / ext4 mount "${here// /\\040}/$1" "$2" >mounts
    export FERRY_MOUNT_TABLE=$here/mounts
}

newest_step() {
    steps_in "$1" | awk '{ print $NF }'
}

flip_byte() {
    local at=$(($(stat -c %s "$1") / 2)) byte
    byte=$(od -An -tu1 -j $at -N 1 "$1")
    printf '%b' "\\x$(printf %02x $((byte ^ 1)))" | dd of="$1" bs=1 seek=$at conv=notrunc status=none
}

absent() {
    [[ ! -e $1 ]] || die "$1 should not exist"
}

no_leftovers() {
    equal "$(find "$1" -name '*.tmp')" ""
}
