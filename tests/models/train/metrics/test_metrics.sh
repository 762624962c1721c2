#!/usr/bin/env bash
# The metrics of train say what its log says, and no fault of theirs ends a run.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

make_toy_data
run=(train -data toy "${lstm[@]}" -batch_size 8 -train_steps 6 -report_every 2 -valid_steps 3 -keep_checkpoint 0)

# agree FILE PATTERN LOG_PATTERN: the numbers in FILE round to those in the log.
agree() {
    paste <(sed -nE "s/.*$2.*/\\1/p" "$1") <(sed -nE "s/.*$3.*/\\1/p" err) >pairs
    awk '{ split($2, parts, "."); gap = ($1 - $2) * 10 ^ length(parts[2]) }
        NF != 2 || gap > 0.501 || gap < -0.501 { wrong = 1 }
        END { exit wrong || NR < 2 }' pairs || die "$2 is not the log's $3: $(cat pairs)"
}

# all_agree FILE PATTERN_OF: PATTERN_OF NAME prints the pattern for that metric.
all_agree() {
    agree "$1" "$($2 train_loss)" 'xent: ([0-9.]+)'
    agree "$1" "$($2 train_perplexity)" 'ppl: +([0-9.]+)'
    agree "$1" "$($2 train_accuracy)" 'acc: +([0-9.]+)'
    agree "$1" "$($2 learning_rate)" 'lr: ([0-9.]+)'
    agree "$1" "$($2 source_tokens_per_second)" '; +([0-9]+)\/ *[0-9]+ tok'
    agree "$1" "$($2 target_tokens_per_second)" '\/ *([0-9]+) tok'
    agree "$1" "$($2 valid_perplexity)" 'Validation perplexity: (.+)'
    agree "$1" "$($2 valid_accuracy)" 'Validation accuracy: (.+)'
}

printed_pattern() {
    sed -nE "s/.*\"Name\": \"$1\", \"Regex\": \"(.*)\".*/\\1/p" definitions
}

json_pattern() {
    echo "\"$1\":([-+0-9.e]+)"
}

ok metrics
mv out definitions
ok "${run[@]}"
[[ ! -s out && ! -e runs ]] || die "metrics were written unasked"

ok "${run[@]}" -metrics_format sagemaker
all_agree out printed_pattern
equal "$(cut -d ';' -f 1 out | xargs)" "step=2 step=3 step=4 step=6 step=6"

ok "${run[@]}" -metrics_format emf -metrics_log_group group -metrics_namespace space -save_model runs/en-de
all_agree out json_pattern
holds out '"LogGroupName":"group","CloudWatchMetrics":[{"Namespace":"space"'
holds out '"Run":"en-de"'

ok "${run[@]}" -metrics_file new/folder/metrics -valid_metrics BLEU
all_agree new/folder/metrics json_pattern
equal "$(grep -c valid_bleu new/folder/metrics)" 2
[[ ! -s out ]] || die "-metrics_file also wrote to stdout"

# A resumed run appends to its lines, and adds a file to its own folder of events. Another run gets another folder.
resumable=("${run[@]}" -keep_checkpoint -1 -save_model kept/m -metrics_file kept/metrics -tensorboard)
ok "${resumable[@]}"
ok "${resumable[@]}" -train_steps 8
equal "$(sed -nE 's/.*"start".*"step":([0-9]+).*/\1/p' kept/metrics | xargs)" "0 6"
equal "$(cut -d , -f 2 kept/metrics | uniq | wc -l)" 1
events=(runs/onmt/m-*/events.out.tfevents.*)
equal "${#events[@]} ${events[0]%/*}" "2 ${events[1]%/*}"
holds "${events[0]}" valid/ppl
holds "${events[1]}" progress/xent
ok "${resumable[@]}" -seed 2 -save_model other/m
equal "$(find runs/onmt -mindepth 1 -type d | wc -l)" 2

survived() {
    holds err "Step  6/"
    holds err "$1"
    equal "$(grep -c 'the work goes on' err)" "$2"
}

ok "${run[@]}" -metrics_file /dev/full
survived "No space left" 1
mkfifo pipe
# shellcheck disable=SC2094 # the pipe is opened for reading only so that opening it for writing does not wait
"$FERRY" "${run[@]}" -metrics_format jsonl 3<>pipe >pipe 3<&- 2>err || die "a closed pipe ended the run"
survived "Broken pipe" 1
ok "${run[@]}" -metrics_file pipe
survived "pipe does not respond" 0

cp train.src before
refused 1 "Not a directory" "${run[@]}" -metrics_file train.src/metrics
refused 1 "Not a directory" "${run[@]}" -tensorboard -tensorboard_log_dir train.src
lacks err "Step "
refused 2 "-metrics_file and -log_file name the same file" "${run[@]}" -metrics_file log -log_file log
refused 2 "other than none" "${run[@]}" -metrics_file metrics -metrics_format none
refused 2 "need -metrics_format emf" "${run[@]}" -metrics_log_group group
refused 2 "-metrics_namespace: namespaces under AWS/" "${run[@]}" -metrics_format emf -metrics_namespace AWS/EC2
refused 2 "give a -metrics_run other than 'modèle'" "${run[@]}" -metrics_format emf -save_model modèle
same_files train.src before
