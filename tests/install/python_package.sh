# shellcheck shell=bash
# Sourced by the tests of an installed Python package. A mock hub serves the real t5-small, which is downloaded first.
source tests/install/installed.sh
source "$root/tests/models/formats/marian/hub.sh"

mkdir hub
if ! "$FERRY" export hf:google-t5/t5-small -output hub/t5-small 2>err; then
    grep -qE '/resolve/|HF_HUB_OFFLINE' err || die "$(cat err)"
    echo "skipped: t5-small cannot be downloaded: $(tail -n 1 err)"
    exit 77
fi
publish t5-small
start_hub
unset LD_LIBRARY_PATH

# package_works PYTHON...: the manual's example, each document parser, and $FERRY, which is the package's.
package_works() {
    awk '/^```/ { inside = $0 == "```python"; next } inside' "$root/docs/library.md" >example.py
    "$@" example.py >out 2>err || die "$(tail -n 20 err)"
    cat out
    holds out "['Der Fluss überschwemmte mehrere Ortschaften.']"
    holds out "<b>hoch</b>"
    holds hub/log "GET t5-small/model.safetensors"

    local translate=(translate -model hf:google-t5/t5-small -tgt_lang de -output -)
    echo "The *river* is high." >page.md
    printf 'msgid "The river"\nmsgstr ""\n' >page.po
    for format in md po; do
        ok "${translate[@]}" -src "page.$format"
        holds out Fluss
    done
    printf 'PK\5\6%018d' 0 | tr 0 '\0' >empty.epub
    refused 1 "container.xml" "${translate[@]}" -src empty.epub
    learns_to_translate
}
