#!/usr/bin/env bash
# fuzz.sh FUZZER FOLDER TARGET SECONDS: fuzzes one target for so much CPU time. Its corpus grows in FOLDER/TARGET, and
# an input that fails is saved beside that, as TARGET-crash-HASH or the like.
set -euo pipefail
fuzzer=$1 folder=$2 target=$3 seconds=$4

# Most parsers read files, so each input is written out first: to memory, where there is a place for that.
[[ ! -w /dev/shm ]] || TMPDIR=/dev/shm
TMPDIR=$(mktemp -d -p "${TMPDIR:-/tmp}")
export TMPDIR UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=quarantine_size_mb=32:handle_abort=1
trap 'rm -rf "$TMPDIR"' EXIT

mkdir -p "$folder/$target"
# A zstd file may reserve its window of 1 GiB; only what is touched counts against the first limit.
"$fuzzer" --target="$target" --seeds="$folder/$target" --seconds="$seconds" -rss_limit_mb=1024 -malloc_limit_mb=1025 \
    -max_len=65536 -close_fd_mask=3 -print_final_stats=1 -print_funcs=0 \
    -artifact_prefix="$folder/$target-" "$folder/$target"
