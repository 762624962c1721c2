#!/bin/bash
# -replace_unk and -report_align with trained models. Every kind of checkpoint keeps the corpus's alignment statistics.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

transformer=$trained/transformer.pt
lstm=$trained/lstm.pt
printf '%s\n' 'a Мельник is standing in a Жёлтый shirt .' '' >source
printf '%s\n' 'ein <unk> steht in einem <unk> hemd .' '' >target
forced() {
    ok translate -src source -tgt target -tgt_file_prefix -min_length 0 -protect none "$@"
}
for models in "$transformer" "$lstm" "$transformer $lstm"; do
    read -ra model <<<"$models"
    forced -model "${model[@]}" -replace_unk
    equal "$(cat pred.txt)" 'ein Мельник steht in einem Жёлтый hemd .'
done

links='0-0 1-1 3-2 4-3 5-4 6-5 7-6 8-7'
forced -model "$transformer" -report_align -verbose
equal "$(cat pred.txt)" "$(head -1 target) ||| $links"$'\n ||| '
holds out "ALIGN: $links"
forced -model "$transformer" -report_align -with_score
holds pred.txt "$links"$'\t-'

# Links count whole words, and asking for them changes no text.
head -300 "$trained/train.en" >train.en
head -300 "$trained/train.de" >train.de
head -20 "$trained/test.en" | sed 's/ a / «Мельница», /' >test.en
corpus=(-train_src train.en -train_tgt train.de)
small=(-layers 1 -rnn_size 16 -word_vec_size 16 -batch_size 8)
ok preprocess "${corpus[@]}" -subword_size 400 -tgt_vocab_size 100 -save_data pieces
ok train "${small[@]}" -data pieces -save_model p -train_steps 1
sampled=(translate -model p_step_1.pt -src test.en -random_sampling_topk -1 -beam_size 1 -seed 1 -max_length 60
    -protect none)
ok "${sampled[@]}" -output plain
ok "${sampled[@]}" -output aligned -report_align
equal "$(sed 's/ ||| .*//' aligned)" "$(cat plain)"
holds plain '<unk>'
ok "${sampled[@]}" -output filled -report_align -replace_unk
for leak in '<unk>' ▁ '<0x'; do lacks filled "$leak"; done
awk -F ' [|]+ ' 'split($1, words, " ") != split($2, pairs, " ") { exit 1 }' aligned filled || die "a word has no link"

has_statistics() {
    grep -qa algn "$1"
}
ok release -model p_step_1.pt -output released.pt
ok average -models p_step_1.pt released.pt -output averaged.pt
has_statistics averaged.pt || die "the statistics were lost"

# A model without them, as from OpenNMT-py, takes those of the corpus that it is trained further on.
ok preprocess "${corpus[@]}" -save_data words
mv words.align.zst kept.align.zst
ok train "${small[@]}" -data words -save_model without -train_steps 1
holds err 'words.align.zst: no such file'
! has_statistics without_step_1.pt || die "the statistics came from nowhere"
further=(train -data words -train_from without_step_1.pt -train_steps 2 -batch_size 2)
ok "${further[@]}" -save_model still_without
! has_statistics still_without_step_2.pt || die "the statistics came from nowhere"
cp pieces.align.zst words.align.zst
refused 1 'words.align.zst: is damaged, or is from another data set' "${further[@]}" -save_model with
mv kept.align.zst words.align.zst
ok "${further[@]}" -save_model with
has_statistics with_step_2.pt || die "the model got no statistics"
