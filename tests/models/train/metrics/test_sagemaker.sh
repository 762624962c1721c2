#!/usr/bin/env bash
# `ferry train` with no flags, in a folder laid out as SageMaker lays out /opt/ml.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

make_toy_data
export FERRY_SAGEMAKER_ROOT=ml
refused 2 "-data is required" train

# job HYPERPARAMETERS: a new instance, with the text in its channels and the checkpoints of the last one.
job() {
    rm -rf ml/input ml/output ml/model
    mkdir -p ml/input/config ml/input/data/{train,validation} ml/{output,model,checkpoints}
    cp train.{src,tgt} ml/input/data/train
    cp valid.{src,tgt} ml/input/data/validation
    echo '{"train": {"TrainingInputMode": "File"}, "validation": {}}' >ml/input/config/inputdataconfig.json
    echo '{"current_host": "algo-1", "hosts": ["algo-1"]}' >ml/input/config/resourceconfig.json
    echo "{\"LocalPath\": \"$PWD/ml/checkpoints/\"}" >ml/input/config/checkpointconfig.json
    echo '{"layers": "1", "rnn_size": "16", "word_vec_size": "16", "seed": "1", "threads": "1", "batch_size": "8",
        "report_every": "2", "valid_steps": "2", "train_steps": "4"'"${1:+, $1}}" >ml/input/config/hyperparameters.json
}

new_job() {
    rm -rf ml/checkpoints
    job "$@"
}

released_is() {
    ok release -model "$1" -output expected.pt
    same_files ml/model/model.pt expected.pt
    [[ ! -e ml/output/failure ]] || die "there is a failure file: $(cat ml/output/failure)"
}

fails() {
    refused "$@" train
    holds ml/output/failure "$2"
    equal "$(ls ml/model)" ""
}

# Hyperparameters, in each of the SDK's spellings, give the model that the same options give on a command line.
training='"optim": "\"adam\"", "learning_rate": 0.01,
    "dropout": "[0.3, 0.1]", "dropout_steps": "0 2", "valid_metrics": "['"'BLEU'"']", "position_encoding": "false",
    "train_from": "None", "sagemaker_program": "\"x.py\"", "_tuning_objective_metric": "valid_loss"'
spellings=$training', "share_vocab": "True", "src_words_min_frequency": "5"'
plain=(train -data toy "${lstm[@]}" -batch_size 8 -optim adam -learning_rate 0.01 -dropout 0.3 0.1 -dropout_steps 0 2)
ok "${plain[@]}" -train_steps 8 -save_checkpoint_steps 4 -save_model plain
new_job "$spellings"
ok train
holds out "step=4; train_loss="
holds out " valid_bleu="
holds ml/output/data/train.log "Step  4/"
lacks err WARNING
released_is plain_step_4.pt

# The next instance resumes among the uploader's markers, and does not preprocess again.
for file in ml/checkpoints/*; do
    touch "$file".sagemaker-upload{ing,ed}
done
touch ml/checkpoints/model_step_6.pt.sagemaker-uploading
job "$spellings"', "train_steps": "8"'
ok train
holds err "it stays as it is"
holds err "Loading checkpoint from $(pwd -P)/ml/checkpoints/model_step_4.pt"
released_is plain_step_8.pt

# A finished job releases its model again, even if a shard never arrived.
rm ml/checkpoints/data.train.0.zst
job "$spellings"', "train_steps": "8"'
ok train
holds err "Making the shards again"
holds err "Nothing is left to do"
released_is plain_step_8.pt

# SIGTERM leaves a model and no failure. Where namespaces are allowed, ferry is process 1, as in a container.
as_init=(unshare --user --map-root-user --pid --fork --mount --mount-proc)
"${as_init[@]}" true 2>/dev/null || as_init=()
new_job '"train_steps": "0"'
: >out
"${as_init[@]}" "$FERRY" train >out 2>err &
await_log $! out step=2
trainer=$!
((${#as_init[@]} == 0)) || trainer=$(grep -ls "^PPid:.$!\$" /proc/[0-9]*/status | cut -d / -f 3 || true)
kill -s TERM "$trainer"
status=0
await_exit $! || status=$?
equal "$status" 143
released_is "$(printf '%s\n' ml/checkpoints/model_step_*.pt | sort -V | tail -n 1)"

