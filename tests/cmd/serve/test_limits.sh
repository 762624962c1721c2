#!/usr/bin/env bash
# Wrong requests, too much work, and clients that leave.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

short='[{"src": "a dog ."}]'
repeated() {
    awk -v text="$1" -v count="$2" 'BEGIN { for (i = 0; i < count; i++) printf "%s", text }'
}

serve -model "$model" -max_body 20000 -max_sentences 3 -split never
fails 404 "no such route" /translator/translat
fails 404 "no such route" /unload_model/first
fails 404 "no such route" /../../etc/passwd --path-as-is
fails 405 "takes POST" /translate
holds headers "Allow: POST"
fails 501 "not supported" /clone_model/0 -d '{"opt": {"model": "other.pt"}}'
fails 400 "not JSON" /translate -d '[{"src": "a'
fails 400 "not JSON" /translate -X POST
fails 400 "not JSON" /translate -d $'[{"src": "\xff"}]'
fails 400 "not JSON" /translate -d '[{"src": "\ud800"}]'
fails 400 "cannot hold" /translate -d '[{"src": "\u0000"}]'
fails 400 "expected a list" /translate -d '[]'
fails 400 "expected a list" /translate -d '{"src": "a"}'
fails 400 "item 2 needs" /translate -d '[{"src": "a"}, {"src": 1}]'
fails 400 "whole number" /translate -d '[{"src": "a", "id": "first"}]'
fails 400 "expected an object" /paragraphs -d '["a"]'
fails 400 "line 2 is not" /invocations -d $'a\n\xff'
fails 400 "nested over 16" /translate -d "[{\"src\": \"a\", \"x\": $(repeated [ 15)$(repeated ] 15)}]"
answers 200 /translate -d "[{\"src\": \"\\\"$(repeated [ 20)\", \"x\": $(repeated [ 14)$(repeated ] 14)}]"
fails 400 "sentence 2: the source has 9000 tokens" /invocations -d "a dog"$'\n'"$(repeated 'a ' 9000)"
fails 413 "over 3 sentences" /invocations -d $'a\nb\nc\nd'
repeated ' ' 20000 >body
answers 200 /invocations --data-binary @body
echo >>body
fails 413 "over 20000 bytes" /invocations --data-binary @body
fails 413 "over 20000 bytes" /invocations --data-binary @body -H 'Transfer-Encoding: chunked'
fails 413 "over 20000 bytes" /invocations --data-binary @body -H 'Expect: 100-continue'
lacks headers "100 Continue"
answers 431 /health -H "Padding: $(repeated x 33000)"
answers 200 /translate -d "$short"
equal "$(metric model_loads_total) $(metric 'refusals_total{reason="size"}')" "1 4"
refused 1 "Address already in use; choose another -port" serve -model "$model" -port "$port"
stop

# Large bodies wait for their turn to be parsed, and each gets its own answer, on a connection that is kept too.
serve -model "$model"
{ repeated ' ' 100000 && echo "$short"; } >padded
curl -fsS --no-progress-meter --parallel --parallel-immediate --parallel-max 8 --data-binary @padded \
    "$url/translate?n=[1-24]" >replies || die "a large body was not answered"
equal "$(grep -c '"src":"a dog ."' replies)" 24
stop

# These would take minutes, so they are always still running when the test looks.
repeated 'a man is running .\n' 20000 >many_lines
repeated 'A man is running. ' 20000 >one_line
slow=(-model "$model" -min_length 1000 -max_length 1000 -beam_size 1 -batch_size 2)
start_long_request() {
    curl -s --data-binary "@$1" "$url/invocations" >/dev/null &
    clients+=($!)
    await metric_is open_requests "${#clients[@]}"
}
disconnect_clients() {
    kill "${clients[@]}"
    clients=()
    await metric_is open_requests 0
    equal "$(metric queued_sentences) $(metric running_sentences)" "0 0"
}

clients=()
serve "${slow[@]}" -max_queue 1
start_long_request many_lines
start_long_request one_line
await metric_exceeds queued_sentences 30000
answers 200 /translate -d "$short"
start_long_request many_lines
fails 503 "queue is full" /translate -d "$short"
grep -qE '^Retry-After: [1-9][0-9]*' headers || die "no Retry-After: $(<headers)"
answers 200 /health
metric_exceeds load 1 || die "the load is $(metric load)"
disconnect_clients
equal "$(metric 'requests_total{outcome="abandoned"}') $(metric 'refusals_total{reason="queue"}')" "3 1"
answers 200 /translate -d "$short"
stop

# A long request is refused behind another, and a short one is not. Only a finished sentence shows how slow these are.
serve "${slow[@]}" -max_wait 5s -src_lang en -tgt_lang de
start_long_request many_lines
await metric_exceeds sentences_total 0
fails 503 "too long for a request of this size" /invocations --data-binary @many_lines
answers 200 /translate -d '[{"src": "a"}]'
# Nor is a file. Once the server stops, its translation could not be fetched, and so the client gets no address.
seq -f 'a man is running %g .' 20000 >book.txt
curl -sS -o book -w '%{http_code}' -F file=@book.txt -F source=en -F target=de "$url/translate_file" >status &
client=$!
await metric_is open_requests 2
kill -TERM "$server"
await_exit "$client"
equal "$(<status)" 503
holds book "the server is stopping"
kill "${clients[@]}"
ended

# Nor does an endless flow of short ones keep a longer one from its answer.
serve -model "$model" -min_length 200 -max_length 200 -beam_size 1 -batch_size 1
curl -s --parallel --parallel-immediate --parallel-max 64 -d 'a dog .' "$url/invocations?n=[1-9999999]" >/dev/null 2>&1 &
flow=$!
await metric_exceeds open_requests 40
answers 200 /invocations --data-binary @few.en
kill "$flow"
stop

serve -model "$model" -max_connections 2
exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port"
fails 503 "too many connections" /translate -d "$short"
holds headers "Retry-After: 1"
answers 200 /health
exec 3>&- 4>&-
await metric_is connections 1
answers 200 /translate -d "$short"
stop

# Neither silence nor a drip of bytes keeps a connection.
serve -model "$model" -idle_timeout 0.5s
exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port"
(printf 'POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n' && while printf ' '; do sleep 0.1; done) \
    >&4 2>/dev/null &
drip=$!
timeout "$wait_limit" cat <&3 || die "an idle connection was kept"
timeout "$wait_limit" cat <&4 2>/dev/null || (($? != 124)) || die "a dripping connection was kept"
await_exit "$drip" || true
exec 3>&- 4>&-
stop

# SIGTERM lets what was accepted finish, be it running or still arriving, and turns the rest away.
ok translate "${slow[@]}" -src few.en -output expected
serve "${slow[@]}"
exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port"
printf 'POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n' "${#short}" >&3
curl -sS --data-binary @few.en "$url/invocations" >drained &
client=$!
await metric_exceeds busy_seconds_total 0.005
kill -TERM "$server"
await grep -q Stopping server.log
printf 'GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n' >&4
timeout "$wait_limit" cat <&4 >late
holds late "HTTP/1.1 503"
printf %s "$short" >&3
ended
timeout "$wait_limit" cat <&3 >finished
holds finished '"src":"a dog ."'
await_exit "$client" || die "the client was cut off"
same_files expected drained
