#!/usr/bin/env bash
# Started as SageMaker starts an endpoint.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

mkdir -p ml/model
# The variables of the test rig are not serve's options.
unset "${!FERRY_@}"
export FERRY_SAGEMAKER_ROOT=$PWD/ml FERRY_IP=127.0.0.1 SAGEMAKER_BIND_TO_PORT=0
refused 2 "holds no .pt or .ferry file" serve
cp "$model" ml/model/model.pt
sqlite3 ml/model/words.db "CREATE TABLE words (en, de); INSERT INTO words VALUES ('zorbly', 'zörblich')"
refused 2 "words.db: set FERRY_SRC_LANG" serve
mv ml/model/{words,en-de}.db
FERRY_BEAM_SISE=2 refused 2 "FERRY_BEAM_SISE: serve has no option -beam_sise" serve
FERRY_MARK=maybe refused 2 "FERRY_MARK: expected true or false" serve

# What it would bind, without binding it.
(unset FERRY_IP SAGEMAKER_BIND_TO_PORT && FERRY_SAVE_CONFIG=$PWD/plan.yaml ok serve)
equal "$(grep -E '^(ip|port|max_body):' plan.yaml | xargs)" "ip: 0.0.0.0 port: 8080 max_body: 6291456"
FERRY_MOUNT_TABLE=/proc/self/mounts FERRY_SAVE_CONFIG=$PWD/other.yaml ok serve
SAGEMAKER_BATCH=true FERRY_SAVE_CONFIG=$PWD/batch.yaml ok serve
holds batch.yaml "max_sentences: 1048576"

echo 'a man in a zorbly shirt .' >>few.en
translate -dict ml/model/en-de.db -src_lang en -tgt_lang de -beam_size 2 -mark
holds pred.txt "[zörblich]"
FERRY_BEAM_SIZE=2 FERRY_BATCH_SIZE=30 FERRY_MARK=True FERRY_TRANSLIT=false launch "$FERRY" serve
holds server.log "set a target of 21"
answers 200 /ping
answers 200 /ping -X POST
answers 200 /execution-parameters
holds reply MULTI_RECORD
answers 200 /invocations --data-binary @few.en -H 'Content-Type: text/csv'
same_files pred.txt reply
answers 200 /invocations -d "$(as_items few.en)" -H 'Content-Type: application/json'
same_files pred.txt <(translations)
stop

cp "$trained/lstm.pt" ml/model
refused 2 "holds both lstm.pt and model.pt; name one in FERRY_MODEL" serve
FERRY_MODEL=lstm.pt launch "$FERRY" serve
answers 200 /models
holds reply '["lstm.pt"]'
stop
echo '{"models_root": ".", "models": [{"model": "model.pt"}, {"model": "lstm.pt"}]}' >ml/model/conf.json
launch "$FERRY" serve
answers 200 '/invocations?id=1' -d 'a dog .'
stop
