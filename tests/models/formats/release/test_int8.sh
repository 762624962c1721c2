#!/usr/bin/env bash
# In int8, trained models stay close to float32, and a line depends on nothing but itself.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

gold() {
    ok translate -src few.en -tgt few.de -verbose "$@"
    sed -n 's/^GOLD SCORE: //p' out
}

for name in transformer lstm; do
    checkpoint=$trained/$name.pt
    ok release --model "$checkpoint" --output "$name.ferry" --quantization int8
    search=(translate -src few.en -with_score -n_best 2 -replace_unk)
    ok "${search[@]}" -model "$name.ferry" -threads 1 -output expected
    for others in "-threads 2" "-threads 3 -batch_size 7" "-threads 2 -batch_size 1" "-threads 16" "-precision int8"; do
        # shellcheck disable=SC2086
        ok "${search[@]}" -model "$name.ferry" $others
        same_files pred.txt expected
    done
    ok "${search[@]}" -model "$checkpoint" -precision int8
    same_files pred.txt expected

    gold -model "$checkpoint" >exact
    for others in "" -fp32 "$checkpoint" "$name.ferry"; do
        gold -model "$name.ferry" ${others:+"$others"} >scores
        differ scores exact
        near scores exact 0.5
    done

    sample=(translate -src few.en -model "$name.ferry" -random_sampling_topk 20 -seed 5 -block_ngram_repeat 1)
    ok "${sample[@]}" -threads 1 -output expected
    ok "${sample[@]}" -threads 3
    same_files pred.txt expected
done
