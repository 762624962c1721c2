#!/usr/bin/env bash
# Trained models train further on the emulated GPU as on the CPU, and then give the same translations and scores.
source tests/support/trained_models.sh
export FERRY_MODULES=${FERRY_EMULATION:-$root/build/tests/core/cuda} FERRY_SKIP_CHECK=1
unset CUDA_VISIBLE_DEVICES

# scores NAME OPTION...: writes NAME.txt and NAME.scores.
scores() {
    translate -tgt wrong.de -verbose -fp32 -output "$1.txt" "${@:2}"
    sed -nE 's/^(PRED|GOLD) SCORE: //p' out >"$1.scores"
}

# Targets of other lines give large gradients, so that a few steps move the scores.
tac few.de >wrong.de
ok preprocess -train_src few.en -train_tgt wrong.de -vocab_from "$model" -skip_corpus_checks -save_data data
for name in transformer lstm; do
    further=(train -data data -train_from "$trained/$name.pt" -model_dtype fp32 -batch_size 10 -train_steps 604
        -seed 1 -threads 1)
    ok "${further[@]}" -save_model "cpu/$name"
    ok "${further[@]}" -save_model "gpu/$name" -world_size 1 -gpu_ranks 0
    scores before -model "$trained/$name.pt"
    scores cpu -model "cpu/${name}_step_604.pt"
    scores gpu -model "gpu/${name}_step_604.pt" -gpu 0
    same_files cpu.txt gpu.txt
    near cpu.scores gpu.scores 0.01
    ! (near before.scores cpu.scores 1) 2>/dev/null || die "the steps hardly changed the $name"
done
