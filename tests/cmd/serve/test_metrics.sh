#!/usr/bin/env bash
# /metrics, and the same figures as EMF.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

translate -output pred.txt
serve -model "$model" -metrics_format emf -metrics_every 0.1s -metrics_service en-de -load_window 1h -batch_size 30
equal "$(metric load) $(metric concurrency_target)" "0 21"
answers 200 /invocations --data-binary @few.en
answers 400 /translate -d '[]'
answers 200 /metrics
holds headers "text/plain; version=0.0.4"
lacks reply gpu
! grep -qx 'ferry_load 0' reply || die "the request left no load"
for line in 'sentences_total 20' "tokens_total{side=\"source\"} $(wc -w <few.en)" 'concurrency_target 1' \
    "tokens_total{side=\"target\"} $(wc -w <pred.txt)" 'requests_total{outcome="ok"} 1' 'wait_seconds_count 1' \
    'requests_total{outcome="invalid"} 1' 'request_seconds_bucket{le="+Inf"} 1' 'queued_sentences 0'; do
    grep -qxF "ferry_$line" reply || die "no ferry_$line: $(<reply)"
done
has_lines() {
    (($(lines_in server.out) >= $1))
}
await has_lines "$(($(lines_in server.out) + 1))"
stop
equal "$(jq -sc '[map(.Requests), map(.TargetTokens)] | map(add)' server.out)" "[2,$(wc -w <pred.txt)]"
equal "$(jq -s 'all(. as $line | .Service == "en-de" and has("Load") and
    (._aws.CloudWatchMetrics[0] | .Dimensions == [["Service"]] and all(.Metrics[]; $line[.Name] | type == "number")))
    and any(.Load > 0) and any(has("Latency"))' server.out)" true

# A full disk costs the lines, and nothing else. An idle server's load falls to 0.
serve -model "$model" -metrics_format emf -metrics_every 0.1s -metrics_file /dev/full -load_window 0.1s
await grep -q "not written" server.log
answers 200 /invocations -d "a dog ."
await metric_is load 0
stop

refused 2 "-metrics_file needs -metrics_format emf" serve -model "$model" -port 0 -metrics_file lines
refused 2 "takes HOST:PORT" serve -model "$model" -port 0 -metrics_format emf -metrics_agent 25888
refused 2 "Amazon's own" serve -model "$model" -port 0 -metrics_format emf -metrics_namespace AWS/EC2
