#!/usr/bin/env bash
# wheel.sh BUILD FOLDER [MAJOR NVCC MODULE]...: builds the Python package in BUILD, and writes into FOLDER a wheel with
# its libraries and the CUDA modules given. It needs pip, meson-python, auditwheel and wheel on the PATH.
set -euo pipefail
here=$(dirname -- "${BASH_SOURCE[0]}")
build=$1 folder=$2
shift 2

umask 022
stage=$(mktemp -d)
trap 'rm -rf -- "$stage"' EXIT
pip wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps --wheel-dir "$stage/built" \
    --config-settings "build-dir=$build" --config-settings setup-args=-Dcuda=disabled "$here/.."
# MPI's library has to be that of the machine's mpirun.
auditwheel repair --exclude 'libmpi.so*' --wheel-dir "$stage/repaired" "$stage"/built/*.whl 2>"$stage/log" ||
    { cat "$stage/log" >&2 && exit 1; }

wheel unpack --dest "$stage/tree" "$stage"/repaired/*.whl >/dev/null
top=$(echo "$stage"/tree/*)
licenses=$(echo "$top"/*.dist-info)/licenses/libraries
# auditwheel has put a hash into each library's name.
find "$top/ferry.libs" -type f -printf '%f\n' | sed -E 's/-[0-9a-f]{8}\././' | sort |
    xargs -d '\n' -I {} cc -print-file-name={} |
    xargs -d '\n' "$here/licenses.sh" "$licenses" "ferry.libs are, but for their names and search paths,"
devices=$("$here/add_cuda.sh" "$top/ferry" "$licenses" "$@")
mkdir -p -- "$stage/packed" "$folder"
wheel pack --dest-dir "$stage/packed" "$top" >/dev/null

# The package uses ctypes, so one wheel serves every version of Python.
name=$(wheel tags --python-tag py3 --abi-tag none "$stage"/packed/*.whl)
mv -- "$stage/packed/$name" "$folder"
echo "$folder/$name: $(stat -c %s -- "$folder/$name" | numfmt --to=si)B, for $devices"
