# shellcheck shell=bash
# shellcheck disable=SC2154 # $scratch is cli.sh's
# Sourced by the server's tests, after tests/support/cli.sh. Every server listens on a loopback port that the kernel picks.
unset FERRY_TOKEN http_proxy HTTP_PROXY all_proxy ALL_PROXY
export TSAN_OPTIONS=halt_on_error=1
trap 'jobs -p | xargs -r kill -KILL 2>/dev/null || true; rm -rf "$scratch"' EXIT

# eventually COMMAND...: waits up to two minutes for it to succeed.
eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || die "it never came true: $*; the server said: $(tail -n 40 server.log)"
        sleep 0.05
    done
}

is_ready() {
    grep -q 'Ready: ' server.log && return
    kill -0 "$server" 2>/dev/null || die "the server ended: $(cat server.log)"
    return 1
}

# launch COMMAND...: sets $server, $port and $url.
launch() {
    : >server.log
    "$@" >server.out 2>server.log &
    server=$!
    eventually is_ready
    port=$(sed -n 's/.*Listening on .*:\([0-9]*\)\.$/\1/p' server.log)
    url=http://127.0.0.1:$port
}

# serve ARGUMENT...: however slow the machine is, nothing is refused for that.
serve() {
    launch "$FERRY" serve -port 0 -threads 2 -max_wait 999d "$@"
}

ended() {
    wait "$server" || die "the server exited with $?: $(tail -n 60 server.log)"
}

stop() {
    kill -TERM "$server"
    ended
}

# answers STATUS PATH [CURL'S ARGUMENT...]: leaves the files reply and headers.
answers() {
    local status
    status=$(curl -sS -m 120 -o reply -D headers -w '%{http_code}' "${@:3}" "$url$2") || die "curl $2: $(cat server.log)"
    [[ $status == "$1" ]] || die "$2 answered $status, not $1: $(head -c 500 reply)"
}

# fails STATUS TEXT PATH [CURL'S ARGUMENT...]: the answer is an error in JSON that holds TEXT.
fails() {
    answers "$1" "${@:3}"
    holds headers "Content-Type: application/json"
    [[ $(<reply) == '{"error":"'*"$2"*'","status":"error"}' ]] || die "$3 should say '$2': $(<reply)"
}

# as_items FILE [ID]: the body of a request for its lines.
as_items() {
    jq -Rnc --argjson id "${2:-null}" '[inputs | {src: ., id: $id}]' "$1"
}

# The reply's translations, in the order of translate's output.
translations() {
    jq -r 'transpose[][].tgt' reply
}

metric() {
    curl -sS "$url/metrics" | awk -v name="ferry_$1" '$1 == name { print $2 }'
}

metric_is() {
    [[ $(metric "$1") == "$2" ]]
}

metric_exceeds() {
    awk -v value="$(metric "$1")" -v bound="$2" 'BEGIN { exit !(value > bound) }'
}
