#!/usr/bin/env bash
# The published families on a GPU, in float32 and bf16: it translates as `transformers` does, and fine-tunes as the CPU
# does.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh

export FERRY_EMU_CAPABILITY=80
formats=$root/tests/models/formats
pair=(-src_lang en -tgt_lang de)

# score MODEL [OPTION...]: prints the references' scores.
score() {
    ok translate -model "$@" "${pair[@]}" -src src -tgt tgt -output pred -beam_size 1 -verbose -threads 1
    sed -n 's/^GOLD SCORE: //p' out
}

# check MODEL ANSWERS
check() {
    head -n 3 "$2" >answers
    cut -f1 answers >src
    cut -f2 answers >tgt
    cut -f4 answers >expected
    score "$1" -gpu 0 -precision fp32 >fp32.scores
    near fp32.scores expected 0.001
    same_files pred <(cut -f3 answers)
    score "$1" -gpu 0 -precision bf16 >bf16.scores
    near bf16.scores expected 0.05
    same_files pred <(cut -f3 answers)

    sed -i 's/\.$/.../' tgt
    ok preprocess -vocab_from "$1" -train_src src -train_tgt tgt "${pair[@]}" -save_data data -overwrite
    local run=(train -data data -train_from "$1" -train_steps 2 -learning_rate 0.02 -threads 1 -seed 1 -overwrite)
    ok "${run[@]}" -model_dtype fp32 -save_model cpu
    ok "${run[@]}" "${train_on_gpu[@]}" -model_dtype fp32 -save_model fp32
    ok "${run[@]}" "${train_on_gpu[@]}" -save_model bf16
    holds err "multiplying in bf16"
    for name in cpu fp32 bf16; do
        score ${name}_step_2.pt >$name.scores
    done
    score "$1" >before
    near fp32.scores cpu.scores 0.01
    paste before cpu.scores bf16.scores | awk '($3 - $2) ^ 2 >= (0.1 * ($2 - $1)) ^ 2 { exit 1 }' ||
        die "bf16 is not within a tenth of the change that training makes: $(paste before cpu.scores bf16.scores)"
}

check "$formats/t5/stand-in" "$formats/t5/answers.tsv"
for family in nllb-legacy mbart; do
    check "$formats/fairseq/$family" "$formats/fairseq/$family.tsv"
done
