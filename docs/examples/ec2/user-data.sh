#!/bin/bash
# EC2 user data that trains to the end on a persistent spot request, and then stops the billing. See docs/spot.md.
# It is tested with stand-ins for aws and systemctl, and has never run on AWS.
set -uo pipefail

remote=s3://my-bucket/en-de # setup/ there holds ferry's tarball and its checksum, run.yaml and the data set `corpus`
folder=/opt/ferry
units=/etc/systemd/system

# User data runs only at a machine's first boot, so it makes itself a service, which runs at every boot.
install_service() {
    install -D -- "$0" "$folder/job" && cat >"$units/ferry.service" <<END &&
[Unit]
Description=Train with ferry, then give the machine back
Wants=network-online.target
After=network-online.target

[Service]
User=root
ExecStart="$folder/job" work
# The job has to outlive a ferry that runs out of memory, to count the failure.
OOMPolicy=continue
# Time for the last checkpoint to reach S3.
TimeoutStopSec=120

[Install]
WantedBy=multi-user.target
END
        systemctl daemon-reload && systemctl enable --now --no-block ferry.service
}

save_log() {
    aws s3 cp --only-show-errors job.log "$remote/logs/$instance.log"
}

# The log goes first, so that a role that cannot write to S3 is found out before any training is paid for.
attempt() {
    local tarball
    tarball=ferry-linux-$(uname -m).tar.gz
    save_log && aws s3 sync --only-show-errors --exact-timestamps "$remote/setup" . &&
        sha256sum --check "$tarball.sha256" && tar -xzf "$tarball" &&
        { command -v rclone || { apt-get update && apt-get -y -o DPkg::Lock::Timeout=300 install rclone; }; } &&
        ferry/bin/ferry train -config run.yaml -data corpus -save_model model -sync "$remote" -spot_notice aws
}

# A shutdown ends this script too, so that it is not taken for a failure. An hour's work forgives the earlier ones.
train() {
    local failures=0 began status
    while ((failures < 3)); do
        began=$SECONDS
        attempt
        status=$?
        ((SECONDS - began < 3600)) || failures=0
        case $status in
        0) echo "The run has finished." && return ;;
        75) sleep 300 ;; # a spot notice: the machine is about to go
        *) echo "Failure $((++failures)) of 3, with status $status." && sleep 60 ;;
        esac
    done
}

# The request is cancelled first, or it would start another machine. Powering off is the last resort.
stop_billing() {
    local request
    for _ in {1..10}; do
        request=$(aws ec2 describe-instances --instance-ids "$instance" --output text \
            --query 'Reservations[0].Instances[0].SpotInstanceRequestId') &&
            { [[ $request == None ]] || aws ec2 cancel-spot-instance-requests --spot-instance-request-ids "$request"; } &&
            aws ec2 terminate-instances --instance-ids "$instance" && return
        sleep 30
    done
    echo "This machine could not be terminated. Cancel its spot request, and terminate it."
    save_log
    systemctl poweroff
}

instance=$(cloud-init query instance_id)
AWS_DEFAULT_REGION=$(cloud-init query region)
export AWS_DEFAULT_REGION RCLONE_S3_NO_CHECK_BUCKET=true
if [[ ${1-} != work ]]; then
    install_service && exit
elif cd -- "$folder"; then
    exec >>job.log 2>&1
    train
    save_log
fi
stop_billing
