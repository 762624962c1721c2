#!/bin/bash
# Each fault gets one line that names it, and the older output survives.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

echo older | tee older >pred.txt
bad() {
    refused "$1" "$2" translate -model "$model" -src few.en "${@:3}"
    same_files pred.txt older
}

bad 1 'nonesuch.en: No such file' -src nonesuch.en
bad 1 'nonesuch.de: No such file' -tgt nonesuch.de
bad 1 'nonesuch.pt: No such file' -model "$model" nonesuch.pt
bad 1 'nonesuch.txt: No such file' -replace_unk -phrase_table nonesuch.txt
bad 1 'nonesuch.db' -dict nonesuch.db -src_lang en -tgt_lang de
bad 1 'nowhere/' -output nowhere/pred.txt
bad 1 'No space left' -output /dev/full
mkdir folder
bad 1 folder -src folder
bad 1 folder -output folder

cp "$model" copy.pt
bad 2 'name the same file' -output ./few.en
bad 2 'name the same file' -model copy.pt -output copy.pt
same_files copy.pt "$model"
head -c 100000 "$model" >cut.pt
bad 1 cut.pt -model cut.pt
bad 1 few.de -model few.de

# This model's target vocabulary has one word respelled.
sed 's/wasser/wassex/' "$trained/train.de" >other.de
ok preprocess -train_src "$trained/train.en" -train_tgt other.de -{src,tgt}_words_min_frequency=3 -save_data other
ok train -data other -save_model other -layers 1 -rnn_size 16 -word_vec_size 16 -train_steps 1 -threads 1
mv other_step_1.pt other.pt
bad 1 'other.pt: its target vocabulary is not that of' -model "$model" other.pt

head -n 17 few.de >short.de
bad 1 'short.de has 17 lines, but few.en has 20' -tgt short.de
lacks err Translating
bad 1 'few.en has 20 lines, but standard input has 40' -tgt - < <(cat few.de few.de)

{ cat few.en; printf 'caf\xe9\n'; } >latin.en
bad 1 'latin.en: line 21' -src latin.en
lacks err Translating
bad 1 'standard input: line 21' -src - -output pred.txt < <(cat latin.en)
{ cat few.en; seq -s ' ' 5001; } >long.en
bad 1 'long.en: line 21: the source has 5001 tokens' -src long.en -split never
bad 1 'few.de: line 1: expected a word' -replace_unk -phrase_table few.de

bad 2 'beam_size' -beam_sise 3
bad 2 '-beam_size' -beam_size 0
bad 2 '-n_best 6 is more than -beam_size 5' -n_best 6 -beam_size 5
bad 2 '-min_length 9 is more than -max_length 8' -min_length 9 -max_length 8
bad 2 '-tgt_prefix needs -tgt' -tgt_prefix
bad 2 'standard input' -src - -tgt -
bad 2 '-src_lang' -dict few.de
bad 2 '-fp32' -fp32 -precision bf16
for option in -coverage_penalty=wu -split=sometimes -data_type=img -dump_beam=file \
    -gold_align -align_debug -attn_debug -self_attn_type=average -src_dir=images; do
    bad 2 "${option%=*}" "$option"
done
