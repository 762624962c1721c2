#!/bin/bash
# -replace_unk and -report_align with real models, and the way of the corpus's statistics into every kind of checkpoint.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
need_shared

transformer=$shared/fixtures/transformer.pt
lstm=$shared/fixtures/lstm.pt
printf '%s\n' 'a man in a Жёлтый shirt is Пишет a Книгу .' '' >source
printf '%s\n' 'ein mann in einem <unk> hemd <unk> ein <unk> .' '' >target
forced() {
    ok translate -src source -tgt target -tgt_file_prefix -min_length 0 "$@"
}
for models in "$transformer" "$lstm" "$transformer $lstm"; do
    read -ra model <<<"$models"
    forced -model "${model[@]}" -replace_unk
    equal "$(cat pred.txt)" 'ein mann in einem Жёлтый hemd Пишет ein Книгу .'
done

links='0-0 1-1 2-2 3-3 4-4 5-5 7-6 8-7 9-8 10-9'
forced -model "$transformer" -report_align -verbose
equal "$(cat pred.txt)" "$(head -1 target) ||| $links"$'\n ||| '
holds out "ALIGN: $links"
forced -model "$transformer" -report_align -with_score
holds pred.txt "$links"$'\t-'

# Links count whole words, and asking for them changes no text.
head -300 "$shared/data/multi30k/tok/train.en" >train.en
head -300 "$shared/data/multi30k/tok/train.de" >train.de
head -20 "$shared/fixtures/input.en" | sed 's/ a / «Мельница», /' >test.en
corpus=(-train_src train.en -train_tgt train.de)
small=(-layers 1 -rnn_size 16 -word_vec_size 16 -batch_size 8)
ok preprocess "${corpus[@]}" -subword_size 400 -tgt_vocab_size 100 -save_data pieces
ok train "${small[@]}" -data pieces -save_model p -train_steps 1
sampled=(translate -model p_step_1.pt -src test.en -random_sampling_topk -1 -beam_size 1 -seed 1 -max_length 60)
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

# An imported model takes those of the corpus that it is trained further on.
ok preprocess "${corpus[@]}" -vocab_from "$lstm" -save_data words
further=(train -data words -train_from "$lstm" -train_steps 2501 -batch_size 2)
ok "${further[@]}" -save_model with
has_statistics with_step_2501.pt || die "the imported model got no statistics"
cp pieces.align.zst words.align.zst
refused 1 'words.align.zst: is damaged, or is from another data set' "${further[@]}" -save_model without
rm words.align.zst
ok "${further[@]}" -save_model without
holds err 'words.align.zst: no such file'
! has_statistics without_step_2501.pt || die "the statistics came from nowhere"
