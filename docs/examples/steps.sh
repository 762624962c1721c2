# shellcheck shell=bash
# Sourced by the demos, which print each ferry command as they run it.
set -euo pipefail

examples=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
program=$(realpath -s -- "${FERRY:?is the path of ferry, which ./run demo sets}")

# Starts again in an empty folder beside the program.
work_in() {
    local folder=${program%/*}/$1
    rm -rf -- "$folder"
    mkdir -- "$folder"
    cd -- "$folder"
}

heading() {
    printf '\n== %s\n' "$*"
}

ferry() {
    echo "\$ ferry $*"
    "$program" "$@"
}
