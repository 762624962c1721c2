#!/usr/bin/env bash
# Clients that stall, or that speak no proper HTTP.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

make_toy_data
ok train -data toy "${lstm[@]}" -batch_size 2 -train_steps 1 -threads 1 -save_model m
serve -model m_step_1.pt -idle_timeout 1h -max_length 2

# raw STATUS REQUEST: leaves the whole answer in the file reply.
raw() {
    exec 3<>"/dev/tcp/127.0.0.1/$port"
    # printf writes a line at a time, and the server may hang up after the first.
    printf '%b' "$2" >request
    cat request >&3
    timeout "$wait_limit" cat <&3 >reply || die "the connection was kept after $2"
    exec 3>&-
    holds reply "HTTP/1.1 $1"
}

# What libmicrohttpd hands on is refused in JSON.
ending='Host: localhost\r\nConnection: close\r\n\r\n'
raw 405 "BREW /translate HTTP/1.1\r\n$ending"
holds reply '"status":"error"'
raw 404 "GET /%ff%zz HTTP/1.1\r\n$ending"
holds reply '"status":"error"'
# The rest it refuses by itself, and the server goes on.
raw 400 "POST /translate HTTP/1.1\r\nContent-Length: many\r\n$ending"
raw 400 "POST /translate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n${ending}zz\r\n"
raw 505 "GET /health HTTP/7.0\r\n$ending"
answers 200 /health

# At SIGTERM, one client has sent half a body, one drips, and one has yet to end its headers.
request='POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n'
exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port" 5<>"/dev/tcp/127.0.0.1/$port"
printf '%b' "$request\r\nS1" >&3
printf '%b' "$request\r\n" >&4
printf '%b' "$request" >&5
(while printf ' '; do sleep 0.5; done) >&4 2>/dev/null &
answers 200 /health
kill -TERM "$server"
await grep -q 'Requests still to answer: 2' server.log
printf '\r\n' >&5
stopping=$server

# Meanwhile, a long reply may take longer than -idle_timeout, as long as its client keeps reading.
mkdir other
cd other || exit
serve -model ../m_step_1.pt -idle_timeout 2s
printf %30000000s '' >blank.txt
curl -fsS --data-binary @blank.txt "$url/document?format=txt" |
    for _ in {1..30}; do head -c 1000000 && sleep 0.15; done >reply
same_files reply blank.txt
stop

server=$stopping
cd ..
timeout "$wait_limit" cat <&3 || die "a stalled client keeps the server from exiting"
ended
