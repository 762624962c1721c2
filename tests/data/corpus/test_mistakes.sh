#!/bin/bash
# A corpus that would give a useless model is refused, and typography costs no unknown tokens.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
# shellcheck source=tests/cmd/corpus.sh
source "$root/tests/cmd/corpus.sh"

# repeat COUNT LINE
repeat() {
    for ((i = 0; i < $1; i++)); do printf '%s\n' "$2"; done
}

# mistaken TEXT SOURCE TARGET [OPTION...]: it is refused, nothing is written, and -skip_corpus_checks goes on.
mistaken() {
    refused 1 "$1" preprocess -train_src "$2" -train_tgt "$3" -save_data bad "${@:4}"
    equal "$(compgen -G 'bad*' || true)" ""
    ok preprocess -train_src "$2" -train_tgt "$3" -save_data anyway -overwrite -skip_corpus_checks "${@:4}"
}

# A default limit may not drop most pairs. One that the user chose may.
{ repeat 30 "$(repeat 12 'the owl sleeps all day .' | xargs)" && repeat 2 'the owl sleeps .'; } >long
mistaken '30 of 32 are longer than the default limit; raise -src_seq_length' long long
ok preprocess -train_src long -train_tgt long -save_data chosen -src_seq_length 50 -tgt_seq_length 50
holds err 'kept 2 of 32 pairs'
{ repeat 30 owl && repeat 2 'the owl sleeps .'; } >short
ok preprocess -train_src long -train_tgt short -save_data even -src_seq_length 99 -max_length_ratio 3
holds err 'kept 2 of 32 pairs'
{ repeat 30 '' && repeat 2 owl; } >sparse
mistaken '30 of 32 are empty on one side' sparse long -src_seq_length 99 -tgt_seq_length 99

# Documents are named.
document() {
    printf '%s\n' "${@:2}" >document
    mistaken "document: $1" document document
}
document 'is a TMX' '<?xml version="1.0"?>' '<tmx version="1.4">' '<tu><tuv><seg>An owl.</seg></tuv></tu>' '</tmx>'
document 'is an XLIFF' '<xliff version="1.2">' '<source>An owl.</source>' '</xliff>'
document 'is an SRT' 1 '00:00:01,000 --> 00:00:02,500' 'An owl.'
document 'is a gettext PO' '# A comment' 'msgid "An owl."' 'msgstr "Eine Eule."'
document 'is JSON' '{"en": "An owl.", "de": "Eine Eule."}'
document 'has tabs' $'An owl.\tEine Eule.'
for first in '<b>An owl</b> sleeps.' '{name} sleeps.' '{"owl": 1} is a record.' '{' 1 '# Owls'; do
    printf '%s\n' "$first" 'It said "who": at 00:00:01,000 sharp.' >markup
    ok preprocess -train_src markup -train_tgt markup -save_data markup -overwrite
done
printf '{"bird": "%s"}\n' owl jay >records
ok preprocess -train_src records -train_tgt markup -save_data records

# Blank lines at the end of one file are no misalignment, unless they could hide one.
printf 'an owl\na jay\n' >two
printf 'eine Eule\nein Häher\n\n \n' >padded
ok preprocess -train_src two -train_tgt padded -save_data padded
holds err 'kept 2 of 2 pairs'
ok preprocess -train_src padded -train_tgt two -save_data padded -overwrite
printf 'a jay\n\n' >shifted
refused 1 'shifted has 2 lines, but padded has 4' preprocess -train_src shifted -train_tgt padded -save_data bad

# A vocabulary file may be small, but not of other text.
printf '%s\n' owl kestrel >small.vocab
ok preprocess -train_src short -train_tgt long -save_data small -tgt_seq_length 99 -tgt_vocab small.vocab
printf '%s,7\n' the owl sleeps all day . >commas.vocab
mistaken '100% of the tokens are unknown to the vocabulary, such as owl' short short -src_vocab commas.vocab

# A model whose pieces are ASCII letters and punctuation.
make_pieces pieces.model {a..s} {u..z} . , '?' '"' "'" - ▁owl
repeat 20 $'"it\'s an owl," she said - a fine quick lazy jackdaw, isn\'t it? grab my pen, vex.' >plain
ok preprocess -train_src plain -train_tgt plain -save_data plain -share_vocab -src_subword_model pieces.model
ok train -data plain -save_model plain "${lstm[@]}" -train_steps 1

repeat 20 'сова спит в амбаре.' >russian
mistaken 'the target of the training set: ' plain russian -vocab_from plain_step_1.pt
refused 1 'characters that the vocabulary lacks, such as а в с' preprocess -train_src plain -train_tgt russian \
    -save_data bad -vocab_from plain_step_1.pt
# With a data block it is the checkpoint's vocabulary that counts, and not the file's.
block=(train -transforms sentencepiece -src_subword_model pieces.model -share_vocab -src_vocab small.vocab
    -train_from plain_step_1.pt -train_steps 2 -threads 1 -save_model block)
refused 1 'characters that the vocabulary lacks, such as а в с' "${block[@]}" -data '{a: {path_src: plain, path_tgt: russian}}'
ok "${block[@]}" -data '{a: {path_src: plain, path_tgt: plain}}'
repeat 20 '▁an ▁owl ▁s a i d .' >in_pieces
mistaken 'already split into SentencePiece pieces' in_pieces in_pieces -vocab_from plain_step_1.pt

# Typographic and invisible characters give the tokens of the plain text, in training and in translation.
soft=$'\xc2\xad' zero_width=$'\xe2\x80\x8b' open=$'\xe2\x80\x9c' close=$'\xe2\x80\x9d' apostrophe=$'\xe2\x80\x99'
repeat 20 "${open}it${apostrophe}s an owl,$close she said — a ﬁne quick la${soft}zy jack${zero_width}daw,\
 isn${apostrophe}t it？ grab my pen, vex." >typeset
for text in plain typeset; do
    ok preprocess -train_src $text -train_tgt $text -save_data $text.again -vocab_from plain_step_1.pt
    holds err '0.00% of the source, 0.00% of the target'
    ok train -data $text.again -save_model $text.again "${lstm[@]}" -train_steps 2 -report_every 1
    grep -o 'acc.*xent: *[0-9.]*' err >$text.losses
    ok translate -model plain_step_1.pt -src $text -max_length 5 -with_score -split never -output $text.pred
done
same_files plain.losses typeset.losses
same_files plain.pred typeset.pred
# The joiners are part of spelling.
for joiner in $'\xe2\x80\x8c' $'\xe2\x80\x8d'; do
    printf '%s\n' "mi${joiner}ravam" miravam "mi${soft}ravam" >joined
    printf 'data: {a: {path_src: joined, path_tgt: joined}}\nshare_vocab: true\n' >joined.yaml
    ok build_vocab -config joined.yaml -src_vocab counts -n_sample -1 -overwrite
    equal "$(<counts)" $'miravam\t4\n'"mi${joiner}ravam"$'\t2'
done

# A vocabulary's row without a token is named.
printf 'miravam\t4\n\t3\n' >counts
ok train -config joined.yaml -src_vocab counts -save_model listed "${lstm[@]}" -train_steps 1
holds err 'counts: line 2: has a count and no token'
