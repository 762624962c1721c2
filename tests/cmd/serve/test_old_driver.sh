#!/usr/bin/env bash
# An endpoint on SageMaker's default GPU image is told which image to ask for.
source tests/cmd/doctor/machine.sh

set_gpu_count 1
mkdir -p ml/model modules
cp -r m_step_1.pt dev ml/model
cp "$built/tests/cmd/serve/libold_driver.so" modules/libferry_cuda.so
unset "${!FERRY_@}"
export FERRY_MODULES=$PWD/modules FERRY_SAGEMAKER_ROOT=ml FERRY_IP=127.0.0.1 FERRY_PORT=0 MODULE_CUDA=12080

for setting in InferenceAmiVersion=al2-ami-sagemaker-inference-gpu-2 TransformAmiVersion=al2-ami-sagemaker-batch-gpu-535; do
    refused 1 "$setting " serve
    holds "$root/docs/scaling.md" "$setting"
done
FERRY_GPU=0 refused 1 "driver runs CUDA 11.4, and ferry needs 12" serve
MODULE_CUDA=13000 refused 1 "InferenceAmiVersion=al2023-ami-sagemaker-inference-gpu-4-1" serve
FERRY_GPU=-1 FERRY_SAVE_CONFIG=$PWD/plan.yaml ok serve
