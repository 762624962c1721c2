#!/usr/bin/env bash
# What main does for every command: names, help, exit statuses, the log file, signals and failing output.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

ok version
grep -qE '^ferry [0-9]+\.[0-9]+\.[0-9]+$' out || die "no version: $(cat out)"
refused 2 'a command is needed'
refused 2 "unknown command 'trian'; did you mean train?" trian
refused 2 "unknown command 'nonsense'" help nonsense
refused 2 'did you mean -learning_rate?' train -lerning_rate 1
refused 2 '-data is required' train

ok help
mapfile -t commands < <(sed -nE 's/^  ([a-z_-]+( [a-z]+)?)  .*/\1/p' out | grep -v version)
equal "${commands[*]}" "clean preprocess build_vocab train translate serve replace-unk dict import dict learn dict lookup dict export score average release import export checkpoints plot metrics doctor"
for command in "${commands[@]}"; do
    read -ra words <<<"$command"
    ok help "${words[@]}"
    mv out by-topic
    ok "${words[@]}" --help
    same_files out by-topic
    holds out "ferry $command: "
done
ok replace_unk -h

for pair in preprocess:preprocess build_vocab:build_vocab train:train translate:translate average_models:average \
    release_model:release server:serve; do
    "$(dirname "$FERRY")/onmt/onmt_${pair%:*}" -h >out
    holds out "ferry ${pair#*:}: "
done

ok help -markdown
cmp -s out "$root/docs/options.md" || die "docs/options.md is out of date: run build/ferry help -markdown >docs/options.md"

# -save_config runs nothing, and its file stands in for the command line.
make_corpus train 50 1
ok preprocess -train_src train.src -train_tgt train.tgt -save_data "a set" -src_vocab_size 5 -save_config saved.yaml
[[ ! -e "a set.vocab.zst" ]] || die "-save_config ran the command"
ok preprocess -config saved.yaml -log_file logs/log
holds err " * src vocab size: 7."
equal "$(cut -d ' ' -f 3- logs/log)" "$(cut -d ' ' -f 3- err)"

# The log file is appended to, gets the closing error, and is never one of the other files.
refused 1 missing.src preprocess -config saved.yaml -train_src missing.src -log_file logs/log
holds logs/log " * src vocab size: 7."
holds logs/log "ERROR] missing.src"
ok preprocess -config saved.yaml -overwrite -log_file quiet -log_file_level WARNING
lacks quiet INFO
cp train.src before
refused 2 "-log_file and -train_src name the same file" preprocess -config saved.yaml -log_file ./train.src
refused 2 "-log_file and -data name the same file" train -data "{a: {path_src: train.src}}" -log_file train.src
refused 2 "-save_config and -train_src name the same file" preprocess -config saved.yaml -save_config train.src
same_files train.src before

printf 'rnn_size: 8\nhidden_size: 16\n' >both.yaml
ok train -config both.yaml -save_config -
equal "$(cat out)" "rnn_size: 16"
holds err "both.yaml:2: hidden_size is another name of rnn_size, so the value at both.yaml:1 is not used"

# status_of COMMAND...: runs it with the redirections of the call.
status_of() {
    status=0
    "$@" || status=$?
}

status_of "$FERRY" help >/dev/full 2>err
equal "$status" 1
holds err "No space left"
status_of "$FERRY" help >&- 2>err
equal "$status" 1

small_disk() (
    ulimit -f 1
    exec "$FERRY" train -data "a set" "${lstm[@]}" -train_steps 1 -save_model full/m
)
small_disk 2>&1 | cat >err && die "a checkpoint beyond the file size limit was no error"
holds err "File too large"
equal "$(ls -A full)" ""

# translate waits on a pipe with its output unfinished. A background job would inherit an ignored SIGINT.
ok train -data "a set" "${lstm[@]}" -train_steps 1 -save_model m
mkfifo pipe
start_translating() {
    exec 3<>pipe
    : >err
    "$@" "$FERRY" translate -model m_step_1.pt -src pipe -output stopped/pred 3>&- </dev/null >out 2>err &
    await_log $! err Translating
}

mkdir stopped
echo older >stopped/pred
for signal in INT TERM HUP PIPE; do
    start_translating env --default-signal
    kill -s "$signal" $!
    status_of await_exit $!
    equal "$status" $((128 + $(kill -l "$signal")))
    equal "$(ls -A stopped) $(cat stopped/pred)" "pred older"
done

start_translating nohup
kill -s HUP $!
echo "S1 S2" >&3
exec 3>&-
await_exit $! || die "under nohup, SIGHUP stopped translate"
lacks stopped/pred older
