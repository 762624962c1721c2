#!/usr/bin/env bash
# Configurations with the options that people's real ones for OpenNMT-py have. Each trains as it is written.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

make_corpus train 200 1
make_corpus valid 8 2
sed -i 's/ /, /; s/$/./' {train,valid}.{src,tgt}
make_pieces pieces ▁S ▁t ▁S1 ▁t1 10 11 , .
printf '#version: 0.2\n1 0</w>\n1 1</w>\n1 2</w>\n' >codes

# configure NAME: a small Transformer, with the lines of the input. Its corpus gets the transforms in $own, if any.
configure() {
    cat >"$1.yaml" <<YAML
data:
  corpus: {path_src: train.src, path_tgt: train.tgt${own:+, transforms: [$own]}}
  valid: {path_src: valid.src, path_tgt: valid.tgt}
save_model: $1
encoder_type: transformer
decoder_type: transformer
layers: 1
heads: 2
hidden_size: 16
word_vec_size: 16
transformer_ff: 16
batch_size: 64
train_steps: 6
valid_steps: 3
save_checkpoint_steps: 3
seed: 1
threads: 1
YAML
    cat >>"$1.yaml"
}

# resumes_exactly NAME: a run that stops in its first pass ends as NAME's did, with other threads too.
resumes_exactly() {
    ok train -config "$1.yaml" -save_model "$1.again" -train_steps 3
    ok train -config "$1.yaml" -save_model "$1.again" -threads 2
    holds err "continues from there"
    ok release -model "$1_step_6.pt" -output whole.pt
    ok release -model "$1.again_step_6.pt" -output resumed.pt
    same_files whole.pt resumed.pt
    rm whole.pt resumed.pt
}

configure slips <<<$'num_worker: 2\noptim: fusedadam\nnum_threads: 4\nvalid_metrics: [BLEU]\nscoring_debug: true\ndump_preds: a/b'
sed -i 's|^  corpus:|  opus://../Books:|' slips.yaml # Locomotive names corpora by their addresses
ok train -config slips.yaml -num_threads 1
equal "$(find . -name '*.train_*.0.zst' | grep -c '^./[^/]*[.]train_[0-9a-f]\{16\}[.]')" 1
holds err "unknown option num_worker; taking it for num_workers"
holds err "Adam without a schedule"
equal "$(grep -c '^PRED: ' a/b/preds.valid_step_3.txt)" 8
same_files <(sed -n 's/^SOURCE: //p' a/b/preds.valid_step_6.txt) valid.src
same_files <(sed -n 's/^REF: //p' a/b/preds.valid_step_6.txt) valid.tgt
refused 2 "unknown option -num_workerz" train -config slips.yaml -num_workerz 2
for key in learning_rat eps colour; do
    configure typo <<<"$key: 1"
    refused 2 "unknown option $key" train -config typo.yaml
done

own="tokenmask, tokendrop, onmt_tokenize" configure noise <<'YAML'
transforms: [onmt_tokenize]
src_subword_type: bpe
tgt_subword_type: bpe
src_subword_model: codes
tgt_subword_model: codes
src_subword_alpha: 0.3
src_onmttok_kwargs: "{'mode': 'aggressive', 'joiner_annotate': True, 'case_markup': True, 'lang': None}"
tgt_onmttok_kwargs: {mode: conservative, spacer_annotate: true, lang: de}
tokendrop_temperature: 0.5
optim: fusedadam
YAML
ok train -config noise.yaml
holds err "Augmenting with src_subword_alpha 0.3, tokendrop, tokenmask, tokendrop_temperature 0.5, tokenmask_temp"
resumes_exactly noise
refused 1 "another -tokendrop_temperature" train -config noise.yaml -train_steps 9 -tokendrop_temperature 2
ok translate -model noise_step_6.pt -src valid.src -tgt valid.tgt -output pred -verbose -threads 1 -max_length 9
holds out "GOLD 1: $(head -n 1 valid.tgt)"
lacks pred ▁
ok translate -model noise_step_6.pt -src - -output - -threads 1 -max_length 9 <<<"S, S."
lacks out S # with case markup the vocabulary has no capitals, and yet they are not copied as unknown
ok translate -model noise_step_6.pt -src - -output - -threads 1 -max_length 9 <<<"S1 _ S2."
holds out _ # only the names of the case markup have this character
refused 2 "lang is not supported" train -config noise.yaml -src_onmttok_kwargs "{mode: char, case_markup: true, lang: tr}"
for setting in segment_alphabet_change case_feature; do
    refused 2 "$setting is not supported" train -config noise.yaml -src_onmttok_kwargs "{mode: char, $setting: true}"
done
refused 2 "did you mean joiner_annotate" train -config noise.yaml -src_onmttok_kwargs "{mode: char, joiner_anotate: 1}"

configure sampled <<'YAML'
transforms: [onmt_tokenize, switchout, filtertoolong]
src_subword_type: sentencepiece
src_subword_model: pieces
share_vocab: true
src_vocab: sampled.vocab
subword_nbest: 64
subword_alpha: 0.1
max_relative_positions: 3
optim: adam
YAML
ok build_vocab -config sampled.yaml -n_sample -1
ok train -config sampled.yaml
holds err "src_subword_nbest 64, tgt_subword_nbest 64"
resumes_exactly sampled
ok release -model sampled_step_6.pt -output sampled.int8 -quantization int8
ok translate -model sampled.int8 -src valid.src -output pred -threads 1 -max_length 9 -overwrite
equal "$(lines_in pred)" 8

# Validation sees no noise: with weights that do not move, its perplexity is the same.
ok preprocess -train_src train.src -train_tgt train.tgt -valid_src valid.src -valid_tgt valid.tgt -save_data words
still=(train -data words "${lstm[@]}" -learning_rate 0 -train_steps 1 -valid_steps 1)
ok "${still[@]}" -save_model plain
grep -o 'Validation perplexity.*' err >expected
ok "${still[@]}" -save_model dropped -transforms tokendrop -subword_alpha 0.1
same_files <(grep -o 'Validation perplexity.*' err) expected
holds err "subwords are not sampled: it has no subword model"
ok "${still[@]}" -save_model further -train_from dropped_step_1.pt -train_steps 2
holds err "Augmenting with tokendrop"
