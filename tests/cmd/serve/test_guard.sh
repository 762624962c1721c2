#!/usr/bin/env bash
# The token, and the requests that a browser would make for a foreign page.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

short=(-d '[{"src": "a dog ."}]')
serve -model "$model" -allow_host mt.example
holds server.log "Listening on 127.0.0.1:"
fails 403 "other sites" /translate "${short[@]}" -H 'Origin: http://elsewhere.example'
fails 403 "other sites" /translate "${short[@]}" -H 'Origin: http://127.0.0.1:1'
fails 403 "other sites" /translate "${short[@]}" -H 'Origin: null'
fails 403 "other sites" /unload_model/0 -H 'Sec-Fetch-Site: cross-site'
fails 403 "other sites" /models -H 'Sec-Fetch-Site: same-site'
fails 403 "not for browsers" /unload_model/0 -A Mozilla/5.0
fails 405 "takes POST" /translate -X OPTIONS -H 'Origin: http://elsewhere.example'
lacks headers Access-Control
# A foreign name that has been pointed at this machine.
for name in rebound.example localhost.rebound.example 127.0.0.1.rebound.example; do
    fails 403 allow_host /translate "${short[@]}" -H "Host: $name:$port" -H "Origin: http://$name:$port"
done
fails 403 allow_host /models -H 'Host: rebound.example'
equal "$(metric loaded_models) $(metric sentences_total)" "1 0"
answers 200 /translate "${short[@]}" -H "Origin: $url" -H 'Sec-Fetch-Site: same-origin' -A Mozilla/5.0
answers 200 /translate "${short[@]}" -H "Host: LOCALHOST:$port" -H "Origin: http://localhost:$port"
answers 200 /translate "${short[@]}" -H "Host: mt.example"
answers 200 /translate "${short[@]}" -H 'Origin: https://mt.example'
answers 200 / -H 'Sec-Fetch-Site: cross-site'
stop

printf '\xef\xbb\xbfsesame\r\n' >token
FERRY_TOKEN=overruled serve -model "$model" -token_file token
for wrong in "" "Bearer " "Bearer sesam" "Bearer sesamesesame" "Bearer Sesame" "Basic sesame" "Bearer overruled"; do
    fails 401 "Authorization: Bearer" /translate "${short[@]}" -H "Authorization: $wrong"
done
holds headers "WWW-Authenticate: Bearer"
for path in /models /metrics /unload_model/0 /to_cpu/0; do
    answers 401 "$path"
done
for path in / /health /ping /openapi.yaml; do
    answers 200 "$path"
done
answers 200 /translate "${short[@]}" -H 'Authorization: Bearer sesame' -H 'Host: any.example'
stop
lacks server.log sesame

FERRY_TOKEN=sesame serve -model "$model"
answers 401 /models
answers 200 /models -H 'Authorization: bearer sesame'
stop
FERRY_TOKEN="" refused 2 "FERRY_TOKEN: a token is one word" serve -model "$model" -port 0
refused 1 "absent: No such file" serve -model "$model" -port 0 -token_file absent
refused 2 "users' text" serve -model "$model" -port 0 --debug
