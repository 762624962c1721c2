#!/usr/bin/env bash
# A run moves between machines through an S3 server on loopback, and outlasts its outage.
# shellcheck source=tests/models/train/checkpoints/store.sh
source tests/models/train/checkpoints/store.sh

need_rclone
server=${FERRY_CACHE:-$root/.cache}/rclone/bin/rclone
[[ -x $server ]] || server=rclone
[[ $("$server" serve --help) == *" s3 "* ]] || { echo "skipped: no rclone here can serve S3"; exit 77; }

# serve PORT: sets $port and $serving.
serve() {
    : >"$here/server.log"
    "$server" serve s3 "$here/buckets" --addr "127.0.0.1:$1" --auth-key dummy,secret 2>"$here/server.log" &
    serving=$!
    await has_text "$here/server.log" "http://127.0.0.1:"
    port=$(grep -o 'http://127.0.0.1:[0-9]*' "$here/server.log" | head -n 1 | cut -d : -f 3)
}

fail_server() {
    kill -KILL "$serving"
    await_exit "$serving" 2>/dev/null || true
}

mkdir buckets
serve 0
export AWS_ENDPOINT_URL=http://127.0.0.1:$port AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=secret NO_PROXY=127.0.0.1
ok "${run[@]}" -save_model whole/m -train_steps 10
synced=("${run[@]}" -save_model m -keep_checkpoint 2 -sync s3://bucket/runs/en-de)
kept=$here/buckets/bucket/runs/en-de

on_machine first
cp ../data.*.zst .
ok "${synced[@]}" -train_steps 4
equal "$(steps_in "$kept")" "2 4"

on_machine second
AWS_SECRET_ACCESS_KEY=wrong refused 1 "s3://bucket/runs/en-de/: cannot list" "${synced[@]}" -store_timeout 1s
ok "${synced[@]}" -train_steps 6
holds err "Loading checkpoint from m_step_4.pt"
equal "$(steps_in "$kept")" "4 6"
same_files "$kept/m_step_6.pt" ../whole/m_step_6.pt
equal "$(reports m.log | wc -l)" 6

# The server dies under a run, which is stopped meanwhile and waits for its return.
# shellcheck disable=SC2046
launch "${synced[@]}" -train_steps 10 $(stall_after 7)
await has_text err "Step  7/"
fail_server
kill -TERM "$pid"
await has_text err "step 7 is safe at m_step_7.pt, but not yet at s3://bucket/runs/en-de/m"
serve "$port"
exits_with 143
same_files "$kept/m_step_7.pt" m_step_7.pt

# A bare machine does not start afresh during an outage, and afterwards ends the run.
on_machine third
fail_server
refused 1 "cannot list" "${synced[@]}" -train_steps 10 -store_timeout 1s
serve "$port"
ok "${synced[@]}" -train_steps 10
holds err "Loading checkpoint from m_step_7.pt"
equal "$(steps_in "$kept")" "8 10"
same_weights "$kept/m_step_10.pt" ../whole/m_step_10.pt || die "the run ends with other weights"
ok checkpoints s3://bucket/runs/en-de/m -verify all
equal "$(grep -c ' ok ' out)" 2

ok "${run[@]}" -save_model short -train_steps 1 --s3_bucket another --training_script onmt_train
same_files short_step_1.pt ../buckets/another/short_step_1.pt

# The keys of a connection string stay out of the log.
ok "${run[@]}" -save_model keyed -train_steps 1 \
    -sync ":s3,provider=Other,access_key_id=dummy,secret_access_key=secret,endpoint='$AWS_ENDPOINT_URL':another"
holds err "Checkpoint :s3:another/keyed_step_1.pt has arrived"
lacks err secret
