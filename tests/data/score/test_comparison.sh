#!/usr/bin/env bash
# Several systems: their intervals, and the paired bootstrap against the first.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

# system CONDITION: 400 lines, which are wholly right where the condition on `i` holds, and otherwise wholly wrong.
system() {
    awk "BEGIN { for (i = 0; i < 400; i++) print ($1) ? \"a b c d e f\" : \"u v w x y z\" }"
}
system 1 >ref
system 'i < 200' >half
system 'i >= 4 && i < 205' >alike
system 'i < 216' >better

ok score -pred half half alike better - -ref ref < <(system 'i < 184')
equal "$(awk 'NR > 1 { print $1, $5, $9 }' out | xargs)" \
    "50.00 50.00 half 50.00 50.00 half 50.25 50.25 alike 54.00 54.00 better 46.00 46.00 standard"
# Each score is a share of 400, whose 95% interval is 1.96 * sqrt(0.25 / 400) = 4.9 points either way.
awk 'NR > 1 && !($3 > 4.4 && $3 < 5.4 && $7 > 4.4 && $7 < 5.4) { exit 1 }' out || die "wrong intervals: $(cat out)"
# Only a paired test finds a difference that is smaller than the interval.
read -r baseline same alike better worse < <(awk 'NR > 1 { print $4 "," $8 }' out | xargs)
equal "$baseline $same" "-,- 1.000,1.000"
[[ $alike == 0.[2-9]*,0.[2-9]* && $better == 0.00?,0.00? && $worse == 0.00?,0.00? ]] || die "wrong p: $(cat out)"

# The tokenizer that the references choose serves every system.
echo 我有一个好朋友 >chinese
ok score -pred chinese chinese -ref chinese
holds out "100.00 +-  0.00  1.000  100.00"
holds out "tokenize = zh"

seq 3 >three
refused 1 'three has 3 lines' score -pred half three -ref ref
refused 2 'only one file of -pred and -ref' score -pred - - -ref ref <half
