# shellcheck shell=bash
# Sourced by the tests of the cross build, whose first argument is the processor for QEMU to emulate. $FERRY becomes the
# emulated program, and $native is this machine's.
source tests/install/installed.sh

# shellcheck disable=SC2034
cross=$root/build-aarch64 sysroot=${FERRY_CACHE:-$root/.cache}/aarch64 native=$FERRY
[[ -f $cross/build.ninja ]] || { echo "skipped: there is no $cross, which ./run test --long sets up"; exit 77; }
export QEMU_CPU=${1:-max}

# emulate PROGRAM LIBRARIES: makes $FERRY run it, with the system libraries under that folder.
emulate() {
    FERRY=$scratch/emulated
    printf '#!/usr/bin/env bash\nexec qemu-aarch64 -L %q %q "$@"\n' "$2" "$1" >"$FERRY"
    chmod +x "$FERRY"
    export FERRY
}

ninja -C "$cross" ferry >log || die "$(tail -n 30 log)"
emulate "$cross/ferry" "$sysroot"