# A rate this high makes the first validation the best.
new_job '"keep_best": "1", "learning_rate": "30", "max_grad_norm": "0", "valid_steps": "1"'
ok train
best=$(sed -nE 's/step=([0-9]+);.* valid_perplexity=([^;]+);.*/\2 \1/p' out | sort -s -g -k 1,1 | awk 'NR == 1 { print $2 }')
((best < 4)) || die "the last validation is the best, so this shows nothing"
released_is "ml/checkpoints/model_step_$best.pt"
rm "ml/checkpoints/model_step_$best.pt"
ok train
holds err "The best checkpoint, of step $best, is missing"
released_is ml/checkpoints/model_step_4.pt

# So does early stopping release the best, and not the step that it stopped at.
new_job '"early_stopping": "9", "learning_rate": "30", "max_grad_norm": "0", "valid_steps": "1"'
ok train
released_is "ml/checkpoints/model_step_$best.pt"

# Fine-tuning that only does harm releases the original, whatever its step.
new_job '"train_from": "'"$PWD"'/plain_step_8.pt", "reset_optim": "all", "learning_rate": "0.04", "valid_steps": "4"'
for side in src tgt; do
    awk '{ for (i = 1; i <= 12; i++) printf "%s ", $1; print "" }' <(head -n 1 train.$side) >ml/input/data/train/train.$side
done
ok train
holds err "The result is worse than the original"
released_is plain_step_8.pt

# A preset keeps the best without being asked.
new_job '"preset": "tiny", "optim": "sgd", "learning_rate": "3", "valid_steps": "1", "position_encoding": "False"'
ok train
equal "$(grep -c -- '-preset tiny chose' err)" 1
lacks err -position_encoding
best=$(sed -n 's/.*the best checkpoint: -model //p' err)
[[ $best != *_step_4.pt ]] || die "the last validation is the best, so this shows nothing"
released_is "$best"

# Other ways to give the data: files by language, shards, and a configuration with a data block.
new_job '"src_lang": "en", "tgt_lang": "de", "tensorboard": "true", "metrics_file": "metrics.jsonl"'
for file in ml/input/data/*/*.src; do
    gzip <"$file" >"${file%.src}.de-en.en.gz"
    mv "${file%.src}.tgt" "${file%.src}.de-en.de"
done
ok train
holds ml/output/data/preprocess.yaml '"valid_src": "validation/valid.de-en.en.gz"'
holds ml/output/data/metrics.jsonl valid_loss
holds ml/output/data/tensorboard/*/events.* progress/ppl

new_job "$training"
cp toy.*.zst ml/input/data/train
rm ml/input/config/checkpointconfig.json
ok train
holds err "no checkpoint configuration"
holds err "The channel validation is not used"
released_is plain_step_4.pt

new_job '"config": "train/run.yaml"'
printf 'data:\n  a: {path_src: train/train.src, path_tgt: train/train.tgt}\ntrain_steps: 2\nlabel_smoothing: 0.1\n' \
    >ml/input/data/train/run.yaml
ok train
holds ml/output/data/train.yaml '"label_smoothing": "0.1"'
released_is ml/checkpoints/model_step_4.pt

# Each failure is explained in the failure file. Those of train's options come before any preprocessing.
new_job '"lerning_rate": "1"'
fails 2 "did you mean learning_rate?"
job '"max_time": "5"'
fails 2 "-max_time"
job '"store_timeout": "0"'
fails 2 "-store_timeout must be above 0"
job '"metrics_namespace": "mine"'
fails 2 "need -metrics_format emf"
job '"train_from": "missing.pt", "subword_size": "50"'
fails 1 "missing.pt: No such file"
job '"encoder_type": "transformer", "decoder_type": "transformer", "heads": "3"'
fails 2 "-heads 3 does not divide"
equal "$(ls ml/checkpoints)" ""
job '"dropout": "[0.1"'
fails 2 "the hyperparameter dropout"
job '"data": "train/toy", "subword_size": "50"'
fails 2 "subword_size is for preprocess"
job '"overwrite": "true"'
fails 2 "at every restart"
job '"keep_checkpoint": "0"'
fails 2 "would leave no model"
job '"src_lang": "fr"'
fails 2 "no file in the channel train ends in .fr"
job
cp train.src ml/input/data/train/src-more.txt
fails 2 "both train/src-more.txt and train/train.src could be train_src"
job
echo extra >>ml/input/data/train/train.tgt
fails 1 train.tgt
job
rm -r ml/input/data/train
fails 2 "no channel named train"
job
echo '{"hosts": ["algo-1", "algo-2"]}' >ml/input/config/resourceconfig.json
fails 2 "2 instances"
job
echo '{"train": {"TrainingInputMode": "Pipe"}}' >ml/input/config/inputdataconfig.json
fails 2 "Pipe mode"
job '"layers'
fails 1 "hyperparameters.json:2"
