#!/usr/bin/env bash
# The ways in which a run ends before -train_steps.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}")

ok "${run[@]}" -single_pass -accum_count 2 -save_model pass/m
equal "$(steps_in pass)" "3"

# At a rate of 0 every validation equals the first.
stalled=("${run[@]}" -learning_rate 0 -valid_steps 2 -early_stopping 3)
ok "${stalled[@]}" -save_model stalled/m -train_steps 100
holds err "Stalled patience: 2/3"
holds err "Training finished after stalled validations. Early Stop!"
holds err "Best model found at step 2"
equal "$(steps_in stalled)" "2 8"

# Patience that is used up stays so when the run continues.
ok "${stalled[@]}" -save_model continued/m -train_steps 5
ok "${stalled[@]}" -save_model continued/m -train_steps 100
same_files {stalled,continued}/m_step_8.pt
ok "${stalled[@]}" -save_model continued/m -train_steps 100
holds err "To go on, raise -early_stopping"
ok "${stalled[@]}" -save_model continued/m -train_steps 100 -early_stopping 4
equal "$(steps_in continued)" "2 5 8 10"

# So few pairs are soon learned by heart, and the validation gets worse.
ok "${run[@]}" -dropout 0 -learning_rate 0.05 -valid_steps 20 -early_stopping 2 -early_stopping_criteria ppl \
    -save_model overfit/m -train_steps 2000
holds err "Model is improving ppl: "
lacks err "Model is improving acc: "
holds err "Training finished after not improving. Early Stop!"
read -r best last <<<"$(steps_in overfit)"
equal "$best" $((last - 40))
holds err "Best model found at step $best"

# A run that diverges fails, and its useless weights replace no good checkpoint, however soon it ends.
wild=(train "${brief[@]}" "${transformer[@]}" -optim sgd -max_grad_norm 0 -learning_rate 0.1 -learning_rate_decay 1e30
    -start_decay_steps 3 -save_checkpoint_steps 2 -keep_checkpoint 1)
for steps in 100 8; do
    refused 1 "training has diverged" "${wild[@]}" -train_steps $steps -save_model wild$steps/m
    holds err "Step 4 is skipped: its gradient is not finite"
    equal "$(steps_in wild$steps)" "2"
done

# Nor is the step saved whose update, from a finite gradient, made them useless: not when it is due, nor as the last.
for ending in "100 -save_checkpoint_steps 1" 3; do
    read -ra ending <<<"$ending"
    refused 1 "the weights of step 3 are too large" "${wild[@]}" -save_model "exploded${ending[0]}/m" -train_steps "${ending[@]}"
    equal "$(steps_in "exploded${ending[0]}")" "2"
done
