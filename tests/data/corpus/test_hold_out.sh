#!/usr/bin/env bash
# -valid_size and -test_size.
source tests/support/cli.sh

# Each source has two translations, the second under another case and punctuation.
seq 300 | awk '{ print "Line " $1 ".\tZeile " $1; later = later "line  " $1 "!\tReihe " $1 "\n" } END { printf "%s", later }' >pairs.tsv
split=(preprocess -train_corpus pairs.tsv -valid_size 30 -test_size 20 -threads 1)
ok "${split[@]}" -save_data data
holds err 'Held out 50 pairs, and dropped 50 others'
equal "$(lines_in data.valid.src) $(lines_in data.test.tgt) $(sort -u data.*.src | wc -l)" '30 20 50'
same_files <(cat data.*.src | tr -dc '0-9\n') <(cat data.*.tgt | tr -dc '0-9\n')

# The shards are those of the text without these sources.
cat data.*.src | tr -dc '0-9\n' >numbers
grep -vwFf numbers pairs.tsv >rest.tsv
ok preprocess -train_tsv rest.tsv -valid_src data.valid.src -valid_tgt data.valid.tgt -save_data manual -threads 1
same_files data.train.0.zst manual.train.0.zst
same_files data.valid.0.zst manual.valid.0.zst

# A run that was killed before its last files is completed.
mv data.test.src first.src
ok "${split[@]}" -save_data data
holds err 'it stays as it is'
same_files data.test.src first.src

refused 1 'add -overwrite' "${split[@]}" -save_data data -seed 2
same_files data.test.src first.src
ok "${split[@]}" -save_data data -seed 2 -overwrite
differ data.test.src first.src
ok "${split[@]}" -save_data larger -valid_size 60
same_files larger.test.src first.src
ok "${split[@]}" -save_data larger -test_size 0 -overwrite
holds err 'If -test_size wrote larger.test.src, do not score on it'
lacks err 'If -valid_size'

refused 2 'would take most of the 600 pairs' "${split[@]}" -save_data none -valid_size 200
refused 2 'one validation set' "${split[@]}" -save_data none -valid_tsv pairs.tsv
refused 2 'would replace this' preprocess -train_src data.valid.src -train_tgt data.valid.tgt -valid_size 1 -save_data data
refused 1 'is a pipe' preprocess -train_corpus - -valid_size 1 -save_data none <pairs.tsv
