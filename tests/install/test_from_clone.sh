#!/usr/bin/env bash
# `./run install` by a user who is not root, from a clone of the last commit that is then deleted.
source tests/install/installed.sh

# nvcc passes its paths through a shell, so the clone's can have no space.
home=$(mktemp -d)
trap 'rm -rf "$scratch" "$home"' EXIT
git clone -q --depth 1 "file://$root" "$home/clone"
as_user=(env -i -C "$home" HOME="$home" PATH="$PATH")
if ((EUID == 0)); then
    chown -R nobody "$home"
    as_user+=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi
"${as_user[@]}" clone/run install "my prefix" --onmt >log 2>&1 || die "$(tail -n 30 log)"
tail -n 2 log
modules=$(find "$home/clone/build" -maxdepth 1 -name 'libferry_*.so' -printf '%f\n')
rm -rf "$home/clone"

FERRY="$home/my prefix/bin/ferry"
learns_to_translate
FERRY="$home/my prefix/bin/onmt_translate" ok -model toy_step_400.pt -src valid.src
same_files pred.txt valid.out
CUDA_VISIBLE_DEVICES='' ok doctor
for module in $modules; do
    holds out "my prefix/bin/../lib/ferry/$module"
done
lacks out "does not load"
