#!/usr/bin/env bash
# Runs the `sh` blocks of the README and of the tutorial as they stand, but for numbers of steps, which keep only
# their first digit.
source tests/support/cli.sh
source "$root/tests/cmd/serve/server.sh"

# ./run would build and test, and has tests of its own. This one takes the real one's verbs, and installs by a link.
make_checkout() {
    mkdir "$1"
    ln -s "$root/docs" "$1/docs"
    cat >"$1/run" <<'END'
#!/usr/bin/env bash
grep -qE "^  $1 " <<<"$USAGE" || exit 2
[[ $1 != install ]] || { mkdir -p "$2/bin" && ln -s "$FERRY" "$2/bin/ferry"; }
END
    chmod +x "$1/run"
}

# shellcheck disable=SC2317 # the pages call these two
{
    # The last of an option wins. The server takes a free port, and stays in the background.
    ferry() {
        local program
        program=$(type -P ferry || true)
        [[ $program == "$HOME"/* ]] || die "the page has not put ferry on the PATH"
        case $1 in
        train) "$program" train -train_steps 4 "${@:2}" -batch_size 256 ;;
        translate) "$program" translate -max_length 8 "${@:2}" ;;
        serve) launch "$program" "$@" -port 0 ;;
        *) "$program" "$@" ;;
        esac
    }

    curl() {
        [[ $1 == localhost:5000/* ]] || die "$1 is not the page's server"
        command curl --fail-with-body --silent --show-error "$url/${1#*/}" "${@:2}"
    }
}

# A block of any other kind than these two would hide its commands from this test.
commands_of() {
    awk '
        /^```/ && !kind { kind = $0; if (kind != "```sh" && kind != "```text") exit 1; next }
        /^```/ { kind = "" }
        /^    / && !kind { exit 1 }
        kind == "```sh"' "$1" || die "$1 has a block that is neither sh nor text"
}

# follow PAGE: leaves its standard output in $scratch/printed, and stays in the folder where it ended.
follow() {
    commands_of "$1" | sed -E 's/(_step_|_steps )([0-9])[0-9]+/\1\2/g' >"$scratch/script"
    local -x HOME=$PWD/home PATH=$PATH
    # shellcheck source=/dev/null
    source "$scratch/script" >"$scratch/printed"
    stop
}

USAGE=$("$root/run" --help)
export USAGE FERRY

# The README's published model is the stand-in T5, in a cache of this test's own. The long suite has the real one.
snapshot=$scratch/hub/models--google-t5--t5-small/snapshots/main
mkdir -p "${snapshot%/*}"
cp -r "$root/tests/models/formats/t5/stand-in" "$snapshot"
export HF_HUB_CACHE=$scratch/hub HF_HUB_OFFLINE=1

make_checkout readme
cd readme
awk -f docs/examples/corpus.awk
paste train.en train.de | sed -n 1,600p >pairs.tsv
mkdir META-INF
echo '<c><rootfile full-path="p.opf" media-type="application/oebps-package+xml"/></c>' >META-INF/container.xml
echo '<package><manifest><item href="a.xhtml" media-type="application/xhtml+xml"/></manifest></package>' >p.opf
echo '<html><body><p>The village sleeps.</p></body></html>' >a.xhtml
python3 -m zipfile -c book.epub META-INF p.opf a.xhtml
follow "$root/README.md"
python3 -m zipfile -e book.de.epub translated
holds translated/a.xhtml Ortschaft
equal "$(wc -l <pred.de)" 200
for text in "BLEU = " '"tgt":' '"translatedText":' '"translatedFileUrl":'; do holds "$scratch/printed" "$text"; done

cd "$scratch"
make_checkout tutorial
cd tutorial
follow "$root/docs/tutorial.md"
holds "$scratch/printed" "$(head -n 1 train.de)"
holds "$root/docs/tutorial.md" "$(head -n 1 train.de)"
equal "$(grep -c 'Validation perplexity' train.log)" 4
holds curves.svg "<svg"
equal "$(wc -l <int8.de)" "$(wc -l <test.en)"
equal "$(grep -c '^BLEU = ' "$scratch/printed")" 2
holds "$scratch/printed" '"tgt":'
