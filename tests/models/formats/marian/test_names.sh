#!/usr/bin/env bash
# hf:OWNER/MODEL, or a folder, wherever a model is named.
source tests/models/formats/marian/marian.sh
source "$root/tests/models/formats/marian/hub.sh"
source "$root/tests/cmd/serve/server.sh"

mkdir hub
for model in safe sharded odd; do
    cp -r "$fixture/stand-in" "hub/$model"
done
printf -- '---\nlanguage:\n- en\nlicense: cc-by-4.0\n---\nlicense: other\n' >hub/safe/README.md
sed -i 's/"swish"/"mish"/' hub/odd/config.json

# shard NAME CONDITION: a safetensors file with those of the stand-in's tensors whose name meets the condition.
shard() {
    local whole=$fixture/stand-in/model.safetensors size header
    size=$(od -An -tu8 -N8 "$whole")
    header=$(dd if="$whole" bs=1 skip=8 count=$((size)) status=none |
        jq -c "del(.__metadata__) | with_entries(select(.key | $2))")
    { head -c 8 "$whole" && printf '%-*s' $((size)) "$header" && tail -c +$((size + 9)) "$whole"; } >"hub/sharded/$1"
    jq --arg file "$1" 'map_values($file)' <<<"$header"
}
rm hub/sharded/model.safetensors
{ shard one.safetensors 'test("encoder")' && shard two.safetensors 'test("encoder") | not'; } |
    jq -s '{weight_map: add}' >hub/sharded/model.safetensors.index.json
for model in safe sharded odd; do
    publish "$model"
done
start_hub

answers_as_transformers "$fixture/stand-in"
answers_as_transformers hf:us/safe
holds err "The licence of us/safe is cc-by-4.0"
snapshot=$(echo home/hub/models--us--safe/snapshots/*)

# A second run makes no request: this answer would be used up.
echo "500 Retry-After: 0" >hub/HEAD-config.json
for name in hf:us/safe hf:us/safe@main "hf:us/safe@${snapshot##*/}"; do
    answers_as_transformers "$name"
    lacks err licence
done
holds hub/HEAD-config.json 500
rm hub/HEAD-config.json

# What the cache lacks is fetched, and so is what the Python client may have left out.
rm "$snapshot/vocab.json"
answers_as_transformers hf:us/safe
rm -r "$snapshot/generation_config.json" home/hub/models--us--safe/.ferry
: >hub/log
answers_as_transformers hf:us/safe
equal "$(<hub/log)" "GET safe/generation_config.json 0"

answers_as_transformers hf:us/sharded@refs/pr/3
holds err "The licence of us/sharded is not stated"
rm home/hub/models--us--sharded/snapshots/*/two.safetensors
HF_HUB_OFFLINE=1 refused 1 "HF_HUB_OFFLINE forbids" translate -model hf:us/sharded@refs/pr/3 -src src
ok import hf:us/sharded@refs/pr/3
answers_as_transformers sharded.pt
refused 2 "leave out -revision" import hf:us/sharded@main -revision v2

# Tensors beyond 4 GB, in a sparse file.
cp -r "$fixture/stand-in" large
size=$(od -An -tu8 -N8 large/model.safetensors)
gap=$((5 << 30))
header=$(dd if=large/model.safetensors bs=1 skip=8 count=$((size)) status=none |
    jq -c "del(.__metadata__) | .[].data_offsets[] += $gap")
printf '\0\0\1\0\0\0\0\0%-65536s' "$header" >large/model.safetensors
truncate -s "+$gap" large/model.safetensors
tail -c +$((size + 9)) "$fixture/stand-in/model.safetensors" >>large/model.safetensors
answers_as_transformers large

cp -r hub/sharded broken
rm broken/two.safetensors
refused 1 "broken/two.safetensors: No such file" translate -model broken -src src
sed -i 's|"two|"../hub/sharded/two|' broken/model.safetensors.index.json
refused 1 "names no file of this folder" translate -model broken -src src
refused 1 "hub: is a folder, and has no config.json" translate -model hub -src src

: >hub/log
refused 1 'activation_function is "mish"' translate -model hf:us/odd -src src
lacks hub/log safetensors
refused 1 "us/absent is no model that the hub gives out" translate -model hf:us/absent -src src
for name in hf: hf:safe hf:us/../safe hf:us/safe@ hf:us/safe@../x; do
    refused 2 "hf:OWNER/MODEL" translate -model "$name" -src src
done
refused 2 "name the same file" translate -model hf:us/safe -src src -output "$snapshot/vocab.json"

ok release -model hf:us/safe -output named.ferry -quantization int8
ok release -model sharded.pt -output imported.ferry -quantization int8
same_files named.ferry imported.ferry

# A stopped translation continues with any copy of the model, and not with one whose first layer differs.
job=(translate -output resumed -beam_size 1 -threads 1)
head -n 5 src | stopped_after 5 "${job[@]}" -model hf:us/safe
cp -r "$fixture/stand-in" retuned
size=$(od -An -tu8 -N8 retuned/model.safetensors)
printf 'rot!' | dd of=retuned/model.safetensors bs=1 seek=$((size + 8 + 128)) conv=notrunc status=none
refused 1 "-model has changed" "${job[@]}" -model retuned -src src
ok "${job[@]}" -model "$fixture/stand-in" -src src
holds err "Resuming after the 5 lines"
same_files resumed greedy

echo '{"models": [{"id": 1, "model": "hf:us/safe", "opt": {"beam_size": 1}}]}' >conf.json
HF_HOME=$PWD/server serve -config conf.json
answers 200 /translator/translate -d "$(as_items src 1)"
same_files <(translations) greedy
stop
sed -i 's/safe/absent/' conf.json
refused 1 "us/absent is no model" serve -config conf.json -port 0

ok preprocess -vocab_from hf:us/safe -train_src src -train_tgt tgt -save_data data
run=(train -data data -save_model tuned/m -threads 1 -seed 1)
ok "${run[@]}" -train_from hf:us/safe -train_steps 1
HF_HOME=$PWD/second ok "${run[@]}" -train_from hf:us/safe -train_steps 2
holds err "continues from there"

# A run is not disturbed by new weights under its model's name. Another revision is another run.
ok "${run[@]}" -train_from hf:us/safe -train_steps 3 -save_model unbroken/m
ok export tuned/m_step_2.pt -output moved
cp moved/model.safetensors hub/safe
publish safe
HF_HOME=$PWD/third ok "${run[@]}" -train_from hf:us/safe@main -train_steps 3
same_files third/hub/models--us--safe/snapshots/*/model.safetensors moved/model.safetensors
for name in tuned unbroken; do
    ok export $name/m_step_3.pt -output $name/exported
done
diff -r {tuned,unbroken}/exported || die "the continued run differs"
refused 1 "does not descend" "${run[@]}" -train_from hf:us/safe@v2 -train_steps 4

# With -sync, a bare machine needs only the command.
command -v rclone >/dev/null || exit 0
printf '[far]\ntype = alias\nremote = %s/far\n' "$PWD" >rclone.conf
unset "${!RCLONE_@}"
export RCLONE_CONFIG=$PWD/rclone.conf
cp -r hub/sharded base
for start in hf:us/safe base; do
    rm -rf tuned far
    ok "${run[@]}" -train_from "$start" -sync far:run -train_steps 1
    rm -rf tuned home data.* "$start"
    ok "${run[@]}" -train_from "$start" -sync far:run -train_steps 2
    holds err "Loading checkpoint from tuned/m_step_1.pt"
done
