#!/usr/bin/env bash
# A T5 learns the toy task from scratch, where only its position bias tells the order of the words. Its int8 release and
# a GPU translate as the CPU does. A GPU without bf16 runs it in float32.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh

toy_data data 2000 1
t5=(train -data data -encoder_type transformer -decoder_type transformer -layers 2 -rnn_size 32 -word_vec_size 32
    -heads 4 -head_size 12 -transformer_ff 48 -gated_ffn -pos_ffn_activation_fn gelu_tanh -rms_norm -position_buckets 16
    -position_max_distance 20 -add_qkvbias=false -add_ffnbias=false -no_output_bias -overflows_fp16
    -param_init 0 -dropout 0 -attention_dropout 0 -seed 1 -threads 1 -batch_size 32 -optim adam -learning_rate 0.005)

same_lines() {
    paste "$1" "$2" | awk -F '\t' '$1 == $2 { same++ } END { print same + 0 }'
}

ok "${t5[@]}" -model_dtype fp32 -train_steps 600 -save_model m
translating=(translate -src valid.src -threads 1 -beam_size 2)
ok "${translating[@]}" -model m_step_600.pt -output cpu.txt
(($(same_lines cpu.txt valid.tgt) >= 30)) || die "only $(same_lines cpu.txt valid.tgt) of 40 lines are right"
ok release -model m_step_600.pt -output m.ferry -quantization int8
ok "${translating[@]}" -model m.ferry -output int8.txt
(($(same_lines cpu.txt int8.txt) >= 37)) || die "only $(same_lines cpu.txt int8.txt) of 40 lines are the same in int8"

export FERRY_EMU_CAPABILITY=75
ok "${translating[@]}" -model m_step_600.pt -gpu 0 -with_score -output default.txt
ok "${translating[@]}" -model m_step_600.pt -gpu 0 -with_score -precision fp32 -output fp32.txt
cmp default.txt fp32.txt || die "the default precision is not fp32"
cut -f 1 default.txt | cmp - cpu.txt || die "the GPU's translations are not the CPU's"
ok "${translating[@]}" -model m_step_600.pt -gpu 0 -with_score -precision fp16 -output fp16.txt
holds err "can overflow in fp16"
! cmp -s default.txt fp16.txt || die "the scores do not show the precision"

ok "${t5[@]}" "${train_on_gpu[@]}" -train_steps 1 -save_model new
holds err "multiplying in fp32"
ok train -data data -train_from m_step_600.pt "${train_on_gpu[@]}" -model_dtype fp16 -batch_size 4 -train_steps 601 \
    -save_model continued
holds err "WARNING] This model can overflow in fp16"
holds err "multiplying in fp32"
