#!/usr/bin/env bash
# train -preset, what overrides it, and the search defaults that it leaves in a checkpoint.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

# choose ARGUMENT...: makes one step, and leaves the defaults' flags in the file chosen, between spaces.
choose() {
    ok train -train_steps 1 -threads 1 -keep_checkpoint 0 "$@"
    holds err " chose "
    echo " $(sed -nE 's/.* (chose|takes) -/-/p' err | xargs) " >chosen
}

# The value that the last `choose` took for an option.
value_of() {
    sed -n "s/.* -$1 \([^ ]*\) .*/\1/p" chosen
}

make_toy_data
ok preprocess -train_src train.src -train_tgt train.tgt -save_data bare
narrow=(-rnn_size 16 -transformer_ff 16)
tiny=(-preset tiny -data toy "${narrow[@]}")

# What a preset prints is all that it does.
for preset in tiny small base; do
    run=(train -data toy "${narrow[@]}" -train_steps 4 -valid_steps 2 -batch_size 300 -seed 1 -threads 1)
    ok "${run[@]}" -preset $preset -save_model $preset
    read -ra flags <<<"$(sed -n 's/.* chose //p' err)"
    ok "${run[@]}" "${flags[@]}" -save_model typed-$preset
    ok release -model ${preset}_step_4.pt -output $preset.pt
    ok release -model typed-${preset}_step_4.pt -output typed-$preset.pt
    same_files $preset.pt typed-$preset.pt
done

# tiny is the architecture of the example, and a data block does not change it.
count_parameters() {
    ok train -train_steps 1 -threads 1 -keep_checkpoint 0 -batch_size 300 "$@"
    sed -n 's/.*number of parameters: //p' err
}
example=$(count_parameters -config "$root/docs/examples/tiny.yaml" -data toy)
equal "$(count_parameters -preset tiny -data toy)" "$example"
printf 'preset: tiny\nshare_vocab: true\ndata:\n  toy: {path_src: train.src, path_tgt: train.tgt}\n' >block.yaml
choose -config block.yaml "${narrow[@]}"
holds chosen " -share_embeddings -share_decoder_embeddings -add_qkvbias -add_ffnbias "

# The data decides on sharing and validation.
choose "${tiny[@]}"
holds chosen " -word_vec_size 16 "
holds chosen " -share_embeddings "
lacks chosen " -keep_best "
holds chosen " -early_stopping_criteria accuracy "
holds chosen " -valid_steps "
holds chosen " -both_directions "
# Two of the 600 pairs are in the validation set.
holds err "With only 598 pairs, it takes 1/8 of its usual batch size."
equal "$(value_of batch_size) $(value_of valid_steps)" "512 400"
holds err "The data is whole words. For -preset tiny and this much text, give preprocess -subword_size 1000 -share_vocab."
choose "${tiny[@]}" -data bare
lacks chosen " -share_embeddings "
lacks chosen " -valid_steps "
lacks chosen " -both_directions "
pieces=(preprocess -train_src train.src -train_tgt train.tgt -share_vocab -threads 1)
ok "${pieces[@]}" -subword_size 1000 -save_data ample
choose "${tiny[@]}" -data ample
lacks err WARNING
ok "${pieces[@]}" -subword_size 24 -save_data cramped
choose "${tiny[@]}" -data cramped
holds err "The data has a small vocabulary."

# A corpus of more tokens gets more steps, up to a limit. Without a validation set, -time_budget leaves their number.
planned_steps() {
    ok train -preset tiny "${narrow[@]}" -batch_size 300 -threads 1 -keep_checkpoint 0 -time_budget 0.1s "$@"
    sed -n 's/.* chose .* -train_steps \([0-9]*\) .*/\1/p' err
}
steps_for() {
    seq 16000 | awk -v words="$1" '{ line = $1; for (i = 1; i < words; i++) line = line " w"; print line }' >many
    ok preprocess -train_src many -train_tgt many -src_seq_length 200 -tgt_seq_length 200 -skip_corpus_checks \
        -save_data many -overwrite -threads 1
    planned_steps -data many
}
equal "$(steps_for 40) $(steps_for 45) $(steps_for 140)" "4400 8800 17600"
equal "$(planned_steps -data bare -preset base -layers 1 -optim muon)" 200000 # Muon keeps its steps on a small corpus

