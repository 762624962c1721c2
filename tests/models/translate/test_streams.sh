#!/bin/bash
# translate as a filter: pipes, blank lines, an idle input and a long one.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

translate -output plain

ok translate -model "$model" < <(cat few.en)
same_files out plain
[[ ! -e pred.txt ]] || die "stdin should go to stdout"
ok translate -model "$model" -src <(gzip <few.en) -tgt - -output - -verbose <few.de
same_files out plain
holds err 'GOLD 20: '

# As Windows saves it, with blank lines and no last line ending.
{ printf '\xef\xbb\xbf\r\n'; sed 's/$/\r\n \t\r/' few.en; head -n 1 few.en | tr -d '\n'; } >spaced.en
{ echo; sed G plain; head -n 1 plain; } >spaced.de
ok translate -model "$model" -src spaced.en
same_files pred.txt spaced.de
ok translate -model "$model" -src spaced.en -n_best 3
equal "$(lines_in pred.txt) $(grep -c '^$' pred.txt)" "126 63"

: >empty
ok translate -model "$model" -src empty -report_time
same_files pred.txt empty
holds err 'PRED No words predicted'

mkfifo questions answers
start_filter() {
    "$FERRY" translate -model "$model" "$@" <questions >answers 2>err &
    translator=$!
    exec 3>questions 4<answers
}
expect_answer() {
    IFS= read -r -t "$wait_limit" answer <&4 || die "no answer while the input is idle"
    equal "$answer" "$1"
}
end_filter() {
    exec 3>&-
    await_exit "$translator" || die "translate exited with $?"
    exec 4<&-
}

# Each answer comes before the next question, even with half of that already sent.
start_filter
head -n 1 few.en >&3
expect_answer "$(head -n 1 plain)"
echo >&3
expect_answer ""
printf '%s\n%s' "$(sed -n 2p few.en)" "$(sed -n 3p few.en)" >&3
expect_answer "$(sed -n 2p plain)"
echo >&3
expect_answer "$(sed -n 3p plain)"
end_filter

# Peak memory after ten times as much input. Were each line kept, it would grow by megabytes.
peak_after() {
    for ((i = 0; i < $1; i++)); do cat "$trained/test.en"; done >&3 &
    equal "$(timeout "$wait_limit" head -n $(($1 * 200)) <&4 | wc -l)" $(($1 * 200))
    awk '/^VmHWM/ { print $2 }' "/proc/$translator/status"
}
# AddressSanitizer would otherwise hold on to what is freed.
ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=0:thread_local_quarantine_size_kb=0 \
    start_filter -beam_size 2 -max_length 3 -threads 1
early=$(peak_after 10)
late=$(peak_after 100)
end_filter
((early > 0 && late - early < 1024)) || die "memory grew from $early kB to $late kB"

# A signal leaves the older output as it was.
cp plain pred.txt
: >err
start_filter -output pred.txt -verbose
head -n 1 few.en >&3
expect_answer ""
kill -TERM "$translator"
status=0
await_exit "$translator" || status=$?
equal $status 143
same_files pred.txt plain
equal "$(find . -name '*.tmp')" ""
