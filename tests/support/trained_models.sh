# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its variables
# Sourced, in place of cli.sh, by the tests that need a model that really translates. $trained holds the corpus of
# captions.awk, and transformer.pt and lstm.pt, which share their vocabularies. The ferry under test trains them once:
# they are kept in its build folder until it, or the way that they are made, changes.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

trained=$(dirname "$FERRY")/tests/trained_models
model=$trained/transformer.pt

# train_model NAME OPTION...
train_model() {
    ok train -data data -save_model "$1" -layers 1 -rnn_size 32 -word_vec_size 32 -dropout 0 -model_dtype fp32 \
        -batch_size 32 -normalization tokens -optim adam -start_decay_steps 400 -decay_steps 50 -train_steps 600 \
        -seed 1 -threads 1 "${@:2}"
    mv "$1_step_600.pt" "$1.pt"
}

train_models() (
    rm -rf "$trained"
    mkdir "$trained"
    cd "$trained" || exit
    awk -f "$root/tests/support/captions.awk"
    ok preprocess -train_src train.en -train_tgt train.de -{src,tgt}_words_min_frequency=3 -save_data data
    train_model transformer -{en,de}coder_type=transformer -heads 2 -transformer_ff 64 -position_encoding \
        -attention_dropout 0 -param_init 0 -param_init_glorot -learning_rate 0.005
    train_model lstm -encoder_type brnn -learning_rate 0.02
)

mkdir -p "$(dirname "$trained")"
{
    flock -w 240 9 || die "another test has not finished training the models in $trained"
    inputs=$(cat "$FERRY" "$root"/tests/support/{captions.awk,trained_models.sh} | cksum)
    if [[ ! -f $trained/inputs || $(<"$trained/inputs") != "$inputs" ]]; then
        train_models
        echo "$inputs" >"$trained/inputs"
    fi
} 9>"$trained.lock"

head -n 20 "$trained/test.en" >few.en
head -n 20 "$trained/test.de" >few.de

# translate ARGUMENT...: the Transformer on few.en, into pred.txt.
translate() {
    ok translate -model "$model" -src few.en "$@"
}
