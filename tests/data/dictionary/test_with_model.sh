#!/usr/bin/env bash
# The dictionary pass with a model: which words it touches, and which sense it takes.
source tests/support/trained_models.sh

with_model=(-model "$model")
german=(-dict german.db -src_lang en -tgt_lang de)
printf '%s\t%s\n' die sterben hat Hut gift Geschenk walrus 'Walross {n}' hound 'Frau; Tisch; Hund' \
    damsel 'Hund; Frau' barrel 'Gebinde; Bottich; Fass' 'sea cow' Seekuh 'polar bear' Eisbär \
    'ostrich' 'Vogel Strauß' | ok dict import - "${german[@]}"

# replaces SOURCE TRANSLATION EXPECTED [OPTION...]
replaces() {
    echo "$1" >src
    printf '%s\n' "$2" >pred
    ok replace-unk -pred pred -src src "${with_model[@]}" "${german[@]}" "${@:4}"
    equal "$(cat out)" "$3"
}

# Words that the model has seen stay, even if the source has them. So does an unseen one that the source lacks.
replaces 'the woman with a hat does not die .' 'die frau hat  gift .' 'die frau hat  gift .'
replaces 'a man feeds a walrus .' $'ein mann\tfüttert ein "walrus" .' $'ein mann\tfüttert ein "walross" .'
# A copy for an <unk> is right as it stands if it is a name or a placeholder.
replaces 'a man greets Mr. Walrus .' 'ein mann grüßt herrn <unk> .' 'ein mann grüßt herrn Walrus .'
replaces 'a man feeds a {walrus} .' 'ein mann füttert ein <unk> .' 'ein mann füttert ein {walrus} .'
replaces 'a man feeds a walrus .' 'ein mann füttert ein <unk>.' 'ein mann füttert ein [walross].' -mark
holds err 'Filled <unk> from the source: 1'
ok replace-unk -pred pred -src src "${with_model[@]}"
equal "$(cat out)" 'ein mann füttert ein walrus.'
# The sentence decides among senses that the model knows, and the training text among those that it does not.
replaces 'a brown hound runs through the grass .' 'ein brauner hound rennt durch das gras .' \
    'ein brauner hund rennt durch das gras .'
replaces 'a young damsel in a red dress .' 'eine junge damsel in einem roten kleid .' 'eine junge frau in einem roten kleid .'
replaces 'a man on a barrel .' 'ein mann auf einem barrel .' 'ein mann auf einem fass .'
# One <unk> may stand for a phrase.
replaces 'a polar bear swims in the water .' 'ein <unk> schwimmt im wasser .' 'ein eisbär schwimmt im wasser .'
seq -s ' ' 6000 >src
echo "<unk> $(cat src)" >pred
refused 1 'pred: line 1: ' replace-unk -pred pred -src src "${with_model[@]}" "${german[@]}"
ok replace-unk -pred pred -src src "${with_model[@]}" "${german[@]}" -on_error skip
same_files out pred
printf '\n\n' >src
refused 1 'has 1 lines' replace-unk -pred pred -src src "${with_model[@]}" "${german[@]}"

# translate does the same, lists the misses of its best translation only, and keeps the alignment in step.
printf '%s\n' 'a man on a barrel .' '' 'a man with a zither .' 'a woman with an ostrich in the water .' >src
ok translate "${with_model[@]}" -src src -output plain
ok replace-unk -pred plain -src src "${with_model[@]}" "${german[@]}" -mark
mv out afterwards
ok translate "${with_model[@]}" -src src -output direct "${german[@]}" -mark
same_files direct afterwards
holds direct '[vogel strauß]'
ok translate "${with_model[@]}" -src src -output direct "${german[@]}" -n_best 3 -report misses.tsv
equal "$(cat misses.tsv)" $'en\tde\tcount\nzither\t\t1'
ok translate "${with_model[@]}" -src src -output aligned "${german[@]}" -report_align
tail -n 1 aligned | awk -F ' [|][|][|] ' '{
    for (n = split($1, words, " "); n > 0; n--)
        if (words[n] ~ /vogel|strauß/ && " " $2 " " ~ " 4-" n - 1 " ") linked++
    exit !(linked == 2 && " " $2 " " ~ " 8-" length(words) - 1 " ")
}' || die "the links do not follow the sense: $(tail -n 1 aligned)"

