#!/usr/bin/env bash
# M2M-100, NLLB and mBART-50 through import, translation, serving, release, fine-tuning and export.
# The models and their answers are the work of `transformers`: tests/interop/fairseq_models.py writes them.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

fixture=$root/tests/models/formats/fairseq
pair=(-src_lang en -tgt_lang de)
line="Red dog runs." german="Roter Hund läuft." swedish="Röd hund springer."

use_answers() {
    cut -f1 "$fixture/$1.tsv" >src
    cut -f2 "$fixture/$1.tsv" >tgt
    cut -f3 "$fixture/$1.tsv" >greedy
    cut -f4 "$fixture/$1.tsv" >expected
}

# score MODEL [OPTION...]: leaves the greedy translations in pred, and the references' scores in scores.
score() {
    ok translate -model "$@" -src src -tgt tgt -output pred -beam_size 1 -verbose -threads 1
    sed -n 's/^GOLD SCORE: //p' out >scores
}

answers_as_transformers() {
    score "$1" "${pair[@]}"
    same_files pred greedy
    near scores expected 0.001
}

# changed NAME [FILE FILTER]: makes the folder m, with one file put through jq.
changed() {
    rm -rf m m.pt
    cp -r "$fixture/$1" m
    (($# == 1)) || jq "$3" "$fixture/$1/$2" >"m/$2"
}

for name in m2m100 nllb-legacy mbart; do
    use_answers $name
    answers_as_transformers "$fixture/$name"
    ok import "$fixture/$name"
    lacks err WARNING
    ok export $name.pt -output $name
    answers_as_transformers $name
    ok release -model $name.pt -output $name.ferry -quantization int8
    ok translate -model $name.ferry -src_lang English -tgt_lang swe -report_align <<<"$line $line"
    holds out "$swedish $swedish ||| 0-0 1-1 2-2 3-3 4-4 5-5"

    # The new domain's sentences end in three dots. The model and its export remember the pair, and keep the others.
    sed 's/\.$/.../' tgt >new
    ok preprocess -vocab_from $name -train_src src -train_tgt new -valid_src src -valid_tgt new "${pair[@]}" \
        -save_data new -overwrite
    ok train -data new -train_from $name -save_model $name-tuned -train_steps 150 -learning_rate 0.01 -threads 1 \
        -seed 1 -valid_steps 150 -valid_metrics BLEU -model_dtype fp32 # as translate, whose BLEU must be the same
    sed -n 's/.*Validation BLEU: //p' err | tail -n 1 >validated
    score $name-tuned_step_150.pt
    holds pred "..."
    mv scores tuned.scores
    ok score -pred pred -ref new
    sed -n 's/^BLEU = \([0-9.]*\).*/\1/p' out >bleu
    near validated bleu 0.01
    ok export $name-tuned_step_150.pt -output tuned -overwrite
    score tuned
    same_files scores tuned.scores
    score tuned -tgt_lang sv
    differ scores tuned.scores
done

refused 2 "needs -tgt_lang" translate -model mbart.pt -src_lang en <<<"$line"
refused 2 "needs -src_lang" translate -model mbart.pt -tgt_lang de <<<"$line"
refused 2 "no such target language; it has deu_Latn (German)" \
    translate -model nllb-legacy.pt -src_lang en -tgt_lang deutsh <<<"$line"
ok translate -model mbart.pt -transforms prefix -src_prefix en_XX -tgt_prefix sv_SE <<<"$line"
equal "$(<out)" "$swedish"
ok replace-unk -model mbart.pt "${pair[@]}" -src <(echo "Red ñ runs.") -pred <(echo "Roter <unk> läuft.")
equal "$(<out)" "Roter ñ läuft."

# The language token is given, so neither a translation nor a reference pays for it.
ok translate -model mbart.pt "${pair[@]}" -tgt <(echo "$german") -output pred -verbose -length_penalty none <<<"$line"
sed -n 's/^PRED SCORE: //p' out >predicted
sed -n 's/^GOLD SCORE: //p' out >gold
near predicted gold 0.001

serve -model m2m100.ferry "${pair[@]}"
answers 200 /translate -d "[{\"src\": \"$line\", \"tgt_lang\": \"sv_SE\"}, {\"src\": \"$line\"}]"
equal "$(translations)" "$swedish"$'\n'"$german"
fails 400 "no such source language" '/invocations?src_lang=eo' -d "$line"
stop

# As `transformers` 5 saves them: a BPE model and a unigram model in tokenizer.json alone.
for name in nllb-legacy mbart; do
    use_answers $name
    changed $name
    rm m/sentencepiece.bpe.model m/special_tokens_map.json
    refused 1 "has no sentencepiece.bpe.model and no tokenizer.json" import m
    cp "$fixture/$name.tokenizer.json" m/tokenizer.json
    sed -i 's/^{/{"model_max_length": 1000000000000000019884624838656, /; s/, }/}/' m/tokenizer_config.json
    answers_as_transformers m
done
for piece in 1 '.model.vocab[8]'; do
    jq ".model.vocab[9] = $piece" "$fixture/mbart.tokenizer.json" >m/tokenizer.json
    refused 1 "tokenizer.json: was not made from a SentencePiece model" import m
done

# The ids are those of the model's own files, where these give any.
id_of() {
    jq --arg token "$1" '.added_tokens[] | select(.content == $token).id' "$fixture/mbart.tokenizer.json"
}
changed mbart
echo "{\"de_DE\": $(id_of sv_SE), \"sv_SE\": $(id_of de_DE)}" >m/added_tokens.json
ok translate -model m "${pair[@]}" <<<"$line"
equal "$(<out)" "$swedish"

# A many-to-one mBART has one target, in its export too.
changed mbart config.json ".forced_bos_token_id = $(id_of de_DE)"
ok export m -output one
ok translate -model one -src_lang en <<<"$line"
equal "$(<out)" "$german"
refused 2 "no such target language; it has de_DE (German)" translate -model one -src_lang en -tgt_lang sv <<<"$line"

# Positions past the learned ones share the last.
ok translate -model mbart.pt "${pair[@]}" -split never -min_length 170 -max_length 170 -beam_size 1 \
    < <(cat src src src | tr '\n' ' ')
equal "$(lines_in out)" 1

while IFS=';' read -r name file filter message; do
    changed "$name" "$file" "$filter"
    refused 1 "$message" import m
done <<'CASES'
mbart;config.json;.model_type = "bart";its model_type is bart
m2m100;config.json;.model_type = "nllb-moe";its model_type is nllb-moe
mbart;config.json;del(.tokenizer_class);runs only mBART-50
mbart;config.json;.architectures = ["MBartForCausalLM"];architectures is ["MBartForCausalLM"]
mbart;config.json;.tie_word_embeddings = false;tie_word_embeddings is false
mbart;config.json;.max_position_embeddings = 64;embed_positions.weight does not have the shape
m2m100;config.json;.vocab_size = 20;has no id of its own below vocab_size
m2m100;special_tokens_map.json;{};its tokenizer names no languages
CASES
mkdir lora
echo '{"peft_type": "LORA"}' >lora/adapter_config.json
refused 1 "lora: is a LoRA adapter" translate -model lora <<<"$line"
refused 1 "lora: is a LoRA adapter" import lora
