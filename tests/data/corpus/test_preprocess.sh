#!/bin/bash
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

generate() {
    awk -v seed="$1" 'BEGIN {
        srand(seed)
        for (line = 0; line < 12000; line++) {
            for (words = 1 + int(rand() * 9); words > 1; words--) printf "W%d ", exp(rand() * 7)
            print "end."
        }
    }'
}
generate 1 >big.en
generate 2 >big.de
printf 'The cat\n\nthe cat sat down\nthe dog\nthe cat\n' >small.en
printf 'Die Katze\nleer\ndie Katze sitzt\nder Hund bellt laut\ndie Katze\n' >small.de
big=(preprocess -train_src big.en -train_tgt big.de -shard_size 5000)
small=(preprocess -train_src small.en -train_tgt small.de)

# The log, and what was dropped.
ok "${small[@]}" -valid_src small.en -valid_tgt small.de -save_data 'my data' -src_seq_length 3 -tgt_seq_length 3 \
    -share_vocab --lower
for line in '-lower does nothing' 'Building shard 0.' ' * saving 0th train data shard to my data.train.0.zst.' \
    'kept 2 of 5 pairs' 'dropped 1 with an empty side, the first at line 2' \
    'dropped 1 with a source of more than 3 tokens' 'dropped 1 with a target of more than 3 tokens' \
    ' * src vocab size: 5.' ' * tgt vocab size: 7.' ' * merged vocab size: 10.' 'kept 4 of 5 pairs' \
    'validation set: 30.00% of the source, 45.45% of the target'; do
    holds err "$line"
done
zstd -tq 'my data'.{train.0,valid.0,vocab}.zst || die "zstd does not accept the files"
ok "${small[@]}" -save_data cut -fold_case -src_seq_length_trunc 2 -src_seq_length 2 -valid_src small.en \
    -valid_tgt small.de -filter_valid
equal "$(grep -c 'kept 4 of 5 pairs' err)" 2
holds err ' * src vocab size: 5.'
ok "${small[@]}" -save_data reused -src_vocab cut.vocab.zst
holds err 'training set: 0.00% of the source, 0.00% of the target'
holds err ' * src vocab size: 5.'
ok "${small[@]}" -save_data shared -share_vocab -src_vocab_size 3 -tgt_vocab_size 3 -tgt_words_min_frequency 2
holds err '-tgt_words_min_frequency does not apply: with -share_vocab, -src_words_min_frequency'
lacks err '-tgt_vocab_size'

# The result depends on neither the threads nor how the text was saved.
for pieces in 0 300; do
    ok "${big[@]}" -save_data one -threads 1 -subword_size "$pieces" -overwrite
    sed 's/$/\r/' big.en | gzip >windows.en
    { printf '\xef\xbb\xbf'; head -c -1 big.de; } | zstd -q >windows.de
    ok "${big[@]}" -train_src windows.en -train_tgt windows.de -save_data many -num_threads 5 -subword_size "$pieces" -overwrite
    for file in train.{0,1,2}.zst {align,vocab}.zst; do same_files "one.$file" "many.$file"; done
done
ok "${big[@]}" -save_data many -subword_size 300 -share_vocab -overwrite
size=$(sed -n 's/.*merged vocab size: \([0-9]*\)\./\1/p' err)
((size > 200 && size <= 304)) || die "$size joint pieces"

# A second run.
ok "${big[@]}" -save_data data
sums=$(cksum data.*)
ok "${big[@]}" -save_data data -threads 3 -train_src <(cat big.en)
holds err 'it stays as it is'
refused 1 'made with other options; add -overwrite' "${big[@]}" -save_data data -src_vocab_size 9
refused 1 'made from other text; add -overwrite' "${big[@]}" -save_data data -train_src <(sed '9999s/end/END/' big.en)

# A replacement that fails or is stopped harms nothing.
refused 1 'has 11000 lines, but big.de has 12000' "${big[@]}" -save_data data -overwrite -train_src <(tail -n 11000 big.en)
refused 1 'line 12000: invalid UTF-8' "${big[@]}" -save_data data -overwrite -train_src <(sed '$s/end/\xe9/' big.en)
(ulimit -f 8 && refused 1 'data.train.0.zst: cannot write: File too large' "${big[@]}" -save_data data -overwrite -fold_case)
mkfifo slow
: >err
"$FERRY" "${big[@]}" -save_data data -overwrite -train_src slow -threads 1 2>err &
exec 3<>slow
timeout "$wait_limit" cat big.en >&3
await_log $! err 'Building shard 0'
kill -TERM $!
await_exit $! && die "a stopped run succeeded"
exec 3>&-
equal "$(cksum data.*)" "$sums"

printf 'x' | dd of=data.train.1.zst bs=1 seek=100 conv=notrunc status=none
printf 'y' | dd of=data.train.1.zst bs=1 seek=101 conv=notrunc status=none
refused 1 'data.train.1.zst: the shard is damaged' "${big[@]}" -save_data data -train_src <(cat big.en)
refused 1 'made with other options' "${big[@]}" -save_data data -src_vocab_size 9
ok "${big[@]}" -save_data data
equal "$(cksum data.*)" "$sums"
ok "${small[@]}" -save_data data -overwrite
equal "$(echo data.*)" 'data.align.zst data.train.0.zst data.vocab.zst'

# Several corpora, and given subwords.
printf '#version: 0.2\nt h\nth e</w>\n' >codes
ok preprocess -train_src small.en big.en -train_tgt small.de big.de -train_ids news web -save_data two \
    -src_subword_model codes -share_vocab
equal "$(echo two.*)" 'two.align.zst two.train_news.0.zst two.train_web.0.zst two.vocab.zst'
zstd -dcq two.vocab.zst >plain
holds plain 'K@@'

small+=(-save_data bad)
: >empty
echo 'the￨DET cat￨N' >features
refused 2 'valid_src lacks its dash' preprocess -train_src small.en -train_tgt small.de valid_src small.en \
    -valid_tgt small.de -save_data bad
refused 1 'absent: No such file' "${small[@]}" -valid_src absent -valid_tgt small.de
refused 1 'absent/data.vocab.zst: cannot write' "${small[@]}" -save_data absent/data
refused 1 'the files are empty' "${small[@]}" -train_src empty -train_tgt empty
refused 1 'raise -src_seq_length' "${small[@]}" -src_seq_length 1
refused 1 'word features' "${small[@]}" -train_src features
refused 1 'small.en: not a SentencePiece model' "${small[@]}" -src_subword_model small.en
refused 1 'raise -subword_size' "${small[@]}" -subword_size 3
refused 1 'is a pipe' "${small[@]}" -subword_size 50 -train_src <(cat small.en)
refused 2 'go together' "${small[@]}" -valid_src small.en
refused 2 '-train_ids needs one name' "${small[@]}" -train_src small.en small.en -train_tgt small.de small.de
refused 2 'no control characters' "${small[@]}" -train_ids $'a\tb'
refused 2 '-vocab_from MODEL' "${small[@]}" -src_vocab old.vocab.pt
refused 2 'copy attention' "${small[@]}" -dynamic_dict
equal "$(echo bad*)" 'bad*'

zstd -q small.de -o own.train.1.zst
refused 2 'own.train.1.zst: a shard would replace this text' "${small[@]}" -train_tgt own.train.1.zst -save_data ./own \
    -shard_size 2 -overwrite
zstd -dcq own.train.1.zst | same_files - small.de
