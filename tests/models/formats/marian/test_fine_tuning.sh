#!/usr/bin/env bash
# Fine-tuning an imported model: the recipe, the closing summary, resuming and freezing.
source tests/models/formats/marian/marian.sh

ok import "$fixture/stand-in" -output base.pt
# The new domain's sentences end in three dots.
sed 's/\.$/.../' tgt >new
head -n 30 src >train.src
head -n 30 new >train.tgt
tail -n 10 src >valid.src
tail -n 10 new >valid.tgt
texts=(-vocab_from base.pt -train_src train.src -train_tgt train.tgt)
ok preprocess "${texts[@]}" -valid_src valid.src -valid_tgt valid.tgt -save_data new
holds err "training set: 0.00% of the source, 0.00% of the target"
lacks err WARNING
careless=(preprocess "${texts[@]}" -train_src careless.src -save_data careless)
sed -E '1,3s/>>...<< //' train.src >careless.src
refused 1 "has no language tag on 3 of 30 lines; begin each with one of >>deu<< >>swe<<" "${careless[@]}"
sed -E '4s/>>...<</>>fra<</' train.src >careless.src
refused 1 "has the language tag >>fra<<, which the model lacks; it has >>deu<< >>swe<<" "${careless[@]}"
ok "${careless[@]}" -skip_corpus_checks

# -tgt_lang gives every line its tag, and the fine-tuned model remembers it.
sed -E 's/>>...<< //' train.src >plain.src
refused 1 "has language tags of its own" preprocess "${texts[@]}" -tgt_lang sv -save_data twice
ok preprocess "${texts[@]}" -train_src plain.src -tgt_lang sv -save_data swedish
ok train -data swedish -train_from base.pt -threads 1 -save_model swedish -train_steps 1
ok translate -model swedish_step_1.pt <<<"Red dog runs. >>deu<< Red dog runs."
equal "$(<out)" "Röd hund springer. Roter Hund läuft."

run=(train -data new -train_from base.pt -threads 1 -seed 1)

ok "${run[@]}" -save_model whole -train_steps 50
holds err "Fine-tuning with -optim adam -learning_rate 2e-5 -max_grad_norm 1 -batch_type tokens -batch_size 2048"
holds err "-valid_steps 20 -early_stopping 5 -early_stopping_criteria ppl"
# Before the first step, at 20 and 40, and at the end.
equal "$(grep -c 'Validation perplexity' err)" 4
sed -nE 's/.*perplexity from ([0-9.]+) to ([0-9.]+), at step 50.*/\1 \2/p' err | awk '$2 < $1 { gain = 1 } END { exit !gain }' ||
    die "fine-tuning did not help: $(cat err)"
holds err "The best model is whole_step_50.pt"
[[ ! -e whole_step_0.pt ]] || die "the original was saved again"

# The same command goes on, under the same recipe, to the same weights.
ok "${run[@]}" -save_model halves -train_steps 20
ok "${run[@]}" -save_model halves -train_steps 50
holds err "continues from there"
equal "$(grep -c 'Validation perplexity' err)" 2
ok export whole_step_50.pt -output whole
ok export halves_step_50.pt -output halves
same_files whole/model.safetensors halves/model.safetensors

ok "${run[@]}" -save_model preset -train_steps 1 -preset tiny
holds err "-preset is not applied"
holds err "Fine-tuning with -optim adam -learning_rate 2e-5"

# start_row FOLDER: the embedding of <pad>, which is the last of 65, each of 16 floats.
start_row() {
    local size end
    size=$(od -An -tu8 -N8 "$1/model.safetensors")
    end=$(dd if="$1/model.safetensors" bs=1 skip=8 count=$((size)) status=none | jq '.["model.shared.weight"].data_offsets[1]')
    od -An -tf4 -j $((8 + size + end - 64)) -N 64 "$1/model.safetensors"
}
equal "$(start_row whole)" "$(start_row "$fixture/stand-in")"

ok "${run[@]}" -save_model fast -learning_rate 0.01 -train_steps 120
lacks err "2e-5"
ok translate -model "$(sed -n 's/.*The best model is //p' err)" -src valid.src -output pred
holds pred "..."

# Validation on the old domain only gets worse.
tail -n 10 tgt >old.tgt
ok preprocess "${texts[@]}" -valid_src valid.src -valid_tgt old.tgt -save_data old
ok "${run[@]}" -data old -save_model worse -learning_rate 0.003 -valid_steps 4
holds err "The result is worse than the original"
holds err "Early Stop!"
equal "$(echo worse_step_*)" worse_step_20.pt

# Steps that are too small to change a weight leave the score equal.
ok "${run[@]}" -save_model same -learning_rate 1e-30 -train_steps 2
holds err "The result is no better than the original"
lacks err "worse"

# sagemaker_releases VALIDATION-TARGET: what a job with the same files and options makes its model of.
sagemaker_releases() {
    rm -rf ml
    mkdir -p ml/input/{config,data/{train,validation,base}} ml/{output,model,checkpoints}
    cp train.{src,tgt} ml/input/data/train
    cp valid.src ml/input/data/validation
    cp "$1" ml/input/data/validation/valid.tgt
    cp base.pt ml/input/data/base
    echo '{"train": {}, "validation": {}, "base": {}}' >ml/input/config/inputdataconfig.json
    echo '{"train_from": "base/base.pt", "threads": "1", "seed": "1", "learning_rate": "0.003", "valid_steps": "4",
        "train_steps": "200"}' >ml/input/config/hyperparameters.json
    FERRY_SAGEMAKER_ROOT=ml ok train
    holds err "Early Stop!"
    sed -n 's/.*Releasing //p' err
}
released=$(sagemaker_releases old.tgt)
equal "${released##*/}" base.pt
{ head -n 5 valid.tgt && tail -n 5 old.tgt; } >mixed.tgt
released=$(sagemaker_releases mixed.tgt)
equal "$released" "$(sed -n 's/.*The best model is //p' err)"
ok release -model "$released" -output expected.pt
same_files ml/model/model.pt expected.pt

ok preprocess "${texts[@]}" -save_data blind
ok "${run[@]}" -data blind -save_model blind -train_steps 1 -batch_size 8 -optim sgd
holds err "Fine-tuning with -max_grad_norm 1 -normalization"

# changed FOLDER FOLDER: the parts of the model in which two exports differ.
changed() {
    local size
    size=$(od -An -tu8 -N8 "$1/model.safetensors")
    { cmp -l "$1/model.safetensors" "$2/model.safetensors" || true; } | awk -v first=$((size + 9)) '{ print $1 - first }' >bytes
    tail -c +9 "$1/model.safetensors" | head -c $((size)) | jq -r --slurpfile bytes bytes \
        '[to_entries[] | select(.value.data_offsets as $range | $range and any($bytes[]; . >= $range[0] and . < $range[1]))
          | .key | ltrimstr("model.") | split(".")[0]] | unique | join(" ")'
}

# These begin with Adam's moments, which must not go on moving what is frozen.
while IFS='|' read -r flags expected; do
    read -ra flags <<<"$flags"
    ok train -data new -train_from whole_step_50.pt -save_model frozen -overwrite -train_steps 52 -threads 1 "${flags[@]}"
    ok export frozen_step_52.pt -output frozen -overwrite
    equal "$(changed whole frozen)" "$expected"
    rm frozen_step_*
done <<'CASES'
-freeze_encoder|decoder final_logits_bias shared
-freeze_decoder -fix_word_vecs_dec|encoder final_logits_bias
-freeze_encoder -freeze_decoder -freeze_word_vecs_enc|final_logits_bias
CASES
