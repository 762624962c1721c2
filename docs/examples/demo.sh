#!/usr/bin/env bash
# Parallel text in, translations out, on a corpus that is generated here.
# shellcheck source=docs/examples/steps.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/steps.sh"

work_in demo corpus.awk demo.yaml
rm -f data.*.zst model_step_*.pt dictionary.db # or ferry would find its work done

heading "1. Generate a synthetic English-German corpus, and a SQLite dictionary of its rare words"
awk -f corpus.awk
sqlite3 -init /dev/null dictionary.db '.mode tabs' '.import dictionary.tsv words'
echo "$(wc -l <train.en) training pairs from a small grammar, such as:"
paste -d '\n' train.en train.de | sed -n '1,4s/^/    /p'

heading "2. Preprocess, leaving the rare words out of the vocabulary"
ferry preprocess -train_src train.en -train_tgt train.de -valid_src valid.en -valid_tgt valid.de -save_data data \
    -src_words_min_frequency 50 -tgt_words_min_frequency 50

heading "3. Train a small Transformer"
ferry train -config demo.yaml -data data -save_model model
model=$(last_checkpoint)

heading "4. Translate $(wc -l <test.en) sentences that it has never seen, then again with the dictionary"
ferry translate -model "$model" -src test.en -output plain.de
ferry translate -model "$model" -src test.en -output filled.de -replace_unk \
    -dict dictionary.db -src_lang en -tgt_lang de

heading "5. Read the first three that have no unknown word, and the first two that have one"
paste test.en plain.de filled.de test.de | awk -F '\t' '
    $2 ~ /<unk>/ ? unknown++ < 2 : known++ < 3 {
        printf "English     %s\nferry       %s\n", $1, $2
        if ($2 != $3)
            printf "with -dict  %s\n", $3
        printf "reference   %s\n\n", $4
    }'

heading "6. Score them all"
ferry score -pred plain.de -ref test.de
ferry score -pred filled.de -ref test.de

echo
echo "The corpus is synthetic, so these scores are far above any on real text. For that: ./run demo multi30k"
echo "The files are in build/demo. The demo took $SECONDS seconds."
