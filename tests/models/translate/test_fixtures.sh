#!/bin/bash
# test_fixtures.sh NAME: a model that OpenNMT-py 1.2 trained gives the translations and scores that it gave there.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
need_shared
fixtures=$shared/fixtures
as_opennmt=(-min_length 1 -max_length 100 -split never -on_unreadable translate -protect none)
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

# The rest is for the CPU.
[[ -z ${FERRY_TEST_GPU-} ]] || exit 0

# The scores hold in int8, and in bf16 where the processor has it.
head -n 20 "$fixtures/input.en" >few.en
head -n 20 "$fixtures/input.de" >few.de
head -n 20 expected_gold >few_gold
ok release -model "$model" -output model.ferry -quantization int8
ln -s "$model" .
for variant in model.ferry "model.ferry -fp32" "$name.pt -precision bf16"; do
    read -ra options <<<"$variant"
    if "$FERRY" translate -src few.en -tgt few.de -verbose -model "${options[@]}" >out 2>err; then
        sed -n 's/^GOLD SCORE: //p' out >gold
        near gold few_gold 0.5
    else
        holds err 'does not multiply in bf16'
    fi
done

# Such a model has no alignment statistics, so its attention alone places the unknown words.
echo 'a man in a Жёлтый shirt is Пишет a Книгу .' >source
echo 'ein mann in einem <unk> hemd <unk> ein <unk> .' >target
forced=(translate -model "$model" -src source -tgt target -tgt_file_prefix -min_length 0 -protect none)
ok "${forced[@]}" -replace_unk
equal "$(cat pred.txt)" 'ein mann in einem Жёлтый hemd Пишет ein Книгу .'
if [[ $name == transformer ]]; then
    ok "${forced[@]}" -report_align
    equal "$(cat pred.txt)" "$(<target) ||| 0-0 1-1 2-2 3-3 4-4 5-5 7-6 8-7 9-8 10-9"
fi
