#!/bin/bash
# The filters, and what is said of files that do not match.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

printf '%s\t%s\n' 'a b' 'x y' 'café' 'z' ' a  b' 'x y ' 'a' 'b x y' 'A b' 'x y' 'a b c d' 'z' 'held' 'out' \
    $'cafe\xcc\x81' 'z' 'held' 'in' 'a' '' 'a b' 'x y' >train.tsv
printf '%s\t%s\n' 'held' 'out' 'held' 'out' 'a b c d e' 'x' 'lonely' '' >valid.tsv
files=(preprocess -train_tsv train.tsv -valid_tsv valid.tsv -save_data data)

ok "${files[@]}"
holds err 'kept 9 of 11 pairs'
lacks err WARNING
filters=(-drop_duplicates -drop_valid_overlap -max_length_ratio 3)
for filter in -drop_duplicates -keep_valid_overlap -max_length_ratio=3; do
    refused 1 'made with other options' "${files[@]}" "$filter"
done
ok "${files[@]}" "${filters[@]}" -overwrite
for line in 'kept 5 of 11 pairs' 'dropped 3 that repeat an earlier pair (-drop_duplicates), the first at line 3' \
    'dropped 1 that the validation set has, the first at line 7' \
    'dropped 1 with sides of very different lengths (-max_length_ratio), the first at line 6' 'kept 3 of 4 pairs'; do
    holds err "$line"
done
sed -n '1p; 2p; 4p; 5p; 9p' train.tsv >kept.tsv
ok preprocess -train_tsv kept.tsv -save_data kept
holds err 'kept 5 of 5 pairs'
ok "${files[@]}" "${filters[@]}" -overwrite -fold_case
holds err 'kept 4 of 11 pairs'
refused 1 'kept.tsv: every pair was dropped' preprocess -train_tsv train.tsv kept.tsv -train_ids all again \
    -save_data bad -drop_duplicates
refused 2 'needs a validation set' preprocess -train_tsv train.tsv -save_data bad -drop_valid_overlap
refused 2 'at least 1' "${files[@]}" -max_length_ratio 0.5
refused 2 'exclude each other' "${files[@]}" -drop_valid_overlap -keep_valid_overlap
refused 2 '-drop_duplicates needs a data block' train -data data -save_model model -drop_duplicates

# With too little memory, some repeats stay and nothing else goes. The threads play no part.
seq 60000 | awk '{ print $1 % 251 "\t" $1 % 257 }' >once.tsv
cat once.tsv once.tsv >twice.tsv
for threads in 1 3; do
    ok preprocess -train_tsv twice.tsv -save_data "all$threads" -drop_duplicates -threads "$threads"
    holds err 'kept 60000 of 120000 pairs'
done
same_files all1.train.0.zst all3.train.0.zst
ok preprocess -train_tsv twice.tsv -save_data some -drop_duplicates -duplicates_memory 1
holds err 'holds the first 49152 different pairs'
holds err "kept $((120000 - 49152)) of 120000 pairs"

# Validation pairs are dropped from training wherever they stand, whatever the threads, and from a pipe too.
seq 110000 | awk '{ print $1 % 331 "\t" $1 % 337 }' >many.tsv
for threads in 1 3; do
    ok preprocess -train_tsv many.tsv -valid_tsv <(tail -n 1000 many.tsv) -save_data "leak$threads" -threads "$threads"
    holds err 'dropped 1000 that the validation set has, the first at line 109001'
done
sed -n 1001,2000p many.tsv >held.tsv
ok preprocess -train_tsv <(head -n 1050 many.tsv) -valid_tsv held.tsv -save_data piped
holds err 'kept 1000 of 1050 pairs'
ok preprocess -train_tsv <(head -n 1050 many.tsv) -valid_tsv held.tsv -save_data as_opennmt -keep_valid_overlap
holds err 'kept 1050 of 1050 pairs'
# A model that is tried on its own training text keeps that text.
sed -n 901,1900p many.tsv >same.tsv
ok preprocess -train_tsv same.tsv -valid_tsv held.tsv -save_data same
holds err '900 of the 1000 pairs of same.tsv are in the validation set too'
holds err 'kept 1000 of 1000 pairs'
ok preprocess -train_tsv same.tsv -valid_tsv held.tsv -save_data rest -drop_valid_overlap
holds err 'kept 100 of 1000 pairs'

# Translations whose lengths go with their sources'.
awk 'BEGIN {
    for (line = 1; line <= 2000; line++) {
        state = (state * 75 + 74) % 65537
        printf "%0*d\n", 10 + state % 90, 0 >"text.src"
        printf "%0*d\n", 12 + state % 90 * 1.2 + state % 7, 0 >"text.tgt"
    }
}'
# misaligned EDIT LINE SHIFT: the target, after that edit of sed's, is reported as out of step within 3 lines of LINE.
misaligned() {
    sed "$1" text.tgt >edited.tgt
    refused 1 'they seem to diverge near line' preprocess -train_src text.src -train_tgt edited.tgt -save_data bad
    read -r line fits < <(sed -nE 's/.*near line ([0-9]+) of .* matches line ([0-9]+) of.*/\1 \2/p' err)
    ((line >= $2 - 3 && line <= $2 + 3 && fits - line == $3)) || die "after $1: $(tail -n 1 err)"
}
misaligned 700d 700 1
holds err 'edited.tgt has 1999 lines, but text.src has 2000'
# Neither fault waits for slow work.
refused 1 'edited.tgt has 1999 lines' preprocess -train_src text.src -train_tgt edited.tgt -save_data bad -subword_size 300
lacks err 'target pieces'
refused 1 'edited.tgt has 1999 lines' preprocess -train_src text.src -train_tgt text.tgt -valid_src text.src \
    -valid_tgt edited.tgt -save_data bad
lacks err 'training data'
misaligned 1d 1 1
misaligned 1200p 1201 1
misaligned 300,799d 300 500
misaligned '400p; 900,905d' 401 -1
misaligned 1980d 1980 1
head -n 1500 text.tgt >edited.tgt
refused 1 'aligned until near the end of edited.tgt' score -pred edited.tgt -ref text.src
seq 1000 1500 >edited.tgt
refused 1 'has 2000; they must match' score -pred edited.tgt -ref text.src
