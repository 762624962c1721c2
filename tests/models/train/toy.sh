# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its arrays
# A toy task for the tests of `train`: the target is the source backwards, in other words.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

# toy_text NAME LINES SEED: writes NAME.src and NAME.tgt.
toy_text() {
    awk -v name="$1" -v lines="$2" -v state="$3" '
        function draw(bound) { state = state * 16807 % 2147483647; return int(state / 1000) % bound }
        BEGIN {
            for (line = 0; line < lines; line++) {
                source = target = ""
                for (left = 2 + draw(4); left > 0; left--) {
                    word = draw(8)
                    source = source " s" word
                    target = " t" word target
                }
                print substr(source, 2) >(name ".src")
                print substr(target, 2) >(name ".tgt")
            }
        }'
}

# toy_data NAME LINES SEED: prepares the data set NAME, with valid.* as its validation set. It has exactly LINES pairs.
toy_data() {
    toy_text "$@"
    toy_text valid 40 987654
    ok preprocess -train_src "$1.src" -train_tgt "$1.tgt" -valid_src valid.src -valid_tgt valid.tgt -save_data "$1" \
        -keep_valid_overlap
}

lstm=(-encoder_type brnn -rnn_size 16 -word_vec_size 8)
transformer=(-encoder_type transformer -decoder_type transformer -layers 1 -rnn_size 16 -word_vec_size 16 -heads 2
    -transformer_ff 32 -position_encoding -param_init 0 -param_init_glorot)
# Options for a run of a few steps, which needs the data set `data`.
brief=(-data data -seed 1 -threads 1 -batch_size 8 -report_every 1 -optim adam -learning_rate 0.01)

# Two checkpoints hold the same weights, whatever they say of their runs.
same_weights() {
    ok release -model "$1" -output first.released
    ok release -model "$2" -output second.released
    cmp -s first.released second.released
}

# reports LOG: the step, accuracy, loss and rate of each report.
reports() {
    sed -n 's/.*Step *\([0-9]*\)[^;]*; acc: *\([^;]*\);.*xent: *\([^;]*\); lr: *\([^;]*\).*/\1 \2 \3 \4/p' "$1"
}

# steps_in FOLDER: the steps of the checkpoints there, in order, on one line.
steps_in() {
    find "$1" -name '*_step_*.pt' | sed 's/.*_step_//; s/\.pt$//' | sort -n | xargs
}
