#!/usr/bin/env bash
# Prints "MAJOR NVCC" for each major version of CUDA from 12 on that this machine has. The PATH's nvcc comes first.
set -euo pipefail

declare -A found
for nvcc in "$(command -v nvcc || true)" /usr/local/cuda{,-*}/bin/nvcc "${FERRY_CACHE:-.cache}"/cuda*/bin/nvcc; do
    [[ -x $nvcc && $("$nvcc" --version) =~ release\ ([0-9]+)\. ]] || continue
    major=${BASH_REMATCH[1]}
    [[ $major -lt 12 || -v found[$major] ]] || echo "$major $nvcc"
    found[$major]=true
done
