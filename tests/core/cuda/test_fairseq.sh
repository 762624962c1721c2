#!/usr/bin/env bash
# NLLB's and mBART's positions on a GPU: it translates as `transformers` does, and trains as the CPU does.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh

fixture=$root/tests/models/formats/fairseq
pair=(-src_lang en -tgt_lang de)

# score MODEL [OPTION...]: prints the references' scores.
score() {
    ok translate -model "$@" "${pair[@]}" -src src -tgt tgt -output pred -beam_size 1 -verbose -threads 1
    sed -n 's/^GOLD SCORE: //p' out
}

for name in nllb-legacy mbart; do
    head -n 3 "$fixture/$name.tsv" >answers
    cut -f1 answers >src
    cut -f2 answers >tgt
    cut -f4 answers >expected
    score "$fixture/$name" -gpu 0 -precision fp32 >scores
    near scores expected 0.001
    same_files pred <(cut -f3 answers)
done

sed -i 's/\.$/.../' tgt
ok preprocess -vocab_from "$fixture/mbart" -train_src src -train_tgt tgt "${pair[@]}" -save_data data
run=(train -data data -train_from "$fixture/mbart" -train_steps 2 -optim sgd -learning_rate 0.05 -model_dtype fp32
    -threads 1 -seed 1)
ok "${run[@]}" -save_model cpu
ok "${run[@]}" "${train_on_gpu[@]}" -save_model gpu
score "$fixture/mbart" >before
score cpu_step_2.pt >cpu.scores
score gpu_step_2.pt >gpu.scores
differ before cpu.scores
near cpu.scores gpu.scores 0.01