# Overriding.
choose "${tiny[@]}" -enc_layers 1
holds chosen " -dec_layers "
choose "${tiny[@]}" -layers 1
lacks chosen _layers
choose -preset tiny -data toy -word_vec_size 8
holds chosen " -rnn_size 8 "
choose -preset tiny -data toy -enc_rnn_size 8
holds chosen " -dec_rnn_size 8 -word_vec_size 8 "
choose "${tiny[@]}" -batch_size 32
holds chosen " -batch_type sents "
choose "${tiny[@]}" -batch_size 300
holds chosen " -batch_type tokens "
choose "${tiny[@]}" -batch_type sents
lacks chosen -batch_size
holds chosen " -best_metric "
choose "${tiny[@]}" -valid_metrics BLEU
lacks chosen -best_metric
choose "${tiny[@]}" -optim sgd
lacks chosen -learning_rate
lacks chosen noam
choose "${tiny[@]}" -decay_method none
[[ $(value_of learning_rate) == 0.00* ]] || die "that is no constant rate: $(cat chosen)"
lacks chosen -warmup_steps
choose "${tiny[@]}" -learning_rate 0.001
lacks chosen noam
choose "${tiny[@]}" -learning_rate 1
equal "$(value_of optim) $(value_of decay_method)" "adam noam"
for schedule in noam rsqrt; do
    choose "${tiny[@]}" -decay_method $schedule
    equal "$(value_of optim)" adam
    holds chosen " -learning_rate "
done
choose "${tiny[@]}" -optim adam
holds chosen " -learning_rate "
equal "$(value_of valid_steps)" 50
holds err "1/8 of its usual batch size and steps."
choose "${tiny[@]}"
holds chosen " -consistency_weight "
choose "${tiny[@]}" -dropout 0
lacks chosen consistency
choose "${tiny[@]}" -single_pass
lacks chosen linear
choose "${tiny[@]}" -single_pass -time_budget 1h
lacks chosen -both_directions
echo "share_embeddings: false" >off.yaml
untied=$(count_parameters "${tiny[@]}" -config off.yaml)
equal "$(count_parameters "${tiny[@]}" -share_embeddings=false)" "$untied"
(($(count_parameters "${tiny[@]}") < untied)) || die "the embeddings stayed shared"
refused 2 "-alpha needs -length_penalty wu" train "${tiny[@]}" -alpha 0.6
ok train "${tiny[@]}" -save_config saved.yaml
holds saved.yaml "preset: tiny"
lacks saved.yaml dropout

# The same command resumes exactly, and the last line names the best checkpoint, which may be the last step's.
run=(train "${tiny[@]}" -layers 1 -seed 1 -threads 1 -valid_steps 20 -beam_size 3 -length_penalty wu -alpha 2
    -save_checkpoint_steps 20 -best_metric ppl)
ok "${run[@]}" -save_model whole -train_steps 50
equal "$(tail -n 1 err | cut -d ']' -f 2)" " Translate with the best checkpoint: -model whole_step_50.pt"
cp whole_step_20.pt m_step_20.pt
ok "${run[@]}" -save_model m -train_steps 50
same_files whole_step_50.pt m_step_50.pt
ok "${run[@]}" -save_model m -train_steps 50
holds <(tail -n 1 err) "-model m_step_50.pt"
ok "${run[@]}" -save_model unvalidated -train_steps 2 -data bare
holds <(tail -n 1 err) "the last checkpoint: -model unvalidated_step_2.pt"

# A -train_from file keeps its architecture, its optimiser and its search.
choose -preset base -data toy -train_from m_step_50.pt -train_steps 51
holds chosen " -batch_type tokens "
for name in layers dropout optim learning_rate beam_size; do lacks chosen $name; done
choose -preset base -data toy -train_from m_step_50.pt -reset_optim all
holds chosen " -optim "
# The optimiser that a run keeps decides its steps, and Adam's moments stay with Adam.
ok train "${tiny[@]}" -optim adam -train_steps 1 -threads 1 -save_model adam
for case in "m_step_50.pt 4400" "adam_step_1.pt 2500"; do
    ok train -preset tiny -data bare -train_from "${case% *}" -reset_optim none -threads 1 -keep_checkpoint 0 \
        -time_budget 0.001s
    holds err " -train_steps ${case#* } "
done
choose -preset tiny -data toy -train_from adam_step_1.pt -reset_optim keep_states -train_steps 2
equal "$(value_of optim)" adam

