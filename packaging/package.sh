#!/usr/bin/env bash
# package.sh BUILD FOLDER [MAJOR NVCC MODULE]...: packs a build folder, its libraries and the CUDA modules given, as
# FOLDER/ferry-linux-ARCH.tar.gz. For a cross build, $FERRY_SYSROOT is the folder that sysroot.sh filled.
set -euo pipefail
here=$(dirname -- "${BASH_SOURCE[0]}")
build=$1 folder=$2 machine=$(uname -m)
shift 2
[[ -z ${FERRY_SYSROOT-} ]] || machine=aarch64
name=ferry-linux-$machine.tar.gz

umask 022
stage=$(mktemp -d)
trap 'rm -rf -- "$stage" "$folder/$name.part"' EXIT
top=$stage/ferry
modules=$top/lib/ferry licenses=$top/share/doc/ferry/licenses

"$here/install.sh" "$build" "$top"
rm -f "$modules/libferry_cuda.so"
# The parsers for documents are loaded on demand, so a copy of the program is made to need them.
cp -- "$top/bin/ferry" "$stage/with-parsers"
grep -oP '"\K[^"]+(?=")' "$build/data/documents/sonames.h" | xargs -I {} patchelf --add-needed {} "$stage/with-parsers"
libraries=$("$here/bundle.sh" "$modules" "$top/bin/ferry" "$top/lib/libferry.so.0" "$stage/with-parsers")
xargs -d '\n' "$here/licenses.sh" "$licenses" "lib/ferry are" <<<"$libraries"
# MPI's library has to be that of the machine's mpirun.
if [[ -f $modules/libferry_mpi.so ]]; then
    strip "$modules/libferry_mpi.so"
    patchelf --remove-rpath "$modules/libferry_mpi.so"
fi
devices=$("$here/add_cuda.sh" "$modules" "$licenses" "$@")

(cd "$top" && find . ! -type d -printf '%P\n' | LC_ALL=C sort | xargs -d '\n' sha256sum) >"$stage/SHA256SUMS"
mv "$stage/SHA256SUMS" "$top"
mkdir -p -- "$folder"
tar --sort=name --owner=0 --group=0 --numeric-owner -C "$stage" -c ferry | gzip -n >"$folder/$name.part"
mv -- "$folder/$name.part" "$folder/$name"
(cd -- "$folder" && sha256sum "$name" >"$name.sha256")

glibc=$(objdump -p "$top/bin/ferry" "$top/lib/libferry.so.0" "$modules"/* | grep -oP ' GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
echo "$folder/$name: $(stat -c %s -- "$folder/$name" | numfmt --to=si)B, for $devices; needs glibc $glibc or later"
[[ $(printf '%s\n' "$glibc" 2.34 | sort -V | tail -n 1) == 2.34 ]] ||
    echo "run: for Amazon Linux 2023, which has glibc 2.34, make the package on Debian 12 or Ubuntu 22.04" >&2
