#!/usr/bin/env bash
# usage: multi30k.sh [DIR]
# Trains tiny.yaml on Multi30k (Elliott, Frank, Sima'an and Specia, 2016), lower-cased and tokenised, English to German.
# shellcheck source=docs/examples/steps.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/steps.sh"

repository=https://raw.githubusercontent.com/multi30k/dataset/master
files=({train,val,test_2016_flickr}.{en,de})

# train.en is train.lc.norm.tok.en in the data set's repository.
published_name() {
    echo "${1%.*}.lc.norm.tok.${1##*.}"
}

download() {
    local file
    mkdir -p -- "$corpus"
    for file in "${files[@]}"; do
        [[ ! -f $corpus/$file ]] || continue
        echo "Downloading $file from github.com/multi30k/dataset, which offers it for research and teaching"
        curl --fail --silent --show-error --location --retry 3 --output "$corpus/$file.partial" \
            "$repository/data/task1/tok/$(published_name "$file")"
        mv -- "$corpus/$file.partial" "$corpus/$file"
    done
}

# DIR may hold the files under either name, or be a clone of the repository.
locate() {
    local path
    for path in "$corpus"/{,tok/,data/task1/tok/}{"$1","$(published_name "$1")"}; do
        [[ ! -f $path ]] || { realpath -- "$path" && return; }
    done
    echo "multi30k: $corpus has neither $1 nor $(published_name "$1")" >&2
    return 1
}

corpus=${1:-${FERRY_CACHE:?is the folder for downloads, which ./run demo sets}/multi30k}
(($#)) || download
paths=()
for file in "${files[@]}"; do
    paths+=("$(locate "$file")")
done

work_in multi30k tiny.yaml
for i in "${!files[@]}"; do
    cmp -s -- "${paths[i]}" "${files[i]}" || cp -f -- "${paths[i]}" "${files[i]}"
done

heading "1. Learn 8,000 subwords for both languages, and preprocess"
ferry preprocess -train_src train.en -train_tgt train.de -valid_src val.en -valid_tgt val.de -save_data data \
    -subword_size 8000 -share_vocab

heading "2. Train; if this is interrupted, the same command goes on from the last checkpoint"
ferry train -config tiny.yaml -data data -save_model model -valid_steps 500 -save_checkpoint_steps 500
model=$(last_checkpoint)

heading "3. Translate the validation and test sets"
for part in val test_2016_flickr; do
    ferry translate -model "$model" -src "$part.en" -output "$part.pred.de"
done
echo
paste test_2016_flickr.{en,pred.de,de} |
    awk -F '\t' 'NR <= 3 { printf "English     %s\nferry       %s\nreference   %s\n\n", $1, $2, $3 }'

heading "4. Score them"
for part in val test_2016_flickr; do
    ferry score -pred "$part.pred.de" -ref "$part.de" -tokenize none
done

echo
echo "The model is build/multi30k/$model. This took $((SECONDS / 60)) minutes."
