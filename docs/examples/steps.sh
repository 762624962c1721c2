# shellcheck shell=bash
# Sourced by the demos, which print each ferry command as they run it.
set -euo pipefail

examples=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
program=$(realpath -s -- "${FERRY:?is the path of ferry, which ./run demo sets}")

# work_in NAME FILE...: moves to a folder beside the program, with copies of these files from here.
work_in() {
    local folder=${program%/*}/$1
    mkdir -p -- "$folder"
    (cd -- "$examples" && cp -- "${@:2}" "$folder")
    cd -- "$folder"
}

last_checkpoint() {
    printf '%s\n' model_step_*.pt | sort -V | tail -n 1
}

heading() {
    printf '\n== %s\n' "$*"
}

ferry() {
    echo "\$ ferry $*"
    "$program" "$@"
}
