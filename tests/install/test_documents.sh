#!/usr/bin/env bash
# The man page and the bash completion.
source tests/support/cli.sh

ok help -man
groff -man -ww -Tutf8 -P-cbou -rLL=400n out >page 2>err
equal "$(cat err)" ""
holds page "ferry dict import"
holds page "Also runs as onmt_translate."
# Every option of the terminal's help is there, as it is typed.
for command in preprocess train translate serve; do
    ok help "$command"
    sed '/^\(Accepted\|Refused\)/,$d' out | grep -oE '^  -\w+' | tr -d ' ' | sort -u >wanted
    [[ -s wanted ]] || die "$command has no options"
    equal "$(grep -oE '^ +-\w+' page | tr -d ' ' | sort -u | comm -13 - wanted)" ""
done

ok help -bash
# shellcheck source=/dev/null
source out
# offers WORDS TYPED...: the last of TYPED is being completed.
offers() {
    COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
    _ferry
    equal "${COMPREPLY[*]}" "$1"
}
offers "train translate" ferry tra
offers "train translate" /opt/bin/ferry help tra
offers "import learn lookup export" ferry dict ""
offers "-beam_size" ferry translate -model m.pt -beam
offers "--beam_size" onmt_translate --beam
offers "-log_file -log_file_level" ferry dict lookup -log_f
offers "none wu avg patient_avg" ferry translate --length_penalty ""
offers "" ferry translate -model ""
offers "" ferry doctor -beam_s
offers "" ferry nonsense ""
complete -p onmt_train >out
holds out "-o default -F _ferry"
