#!/usr/bin/env bash
# An endpoint on a fake machine with the emulated GPU.
emulation=$FERRY_EMULATION
# shellcheck source=tests/cmd/doctor/machine.sh
source tests/cmd/doctor/machine.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

set_gpu_count 1
mkdir -p ml/model
cp -r m_step_1.pt dev ml/model
unset "${!FERRY_@}"
export FERRY_MODULES=$emulation FERRY_SKIP_CHECK=1
ok "${translating[@]}" -gpu 0 -output expected

FERRY_SAGEMAKER_ROOT=ml FERRY_IP=127.0.0.1 FERRY_PORT=0 FERRY_BEAM_SIZE=2 FERRY_MAX_LENGTH=2 FERRY_BATCH_SIZE=1 \
    FERRY_METRICS_FORMAT=emf FERRY_METRICS_EVERY=0.1s launch "$FERRY" serve
equal "$(metric 'gpu_utilization_ratio{gpu="0"}')" 0.1
metric_exceeds 'gpu_memory_bytes{gpu="0"}' 1.5e10 || die "the GPU's memory is not reported"
await grep -q '"GpuUtilization":10' server.out

answers 200 /to_cpu/0
await grep -q Unloading server.log
answers 200 /to_gpu/0
await metric_is model_loads_total 2
answers 200 /invocations --data-binary @line
same_files expected reply

# While the model cannot get back on its GPU the server is unhealthy, and it recovers with no request.
health_is() {
    [[ $(curl -sS -o /dev/null -w '%{http_code}' "$url/health") == "$1" ]]
}
answers 200 /to_cpu/0
await has_text server.log Unloading 2
mv ml/model/m_step_1.pt away.pt
answers 500 /invocations --data-binary @line
fails 503 "keeps failing" /health
mv away.pt ml/model/m_step_1.pt
await health_is 200
stop
