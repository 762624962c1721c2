# shellcheck shell=bash
# Sourced by the demos, which print each ferry command as they run it.
set -euo pipefail

examples=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
program=$(realpath -s -- "${FERRY:?is the path of ferry, which ./run demo sets}")

# work_in NAME FILE...: starts again in a folder beside the program that holds only these files from here.
work_in() {
    local folder=${program%/*}/$1
    rm -rf -- "$folder"
    mkdir -- "$folder"
    (cd -- "$examples" && cp -- "${@:2}" "$folder")
    cd -- "$folder"
}

heading() {
    printf '\n== %s\n' "$*"
}

ferry() {
    echo "\$ ferry $*"
    "$program" "$@"
}
