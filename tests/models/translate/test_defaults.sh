#!/bin/bash
# With default options no text is lost or invented, in translate, in the server and in validation. The models are
# barely trained, so a translation is compared with that of the plain sentences, and scores tell them apart.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
# shellcheck source=tests/cmd/corpus.sh
source "$root/tests/cmd/corpus.sh"
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

for who in Cats Owls Bees Rats; do
    for what in sing sleep wait hunt; do
        printf '%s\n' "$who $what." "$who $what here!" "$who $what in the old barn."
    done
done >raw
make_pieces pieces.model {a..s} {u..z} C O B R . '!' ▁Cat ▁Owl ▁wait ▁hunt ▁s ▁h ▁in ▁the

# make_model NAME TEXT [PREPROCESS'S OPTION...]
make_model() {
    ok preprocess -train_src "$2" -train_tgt "$2" -share_vocab -save_data "$1" "${@:3}"
    ok train -data "$1" -save_model "$1" "${lstm[@]}" -train_steps 1 -beam_size 8
    mv "$1_step_1.pt" "$1.pt"
}
make_model sub raw -src_subword_model pieces.model
make_model words raw
options=(-min_length 4 -max_length 4 -ban_unk_token -threads 1)

# say MODEL TEXT [OPTION...]: prints the translation.
say() {
    ok translate -model "$1.pt" "${options[@]}" "${@:3}" <<<"$2"
    cat out
}

# sums MODEL LINE SENTENCE...: the line gets the translations of the sentences, and the sum of their scores.
sums() {
    say "$1" "$(printf '%s\n' "${@:2}")" -with_score | awk -F '\t' 'NR == 1 { text = $1; score = $2; next }
        { joined = joined (NR > 2 ? " " : "") $1; score -= $2 } END { exit text != joined || score ^ 2 > 1e-6 }' ||
        die "'$2' was not translated sentence by sentence: $(cat out)"
}
sums words 'Cats sing . Owls wait here .' 'Cats sing .' 'Owls wait here .'
sums sub 'Cats sing ! Owls wait here !' 'Cats sing !' 'Owls wait here !'
sums sub $'Cats sing\xc2\xa0!\xc2\xa0Owls wait\xc2\xa0!' 'Cats sing !' 'Owls wait !'
sums sub 'Cats sing.[1] Owls wait.[2] Bees hunt.' 'Cats sing.[1]' 'Owls wait.[2]' 'Bees hunt.'
sums sub 'Cats sing။ Owls wait។ Bees hunt.' 'Cats sing။' 'Owls wait។' 'Bees hunt.'
cats=$(say sub 'Cats sing.') owls=$(say sub 'Owls wait.') heading=$(say sub Bees)

# Raw text keeps its margins.
equal "$(say sub $'\t  Cats sing. ')" $'\t  '"$cats "
equal "$(say sub $'\t  Cats sing. ' -split never)" "$cats"

# Pieces are answered in pieces.
spell() {
    tr -d ' ' | sed 's/▁/ /g; s/  */ /g; s/^ //; s/ $//'
}
say sub '▁Cat s ▁s i n g .' -with_score >in_pieces
equal "$(cut -f 2 in_pieces)" "$(say sub 'Cats sing.' -with_score | cut -f 2)"
equal "$(cut -f 1 in_pieces | wc -w) $(cut -f 1 in_pieces | spell)" "4 $cats"
sums sub '▁Cat s ▁s i n g . ▁Owl s ▁wait .' '▁Cat s ▁s i n g .' '▁Owl s ▁wait .'

# Input that is mostly unreadable is refused, from a file and from a pipe, and nothing is invented for it.
russian='Совы спят в старом амбаре, а кошки поют на крыше до самого утра и никому не дают уснуть.'
for ((i = 0; i < 50; i++)); do echo "$russian"; done >foreign
for model in sub words; do
    refused 1 'foreign: the model cannot read 100% of the text' translate -model $model.pt -src foreign -output pred
    equal "$(compgen -G 'pred*' || true)" ""
    refused 1 '-on_unreadable' translate -model $model.pt < <(cat foreign)
    equal "$(grep -vxF "$russian" out || true)" ""
    equal "$(say $model "$russian" -on_unreadable copy)" "$russian"
    [[ $(say $model "$russian" -on_unreadable translate) != "$russian" ]] || die "it was not translated"

    ok translate -model $model.pt "${options[@]}" < <(head -n 3 foreign && cat raw)
    same_files <(head -n 3 out) <(head -n 3 foreign)
    equal "$(tail -n +4 out)" "$(say $model "$(<raw)")"
    say $model Амбар >/dev/null
    say $model 'Owls wait in Tórshavn.' >/dev/null
    lacks err WARNING
