#!/usr/bin/env bash
# Adafactor learns, keeps a small state, and resumes exactly on any number of threads.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

toy_data data 200 1
# The feed-forward layers have several bands of rows, and the output layer is tied.
model=(train -data data -seed 1 -threads 1 -batch_size 8 "${transformer[@]}" -transformer_ff 200
    -share_decoder_embeddings -dropout 0.1)
run=("${model[@]}" -optim adafactor)

ok "${run[@]}" -save_model learnt/m -train_steps 100 -report_every 20
holds err "Adafactor without a schedule takes -learning_rate 0.01"
reports err | awk 'NR == 1 { first = $3 } END { exit !($3 < 0.8 * first) }' || die "it did not learn: $(reports err)"
ok "${model[@]}" -optim adam -save_model adam/m -train_steps 1
ok "${model[@]}" -optim sgd -save_model sgd/m -train_steps 1
read -r factored adam bare < <(stat -c %s learnt/m_step_100.pt {adam,sgd}/m_step_1.pt | xargs)
((factored - bare < (adam - bare) / 4)) || die "the state is not small: $factored, $adam and $bare bytes"
ok train -data data -preset tiny -optim adafactor -layers 1 -rnn_size 16 -train_steps 1 -keep_checkpoint 0 -threads 1
holds err "-learning_rate 0.01"

for frozen in encoder decoder; do
    ok "${run[@]}" -freeze_$frozen -save_model straight-$frozen/m -train_steps 6
    ok "${run[@]}" -freeze_$frozen -save_model resumed-$frozen/m -train_steps 3 -threads 3
    ok "${run[@]}" -freeze_$frozen -save_model resumed-$frozen/m -train_steps 6
    same_files {straight,resumed}-$frozen/m_step_6.pt
done

# The moments matter, and those of what was frozen start at zero.
for reset in none states; do
    ok "${run[@]}" -train_from resumed-encoder/m_step_3.pt -reset_optim $reset -save_model $reset/m -train_steps 6
    lacks err "not finite"
done
! same_weights {none,states}/m_step_6.pt || die "the moments were not read"
! same_weights {none,straight-encoder}/m_step_6.pt || die "the encoder stayed frozen"

# Adam's moments are of no use to it.
ok "${run[@]}" -train_from adam/m_step_1.pt -reset_optim keep_states -save_model switched/m -train_steps 2
ok translate -model switched/m_step_2.pt -src valid.src -output pred -threads 1 -max_length 3
