#!/usr/bin/env bash
# Both architectures learn the toy task from nothing, at the default precision.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 2000 1

learn() {
    ok train -data data -seed 1 -threads 1 -batch_size 32 -optim adam -normalization tokens -dropout 0.05 \
        -rnn_size 32 -word_vec_size 32 -layers 1 -train_steps 1000 -valid_steps 1000 -save_model "$@"
    holds err "Validation accuracy: "
    ok translate -model "$1_step_1000.pt" -src valid.src -output "$1.pred" -threads 1
    local right
    right=$(paste "$1.pred" valid.tgt | awk -F '\t' '$1 == $2' | wc -l)
    ((right >= 36)) || die "$1 translates $right of 40 sentences correctly"
}

learn lstm -encoder_type brnn -learning_rate 0.01 -start_decay_steps 700 -decay_steps 100
learn transformer -encoder_type transformer -decoder_type transformer -heads 4 -transformer_ff 64 -position_encoding \
    -param_init 0 -param_init_glorot -attention_dropout 0 -decay_method noamwd -warmup_steps 50 -learning_rate 0.4 \
    -start_decay_steps 700 -decay_steps 100
