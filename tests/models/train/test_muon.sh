#!/usr/bin/env bash
# Muon learns, and resumes exactly on any number of threads. The linear schedule ends at zero.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 200 1
model=(train -data data -seed 1 -threads 1 -batch_size 8 "${transformer[@]}" -share_decoder_embeddings -dropout 0.1)
run=("${model[@]}" -optim muon -warmup_steps 2)

ok "${run[@]}" -save_model learnt/m -train_steps 60 -report_every 10
holds err "Translate with the best checkpoint: -model learnt/m_step_60.pt"
holds err "Muon takes -decay_method linear -learning_rate 0.006 -adam_beta2 0.98"
reports err | awk 'NR == 1 { first = $3 } END { exit !($3 < 0.9 * first) }' || die "it did not learn: $(reports err)"
ok translate -model learnt/m_step_60.pt -src valid.src -output pred -threads 1 -max_length 3
ok train -data data -preset tiny -optim muon -layers 1 -rnn_size 16 -train_steps 1 -keep_checkpoint 0 -threads 1
holds err "-decay_method linear"
holds err "-learning_rate 0.0"

# A report gives the rate of the next step.
rates() {
    ok "${model[@]}" -keep_checkpoint 0 -report_every 1 -learning_rate 0.012 -train_steps 8 "$@"
    reports err | cut -d' ' -f4 | xargs printf '%g\n' | xargs
}
equal "$(rates -decay_method linear -warmup_steps 3)" "0.008 0.012 0.01 0.008 0.006 0.004 0.002 0"
equal "$(rates -decay_fraction 0.25)" "0.012 0.012 0.012 0.012 0.012 0.008 0.004 0"
equal "$(rates -decay_method linear -decay_fraction 0.25 -warmup_steps 12 -warmup_cut 2)" \
    "0.002 0.007 0.012 0.012 0.012 0.008 0.004 0"
refused 2 "needs -train_steps" "${model[@]}" -decay_method linear -single_pass -save_model endless/m

# A default warm-up takes a fifth of a short run, which keeps it so. OpenNMT-py's schedules and a given one stay.
# peak OPTION...: the first report with the highest rate.
peak() {
    ok "${model[@]}" -report_every 1 -train_steps 100 -batch_size 2 -keep_checkpoint 0 "$@"
    reports err | awk '$4 > highest { highest = $4; step = $1 } END { print step }'
}
equal "$(peak -decay_method linear)" 19
equal "$(peak -decay_method linear -warmup_steps 30)" 29
equal "$(peak -decay_method noam -learning_rate 20)" 100
preset=(-preset tiny -optim adam -decay_method noam -learning_rate 1 -keep_checkpoint -1 -save_checkpoint_steps 15)
equal "$(peak "${preset[@]}" -save_model short/m)" 19
mkdir shorter
cp short/m_step_15.pt shorter
equal "$(peak "${preset[@]}" -save_model shorter/m)" 19
same_files {short,shorter}/m_step_100.pt

# The feed-forward matrices of the second model are too large for one thread each.
large="-fix_word_vecs_dec -freeze_decoder -transformer_ff 16400 -train_steps 2 -batch_size 2"
for variant in -freeze_encoder "$large"; do
    read -ra options <<<"-train_steps 6 -save_checkpoint_steps 1 $variant"
    rm -rf straight resumed
    ok "${run[@]}" "${options[@]}" -save_model straight/m
    mkdir resumed
    cp straight/m_step_1.pt resumed
    ok "${run[@]}" "${options[@]}" -save_model resumed/m -threads 3
    last=$(steps_in straight | awk '{ print $NF }')
    same_files {straight,resumed}/m_step_"$last".pt
done

# A finished run goes on, and its options are the checkpoint's.
ok "${run[@]}" -save_model learnt/m -train_steps 62
equal "$(steps_in learnt)" "60 62"
refused 1 "another -muon_weight_decay" "${run[@]}" -save_model learnt/m -train_steps 64 -muon_weight_decay 0

# Early stopping begins the decay rather than ending the run. A model that learns nothing stalls at every validation.
stalled=("${model[@]}" -decay_method linear -learning_rate 1e-30 -valid_steps 2 -early_stopping 2
    -save_checkpoint_steps 7)
ok "${stalled[@]}" -save_model stalled/m -train_steps 100
holds err "The plan for -early_stopping is that of -train_steps 15 -decay_fraction 0.6 -warmup_cut 10."
equal "$(steps_in stalled)" "2 7 14 15"
mkdir rest
cp stalled/m_step_7.pt rest
ok "${stalled[@]}" -save_model rest/m -train_steps 100
same_files {stalled,rest}/m_step_15.pt
ok "${stalled[@]}" -save_model rest/m -train_steps 100
holds err "To go on, raise -early_stopping"
# An extension has its whole patience again. No flags would repeat it.
ok "${stalled[@]}" -save_model rest/m -train_steps 101
holds err "The plan for -early_stopping ends at step 50."
ok "${stalled[@]}" -save_model timed/m -time_budget 1h
equal "$(steps_in timed)" "2 7 14 15"
ok "${stalled[@]}" -save_model timed/m -time_budget 1h -early_stopping 3
holds err "The plan for -early_stopping ends at step 55."