# The report is the same for a line that is split, and for a run that is stopped.
printf '%s\n' 'a man with a zither .' 'a woman with a banjolele .' 'a boy with a Zither .' 'a man with a lute .' >src
reported=(translate "${with_model[@]}" "${german[@]}" -output direct)
ok "${reported[@]}" -src src -report whole.tsv
equal "$(tail -n +2 whole.tsv | xargs)" 'zither 2 banjolele 1 lute 1'
ok "${reported[@]}" -src <(xargs <src) -split always -n_best 2 -report misses.tsv
same_files misses.tsv whole.tsv
head -n 3 src | stopped_after 3 "${reported[@]}" -report resumed.tsv
ok "${reported[@]}" -src src -report resumed.tsv
holds err 'Resuming after the 3 lines'
same_files resumed.tsv whole.tsv
head -n 3 src | stopped_after 3 "${reported[@]}"
ok "${reported[@]}" -src src -report resumed.tsv
holds err 'translated without -report'

# A subword model spells every sense, and chooses by the sentence. This one knows two by heart.
for _ in {1..8}; do
    printf '%s\t%s\n' 'Старый замок стоит.' 'The old castle stands.' 'Ржавый замок висит.' 'A rusty padlock hangs.'
done >pairs.tsv
ok preprocess -train_tsv pairs.tsv -subword_size 100 -save_data pieces
ok train -data pieces -save_model pieces -layers 1 -rnn_size 32 -word_vec_size 16 -dropout 0 -batch_size 4 -optim adam \
    -learning_rate 0.02 -train_steps 80 -seed 1 -threads 1
printf 'замок\tclasp; padlock; castle\n' | ok dict import - -dict senses.db -src_lang ru -tgt_lang en
head -n 2 pairs.tsv | cut -f 1 >src
printf '%s\n' 'The old замок stands.' 'A rusty замок hangs.' >pred
ok replace-unk -pred pred -src src -model pieces_step_80.pt -dict senses.db -src_lang ru -tgt_lang en
same_files out <(head -n 2 pairs.tsv | cut -f 2)

# It has no <unk> for a word that it never saw, and writes some other word. The dictionary's sense takes that one's place.
printf '%s\t%s\n' лом crowbar Маша Molly | ok dict import - -dict senses.db -src_lang ru -tgt_lang en
printf '%s\n' 'Старый замок стоит.' 'Старый лом стоит.' 'Старый вол стоит.' 'Старый Сазов стоит.' >src
pieces=(translate -model pieces_step_80.pt -src src -split never -on_unreadable translate -output)
ok "${pieces[@]}" plain
ok "${pieces[@]}" filled -dict senses.db -src_lang ru -tgt_lang en -mark -translit -report misses.tsv
equal "$(sed -n '1p;3p' filled)" "$(sed -n '1p;3p' plain)"
equal "$(grep -no '\[.*\]' filled | xargs)" '2:[crowbar] 4:[Sazov]'
equal "$(tail -n +2 misses.tsv | xargs)" 'вол 1 Сазов 1'
# A word is listed even if it is the end of one that the model copied.
echo 'Старый мазвол вол стоит.' >src
echo 'The old мазвол' >start
ok "${pieces[@]}" filled -dict senses.db -src_lang ru -tgt_lang en -tgt start -tgt_file_prefix -report misses.tsv
equal "$(tail -n +2 misses.tsv | LC_ALL=C sort | xargs)" 'вол 1 мазвол 1'
