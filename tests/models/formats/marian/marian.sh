# shellcheck shell=bash
# stand-in/, pytorch_model.bin and answers.tsv are the work of `transformers`: tests/interop/marian_models.py writes them.
source tests/support/cli.sh

fixture=$root/tests/models/formats/marian
cut -f1 "$fixture/answers.tsv" >src
cut -f2 "$fixture/answers.tsv" >tgt
cut -f3 "$fixture/answers.tsv" >greedy

# answers_as_transformers MODEL
answers_as_transformers() {
    ok translate -model "$1" -src src -tgt tgt -output pred -beam_size 1 -verbose -threads 1 -protect none
    same_files pred greedy
    sed -n 's/^GOLD SCORE: //p' out | paste - "$fixture/answers.tsv" |
        awk -F'\t' '$1 == "" || ($1 - $5) ^ 2 > 1e-6 { wrong = 1 } END { exit wrong }' || die "$1 gives other scores"
}
