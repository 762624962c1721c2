# shellcheck shell=bash
# shellcheck disable=SC2154 # $wait_limit is cli.sh's
# For tests against a mock hub on the loopback, which serves the folders under hub/.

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

# Sets $mock and $port, and points the hub's variables at it and at a cache in home/.
start_hub() {
    read -r -t "$wait_limit" port < <(exec "$(dirname "$FERRY")/tests/models/formats/marian/hub_mock" hub)
    mock=$!
    trap 'kill "$mock" 2>/dev/null || true; clean_up' EXIT
    unset "${!HF_@}" "${!HUGGING@}" XDG_CACHE_HOME TRANSFORMERS_OFFLINE
    export HF_ENDPOINT=http://127.0.0.1:$port// HF_HOME=$PWD/home no_proxy=127.0.0.1,localhost
}
