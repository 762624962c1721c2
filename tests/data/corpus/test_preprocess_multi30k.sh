#!/bin/bash
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
need_shared

text=$shared/data/multi30k/tok
ok preprocess -train_src "$text/train.en" -train_tgt "$text/train.de" -valid_src "$text/val.en" \
    -valid_tgt "$text/val.de" -save_data words
holds err 'kept 29000 of 29000 pairs'
bytes=$(cat words.* | wc -c)
((bytes <= 1100000)) || die "the data set takes $bytes bytes"

ok preprocess -train_src "$text/val.en" -train_tgt "$text/val.de" -save_data fixed \
    -vocab_from "$shared/fixtures/transformer.pt"
holds err ' * src vocab size: 1502.'
holds err ' * tgt vocab size: 1504.'
