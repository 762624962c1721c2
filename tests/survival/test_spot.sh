#!/usr/bin/env bash
# -spot_notice, against mocks on loopback. No command here may go without -spot_url.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

# start_mock FOLDER: sets $url.
start_mock() {
    mkdir "$1"
    : >"$1/log"
    "$tools/metadata_mock" "$1" >"$1.port" &
    await has_text "$1.port" ""
    url=http://127.0.0.1:$(<"$1.port")
}

# set_reply NAME TEXT: the mock must never see half a file.
set_reply() {
    printf %s "$2" >reply
    mv reply "service/$1"
}

reset_service() {
    rm -f service/*
    : >service/log
}

start_mock proxy
export http_proxy=$url ALL_PROXY=$url no_proxy='' NO_PROXY=''
start_mock service

toy_data data 37 1
run=(train "${brief[@]}" "${lstm[@]}" -spot_url "$url")
ok "${run[@]}" -save_model whole/m -train_steps 4
equal "$(cat service/log)" ""
endless=("${run[@]}" -train_steps 4 -accum_count 1 100000000 -accum_steps 0 2)

# A training run keeps a core busy between two polls, and translate on an idle pipe does not. So translate serves for
# the cases that take many polls.
mkfifo lines
exec 3<>lines
idle=(translate -model whole/m_step_4.pt -src lines -verbose -threads 1 -spot_url "$url")

# AWS: a token that expires, a reply that is no notice, and then the notice.
set_reply token first
launch "${idle[@]}" -spot_notice aws
await has_text service/log "GET rebalance 404"
lacks err "-spot_notice: $url"
set_reply token second
set_reply instance-action "<html>Please sign in</html>"
await has_text err "-spot_notice: $url: an unexpected reply, with status 200"
equal "$(grep -c 'PUT token 200' service/log)" 2
end=$((EPOCHSECONDS + 100))
set_reply instance-action "{\"action\": \"terminate\", \"time\": \"$(date -u -d @$end +%FT%TZ)\"}"
exits_with 75
# ferry read the clock between this test's two readings, to within a tick.
left=$(sed -n 's/.*taking this machine back in \([0-9]*\) s.*/\1/p' err)
((left <= 101 && left >= end - EPOCHSECONDS)) || die "the time left is wrong: $(cat err)"

mv service/instance-action notice
launch "${endless[@]}" -save_model aws/m -spot_notice aws
await has_text err "Step  2/"
mv notice service/instance-action
exits_with 75
holds err "stopped by a spot notice after step 2"
ok "${run[@]}" -save_model aws/m -train_steps 4
holds err "Loading checkpoint from aws/m_step_2.pt"
same_weights {aws,whole}/m_step_4.pt || die "the weights are not those of an unbroken run"

# A rebalance recommendation is worth one save, however long it stands. Here no token is granted, or needed.
reset_service
set_reply rebalance '{"noticeTime": "2026-01-31T12:00:00Z"}'
launch "${run[@]}" -save_model risk/m -train_steps 1000000 -save_checkpoint_steps 0 -accum_count 50 -spot_notice aws
await has_text err "Saving checkpoint"
await has_text service/log "GET rebalance 200" 3
equal "$(grep -c 'Saving checkpoint' err)" 1
set_reply instance-action '{"action": "hibernate"}'
exits_with 75

# Google Cloud, with a service that is silent at first: one warning, and the notice is still seen.
reset_service
touch service/silent
launch "${idle[@]}" -spot_notice gce -spot_url "$url/"
head -n 3 valid.src >&3
await has_text service/log "GET preempted 0" 2
set_reply preempted FALSE
rm service/silent
await has_text service/log "GET preempted 200"
await has_text out "SENT 3:"
set_reply preempted TRUE
exits_with 75
equal "$(grep -c -- "-spot_notice: $url" err)" 1
holds err "taking this machine back in 30 s"
holds err "stopped by a spot notice with 3 lines saved"
absent pred.txt

set_reply preempted FALSE
launch "${endless[@]}" -save_model gce/m -spot_notice gce
await has_text err "Step  2/"
set_reply preempted TRUE
exits_with 75
equal "$(steps_in gce)" 2

# A silent service keeps no finished command waiting.
touch service/silent
ok translate -model whole/m_step_4.pt -src valid.src -threads 1 -spot_notice aws -spot_url "$url"
equal "$(wc -l <pred.txt)" 40

refused 2 "-spot_url takes an address that begins with http://" "${run[@]}" -spot_notice aws -spot_url "${url#http://}"
equal "$(cat proxy/log)" ""
