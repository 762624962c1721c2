#!/usr/bin/env bash
# Every option of OpenNMT-py's preprocess and build_vocab is implemented, has no effect on results, or is refused.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"
source "$root/tests/cmd/onmt_options.sh"

# Of P.vocab.zst only the sizes count, since its bytes would differ just by recording an option. A log has times in it.
observe() {
    sed -nE 's/.*(vocab size.*)/\1/p' err
    [[ ! -f result/log ]] || wc -l result/log
    (cd result && find . -type f ! -name '*.vocab.zst' ! -name log -exec cksum {} + | sort -k 3)
}

make_corpus train 600 1
make_corpus other 600 3
make_corpus valid 30 2
printf '%s\n' S1 S2 t1 >words
files=(-train_src train.src -train_tgt train.tgt -save_data result/d)

given preprocess "${files[@]}"
each implemented "-train_src other.src" "-train_tgt other.tgt" "-train_ids news" "-save_data result/other" \
    "-valid_src valid.src -valid_tgt valid.tgt" "-shard_size 100" -{src,tgt}"_vocab words" -{src,tgt}"_vocab_size 9" \
    "-vocab_size_multiple 64" -{src,tgt}"_words_min_frequency 5" -share_vocab -{src,tgt}"_seq_length 4" \
    -{src,tgt}"_seq_length_trunc 4" "-log_file result/log"
each no_effect "-num_threads 2" -lower "-report_every 10" "-data_type text" "-shuffle 0" "-max_shard_size 0" \
    "-subword_prefix @" -subword_prefix_is_joiner
each unsupported "-data_type img" -{train,valid}"_align words" -dynamic_dict "-features_vocabs_prefix f" "-shuffle 1" \
    "-max_shard_size 9" "-src_dir images" "-sample_rate 8000" \
    "-window hann" "-window_size 0.1" "-window_stride 0.1" "-image_channel_size 1"

given preprocess "${files[@]}" -valid_src valid.src -valid_tgt valid.tgt -src_seq_length 4
implemented -filter_valid
given preprocess "${files[@]}" -subword_size 30
no_effect -seed 5 # it only chooses among the lines of a corpus that is too large to learn from whole
given preprocess "${files[@]}" -log_file result/log
implemented -log_file_level ERROR

ok preprocess "${files[@]}" -save_data kept
refused 1 -overwrite preprocess "${files[@]}" -save_data kept -src_seq_length 4
ok preprocess "${files[@]}" -save_data kept -src_seq_length 4 -overwrite

cat >v3.yaml <<'YAML'
data:
  toy: {path_src: train.src, path_tgt: train.tgt}
save_data: result/d
src_vocab: result/src
tgt_vocab: result/tgt
YAML
printf '#version: 0.2\nS 1\nt 1\n' >codes
printf '#version: 0.2\nS 2\nt 2\n' >other-codes
make_pieces pieces S1 t1
make_pieces other-pieces S2 t2

given build_vocab -config v3.yaml
implemented -data "{toy: {path_src: valid.src, path_tgt: valid.tgt}}"
each implemented -{src,tgt}"_vocab result/other" -share_vocab "-n_sample 10" \
    "-transforms filtertoolong -src_seq_length 4"
each no_effect "-num_threads 2" "-vocab_sample_queue_size 1" "-seed 5" "-save_data result/elsewhere" \
    "-decoder_start_token </s>"
each unsupported -dump_samples -learn_subwords "-learn_subwords_size 100" "-default_specials <unk>"

given build_vocab -config v3.yaml -transforms bpe -{src,tgt}_subword_model=codes
each implemented -{src,tgt}"_subword_model other-codes"
given build_vocab -config v3.yaml -transforms sentencepiece -{src,tgt}_subword_model=pieces
each implemented -{src,tgt}"_subword_model other-pieces"
given build_vocab -config v3.yaml -transforms prefix
for side in src tgt; do
    implemented -data "{toy: {path_src: train.src, path_tgt: train.tgt, ${side}_prefix: tag}}"
done

echo >>train.src
echo t1 >>train.tgt
ok build_vocab -config v3.yaml -overwrite
refused 1 -overwrite build_vocab -config v3.yaml
refused 1 train.src build_vocab -config v3.yaml -overwrite -skip_empty_level error
