#!/bin/bash
# A line's translation and score depend on neither its batch nor the threads.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

head -n 80 "$trained/test.en" >some.en
for model in "$trained"/{transformer,lstm}.pt; do
    for search in "-n_best 2 -replace_unk" "-beam_size 2 -random_sampling_topk -1 -random_sampling_topp 0.9"; do
        read -ra options <<<"$search"
        rm -f first
        for threads in 1 2; do
            for size in 1 7 64; do
                ok translate -model "$model" -src some.en -with_score -batch_size $size -threads $threads "${options[@]}"
                [[ -f first ]] || cp pred.txt first
                same_files pred.txt first
            done
        done
        ok translate -model "$model" -src some.en -with_score -batch_size 100 -batch_type tokens "${options[@]}"
        same_files pred.txt first
    done
done
