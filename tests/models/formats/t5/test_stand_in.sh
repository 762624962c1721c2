#!/usr/bin/env bash
# A T5 through import, translation, release, fine-tuning and export.
# stand-in/ and answers.tsv are the work of `transformers`: tests/interop/t5_models.py writes them.
source tests/support/cli.sh

fixture=$root/tests/models/formats/t5
cut -f1 "$fixture/answers.tsv" >src
cut -f2 "$fixture/answers.tsv" >tgt
cut -f3 "$fixture/answers.tsv" >greedy
cut -f4 "$fixture/answers.tsv" >expected

# score MODEL [OPTION...]: leaves the greedy translations in pred, and the references' scores in scores.
score() {
    ok translate -model "$@" -src src -tgt tgt -output pred -beam_size 1 -verbose -threads 1 -protect none
    sed -n 's/^GOLD SCORE: //p' out >scores
}

answers_as_transformers() {
    score "$1" -src_lang en -tgt_lang de
    same_files pred greedy
    near scores expected 0.001
}

# changed FILTER: makes the folder m, with its configuration put through jq.
changed() {
    rm -rf m m.pt
    cp -r "$fixture/stand-in" m
    jq "$1" "$fixture/stand-in/config.json" >m/config.json
}

answers_as_transformers "$fixture/stand-in"
ok import "$fixture/stand-in" -output base.pt
answers_as_transformers base.pt
ok translate -model base.pt -tgt_lang sv <<<"Red dog runs."
equal "$(<out)" "Röd hund springer."
holds err "own -beam_size 4 -length_penalty avg"
refused 2 "needs -tgt_lang" translate -model base.pt <<<"Red dog runs."
ok translate -model base.pt -transforms prefix -src_prefix "translate English to Swedish:" <<<"Red dog runs."
equal "$(<out)" "Röd hund springer."
ok translate -model base.pt -transforms prefix -src_prefix " " <<<"translate English to Swedish: Red dog runs."
equal "$(<out)" "Röd hund springer."

# Text is unreadable if most of its words lack a letter, as Russian does for t5-small. Names may lack one.
garbled="red dñog ruñns outsiñde today."
refused 1 "cannot read 100% of the text" translate -model base.pt -tgt_lang de <<<"$garbled"
ok translate -model base.pt -tgt_lang de < <(echo "$garbled" && cat src)
equal "$(head -n 1 out)" "$garbled"
for line in "Reñd Greeñn Olñd Roñter runs." "Red dñog ruñns outside today." "dñog"; do
    ok translate -model base.pt -tgt_lang de -protect none <<<"$line"
    lacks err "cannot read"
    [[ $(<out) != "$line" ]] || die "$line was copied"
