#!/usr/bin/env bash
# test_fixtures.sh LINES: on the emulated GPU, both fixtures give OpenNMT-py's first texts and scores.
# The GPU passes ferry's own check on the way.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh
need_shared
fixtures=$shared/fixtures
export XDG_CACHE_HOME=$scratch/cache
unset FERRY_SKIP_CHECK

head -n "$1" "$fixtures/input.en" >some.en
head -n "$1" "$fixtures/input.de" >some.de
for name in transformer lstm; do
    ok translate -model "$fixtures/$name.pt" -src some.en -tgt some.de -min_length 1 -max_length 100 -split never \
        -protect none -verbose -gpu 0 -fp32
    head -n "$1" "$fixtures/$name.beam5.txt" >expected
    same_files pred.txt expected
    paste <(sed -n 's/^PRED SCORE: //p' out) <(sed -n 's/^GOLD SCORE: //p' out) <(head -n "$1" "$fixtures/$name.scores.tsv") >both
    awk 'NF != 4 || /nan/ || ($1 - $3) ^ 2 > 1e-4 || ($2 - $4) ^ 2 > 1e-4 { wrong = 1 } END { exit wrong }' both ||
        die "the scores of $name differ: $(cat both)"
done
