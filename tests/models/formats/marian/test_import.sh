#!/usr/bin/env bash
# Importing a folder, translating with the result, and exporting it.
source tests/models/formats/marian/marian.sh

ok import "$fixture/stand-in/"
holds err ">>deu<< >>swe<<"
answers_as_transformers stand-in.pt
# OpenNMT-py and CTranslate2 refuse this type.
holds stand-in.pt ferry_transformer

# The folder is itself a model file, which `release` can convert.
ok release -model "$fixture/stand-in" -output direct.ferry -quantization int8
ok release -model stand-in.pt -output imported.ferry -quantization int8
same_files direct.ferry imported.ferry

before=$(stat -c %i stand-in.pt)
ok import "$fixture/stand-in"
holds err "already imported"
equal "$(stat -c %i stand-in.pt)" "$before"
cp stand-in.pt damaged.pt
printf 'rot!' | dd of=damaged.pt bs=1 seek=100000 conv=notrunc status=none
ok import "$fixture/stand-in" -output damaged.pt
same_files damaged.pt stand-in.pt

# changed FILE SCRIPT: makes the folder m, with one file edited.
changed() {
    rm -rf m m.pt
    cp -r "$fixture/stand-in" m
    sed -i -E "$2" "m/$1"
}

changed config.json ''
rm m/model.safetensors
refused 1 "has neither model.safetensors nor pytorch_model.bin" import m
cp "$fixture/pytorch_model.bin" m
refused 1 "-overwrite" import m -output stand-in.pt
ok import m
answers_as_transformers m.pt

# Position 1 of that file begins with sin(1), which becomes 0.21.
LC_ALL=C sed -i 's/\xa4\x6a\x57\x3f/\xa4\x6a\x57\x3e/' m/pytorch_model.bin
refused 1 "is not Marian's sinusoids" import m -overwrite

# Early uploads have one configuration, with these keys, and no other.
changed config.json 's/"decoder_vocab_size": [0-9]+/"normalize_before": false, "static_position_embeddings": true/'
rm m/generation_config.json m/tokenizer_config.json
ok import m
answers_as_transformers m.pt

# The model's own search is the default, through an export too.
changed generation_config.json 's/"use_cache"/"num_beams": 6, &/'
ok import m
ok export m.pt -output searching
ok import searching
ok translate -model searching.pt -src src -output pred
holds err "own -beam_size 6 -length_penalty avg"
changed generation_config.json 's/"use_cache"/"num_beams": 6, "length_penalty": 0.0, &/'
ok import m
ok export m.pt -output summing
equal "$(jq '.length_penalty == 0' summing/generation_config.json) $(jq .length_penalty searching/generation_config.json)" "true null"

# Tokens that were added in transformers are in the tokenizer's configuration alone.
changed vocab.json '/">>swe<<"/d'
jq '.added_tokens_decoder["4"].content = ">>swe<<"' "$fixture/stand-in/tokenizer_config.json" >m/tokenizer_config.json
ok import m
lacks err WARNING
answers_as_transformers m.pt
sed -i 's/>>swe<</<br>/' m/tokenizer_config.json
ok import m -overwrite
holds err "added tokens, such as <br>"

# As Notepad saves it.
changed config.json '1s/^/\xef\xbb\xbf/; s/$/\r/'
ok import m
answers_as_transformers m.pt

while IFS='|' read -r file script message; do
    changed "$file" "$script"
    refused 1 "$message" import m
    [[ ! -e m.pt ]] || die "a refused import left a file"
done <<'CASES'
config.json|s/"marian"/"bart"/|its model_type is bart
config.json|s/"swish"/"gelu_new"/|activation_function is "gelu_new"
config.json|s/"use_cache"/"normalize_before"/|normalize_before is true
config.json|s/("decoder_ffn_dim": )48/\164/|decoder_ffn_dim is 64
config.json|s/("d_model": )16/\132/|does not have the shape
config.json|s/("decoder_layers": )2/\11/|has a tensor model.decoder.layers.1.
config.json|s/("decoder_layers": )2/\13/|lacks the tensor model.decoder.layers.2.
config.json|s/("eos_token_id": )0/\15/|eos_token_id is 5
config.json|3s/$/}/|config.json:3: is damaged
vocab.json|s/("<unk>": )1/\10/|'<unk>' has no id of its own
vocab.json|s/"<unk>"/"<UNK>"/|lacks <unk>
source.spm|1d|source.spm: not a SentencePiece model
CASES
refused 2 "is a file" import src
refused 2 "is no folder, nor a name" import nowhere

