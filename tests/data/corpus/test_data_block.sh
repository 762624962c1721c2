#!/bin/bash
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

printf 'lower low\nslow\n' >news.en
printf 'tiefer Weg\nzäh\n' >news.de
echo 'flow' >web.en
echo 'Fluss' >web.de
printf '#version: 0.2\nl o\ne r</w>\nlo w\nt i\nti e\n' >codes
cat >run.yaml <<YAML
src_vocab: run/vocab
share_vocab: true
src_subword_model: codes
transforms: [bpe, prefix, filtertoolong]
data:
  news: {path_src: news.en, path_tgt: news.de, src_prefix: <de>, tgt_prefix: <en>, weight: 2}
  web: {path_src: web.en, path_tgt: web.de, src_prefix: <de>, tgt_prefix: <en>}
  valid: {path_src: web.en, path_tgt: web.de, src_prefix: <de>, tgt_prefix: <en>}
save_model: run/model
YAML
model=(-layers 1 -rnn_size 32 -word_vec_size 32 -optim adam -learning_rate 0.01 -dropout 0 -seed 1 -threads 1)
train=(train -config run.yaml "${model[@]}")

refused 1 'run build_vocab' "${train[@]}"
ok build_vocab -config run.yaml
ok "${train[@]}" -train_steps 1
holds err 'run/model.data.train_news.0.zst'
ok "${train[@]}" -train_steps 300
holds err 'it stays as it is'

# The model alone knows its tokenizer and its prefixes.
ok translate -model run/model_step_300.pt -src news.en -output pred
same_files pred news.de

echo 'Strom' >web.de
ok "${train[@]}" -train_steps 301 -train_from run/model_step_300.pt -save_model run/next -save_data run/model.data
holds err 'made from other text'
refused 1 'tokenizer differs' "${train[@]}" -train_from run/model_step_300.pt -save_model run/words -transforms prefix

# Release 1.2 names its corpora on the command line.
ok preprocess -train_src news.en web.en -train_tgt news.de web.de -train_ids news web -save_data two -subword_size 40
train=(train -data two "${model[@]}" -train_steps 300 -save_model pieces)
refused 2 'no corpus books; it has news, web' "${train[@]}" -data_ids books
refused 2 'one weight for each' "${train[@]}" -data_ids news web -data_weights 1 2 3
refused 2 '-src_vocab_size needs a data block' "${train[@]}" -src_vocab_size 9
ok "${train[@]}" -data_ids news web -data_weights 2 1
ok translate -model pieces_step_300.pt -src news.en -output pred
same_files pred news.de
