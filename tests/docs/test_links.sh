#!/usr/bin/env bash
# What the manual points to is there: pages, headings, files of the tree, and the names in the architecture page.
# The user's pages also stay short.
source tests/support/cli.sh
export LC_ALL=C

prose() {
    awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"
}

# As GitHub makes them, with a number after a heading that came before.
anchors() {
    prose "$1" | awk 'sub(/^#+ /, "") {
        $0 = tolower($0); gsub(/[^a-z0-9 _-]/, ""); gsub(/ /, "-")
        repeats = seen[$0]++
        print $0 (repeats ? "-" repeats : "")
    }'
}

links() {
    prose "$1" | awk '{
        gsub(/`[^`]*`/, "")
        for (; match($0, /\]\([^)]*\)/); $0 = substr($0, RSTART + RLENGTH))
            print substr($0, RSTART + 2, RLENGTH - 3)
    }'
}

quoted() {
    prose "$1" | awk -F '`' '{ for (i = 2; i < NF; i += 2) print $i }' | sort -u
}

# These print a line for each fault of a page.

check_links() {
    local link file
    while read -r link; do
        file=${link%%#*}
        file=$(dirname "$1")/${file:-${1##*/}}
        if [[ $link == http*://* ]]; then
            continue
        elif [[ ! -e $file ]]; then
            echo "$1: no file for $link"
        elif [[ $link == *'#'* ]] && ! grep -qxF -- "${link#*#}" < <(anchors "$file"); then
            echo "$1: no heading for $link"
        fi
    done < <(links "$1")
}

check_paths() {
    local path
    while read -r path; do
        [[ -e $root/$path ]] || echo "$1: no $path in the tree"
    done < <(quoted "$1" | grep -xE '(core|tokenizers|data|models|cmd|tests|docs)/([a-z0-9_/]+(/|\.[a-z]+))?')
}

# Every function, type and source file that the page names.
check_names() {
    quoted "$1" | grep -xE '[A-Za-z_]+|[a-z0-9_]+\.(c|h|cu)' | grep -vxF -f names | sed "s|^|$1: the code has no |" || true
}

# Every line of the page's C excerpts.
check_excerpts() {
    local line
    while read -r line; do
        [[ $line == ... ]] || grep -rqF -- "$line" "$root/models" || echo "$1: the code has no line $line"
    done < <(awk '/^```/ { inside = $0 == "```c"; next } inside' "$1")
}

sources=("$root"/{core,tokenizers,data,models,cmd})
{
    find "${sources[@]}" -type f -printf '%f\n'
    grep -rhoE '[A-Za-z_]+' "${sources[@]}"
} | sort -u >names

cat >sample.md <<'END'
# The `-x` flag, twice
[a](#the--x-flag-twice), [`b`](sample.md#the--x-flag-twice-1), [c](https://example.org), `core/compute/pass.h`, `pass_begin`
[d](absent.md), [e](#fenced), `core/absent.h`, `pass_absent`
# The `-x` flag, twice
```sh
# fenced
```
END
equal "$(check_links sample.md; check_paths sample.md; check_names sample.md)" "sample.md: no file for absent.md
sample.md: no heading for #fenced
sample.md: no core/absent.h in the tree
sample.md: the code has no pass_absent"

# Prints a line if the index beside a page, or that of docs/development, does not list it.
check_listed() {
    local folder=$root/docs
    [[ $1 != "$folder"/development/* ]] || folder+=/development
    [[ $1 == */README.md ]] || grep -qF "](${1#"$folder"/})" "$folder/README.md" || echo "$1: is not in the index"
}

user_bytes=$(find "$root/docs" -maxdepth 1 -name '*.md' ! -name options.md -exec cat {} + | wc -c)
((user_bytes < 160000)) || die "the user's pages take $user_bytes bytes; shorten them to under 160,000"

{
    while read -r page; do
        check_links "$page"
        check_paths "$page"
        check_listed "$page"
    done < <(find "$root/README.md" "$root/docs" -name '*.md')
    check_names "$root/docs/development/architecture.md"
    check_excerpts "$root/docs/development/architecture.md"
    while read -r page; do
        [[ -e $root/$page ]] || echo "the code names $page, which is not there"
    done < <(grep -rhoE '\bdocs/[a-z0-9/-]+\.md' "${sources[@]}" "$root/run" | sort -u)
} >faults
[[ ! -s faults ]] || die $'\n'"$(<faults)"