done
for name in {,https://huggingface.co/}google-t5/t5-small; do
    refused 1 "write hf:google-t5/t5-small" translate -model "$name" <<<"Red dog runs."
done
refused 1 "give the folder" translate -model "$fixture/stand-in/model.safetensors" <<<"Red dog runs."
for file in model.safetensors spiece.model; do
    changed .
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 9\n' 0 >"m/$file"
    refused 1 "m/$file: is only a Git LFS pointer" translate -model m -tgt_lang de <<<"Red dog runs."
done

# A model that lists no tasks has T5's if it has T5's vocabulary, as flan-t5-large does. An empty list means none.
changed 'del(.task_specific_params)'
ok preprocess -vocab_from m -train_src src -train_tgt tgt -tgt_lang de -save_data bare
lacks err "prompt"
for name in German French Romania; do # as further pieces of the protobuf message
    printf "\\n\\x$(printf %02x $((${#name} + 5)))\\n\\x$(printf %02x $((${#name} + 3)))▁%s" $name
done >>m/spiece.model
ok preprocess -vocab_from m -train_src src -train_tgt tgt -tgt_lang ro -save_data flan
holds err "the prompt 'translate English to Romanian:'"
refused 2 "needs -tgt_lang" translate -model m <<<"Red dog runs."
jq '.task_specific_params = {}' "$fixture/stand-in/config.json" >m/config.json
ok translate -model m <<<"Red dog runs."

# The <unk> for a letter of a translated word is no copy.
ok replace-unk -model base.pt -tgt_lang de -src <(echo "Red dog runs.") -pred <(echo "Roter <unk>und läuft.")
equal "$(<out)" "Roter <unk>und läuft."

ok release -model base.pt -output base.ferry -quantization int8
score base.ferry -tgt_lang de
same_files pred greedy

ok export base.pt -output exported
same_files exported/spiece.model "$fixture/stand-in/spiece.model"
ok import exported
answers_as_transformers exported.pt
cp -r exported again
echo '{}' >again/tokenizer.json
ok export exported.pt -output again -overwrite
diff -r exported again || die "a second export differs"

# The new domain's sentences end in three dots. The export remembers the pair that was fine-tuned.
sed 's/\.$/.../' tgt >new
ok preprocess -vocab_from "$fixture/stand-in" -train_src src -train_tgt new -src_lang en -tgt_lang de -save_data new
ok train -data new -train_from "$fixture/stand-in" -save_model tuned -train_steps 60 -learning_rate 0.04 -threads 1 -seed 1
holds err "Fine-tuning with -optim adafactor "
score tuned_step_60.pt
holds pred "..."
mv scores tuned.scores
ok export tuned_step_60.pt -output tuned
score tuned
same_files scores tuned.scores

# An export keeps a prompt that the user gave, and so does an export of that.
echo 'data: {own: {path_src: src, path_tgt: new, src_prefix: "English to Swedish:", tgt_prefix: ""}}' >own.yaml
ok train -config own.yaml -transforms prefix sentencepiece -{src,tgt}_subword_model="$fixture/stand-in/spiece.model" \
    -train_from "$fixture/stand-in" -save_model own -train_steps 1 -threads 1
score own_step_1.pt
mv scores own.scores
ok export own_step_1.pt -output once
ok import once
ok export once.pt -output twice
equal "$(jq .prefix twice/config.json)" '"English to Swedish: "'
score twice
same_files scores own.scores

# However long it runs, it keeps few checkpoints, unless they are asked for or are all that a restart has.
long=(train -data new -train_from "$fixture/stand-in" -save_model long -train_steps 100000 -max_time 0.001s)
refused 75 "-max_time" "${long[@]}"
holds err "for 3 more"
refused 75 "-max_time" "${long[@]}" -save_every 0
holds err "for 22 more"

# Each of these says the same in another way: as `transformers` 5 saves it, as mT5 does, and in full.
while read -r filter; do
    changed "$filter"
    answers_as_transformers m
done <<'CASES'
.tie_word_embeddings = true | .scale_decoder_outputs = false
.model_type = "mt5" | del(.feed_forward_proj, .tie_word_embeddings)
.feed_forward_proj = "gated-silu" | .dense_act_fn = "gelu_new" | .is_gated_act = true
CASES

# Each of these changes the model, and must last through a checkpoint and an export. MADLAD starts from <unk>.
while read -r filter; do
    changed "$filter"
    score m -tgt_lang de
    differ scores expected
    mv scores direct
    ok import m
    ok export m.pt -output exported -overwrite
    score exported -tgt_lang de
    same_files scores direct
done <<'CASES'
.decoder_start_token_id = 2
.tie_word_embeddings = true
.feed_forward_proj = "gated-relu"
.relative_attention_max_distance = 6
CASES

while IFS=';' read -r filter message; do
    changed "$filter"
    refused 1 "$message" import m
done <<'CASES'
.model_type = "umt5";its model_type is umt5
.architectures = ["T5EncoderModel"];architectures is ["T5EncoderModel"]
.feed_forward_proj = "gated-mish";feed_forward_proj is "gated-mish"
.feed_forward_proj = "relu";lacks the tensor encoder.block.0.layer.1.DenseReluDense.wi.weight
.quantization_config = {};quantization_config is {}
.vocab_size = 20;vocab_size is 20
.d_kv = 8;does not have the shape
del(.num_decoder_layers);has a tensor decoder.block.1.
CASES
changed .
echo '{"<br>": '"$(jq '.vocab_size - 1' m/config.json)}" >m/added_tokens.json
ok import m
holds err "added tokens, such as <br>"
truncate -s 100 m/spiece.model
refused 1 "spiece.model: not a SentencePiece model" import m -overwrite
rm m/spiece.model
refused 1 "has no spiece.model" import m -overwrite
