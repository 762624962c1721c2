#!/usr/bin/env bash
# The EC2 user data. A folder is the bucket, a mock is the metadata service, and stubs note what AWS would be asked.
# shellcheck disable=SC2016 # the stubs expand their own variables
# shellcheck source=tests/examples/examples.sh
source tests/examples/examples.sh
need_rclone

export CALLS=$here/calls
stub aws <<'END'
[[ $1 == s3 ]] || echo "$2 $4" >>"$CALLS"
case $2 in
"${DENIED-}") exit 254 ;;
cp) install -D -- "${@: -2}" ;;
sync) cp -r -- "${@: -2:1}/." "${@: -1}" ;;
describe-instances) echo "${REQUEST:-sir-1}" ;;
esac
END
stub systemctl <<<'echo "$*" >>"$CALLS"'
stub cloud-init <<<'[[ $2 == region ]] && echo nowhere-1 || echo i-1'
stub apt-get <<<'exit 1'
# The long sleep after a notice is when the machine is taken.
stub sleep <<<'[[ $1 != 300 ]] || kill -KILL "$PPID"'
mkdir machine-stubs
mv stubs/sleep machine-stubs

mkdir service
"$tools/metadata_mock" service >port &
await has_text port ""

make_tarball bucket/setup
ok preprocess -train_src data.src -train_tgt data.tgt -save_data bucket/setup/corpus
# configure OPTION...
configure() {
    rm -f bucket/setup/run.yaml
    ok "${run[@]}" -train_steps 4 -spot_url "http://127.0.0.1:$(<port)" "$@" -save_config bucket/setup/run.yaml
    holds bucket/setup/run.yaml 127.0.0.1
}

sed -E "s|^remote=\S+|remote='$here/bucket'|; s#^(folder|units)=\S+#\1='$here/machine/\1'#" \
    "$examples/ec2/user-data.sh" >user-data
equal "$(grep -c "^[a-z]*='$here/" user-data)" 3

# Starts the unit's command as $pid.
boot() {
    : >calls
    PATH=$here/machine-stubs:$PATH bash -c "exec $(sed -n 's/^ExecStart=//p' machine/units/ferry.service)" &
    pid=$!
}

new_machine() {
    rm -rf machine
    mkdir -p machine/units
    : >calls
    succeeds bash user-data
    equal "$(xargs <calls)" "daemon-reload enable --now --no-block ferry.service"
}

log=machine/folder/job.log
released="describe-instances i-1 cancel-spot-instance-requests sir-1 terminate-instances i-1"

new_machine
if command -v systemd-analyze >/dev/null; then
    succeeds systemd-analyze verify --man=no machine/units/ferry.service
    lacks err ferry.service
fi

# A shutdown, in which systemd signals the script and ferry, leaves the request standing. So does a notice.
read -ra endless <<<"$(stall_after 2)"
configure "${endless[@]}"
boot
await has_text $log "Step  2/"
kill -TERM "$pid" "$(grep -ls "^PPid:.$pid\$" /proc/[0-9]*/status | cut -d / -f 3)"
exits_with 143
await has_text $log "stopped by SIGTERM"
equal "$(<calls) $(steps_in bucket)" " 2"
echo '{"action": "terminate"}' >service/instance-action
boot
exits_with 137
holds $log "stopped by a spot notice"
equal "$(<calls)" ""

# The next machine continues from the bucket, and ends the billing.
rm service/instance-action
configure
new_machine
boot
exits_with 0
holds bucket/logs/i-1.log "Loading checkpoint from model_step_2.pt"
holds bucket/logs/i-1.log "The run has finished."
equal "$(steps_in bucket)" "2 4"
equal "$(xargs <calls)" "$released"

# So do three failures, and the bucket has the reason.
echo "lerning_rate: 1" >>bucket/setup/run.yaml
new_machine
boot
exits_with 0
equal "$(grep -c lerning_rate bucket/logs/i-1.log)" 3
equal "$(xargs <calls)" "$released"

# Nothing is trained that could not be saved. A machine on demand has no request.
new_machine
DENIED=cp REQUEST=None boot
exits_with 0
lacks $log lerning_rate
equal "$(xargs <calls)" "describe-instances i-1 terminate-instances i-1"

# While its request stands, the machine is not terminated.
truncate -s 50 "bucket/setup/$tarball"
new_machine
DENIED=cancel-spot-instance-requests boot
exits_with 0
holds bucket/logs/i-1.log "$tarball: FAILED"
holds bucket/logs/i-1.log "Cancel its spot request"
lacks calls terminate
equal "$(tail -n 1 calls)" poweroff

# The policy allows each call to EC2, and no other.
equal "$(jq -r '[.Statement[].Action] | flatten[] | select(startswith("ec2:"))[4:] | ascii_downcase' \
    "$examples/ec2/policy.json" | sort)" "$(grep -oP 'aws ec2 \K\S+' user-data | tr -d - | sort)"

# It has what rclone's manual asks for. rclone 1.60 sends an ACL with every upload.
for action in ListBucket GetObject PutObject PutObjectAcl DeleteObject; do
    holds "$examples/ec2/policy.json" "\"s3:$action\""
done
