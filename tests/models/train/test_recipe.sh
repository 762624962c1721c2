#!/usr/bin/env bash
# A run keeps the defaults that it began with, whatever the presets are by now.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

# other_preset_step_2.pt is from a build whose -preset tiny chose `stored`, as no released one does.
cp "$root"/tests/released/0.1.0/data.*.zst .
stored=(-encoder_type transformer -decoder_type transformer -enc_layers 1 -dec_layers 1 -transformer_ff 8 -heads 2
    -word_vec_size 8 -share_embeddings -share_decoder_embeddings -dropout 0.15 -label_smoothing 0.05 -batch_type tokens
    -batch_size 300 -accum_count 3 -optim muon -decay_method linear -learning_rate 0.004 -adam_beta2 0.9 -warmup_steps 3
    -train_steps 6 -save_checkpoint_steps 2 -valid_steps 3 -beam_size 2)
run=(train -data data -rnn_size 8 -seed 1 -threads 1 -model_dtype fp32 -report_every 1)
begun() {
    mkdir "$1"
    cp "$root/tests/models/train/other_preset_step_2.pt" "$1/m_step_2.pt"
}

begun typed
ok "${run[@]}" "${stored[@]}" -save_model typed/m
begun same
ok "${run[@]}" -preset tiny -save_model same/m
holds err "The run keeps its defaults: -word_vec_size 8 "
equal "$(steps_in same)" "$(steps_in typed)"
same_weights {same,typed}/m_step_6.pt || die "the run took something from today's preset"

# Its later checkpoints store them too, and -train_from finds them.
mkdir again
cp same/m_step_4.pt again
ok "${run[@]}" -preset tiny -save_model again/m
same_files {again,same}/m_step_6.pt
ok "${run[@]}" -preset tiny -save_model from/m -train_from same/m_step_4.pt
same_weights {from,same}/m_step_6.pt || die "-train_from took something from today's preset"

# An option that a later command adds means what it does in a new run, and only for that command.
begun added
ok "${run[@]}" -preset tiny -save_model added/m -batch_size 4 -train_steps 3
holds err " -batch_type sents "
ok "${run[@]}" -preset tiny -save_model added/m
holds err " -batch_type tokens -batch_size 300 "
holds err "Step  6/    6"
ok "${run[@]}" -preset tiny -save_model added/m -time_budget 0.001s
holds err " -train_steps 0 "

# Another run is refused. With -overwrite it takes today's preset, and then finds its own checkpoint under the old ones.
for change in "-preset small" "-preset tiny -rnn_size 16" "-preset tiny -optim sgd"; do
    read -ra other <<<"$change -transformer_ff 8 -layers 1 -batch_size 4 -save_model same/m"
    refused 1 "was trained with another -" "${run[@]}" "${other[@]}" -train_steps 1
done
ok "${run[@]}" "${other[@]}" -train_steps 1 -overwrite
holds err "-preset tiny chose"
lacks err "-accum_count 3"
ok "${run[@]}" "${other[@]}" -train_steps 2 -overwrite
holds err "The run keeps its defaults"
holds err "Loading checkpoint from same/m_step_1.pt"
lacks err "-accum_count 3"
