#!/usr/bin/env bash
# Sizes at which work that grows with the product of two inputs would outlast the test's time limit.
source tests/support/cli.sh

dictionary=(-dict words.db -src_lang ru -tgt_lang en)
awk 'BEGIN {
    for (i = 0; i < 100000; i++)
        print "мир\t" (i < 50000 ? "(note " i ")" : "world" i)
    printf "дом\thouse"
    for (i = 0; i < 100000; i++)
        printf "; h%d", i
    print ""
}' | ok dict import - "${dictionary[@]}"
awk 'BEGIN { for (i = 0; i < 100000; i++) print "мир мира дом" }' | ok replace-unk -pred - "${dictionary[@]}"
equal "$(uniq -c out | xargs)" '100000 world50000 world50000 house'

# One line with many gaps, each with two senses for a model to choose from.
printf 'а б\ta b\nб а\tb a\n' >pairs.tsv
ok preprocess -train_tsv pairs.tsv -save_data data
ok train -data data -save_model model -layers 1 -rnn_size 8 -word_vec_size 8 -train_steps 1 -threads 1
printf 'сад\ta; b\n' | ok dict import - "${dictionary[@]}"
echo 'сад' >src
awk 'BEGIN { for (i = 0; i < 100000; i++) printf "сад "; print "" }' >pred
ok replace-unk -pred pred -src src -model model_step_1.pt -threads 1 "${dictionary[@]}"
holds err 'words replaced: 100000'
