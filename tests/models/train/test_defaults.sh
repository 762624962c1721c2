#!/usr/bin/env bash
# What `train` does when it is not told: with new data on a trained model, with weighted corpora, and with `overwrite`.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

toy_data new 30 2
ok train "${brief[@]}" "${lstm[@]}" -save_model base -train_steps 12
ok release -model base_step_12.pt -output released.pt

# New data gets the fine-tuning recipe, from a checkpoint or a released model, with a preset or without.
tune=(train -data new -seed 1 -threads 1 -valid_steps 2 -report_every 1 -early_stopping 1 -early_stopping_criteria accuracy)
for start in base_step_12.pt released.pt "base_step_12.pt -preset tiny"; do
    read -ra start <<<"$start"
    rm -rf tuned
    ok "${tune[@]}" -save_model tuned/m -train_from "${start[@]}"
    holds err "Fine-tuning with -reset_optim all -optim adam -learning_rate 2e-5 "
    equal "$(reports err | awk 'NR == 1 { print $1, $4 }')" "1 0.00002"
    holds err "Early Stop!"
    holds err "so the time left is unknown"
done
ok "${tune[@]}" -save_model timed/m -train_from released.pt -max_time 1h
holds err "stops improving, or -max_time ends it"

# So it does with a small rate of the user's, and where a cleared optimiser would become SGD at rate 1.
for words in "0.00010 -learning_rate 1e-4" "0.00002 -reset_optim all" "0.00002 -reset_optim all -train_steps 2"; do
    read -ra words <<<"$words"
    ok "${tune[@]}" -train_from base_step_12.pt -keep_checkpoint 0 "${words[@]:1}"
    equal "$(reports err | awk 'NR == 1 { print $1, $4 }')" "1 ${words[0]}"
    lacks err "is not applied"
done

# Elsewhere, SGD takes Adam's place only on request.
again=(train -data data -threads 1 -train_from base_step_12.pt -train_steps 13 -keep_checkpoint 0)
for reset in all keep_states; do
    refused 2 "give -optim adam and its options, or -optim sgd" "${again[@]}" -reset_optim $reset
    ok "${again[@]}" -reset_optim $reset -optim sgd
done

# Under the original's own prefix, -overwrite spares the original, and the log names the file beside it.
mkdir same
cp base_step_12.pt same/m_step_12.pt
in_place=(train -data new -seed 1 -threads 1 -train_from same/m_step_12.pt -save_model same/m -overwrite -reset_optim all
    -train_steps 12)
! command -v rclone >/dev/null || in_place+=(-sync ./copies)
ok "${in_place[@]}"
same_files same/m_step_12.pt base_step_12.pt
holds err "The best model is same/m_step_12.line-"
# It is spared too when that step has to be fetched.
if [[ -d copies ]]; then
    rm same/*.line-*
    ok "${in_place[@]}"
    holds err Fetching
    same_files same/m_step_12.pt base_step_12.pt
fi

# The run keeps its recipe when a later command names its steps, or continues it under another prefix.
last=$(newest_step tuned)
more=("${tune[@]}" -early_stopping 9 -train_steps $((last + 1)))
ok "${more[@]}" -save_model branch/m -train_from "tuned/m_step_$last.pt"
ok "${more[@]}" -save_model tuned/m -train_from base_step_12.pt
equal "$(reports err | cut -d ' ' -f 1,4)" "$((last + 1)) 0.00002"
same_weights {tuned,branch}/m_step_$((last + 1)).pt || die "the two went on differently"

# With no validation set to stop it, it is short.
ok preprocess -train_src new.src -train_tgt new.tgt -save_data blind
ok train -data blind -train_from base_step_12.pt -save_model blind/m -threads 1
equal "$(steps_in blind)" 50

# Shards in a language that the model's vocabulary cannot read are refused, unless the run is already under way.
tr s x <new.src >foreign.src
ok preprocess -train_src foreign.src -train_tgt new.tgt -save_data foreign
foreign=(train -data foreign -train_from base_step_12.pt -save_model foreign/m -threads 1)
refused 1 "base_step_12.pt: the source of the training set: 100% of the tokens are unknown" "${foreign[@]}"
ok "${foreign[@]}" -skip_corpus_checks -save_checkpoint_steps 10
rm foreign/m_step_50.pt
ok "${foreign[@]}"
holds err "Loading checkpoint from foreign/m_step_40.pt"

# With an option for the steps or the optimiser, the file's own run continues, as in OpenNMT-py. Steps must remain.
ok "${tune[@]}" -save_model plain/m -train_from base_step_12.pt -train_steps 13
equal "$(reports err | cut -d ' ' -f 1,4)" "13 0.01000"
refused 2 "base_step_12.pt is at step 12, so -train_steps 10" "${tune[@]}" -save_model none/m \
    -train_from base_step_12.pt -train_steps 10

# Adam does not take SGD's rate.
ok train -data data "${lstm[@]}" -optim adam -train_steps 1 -report_every 1 -keep_checkpoint 0
equal "$(reports err | cut -d ' ' -f 4)" 0.00100

# -data_ids keeps a data block's weights.
block=(train "${brief[@]}" "${lstm[@]}" -train_steps 3 -keep_checkpoint 0 -pool_factor 1 -save_data weighted
    -data "{a: {path_src: data.src, path_tgt: data.tgt, weight: 9}, b: {path_src: new.src, path_tgt: new.tgt}}")
ok "${block[@]}"
reports err >weighted
ok "${block[@]}" -data_ids a b
same_files <(reports err) weighted
ok "${block[@]}" -data_ids a b -data_weights 1
! cmp -s <(reports err) weighted || die "-data_weights changed nothing"

# The key `overwrite` does not replace a run. The flag does, and what is left of the old run is not taken for the best.
cat >run.yaml <<YAML
overwrite: true
save_model: run/m
save_data: shards
data:
  toy: {path_src: data.src, path_tgt: data.tgt}
  valid: {path_src: valid.src, path_tgt: valid.tgt}
YAML
configured=(train -config run.yaml "${lstm[@]}" -seed 1 -threads 1 -valid_steps 2 -save_checkpoint_steps 2)
ok "${configured[@]}" -train_steps 6
cp -r run before
echo "s1 s2 s3 s4 s5 s6 s7" >>data.src
echo "t7 t6 t5 t4 t3 t2 t1" >>data.tgt
refused 1 "was trained on other data" "${configured[@]}" -train_steps 2
diff -r run before || die "the first run was changed"
ok "${configured[@]}" -train_steps 2 -overwrite
ok checkpoints run/m -best ppl
equal "$(cat out)" run/m_step_2.pt
! cmp -s {run,before}/m_step_2.pt || die "-overwrite replaced nothing"
