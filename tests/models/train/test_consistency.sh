#!/usr/bin/env bash
# -consistency_weight changes training but not what is reported, resumes exactly, and works in micro-batches.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 200 1
run=(train "${brief[@]}" "${transformer[@]}" -train_steps 4 -valid_steps 4)

# reported OPTION...: the reports of a run, and its validation.
reported() {
    ok "${run[@]}" -keep_checkpoint 0 "$@"
    reports err
    grep -o 'Validation perplexity: [0-9]*\.[0-9][0-9]' err
}
no_dropout=(-dropout 0 -attention_dropout 0)
equal "$(reported "${no_dropout[@]}" -consistency_weight 2)" "$(reported "${no_dropout[@]}")"
whole=$(reported -consistency_weight 2)
[[ $whole != "$(reported -consistency_weight 20)" ]] || die "the weight has no effect"
equal "$(reported -consistency_weight 2 -max_memory 0.3)" "$whole"
holds err "Those will be split"

ok "${run[@]}" -consistency_weight 2 -save_checkpoint_steps 2 -save_model straight/m
mkdir resumed
cp straight/m_step_2.pt resumed
ok "${run[@]}" -consistency_weight 2 -save_checkpoint_steps 2 -save_model resumed/m -threads 3
same_files {straight,resumed}/m_step_4.pt

# -consistency_in_decay leaves the steps before the final decay as they are without the loss.
decaying=("${run[@]}" -decay_fraction 0.5 -save_checkpoint_steps 2)
delayed=("${decaying[@]}" -consistency_weight 2 -consistency_in_decay)
ok "${decaying[@]}" -save_model plain/m
ok "${delayed[@]}" -save_model delayed/m
same_weights {plain,delayed}/m_step_2.pt || die "the loss began before the decay"
! same_weights {plain,delayed}/m_step_4.pt || die "the loss did not begin with the decay"
mv delayed/m_step_4.pt unbroken.pt
ok "${delayed[@]}" -save_model delayed/m
same_files unbroken.pt delayed/m_step_4.pt
equal "$(reported -consistency_weight 2 -consistency_in_decay)" "$whole"
