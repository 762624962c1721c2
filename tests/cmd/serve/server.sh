# shellcheck shell=bash
# shellcheck disable=SC2154 # $scratch and $wait_limit are cli.sh's
# Sourced by the server's tests, after tests/support/cli.sh. Every server listens on a loopback port that the kernel picks.
unset FERRY_TOKEN http_proxy HTTP_PROXY all_proxy ALL_PROXY
export TSAN_OPTIONS=halt_on_error=1

# This bounds every request, and keeps the user's own settings away from curl.
export CURL_HOME=$scratch
echo "max-time = $wait_limit" >"$CURL_HOME/.curlrc"

# launch COMMAND...: sets $server, $port and $url.
launch() {
    : >server.log
    "$@" >server.out 2>server.log &
    server=$!
    await_log "$server" server.log 'Ready: '
    port=$(sed -n 's/.*Listening on .*:\([0-9]*\)\.$/\1/p' server.log)
    url=http://127.0.0.1:$port
}

# serve ARGUMENT...: however slow the machine is, nothing is refused for that.
serve() {
    launch "$FERRY" serve -port 0 -threads 2 -max_wait 999d "$@"
}

ended() {
    await_exit "$server" || die "the server exited with $?: $(tail -n 60 server.log)"
}

stop() {
    kill -TERM "$server"
    ended
}

# answers STATUS PATH [CURL'S ARGUMENT...]: leaves the files reply and headers.
answers() {
    local status
    status=$(curl -sS -o reply -D headers -w '%{http_code}' "${@:3}" "$url$2") || die "curl $2: $(cat server.log)"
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