# translate takes the model's search, wherever the model has been, unless it is told otherwise.
translate=(translate -src valid.src -output - -with_score -threads 1)
ok train -data toy -train_from m_step_50.pt -train_steps 51 -threads 1 -save_model later
ok average -models m_step_50.pt later_step_51.pt -output mean.pt
ok release -model mean.pt -output model.pt
ok release -model model.pt -output model.ferry -quantization int8
for model in m_step_50.pt later_step_51.pt model.pt model.ferry; do
    ok "${translate[@]}" -model $model
    holds err "Searching with the model's own -beam_size 3 -length_penalty wu -alpha 2"
    mv out own
    ok "${translate[@]}" -model $model -beam_size 3 -length_penalty wu -alpha 2
    same_files own out
    lacks err "model's own"
done
ok "${translate[@]}" -model model.ferry -length_penalty none
holds err "own -beam_size 3"
lacks err alpha
! cmp -s own out || die "-length_penalty none changed nothing"
ok "${translate[@]}" -model model.ferry -alpha 1 -n_best 4
holds err "own -beam_size 4 -length_penalty wu"
lacks err WARNING
ok "${translate[@]}" -model model.ferry -random_sampling_topk 3
lacks err "model's own"
ok train -data toy -train_from m_step_50.pt -train_steps 51 -threads 1 -save_model wider -beam_size 7
ok "${translate[@]}" -model wider_step_51.pt
holds err "own -beam_size 7 -length_penalty wu -alpha 2"
choose "${tiny[@]}"
ok "${translate[@]}" -model tiny_step_4.pt -max_length 3
holds err "own -beam_size $(value_of beam_size) -length_penalty $(value_of length_penalty)"
ok train -data toy "${lstm[@]}" -train_steps 1 -save_model plain
lacks plain_step_1.pt default_
ok "${translate[@]}" -model plain_step_1.pt -max_length 3
lacks err "model's own"

# So does the server, unless its command line or a model's "opt" says otherwise.
# serves ID OPTION...: that model's scores are those of translate with these options.
serves() {
    ok "${translate[@]}" -model model.ferry "${@:2}"
    answers 200 /translate -d "$(as_items valid.src "$1")"
    jq '.[0][].pred_score' reply | paste - <(cut -f 2 out) | awk '($1 - $2) ^ 2 > 1e-8 { exit 1 }' ||
        die "model $1 does not search as with '${*:2}'"
}
serve -model model.ferry
serves 0
stop
echo '{"models_root": ".", "models": [{"model": "model.ferry"},
    {"model": "model.ferry", "opt": {"length_penalty": "none"}}]}' >conf.json
serve --config conf.json -beam_size 2
serves 0 -beam_size 2
serves 1 -beam_size 2 -length_penalty none
stop

# Raw text gets text noise, which a run keeps when it is resumed. Tokenised text and whole words get none.
for side in src tgt; do
    tr 0-9 a-j <train.$side | sed 's/$/./' >raw.$side
    sed 's/\.$/ ./' raw.$side >tokenised.$side
done
for text in raw tokenised; do
    ok preprocess -train_src $text.src -train_tgt $text.tgt -share_vocab -subword_size 300 -save_data $text
done
choose -preset tiny "${narrow[@]}" -data tokenised
lacks err _ratio
choose -preset tiny "${narrow[@]}" -data raw -no_text_noise
lacks err _ratio
choose "${tiny[@]}" -typo_ratio 0.1
holds err "There is no text noise"
noisy=(train -preset tiny "${narrow[@]}" -data raw -seed 1 -batch_size 300 -save_checkpoint_steps 2 -train_steps 4)
ok "${noisy[@]}" -save_model noisy -threads 1
holds err "Augmenting with uppercase_ratio"
mv noisy_step_4.pt unbroken.pt
refused 1 "another -uppercase_ratio" "${noisy[@]}" -save_model noisy -no_text_noise
ok "${noisy[@]}" -save_model noisy -threads 2
same_files noisy_step_4.pt unbroken.pt

# The noise gets more steps, unless the corpus is small.
seq 16000 | tr 0-9 a-j | sed 's/.*/A &./' >prose
ok preprocess -train_src prose -train_tgt prose -skip_corpus_checks -share_vocab -subword_size 300 -save_data prose
equal "$(planned_steps -data prose) $(planned_steps -data prose -no_text_noise) $(planned_steps -data raw)" "6600 4400 4400"