done
# A word model lacks much of its own language: a list of names, or a sentence of rare words, is no mistake.
for text in "$(yes 'Ingrid Halvorsen' | head -n 50)" 'Nocturnal raptors regurgitate indigestible pellets beneath the rafters.'; do
    say words "$text" >/dev/null
    lacks err WARNING
done
refused 1 'cannot read' translate -model sub.pt -output pred < <(yes "$russian")
equal "$(compgen -G 'pred*' || true)" ""
equal "$(say sub "Cats sing. Совы спят. Owls wait.")" "$cats Совы спят. $owls"
holds err 'Text that the model cannot read was copied from line 1.'

# So is raw text for a model whose corpus was cut beforehand.
sed -E 's/[A-Za-z]+/▁&/g; s/s?[.!]|s /  &/g' raw >cut_sentencepiece
sed -E 's/([a-z])([s.!])/\1@@ \2/g' raw >cut_bpe
for kind in sentencepiece bpe; do
    make_model $kind cut_$kind
    say $kind "$(<cut_$kind)" >/dev/null
    refused 1 "translate -transforms $kind" translate -model $kind.pt "${options[@]}" -src raw -output pred
done

# An ensemble's models must read text alike, in either order.
tr '[:upper:]' '[:lower:]' <raw >lower
make_model plain lower
make_model folding lower -fold_case
make_model short lower -src_seq_length_trunc 9
refused 1 'case folding' translate -model plain.pt folding.pt -src lower
refused 1 'case folding' translate -model folding.pt plain.pt -src lower
refused 1 'source truncation' translate -model short.pt plain.pt -src lower

# The closing figures are of log-probabilities, under any penalty.
closing_figures() {
    say sub 'Cats sing. Owls wait.' -beam_size 1 "$@" >/dev/null
    grep -o 'PRED AVG SCORE.*' err
}
figures=$(closing_figures -length_penalty none)
equal "$(closing_figures -length_penalty avg)" "$figures"
equal "$(closing_figures -length_penalty wu -alpha 1)" "$figures"

# -n_best widens a beam that was not given.
equal "$(say sub 'Cats sing.' -n_best 6 | wc -l)" 6
holds err "model's own -beam_size 8"
equal "$(say sub 'Cats sing.' -n_best 9 | wc -l)" 9

# The default batch is counted in tokens on request.
slots() {
    serve -model sub.pt "${options[@]}" "$@"
    stop
    sed -n 's/.*It runs \([0-9]*\) sentences at once.*/\1/p' server.log
}
(($(slots -batch_type tokens) != $(slots))) || die "-batch_type tokens changed nothing"

# The server keeps line breaks and margins, and applies n_best. With one model, other keys and later ids are the
# client's own.
serve -model sub.pt "${options[@]}"
answers 200 /translate -d '[{"src": "\t Bees\nCats sing.\r\n\r\n  Owls wait.\u2028Bees\n", "id": "0"}]'
equal "$(jq -j '.[0][0].tgt + "$"' reply)" $'\t '"$heading"$'\n'"$cats"$'\r\n\r\n  '"$owls"$'\xe2\x80\xa8'"$heading"$'\n$'
answers 200 /invocations -d $'\t  Cats sing.'
equal "$(<reply)" $'\t  '"$cats"
answers 200 /translate -d '[{"src": "Cats sing.", "n_best": 3}, {"src": "Owls wait."}]'
equal "$(translations)" "$(say sub $'Cats sing.\nOwls wait.' -n_best 3)"
fails 400 'n_best 9 is more than -beam_size 8' /translate -d '[{"src": "Cats", "n_best": 9}]'
answers 200 /translate -d '[{"src": "Cats sing.", "id": 0, "segment": "a7"}, {"src": "Owls wait.", "id": 1}]'
equal "$(translations)" "$cats"$'\n'"$owls"
fails 400 'cannot read 100%' /invocations --data-binary @foreign
fails 400 'cannot read 100%' /paragraphs -d "{\"text\": \"$russian\"}"
answers 200 /invocations --data-binary "$russian"$'\n'"$(<raw)"
equal "$(head -n 1 reply)" "$russian"
stop

# Validation translates as translate does. This model has learnt to copy a sentence, and has seen no line with two.
paste -d ' ' raw <(tac raw) >pairs
ok preprocess -train_src raw -train_tgt raw -valid_src pairs -valid_tgt pairs -save_data copy
ok train -data copy -save_model copy "${lstm[@]}" -rnn_size 32 -optim adam -learning_rate 0.03 -dropout 0 \
    -batch_size 16 -train_steps 300 -valid_steps 300 -valid_metrics BLEU
bleu=$(sed -n 's/.*[Vv]alidation BLEU: \([0-9]*\).*/\1/p' err)
((bleu >= 90)) || die "validation lost sentences: $(cat err)"
