#!/usr/bin/env bash
# `./run package --wheel`, installed in a minimal Debian 13 that has only Python, and so no libcurl.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p) || true
if ((EUID != 0)) || [[ -z $mirror ]] || ! command -v debootstrap >/dev/null; then
    echo "skipped: this takes root, debootstrap, and a Debian mirror among apt's sources"
    exit 77
fi
source tests/install/python_package.sh

"$root/run" package --wheel --no-cuda packed >log 2>&1 || die "$(tail -n 30 log)"
tail -n 1 log
system=$(mktemp -d)
trap 'kill "$mock"; rm -rf --one-file-system "$system"; clean_up' EXIT
debootstrap --variant=minbase --include=python3-venv trixie "$system" "$mirror" >log 2>&1 || die "$(tail -n 30 log)"
equal "$(find "$system/usr" -name 'libcurl*' -o -name 'libsentencepiece*' -o -name gcc -type l)" ""

# inside COMMAND...: runs it in that system, where this folder is /mnt.
cat >inside <<END
#!/bin/sh
exec unshare --mount sh -ec 'mount --rbind /dev "\$0/dev"; mount --rbind /proc "\$0/proc"; mount --bind . "\$0/mnt"
    exec chroot "\$0" env -i -C /mnt PATH=/venv/bin:/usr/bin HOME=/root HF_ENDPOINT=$HF_ENDPOINT "\$@"' "$system" "\$@"
END
printf '#!/bin/sh\nexec ./inside ferry "$@"\n' >program
chmod +x inside program
./inside python3 -m venv /venv
./inside pip install --quiet --no-index packed/ferry-*-py3-none-manylinux*.whl
FERRY=./program
package_works ./inside python

site=$(echo "$system"/venv/lib/python3*/site-packages)
[[ -f $site/ferry/py.typed ]] || die "the package is not marked as typed"
equal "$(grep -c '^lib.*=' "$site"/ferry-*.dist-info/licenses/libraries/README)" "$(find "$site/ferry.libs" -type f | wc -l)"
