#!/usr/bin/env bash
# Checks that includes point one way: from a folder to itself or to one before it in this list, and never in a cycle.
# A source file and its header count as one. Run it in the root of the checkout.
set -euo pipefail

folders=(
    core/base core/io core/cloud core/compute core/cpu core/cuda core/distributed
    tokenizers
    data/text data/documents data/alignment data/cleaning data/dataset data/corpus data/dictionary data/score
    models/network models/check models/search models/formats models/translate models/api
    models/train/checkpoints models/train/metrics models/train
    cmd/options cmd tests
)

# Prints "FILE INCLUDED" for each include of the project's own.
list_includes() {
    grep -rE '^\s*#\s*include\s*"' "$@" | sed -E 's/:[^"]*"([^"]*)".*/ \1/'
}

status=0
list_includes core tokenizers data models cmd tests | awk -v list="${folders[*]}" '
    function place(path, i) {
        for (i = 1; i <= count; i++)
            if (index(path, folder[i] "/") == 1)
                return i
        return 0
    }
    BEGIN { count = split(list, folder, " ") }
    # Models reach a device through the kernel table alone.
    !place($1) || !place($2) || place($2) > place($1) || ($1 ~ /^models\// && $2 ~ /^core\/(cpu|cuda)\//) {
        print $1 " may not include " $2
        wrong = 1
    }
    END { exit wrong }' || status=1
list_includes core tokenizers data models cmd | sed -E 's/\.[a-z]+( |$)/\1/g' | tsort >/dev/null || status=1
exit "$status"
