#!/usr/bin/env bash
# test_fresh_root.sh RELEASE [FOLDER]: the README's two commands, on the last commit, in a minimal Debian root made with
# debootstrap. A root in FOLDER is kept, and is used again with its packages.
release=$1 system=${2:+$(realpath -m -- "$2")}
source tests/support/cli.sh
system=${system:-$(mktemp -d)}
(($# == 2)) || trap 'rm -rf --one-file-system "$scratch" "$system"' EXIT

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p) || true
if ((EUID != 0)) || [[ -z $mirror ]] || ! command -v debootstrap >/dev/null; then
    echo "skipped: this takes root, debootstrap, and a Debian mirror among apt's sources"
    exit 77
fi
if [[ ! -f $system/etc/debian_version || -d $system/debootstrap ]]; then
    debootstrap --variant=minbase "$release" "$system" "$mirror" >log 2>&1 || die "$(tail -n 30 log)"
fi
holds "$system/etc/os-release" "VERSION_CODENAME=$release"
cp /etc/{hosts,resolv.conf} "$system/etc"
rm -rf "$system/root/ferry"
git -C "$root" archive --prefix=ferry/ HEAD | tar -x -C "$system/root"

# The mounts and processes end with their namespaces. Under chroot, the tests could make no user namespace.
inside() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child sh -ec 'mount --bind "$0" "$0"; cd "$0"
        mount --rbind /dev dev; mount --rbind /sys sys; mount -t proc proc proc
        pivot_root . mnt; umount -l /mnt; cd /root/ferry
        env -i HOME=/root PATH=/usr/sbin:/usr/bin "$@"' "$system" "$@"
}

inside ./run demo 2>&1 | tee log
holds log "with -dict"
inside ./run test
