# shellcheck shell=bash
# Sourced after tests/support/cli.sh: a toy language pair, and models small enough to train in a moment.

# make_corpus PREFIX LINES SEED: PREFIX.src and PREFIX.tgt, which translate word for word. Some words are rare.
make_corpus() {
    awk -v prefix="$1" -v lines="$2" -v state="$3" '
        function draw(bound) { state = (state * 16807) % 2147483647; return int(state / 7) % bound }
        BEGIN {
            for (line = 0; line < lines; line++) {
                source = target = ""
                for (left = 2 + draw(7); left > 0; left--) {
                    word = draw(30) ? draw(16) : 100 + draw(900)
                    source = source "S" word (left > 1 ? " " : "")
                    target = target "t" word (left > 1 ? " " : "")
                }
                print source >(prefix ".src")
                print target >(prefix ".tgt")
            }
        }'
}

# make_pieces FILE PIECE...: a SentencePiece model of the toy languages' characters and these pieces, all equally likely.
# Each is a protocol buffer of its text, its score and its type.
make_pieces() {
    local LC_ALL=C piece
    for piece in "<unk>" ▁ S t {0..9} "${@:2}"; do
        printf '\n%b\n%b%s\x15\0\0\x80\xbf\x18%b' "\\x$(printf %x $((${#piece} + 9)))" "\\x$(printf %x ${#piece})" \
            "$piece" "\\x$([[ $piece == "<unk>" ]] && echo 2 || echo 1)"
    done >"$1"
}

# The data set "toy", with a shared vocabulary.
make_toy_data() {
    make_corpus train 600 1
    make_corpus valid 30 2
    ok preprocess -train_src train.src -train_tgt train.tgt -valid_src valid.src -valid_tgt valid.tgt \
        -share_vocab -src_words_min_frequency 5 -save_data toy
}

# shellcheck disable=SC2034
{
    lstm=(-layers 1 -rnn_size 16 -word_vec_size 16 -seed 1 -threads 1)
    transformer=("${lstm[@]}" -encoder_type transformer -decoder_type transformer -position_encoding -heads 2
        -transformer_ff 32 -param_init 0 -param_init_glorot)
}
