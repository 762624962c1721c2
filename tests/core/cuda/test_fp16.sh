#!/usr/bin/env bash
# On a GPU without bf16, a Transformer learns the toy task in fp16 as it does in float32 on the CPU, although its
# gradient overflows on the way.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh

toy_data data 2000 1

# learn NAME OPTION...: prints the accuracy in validation. The commonest word alone would score 22.
learn() {
    ok train -data data "${transformer[@]}" -heads 1 -rnn_size 32 -word_vec_size 32 -dropout 0 -attention_dropout 0 \
        -seed 1 -threads 1 -batch_size 16 -normalization tokens -optim adam -decay_method noamwd -warmup_steps 30 \
        -learning_rate 0.3 -start_decay_steps 200 -decay_steps 50 -train_steps 250 -valid_steps 250 -save_model "$@"
    sed -n 's/.*Validation accuracy: \([0-9]*\).*/\1/p' err
}

on_cpu=$(learn cpu -model_dtype fp32)
on_gpu=$(FERRY_EMU_CAPABILITY=75 learn gpu "${train_on_gpu[@]}")
holds err "overflowed fp16, and was made again"
((on_gpu >= 80 && on_gpu >= on_cpu - 5)) || die "the accuracy is $on_gpu in fp16, and $on_cpu on the CPU"
