#!/usr/bin/env bash
# Downloading, from a mock hub on the loopback.
source tests/marian/marian.sh

# publish MODEL: gives large files their SHA-256, and the others git's hash, as the hub does.
publish() {
    local file
    rm -f "hub/$1"/*.digest
    for file in "hub/$1"/*; do
        case $file in
        *.json) { printf 'blob %d\0' "$(wc -c <"$file")" && cat "$file"; } | sha1sum ;;
        *) sha256sum <"$file" ;;
        esac >"$file.digest"
    done
}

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

read -r port < <(exec "$(dirname "$FERRY")/tests/marian/hub_mock" hub)
mock=$!
trap 'kill "$mock" 2>/dev/null || true; rm -rf "$scratch"' EXIT
unset "${!HF_@}" TRANSFORMERS_OFFLINE
export HF_ENDPOINT=http://127.0.0.1:$port/ HF_HOME=$PWD/home no_proxy=127.0.0.1

afresh() {
    rm -rf home ./*.pt hub/{token,cut,no-ranges}
    : >hub/log
}

ok import us/pickled
answers_as_transformers pickled.pt
ok import us/safe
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
refused 1 "or has no -revision v2" import us/absent -revision v2
mv hub/pickled/pytorch_model.bin.digest digest
refused 1 "us/pickled: has neither model.safetensors nor pytorch_model.bin; weights in shards" import us/pickled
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
HF_TOKEN=hf_secret ok import us/safe
lacks err hf_secret
cp hub/token home/token
ok import us/pickled

kill "$mock"
wait "$mock" || true
ok import us/safe -output cached.pt
holds err "Using the copy in"
same_files cached.pt expected
