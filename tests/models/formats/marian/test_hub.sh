#!/usr/bin/env bash
# Downloading, from a mock hub on the loopback.
source tests/models/formats/marian/marian.sh
source "$root/tests/models/formats/marian/hub.sh"

mkdir hub
for model in safe pickled other; do
    cp -r "$fixture/stand-in" "hub/$model"
done
rm hub/pickled/{model.safetensors,generation_config.json}
cp "$fixture/pytorch_model.bin" hub/pickled
sed -i 's/"marian"/"bart"/' hub/other/config.json
for model in safe pickled other; do
    publish "$model"
done

start_hub

afresh() {
    rm -rf home ./*.pt hub/{token,storage,cut,piece,no-ranges,HEAD-*,GET-*}
    : >hub/log
}

ok import us/pickled
answers_as_transformers pickled.pt
ok import us/safe
lacks hub/log HEAD
holds err "Downloading model.safetensors ($((($(wc -c <hub/safe/model.safetensors) + 999) / 1000)) kB)"
answers_as_transformers safe.pt
mv safe.pt expected
same_files "home/hub/models--us--safe/snapshots/$(<home/hub/models--us--safe/refs/main)/vocab.json" hub/safe/vocab.json

# The cache spares the download, and the checkpoint spares every request.
: >hub/log
ok import us/safe
lacks hub/log GET
: >hub/log
ok import us/safe
holds err "already imported"
HF_HUB_OFFLINE=1 ok import us/safe -output offline.pt
same_files offline.pt expected
HF_HUB_OFFLINE=1 HF_HUB_CACHE=elsewhere refused 1 "HF_HUB_OFFLINE forbids" import us/safe -output none.pt
same_files hub/log /dev/null

afresh
refused 1 "us/other: its model_type is bart" import us/other
lacks hub/log safetensors
refused 1 "the server answers 404" import us/absent
refused 2 "is no folder, nor a name" import us/../safe
for revision in ../main refs/../../x /main main/ 'a?b'; do
    refused 2 "-revision" import us/safe -revision "$revision"
done
refused 1 "or has no revision v2" import us/absent -revision v2
mv hub/pickled/pytorch_model.bin.digest digest
refused 1 "us/pickled: has neither model.safetensors nor pytorch_model.bin" import us/pickled
mv digest hub/pickled/pytorch_model.bin.digest

# The mock takes a revision to end at the first slash, as the hub does.
ok import us/safe -revision refs/pr/3
answers_as_transformers safe.pt
[[ -s home/hub/models--us--safe/refs/refs/pr/3 ]] || die "the cache does not know the revision"

afresh
echo 20000 >hub/cut
refused 1 "the same command goes on from here" import us/safe
rm hub/cut
: >hub/log
ok import us/safe
equal "$(grep GET hub/log)" "GET safe/model.safetensors 20000"
same_files safe.pt expected

afresh
echo 20000 >hub/cut
refused 1 "the same command goes on from here" import us/safe
mv hub/cut hub/no-ranges
ok import us/safe
same_files safe.pt expected

# A connection that keeps breaking is resumed for as long as it gets further, by two imports that share the cache.
afresh
echo 4000 >hub/piece
"$FERRY" import us/safe -output second.pt 2>second.log &
ok import us/safe
await_exit $! || die "$(cat second.log)"
same_files safe.pt expected
same_files second.pt expected
equal "$(grep -c 'GET safe/model.safetensors 28000' hub/log) $(find home -name '*.incomplete')" "1 "

# Temporary failures are retried five times, after the delay that the server names.
afresh
printf '%s Retry-After: 0\n' 408 429 500 502 503 | tee hub/HEAD-config.json >hub/GET-model.safetensors
printf '%s\n' '504 Retry-After: 0' '429 RateLimit: "resolvers";r=0;t=0' >hub/HEAD-generation_config.json
echo 0 >hub/HEAD-vocab.json
ok import us/safe
same_files safe.pt expected
equal "$(grep -c 'Retry . of 5 in 0 s' err)" 12
grep -q 'vocab.json: .* Retry 1 of 5 in 1 s' err || die "a broken connection was not retried: $(cat err)"
for request in HEAD-config.json GET-vocab.json; do
    afresh
    printf '%s Retry-After: 0\n' 503 503 503 503 503 503 404 >"hub/$request"
    refused 1 "the server answers 503" import us/safe
    equal "$(<"hub/$request")" "404 Retry-After: 0"
done

# A refusal is neither retried nor taken for a file that the model lacks.
for request in HEAD-{config.json,generation_config.json,model.safetensors} GET-generation_config.json; do
    afresh
    echo "403 X-Error-Code: GatedRepo" >"hub/$request"
    refused 1 "${request#*-}: the server answers 403" import us/safe
done

# With a whole copy in the cache, a failing hub is not waited for. With part of one, it is.
afresh
ok import us/safe
echo "503 Retry-After: 9999" >hub/HEAD-config.json
ok import us/safe -overwrite
holds err "answers 503. Using the copy in"
rm home/hub/models--us--safe/snapshots/*/model.safetensors
echo "503 Retry-After: 0" >hub/HEAD-config.json
ok import us/safe -overwrite
same_files safe.pt expected

# cached_in FOLDER SETTING...
cached_in() {
    env -u HF_HOME HOME="$PWD/user" WHERE=there "${@:2}" "$FERRY" import us/safe -overwrite 2>err || die "$(cat err)"
    [[ -d $1/models--us--safe ]] || die "${*:2} did not put the cache in $1"
}
cached_in user/.cache/huggingface/hub
cached_in user/x/hub HF_HOME=\~/x
cached_in user/y/huggingface/hub XDG_CACHE_HOME=\~/y
cached_in user/old HUGGINGFACE_HUB_CACHE=\~/old HF_HOME=unused
cached_in "user/there/there.\$UNSET" HF_HUB_CACHE="\$HOME/\${WHERE}/\$WHERE.\$UNSET" HUGGINGFACE_HUB_CACHE=unused
[[ ! -e \~ && ! -e unused ]] || die "a stray folder was made"

afresh
for file in model.safetensors vocab.json; do
    printf X | dd of="hub/safe/$file" bs=1 seek=500 conv=notrunc status=none
    rm -rf home
    refused 1 "$file: what arrived does not match its checksum" import us/safe
    equal "$(find home -name "$file*")" ""
    cp "$fixture/stand-in/$file" hub/safe
done

afresh
echo hf_secret >hub/token
refused 1 "needs HF_TOKEN" import us/safe
# The token does not follow a redirect to another host.
echo "http://localhost:$port" >hub/storage
HF_TOKEN=hf_secret HUGGING_FACE_HUB_TOKEN=wrong ok import us/safe
lacks err hf_secret
holds hub/log "GET safe/model.safetensors"
lacks hub/log TOKEN
rm hub/storage
HUGGING_FACE_HUB_TOKEN=$' hf_secret\n' ok import us/pickled
holds hub/log TOKEN
printf '\n hf_secret\r\n' >secret
HOME=$PWD HF_TOKEN_PATH=\~/secret HF_HUB_CACHE=second ok import us/pickled -overwrite
mv secret home/token
HF_HUB_CACHE=third HF_HUB_DISABLE_IMPLICIT_TOKEN=yes refused 1 "needs HF_TOKEN" import us/pickled -overwrite
HF_HUB_CACHE=third ok import us/pickled -overwrite

kill "$mock"
await_exit "$mock" || true
ok import us/safe -output cached.pt
holds err "Using the copy in"
same_files cached.pt expected
