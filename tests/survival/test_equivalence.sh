#!/usr/bin/env bash
# What may change between machines without changing the run: the batch size, and the memory.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

# close_to A B TOLERANCE: two files hold as many numbers, and they agree to this relative tolerance.
close_to() {
    [[ -s $1 && $(wc -l <"$1") == $(wc -l <"$2") ]] || die "$1 and $2 should have as many lines, and some"
    paste "$1" "$2" | awk -v limit="$3" '($1 - $2) ^ 2 > (limit * $1) ^ 2 { exit 1 }' || die "$(paste "$1" "$2")"
}

# The place in the data survives another batch size: of 64 pairs, 24 are used, and the other 40 make ten batches of 4.
toy_data data 64 1
run=(train "${brief[@]}" "${lstm[@]}" -save_model resized/m)
ok "${run[@]}" -train_steps 3
ok "${run[@]}" -single_pass -batch_size 4
holds err "Loading checkpoint from resized/m_step_3.pt"
equal "$(steps_in resized)" "3 13"

# A batch that is split for want of memory gives the same updates to rounding, with dropout too.
toy_data data2 600 2
for model in lstm transformer; do
    options="${model}[@]"
    run=(train "${brief[@]}" "${!options}" -data data2 -batch_size 600 -optim sgd -learning_rate 0.5 -dropout 0.3
        -model_dtype fp32 -train_steps 3 -valid_steps 1)
    ok "${run[@]}" -save_model $model/roomy/m
    lacks err "will be split"
    sed -n 's/.*Validation perplexity: //p' err >roomy
    ok "${run[@]}" -save_model $model/tight/m -max_memory 2
    holds err "will be split"
    sed -n 's/.*Validation perplexity: //p' err >tight
    close_to roomy tight 1e-4
    ! same_weights $model/{roomy,tight}/m_step_3.pt || die "$model: nothing was split, as even the rounding is the same"
done

# The BLEU of a validation is that of greedy translation and `score`.
ok train "${brief[@]}" "${lstm[@]}" -data data2 -batch_size 32 -dropout 0 -learning_rate 0.03 -average_decay 0.1 \
    -train_steps 150 -valid_steps 150 -valid_metrics BLEU -model_dtype fp32 -save_model bleu/m
logged=$(sed -n 's/.*Validation BLEU: //p' err)
ok translate -model bleu/m_step_150.pt -src valid.src -beam_size 1 -threads 1
ok score -pred pred.txt -ref valid.tgt
awk -v logged="$logged" '/^BLEU = / { found = logged > 1 && logged < 99 && ($3 - logged) ^ 2 < 0.0051 ^ 2 }
    END { exit !found }' out || die "the log says BLEU $logged, and score says $(cat out)"
