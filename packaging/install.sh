#!/usr/bin/env bash
# install.sh BUILD PREFIX [--onmt]: copies the target `installable` of a build folder, whatever that folder's own prefix.
set -euo pipefail
build=$1 prefix=$2 names=()
[[ ${3-} != --onmt ]] || mapfile -t names < <(ls -- "$build/onmt")

for name in "${names[@]}"; do
    if [[ -e $prefix/bin/$name && $(readlink -- "$prefix/bin/$name") != ferry ]]; then
        echo "run: $prefix/bin/$name is another program; remove it, choose another prefix, or leave out --onmt" >&2
        exit 1
    fi
done

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
meson install -C "$build" --no-rebuild --quiet --destdir "$stage"
program=$(find "$stage" -path '*/bin/ferry')
tree=${program%/bin/ferry}
for name in "${names[@]}"; do
    ln -s ferry "$tree/bin/$name"
    ln -s ferry "$tree/share/bash-completion/completions/$name"
    ln -s ferry.1 "$tree/share/man/man1/$name.1"
done

# An earlier version's module would be refused. Files are replaced and not rewritten, so a running ferry goes on.
rm -f -- "$prefix"/lib/ferry/libferry_*.so
find "$tree" ! -type d -printf '%P\n' | while read -r file; do
    mkdir -p -- "$prefix/${file%/*}"
    cp -PT --remove-destination -- "$tree/$file" "$prefix/$file"
done
