#!/usr/bin/env bash
# add_cuda.sh MODULES LICENSES [MAJOR NVCC MODULE]...: copies each CUDA module into the folder MODULES. NVIDIA's runtime
# is linked into it, so its terms go into the folder LICENSES. Prints the devices that the result is for.
set -euo pipefail
modules=$1 licenses=$2 devices="the CPU"
shift 2

while (($#)); do
    module=$modules/libferry_cuda$1.so
    strip -o "$module" -- "$3"
    patchelf --set-rpath "/usr/local/cuda-$1/lib64:/usr/local/cuda/lib64" "$module"
    toolkit=$(dirname -- "$(dirname -- "$(realpath -- "$2")")")
    printf '\n%s holds the CUDA runtime, under the terms at https://docs.nvidia.com/cuda/eula/.\n' "${module##*/}" \
        >>"$licenses/README"
    # NVIDIA's installer, pip, conda and apt each keep them elsewhere.
    conda=$(grep -shoP '"extracted_package_dir": "\K[^"]+' "$toolkit"/conda-meta/cuda-cudart-static_*.json || true)
    for terms in "$toolkit"/{EULA.txt,dist-info/nvidia_cuda_runtime*/licenses/*} "$conda"/info/licenses/* \
        /usr/share/doc/cuda-cudart-"$1"-*/copyright; do
        [[ ! -f $terms ]] || install -m 644 -- "$terms" "$licenses/cuda$1.txt"
    done
    devices+=", CUDA $1"
    shift 3
done
echo "$devices"
