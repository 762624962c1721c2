#!/usr/bin/env bash
# sysroot.sh FOLDER PACKAGE...: unpacks the arm64 builds of the packages, and of all that they depend on, into FOLDER.
# apt gets a state of its own there, so this needs no root and leaves the machine's packages alone.
set -euo pipefail
folder=$1
shift
[[ $(cat -- "$folder/packages" 2>/dev/null) != "$*" ]] || exit 0

echo "Unpacking arm64 libraries into $folder"
state=$folder/apt database=$folder/var/lib/dpkg
rm -rf -- "$folder"
mkdir -p -- "$state"/{lists,archives}/partial "$database/info"
touch -- "$database/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::Cache="$state" -o Dir::State::status="$database/status")
"${apt[@]}" update || true # one broken third-party source fails it
"${apt[@]}" install --download-only --no-install-recommends "$@" >/dev/null

# licenses.sh asks dpkg's database which package a library is from.
for archive in "$state"/archives/*.deb; do
    dpkg-deb -X "$archive" "$folder" | sed '\,/$,d; s/^\.//' >"$database/info/$(dpkg-deb -f "$archive" Package).list"
    printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb -f "$archive")" >>"$database/status"
done
rm -r -- "$state"

# An absolute link would lead to this machine's own files.
find "$folder" -lname '/*' | while read -r link; do
    ln -sfnr -- "$folder$(readlink -- "$link")" "$link"
done
printf "[constants]\nsysroot = '%s'\n" "$folder" >"$folder/sysroot.ini"
echo "$*" >"$folder/packages"
