#!/bin/bash
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

printf 'z b a\nfar too long to keep\na lower\nlate\n' >news.en
printf 'y x\nq\nx b\nspät\n' >news.de
printf 'low@@ er\n' | tee web.en >web.de
printf '#version: 0.2\nl o\ne r</w>\nlo w\n' >codes
cat >words.yaml <<YAML
src_vocab: run/vocab.en
tgt_vocab: run/vocab.de
src_seq_length: 4
transforms: [filtertoolong]
data:
  news: {path_src: news.en, path_tgt: news.de, weight: 2}
  valid: {path_src: web.en, path_tgt: web.de}
YAML

counts() {
    tr '\t\n' '= ' <"$1"
}

# Ties stay as they were first seen, and a sample that ends on a dropped line goes on to the next.
ok build_vocab -config words.yaml -n_sample 2
equal "$(counts run/vocab.en)" 'a=2 z=1 b=1 lower=1 '
equal "$(counts run/vocab.de)" 'x=2 y=1 b=1 '
holds err 'Counters src: 4'
refused 1 'run/vocab.en: the file exists; add -overwrite' build_vocab -config words.yaml
ok build_vocab -config words.yaml -n_sample -1 -overwrite -share_vocab
equal "$(counts run/vocab.en)" 'b=2 a=2 x=2 z=1 lower=1 late=1 y=1 spät=1 '
holds err 'Counters after share:8'

# Each corpus has its own transforms, and their order counts.
with() {
    echo "{news: {path_src: news.en, path_tgt: news.de, $1}, web: {path_src: web.en, path_tgt: web.de, transforms: []}}"
}
pieces=(build_vocab -src_vocab src -tgt_vocab tgt -overwrite -src_subword_model codes -tgt_subword_model codes
    -src_seq_length 3)
ok "${pieces[@]}" -data "$(with 'transforms: [bpe, filtertoolong, prefix], src_prefix: <de>')"
equal "$(counts src)" '<de>=2 a=2 low@@=2 er=2 z=1 b=1 '
ok "${pieces[@]}" -data "$(with 'transforms: [prefix, filtertoolong, bpe], src_prefix: de')"
equal "$(counts src)" 'e=3 d@@=2 low@@=2 er=2 a=1 l@@=1 a@@=1 t@@=1 '

before=$(cksum src tgt)
refused 2 'the transform suffix is not supported' "${pieces[@]}" -data "$(with 'transforms: [suffix]')"
refused 2 'holds BPE codes; name the bpe transform' "${pieces[@]}" -data "$(with 'transforms: [sentencepiece]')"
refused 2 'exclude each other' "${pieces[@]}" -data "$(with 'transforms: [sentencepiece, bpe]')"
refused 2 'src_prefix needs the prefix transform' "${pieces[@]}" -data "$(with 'src_prefix: x')"
refused 2 'did you mean weight?' "${pieces[@]}" -data "$(with 'wieght: 2')"
refused 2 'path_align is not supported' "${pieces[@]}" -data "$(with 'path_align: x')"
refused 2 'weight must be a whole number' "${pieces[@]}" -data "$(with 'weight: 0.5')"
refused 2 'lacks path_tgt' "${pieces[@]}" -data '{news: {path_src: news.en}}'
refused 2 'no corpus to train on' "${pieces[@]}" -data '{valid: {path_src: news.en, path_tgt: news.de}}'
refused 2 'expected a data block' "${pieces[@]}" -data prefix
refused 2 '-tgt_vocab and -data name the same file' "${pieces[@]}" -data "$(with 'weight: 1')" -tgt_vocab web.de
refused 1 'No space left' "${pieces[@]}" -data "$(with 'weight: 1')" -tgt_vocab /dev/full
echo >>web.en
echo word >>web.de
refused 1 'line 2 is empty' "${pieces[@]}" -data "$(with 'weight: 1')" -skip_empty_level error
equal "$(cksum src tgt)" "$before"
