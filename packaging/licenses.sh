#!/usr/bin/env bash
# licenses.sh FOLDER WHERE LIBRARY...: gathers the licences of libraries that dpkg installed, and lists their sources.
# WHERE continues the sentence "The libraries in".
set -euo pipefail
folder=$1 where=$2 sysroot=${FERRY_SYSROOT-}
shift 2
[[ -z $sysroot ]] || export DPKG_ADMINDIR=$sysroot/var/lib/dpkg

# dpkg knows a file under /lib or under /usr/lib, whichever its package says, and fails on the other name.
mapfile -t paths < <(realpath -- "$@")
paths=("${paths[@]#"$sysroot"}")
declare -A owners
while read -r owner path; do
    owners[${path#/usr}]=${owner%:}
done < <(dpkg-query -S "${paths[@]}" "${paths[@]#/usr}" 2>/dev/null)

mkdir -p -- "$folder"
{
    cat <<END
The libraries in $where unchanged files of $(sed -n 's/^PRETTY_NAME="\(.*\)"$/\1/p' /etc/os-release).
Each is loaded at run time, and may be replaced by another build of the same name.
PACKAGE.txt holds its licence. The texts said to be in /usr/share/common-licenses are here too.
On that distribution, \`apt-get source SOURCE\` fetches its source code.

END
    printf '%-28s %-20s %s\n' LIBRARY PACKAGE SOURCE
    for library; do
        path=$(realpath -- "$library")
        path=${path#"$sysroot"}
        package=${owners[${path#/usr}]-}
        if [[ -z $package ]]; then
            echo "run: $library is from no package, so its licence is unknown; use the distribution's library" >&2
            exit 1
        fi
        install -m 644 "$sysroot/usr/share/doc/${package%:*}/copyright" "$folder/${package%:*}.txt"
        printf '%-28s %-20s %s\n' "${library##*/}" "${package%:*}" \
            "$(dpkg-query -W -f '${source:Package}=${source:Version}' "$package")"
    done
} >"$folder/README"

for text in /usr/share/common-licenses/*; do
    ! grep -qwF -- "$text" "$folder"/*.txt || install -m 644 "$text" "$folder"
done
