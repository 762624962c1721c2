#!/usr/bin/env bash
# OpenNMT-py's conf.json: several models, loaded on demand.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

mkdir available_models
cp "$trained"/{transformer,lstm}.pt available_models
echo damaged >available_models/damaged.pt
cat >available_models/conf.json <<'END'
{"models": [
    {"id": 100, "model": "transformer.pt", "load": true, "timeout": 0.01, "opt": {"n_best": 2, "replace_unk": false}},
    {"models": ["lstm.pt"], "opt": {"beam_size": 2, "gpu": -1, "batch_size": 0, "verbose": true}, "preprocess": []},
    {"model": "lstm.pt", "timeout": 0.2, "on_timeout": "unload", "opt": {},
     "tokenizer": {"type": "pyonmttok", "mode": "space", "params": {}}},
    {"model": "damaged.pt", "opt": {}}]}
END
loaded() {
    [[ $(curl -sS "$url/models" | grep -o '"loaded":[a-z]*' | cut -d : -f 2 | xargs) == "$1" ]]
}

launch "$(dirname "$FERRY")/onmt/onmt_server" --ip 127.0.0.1 --port 0 --url_root /mt/ \
    --config available_models/conf.json -max_length 9 -max_wait 999d
holds server.log '"replace_unk": false turns that flag off'
answers 200 /mt/models
equal "$(jq -c '[.[].model_id], .[0].opt, .[1].models' reply | xargs -d '\n')" \
    '[100,0,1,2] {"n_best":2,"replace_unk":false} ["./available_models/lstm.pt"]'
loaded "true false false false" || die "$(<reply)"

# However many ask, it is loaded once. Without an id, it is model 0.
ok translate -model "$trained/lstm.pt" -src few.en -beam_size 2 -max_length 9 -output expected
clients=()
for i in 1 2 3 4 5 6; do
    curl -sS --data-binary @few.en "$url/invocations" >"got$i" &
    clients+=($!)
done
translate -n_best 2 -max_length 9
answers 200 /mt/translate -d "$(as_items few.en 100)"
same_files pred.txt <(translations)
for i in 1 2 3 4 5 6; do
    await_exit "${clients[i - 1]}"
    same_files expected "got$i"
done
equal "$(metric model_loads_total)" 2

fails 404 "No such model '7'" /mt/translate -d '[{"src": "a", "id": 7}]'
fails 400 "different ids" /mt/translate -d '[{"src": "a", "id": 100}, {"src": "a", "id": 0}]'
fails 500 "damaged.pt" /mt/translate -d '[{"src": "a", "id": 2}]'
answers 200 '/invocations?id=1' -d 'a dog .'
await loaded "true true false false"
cp "$trained/lstm.pt" available_models/damaged.pt
answers 200 /mt/translate -d '[{"src": "a", "id": 2}]'

answers 200 /mt/unload_model/0
equal "$(<reply)" '{"model_id":0,"status":"ok"}'
answers 200 /mt/unload_model/0
holds reply '"status":"error"'
answers 200 /mt/to_cpu/100
fails 409 "runs on the CPU" /mt/to_gpu/100
loaded "true false false true" || die "the wrong models are loaded"
answers 200 /invocations --data-binary @few.en
same_files expected reply
stop

# With no option at all, the list is where OpenNMT-py looks for it; a YAML file is still one of options.
serve
stop
echo "model: $model" >options.yaml
serve -config options.yaml
loaded true || die "the list was used"
stop

# pyonmttok is the transform onmt_tokenize.
printf '#version: 0.2\nd o\ndo g</w>\nm a\nma n</w>\n' >available_models/codes
cat >tokenizer.json <<'END'
{"models": [{"model": "lstm.pt", "opt": {"max_length": 9}, "tokenizer": {
    "src": {"type": "pyonmttok", "mode": "aggressive", "params": {"bpe_model_path": "codes", "joiner_annotate": false}},
    "tgt": {"type": "pyonmttok", "mode": "space", "params": {"joiner_annotate": true, "joiner": "n"}}}}]}
END
ok translate -model "$trained/lstm.pt" -src - -max_length 9 -output tokenized -transforms onmt_tokenize \
    -src_subword_type bpe -src_subword_model available_models/codes -src_onmttok_kwargs "{mode: aggressive}" \
    -tgt_onmttok_kwargs "{mode: space, joiner_annotate: true, joiner: n}" <<<"a man,a dog."
ok translate -model "$trained/lstm.pt" -src - -max_length 9 -output untokenized <<<"a man,a dog."
! cmp -s tokenized untokenized || die "the tokenizer changes nothing"
serve -config tokenizer.json
answers 200 /invocations -d $'a man,a dog.\n'
same_files tokenized reply
stop

# bad STATUS TEXT ENTRY
bad() {
    echo "{\"models\": [$3]}" >bad.json
    refused "$1" "$2" serve -port 0 -m bad.json
}
lstm='"model": "lstm.pt"'
bad 2 'bad.json: model 1 of 1: "preprocess" is for Python' "{$lstm, \"preprocess\": [\"my.hook\"]}"
bad 2 '"postprocess" is for Python' "{$lstm, \"postprocess\": [\"my.hook\"]}"
bad 2 '"ct2_model" is not supported' "{$lstm, \"ct2_model\": \"folder\"}"
pyonmttok="$lstm, \"tokenizer\": {\"type\": \"pyonmttok\""
bad 2 'needs a "mode"' "{$pyonmttok}}"
bad 2 "mode is 'bold'" "{$pyonmttok, \"mode\": \"bold\"}}"
bad 2 'case_feature is not supported' "{$pyonmttok, \"mode\": \"space\", \"params\": {\"case_feature\": true}}}"
bad 1 "available_models/sp.model: No such file" "{$lstm, \"tokenizer\": {\"type\": \"sentencepiece\", \"model\": \"sp.model\"}}"
bad 2 "model 2 of 2: an earlier model has the id 0" "{$lstm}, {$lstm, \"id\": 0}"
bad 2 "did you mean -beam_size" "{$lstm, \"opt\": {\"beam_sise\": 2}}"
bad 2 "-attn_debug" "{$lstm, \"opt\": {\"attn_debug\": true}}"
bad 2 '"log_file" does not belong' "{$lstm, \"opt\": {\"log_file\": \"log\"}}"
bad 2 '"timeout" must be' "{$lstm, \"timeout\": \"60\"}"
bad 2 'it needs "model"' '{"opt": {}}'
bad 2 "bad.json:1: " "{$lstm},"
bad 2 "expected {" ""
bad 1 "absent.pt: No such file" '{"model": "absent.pt"}'
bad 1 "conf.json" '{"model": "conf.json", "load": true}'
refused 2 "leave out -model" serve -port 0 -c bad.json -model "$model"
rm -r available_models
refused 2 "-model is required" serve -port 0
