# shellcheck shell=bash
# Every expected figure in this folder is what sacreBLEU 2.6.0 gives.
source tests/support/cli.sh

# scores BLEU CHRF OPTION...
scores() {
    ok score "${@:3}"
    equal "$(cat out)" "BLEU = $1"$'\n'"chrF2 = $2"
}
