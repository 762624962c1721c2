#!/usr/bin/env bash
# serve takes a release as translate does, and outlives its replacement.
source tests/support/cli.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

cp "$root/tests/models/formats/release/version1.ferry" model.ferry
printf '%s\n' "S1 S12 S3" "S7 S0 S15 S4 S9" >lines
as_items lines >request
serve -model model.ferry -beam_size 4 -split never
# 70% of the default batch, which is 72 hypotheses for each of two threads.
holds server.log "set a target of 25"
for sample in version1-lstm version1; do
    answers 200 /translator/translate -H 'Content-Type: application/json' --data-binary @request
    equal "$(translations)" "$(tr S t <lines)"
    cp "$root/tests/models/formats/release/$sample.ferry" new.ferry
    mv new.ferry model.ferry
done
stop
