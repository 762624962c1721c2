#!/usr/bin/env bash
# -both_directions teaches the reverse direction, ends when it should, and resumes exactly on either side of its end.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data separate 50 1
toy_text data 200 1
ok preprocess -train_src data.src -train_tgt data.tgt -save_data data -share_vocab
run=(train "${brief[@]}" "${transformer[@]}" -dropout 0.1)

# The first letters of what a model makes of target text: s if it knows the reverse direction.
letters() {
    head -20 data.tgt >reverse
    ok translate -model "$1" -src reverse -output pred -threads 1 -max_length 2 -beam_size 1
    cut -c1 pred | sort -u | xargs
}
ok "${run[@]}" -save_model both/m -train_steps 80 -both_directions 1
equal "$(letters both/m_step_80.pt)" s
ok "${run[@]}" -save_model ended/m -train_steps 80 -both_directions 0.05
holds err "From step 5, training is from source to target only."
equal "$(letters ended/m_step_80.pt)" t

short=("${run[@]}" -train_steps 6 -save_checkpoint_steps 1 -both_directions 0.5)
ok "${short[@]}" -save_model straight/m
for step in 2 3 4; do
    mkdir "from$step"
    cp "straight/m_step_$step.pt" "from$step"
    ok "${short[@]}" -save_model "from$step/m" -threads 2
    same_files {straight,"from$step"}/m_step_6.pt
done

# With -time_budget it ends as well, once the plan is made.
ok "${run[@]}" -keep_checkpoint 0 -time_budget 1s -both_directions 0.1 -report_every 1000
holds err "training is from source to target only"

# A plan's flags say for how long it swapped.
ok preprocess -train_src data.src -train_tgt data.tgt -valid_src valid.src -valid_tgt valid.tgt -save_data validated \
    -share_vocab
stalled=("${run[@]}" -data validated -learning_rate 1e-30 -decay_fraction 0.5 -valid_steps 2 -early_stopping 2
    -keep_checkpoint 0)
for share in 0.1 0.2; do
    ok "${stalled[@]}" -train_steps 40 -both_directions $share
    ended=$(grep -o "From step .*" err)
    read -ra plan < <(sed -n 's/.* is that of \(.*\)\.$/\1/p' err)
    ok "${stalled[@]}" -both_directions $share "${plan[@]}"
    holds err "$ended"
done

refused 2 "-share_vocab" "${short[@]}" -save_model no/m -data separate
refused 2 "needs -train_steps or -time_budget" "${short[@]}" -save_model no/m -single_pass
