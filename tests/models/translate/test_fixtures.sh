#!/bin/bash
# One model's translations and scores are OpenNMT-py's, whatever the batch and the threads.
# shellcheck source=tests/models/translate/fixtures.sh
source tests/models/translate/fixtures.sh
name=$1
model=$fixtures/$name.pt

ok translate -model "$model" -src "$fixtures/input.en" -tgt "$fixtures/input.de" "${as_opennmt[@]}" -verbose
same_files pred.txt "$fixtures/$name.beam5.txt"
sed -n 's/^PRED SCORE: //p' out >predicted
sed -n 's/^GOLD SCORE: //p' out >gold
cut -f 1 "$fixtures/$name.scores.tsv" >expected_predicted
cut -f 2 "$fixtures/$name.scores.tsv" >expected_gold
near predicted expected_predicted 0.01
near gold expected_gold 0.01

# The closing lines count </s> for the gold text only.
average() {
    awk -v words="$2" '{ total += $1 } END { printf "%.4f\n", total / words }' "$1"
}
sed -n 's/^[A-Z]* AVG SCORE: \([^,]*\), [A-Z]* PPL: [0-9.]*$/\1/p' out >averages
average expected_predicted "$(wc -w <pred.txt)" >expected_averages
average expected_gold $(($(wc -w <"$fixtures/input.de") + 200)) >>expected_averages
near averages expected_averages 0.001

if [[ $name == transformer ]]; then
    ok translate -model "$model" -src "$fixtures/input.en" "${as_opennmt[@]}" -n_best 3 -length_penalty wu -alpha 0.6
    same_files pred.txt "$fixtures/transformer.nbest3-wu.txt"
fi

# On a GPU, the last bits of a score depend on the batch.
[[ -z ${FERRY_TEST_GPU-} ]] || exit 0

head -n 80 "$fixtures/input.en" >some.en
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