# Banned tokens stay out of translations, through an export and an int8 release too.
holds greedy "."
stop=$(sed -nE 's/^ *"\.": ([0-9]+),$/\1/p' "$fixture/stand-in/vocab.json")
changed generation_config.json "s/\"bad_words_ids\": \\[/&[$stop],/"
ok import m
ok export m.pt -output banning
ok import banning
ok release -model banning.pt -output banning.ferry -quantization int8
for model in m.pt banning.pt banning.ferry; do
    ok translate -model "$model" -src src -output pred
    lacks pred "."
done

# A tag holds for every sentence of its line, and is no word to align to.
printf '%s\n' ">>swe<< Red dog runs. Old fox sleeps today." ">>deu<<Red dog runs. Old fox sleeps today." ">>deu<<" >tagged
ok translate -model stand-in.pt -src tagged -output pred
same_files pred <(printf '%s\n' "Röd hund springer. Gammal räv sover idag." "Roter Hund läuft. Alter Fuchs schläft heute." "")
ok translate -model stand-in.pt -src tagged -output pred -report_align
equal "$(head -n 1 pred | grep -oE '[0-9]+-[0-9]+' | grep -vc '^0-')" 7
echo "Red dog runs." >plain
ok translate -model stand-in.pt -src plain -output pred -transforms prefix -src_prefix ">>swe<<"
equal "$(<pred)" "Röd hund springer."
lacks err "no language tag"
ok translate -model stand-in.pt -src tagged -output pred
lacks err "no language tag"
ok translate -model stand-in.pt -src_lang en -tgt_lang Swedish <<<"Red dog runs. >>deu<< Red dog runs."
equal "$(<out)" "Röd hund springer. Roter Hund läuft."
ok translate -model stand-in.pt -tgt_lang sv <<<"Red bear sleeps. https://example.org/a"
equal "$(cat out)" "Röd björn sover. https://example.org/a"
refused 2 "-tgt_lang fr: the model has no such target language; it has deu (German), swe (Swedish)" \
    translate -model stand-in.pt -src plain -output pred -tgt_lang fr
refused 2 "has the source prefix '>>swe<<' in its place" \
    translate -model stand-in.pt -src plain -output pred -tgt_lang de -transforms prefix -src_prefix ">>swe<<"
cat tagged plain plain >mixed
refused 1 "line 4: there is no language tag" translate -model stand-in.pt -src mixed -output pred
ok translate -model stand-in.pt -src mixed -output pred -on_unreadable translate
ok translate -model stand-in.pt <<<">>deu<< Red dog runs. >>swe<< Red dog runs. Old fox sleeps today."
equal "$(<out)" "Roter Hund läuft. Röd hund springer. Gammal räv sover idag."
refused 1 "no language tag >>xyz<<" translate -model stand-in.pt <<<">>deu<< red dog runs. >>xyz<< old fox sleeps."
echo ">>fra<< Red dog runs." >french
refused 1 "no language tag >>fra<<; it has >>deu<< >>swe<<" translate -model stand-in.pt -src french -output pred

ok release -model stand-in.pt -output stand-in.ferry -quantization int8
ok translate -model stand-in.ferry -src src -output pred -beam_size 1
same_files pred greedy

ok export stand-in.pt -output "deep/er"
same_files deep/er/source.spm "$fixture/stand-in/source.spm"
refused 1 "-overwrite" export stand-in.pt -output deep/er
ok export stand-in.pt -output deep/er -overwrite
ok import deep/er
answers_as_transformers er.pt
refused 1 "another kind of model" export "$root/tests/models/formats/checkpoint/version1.pt" -output deep/er -overwrite
