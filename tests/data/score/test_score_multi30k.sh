#!/usr/bin/env bash
source tests/data/score/scores.sh
need_shared

texts=(-pred "$shared/data/multi30k/tok/val.de" -ref "$shared/data/multi30k/raw/val.de.gz")
scores '25.66 64.8/38.6/19.7/8.8 (BP = 1.000 ratio = 1.001 hyp_len = 12842 ref_len = 12825)' 78.35 "${texts[@]}"
scores '73.49 80.4/76.3/71.7/66.3 (BP = 1.000 ratio = 1.109 hyp_len = 12828 ref_len = 11568)' 99.94 "${texts[@]}" \
    -tokenize none -lowercase

texts=(-pred "$shared/fixtures/transformer.beam5.txt" -ref "$shared/fixtures/input.de")
scores '25.08 54.4/31.5/19.7/11.7 (BP = 1.000 ratio = 1.120 hyp_len = 2685 ref_len = 2398)' 50.00 "${texts[@]}"
scores '28.85 66.6/39.2/25.1/15.3 (BP = 0.912 ratio = 0.915 hyp_len = 2195 ref_len = 2398)' 50.00 "${texts[@]}" \
    -tokenize none
