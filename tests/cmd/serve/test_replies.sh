#!/usr/bin/env bash
# Every reply is the command line's text.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

{ head -n 5 few.en && echo && tail -n 15 few.en && echo 'a "zorbly" <b>man</b> \ é 犬 .' && echo; } >mixed.en
options=(-model "$model" -n_best 3 -replace_unk)
ok translate "${options[@]}" -src mixed.en -with_score -output scored
cut -f 1 scored >expected
as_items mixed.en >items

serve "${options[@]}" -batch_size 7 -verbose -log_file kept.log
answers 200 /translator/translate --data-binary @items
same_files expected <(translations)
jq -r 'transpose[][].pred_score | . * 1e6 | round / 1e6 | tostring | sub("^1e-0.*"; "0")' reply >scores
cut -f 2 scored >expected_scores
near scores expected_scores 0.00001
same_files mixed.en <(jq -r '.[2][].src' reply)
equal "$(jq -c '[length, .[0][0].n_best, (.[0][0] | keys)]' reply)" '[3,3,["n_best","pred_score","src","tgt"]]'
cp reply first

# The type is not looked at, the root may be left out, and one model goes by any id.
answers 200 /translate --data-binary @items -H 'Content-Type: text/html' -H 'Transfer-Encoding: chunked'
same_files first reply
as_items mixed.en 100 >numbered
answers 200 /translate --data-binary @numbered -H 'Content-Type:'
same_files first reply

# Sixteen clients, each with the lines in another order, and each asking twice on one connection.
clients=()
for ((i = 1; i <= 16; i++)); do
    { tail -n +"$((i + 1))" mixed.en && head -n "$i" mixed.en; } >"lines$i"
    curl -fsS --fail-early --data-binary "@lines$i" "$url/invocations" "$url/invocations" >"got$i" &
    clients+=($!)
done
for ((i = 1; i <= 16; i++)); do
    await_exit "${clients[i - 1]}" || die "client $i failed"
    { tail -n +"$((3 * i + 1))" expected && head -n "$((3 * i))" expected; } >turned
    cat turned turned >twice
    same_files "got$i" twice
done

# Plain lines may come from Windows, and lack the last ending.
printf '\xef\xbb\xbf%s' "$(sed 's/$/\r/' mixed.en)" >windows.en
answers 200 /invocations --data-binary @windows.en -H 'Content-Type: text/plain'
same_files expected reply
tr '\n' '\r' <mixed.en >mac.en
answers 200 /invocations --data-binary @mac.en
same_files expected reply
answers 200 /invocations -X POST
equal "$(<reply)" ""
answers 200 /invocations --data-binary @items
same_files first reply
answers 200 /invocations --data-binary $'\xef\xbb\xbf'"$(<items)"
same_files first reply

# White space is put back around the translation.
answers 200 /translate -d "[{\"src\": \"\\t $(head -n 1 mixed.en)\\n\"}, {\"src\": \"  \"}]"
equal "$(jq -c '[.[0][].tgt]' reply)" "[\"\\t $(head -n 1 expected)\\n\",\"  \"]"
stop
lacks server.log zorbly
lacks kept.log zorbly
equal "$(<server.out)" ""

# A line of many sentences, sampling, alignments and forced beginnings.
paste -s -d ' ' few.en >>mixed.en
as_items mixed.en >items
options=(-model "$model" -report_align -random_sampling_topk 5 -beam_size 1 -seed 3)
ok translate "${options[@]}" -src mixed.en -output expected
serve "${options[@]}" -batch_size 4 -tgt_prefix
answers 200 /translate --data-binary @items
same_files expected <(jq -r '.[0][] | .tgt + " ||| " + (.align[0] // "")' reply)
answers 200 /translate -d '[{"src": "a man is running .", "ref": "die frau"}]'
[[ $(translations) == "die frau "* ]] || die "the beginning was not forced: $(<reply)"
stop

# Paragraphs, and the marks in them.
sqlite3 words.db "CREATE TABLE words (en, de); INSERT INTO words VALUES ('zorbly', 'zörblich')"
options=(-model "$model" -dict words.db -src_lang en -tgt_lang de)
{ head -n 4 few.en | paste -s -d ' ' | fold -s -w 60 && printf '\na man in a zorbly shirt .\n\n\na man in a quux shirt .\n'; } >book
ok translate "${options[@]}" -paragraphs -src book -output expected
serve "${options[@]}"
answers 200 /paragraphs --data-binary "$(jq -Rs '{text: .}' book)"
same_files expected <(jq -r '.paragraphs[] | map(.text) | join("")' reply)
equal "$(jq -c '[.paragraphs[2:][][] | select(.mark) | [.[]]]' reply)" \
    '[["zörblich","dictionary","zorbly"],["quux","copied","quux"]]'
answers 200 /paragraphs -d '{"text": ""}'
equal "$(<reply)" '{"paragraphs":[],"reviews":[]}'

# Both routes give the flags that -review does.
{ head -n 1 few.en && echo 'a man has 4711 hats , a hat , a hat , a hat and a hat'; } >flagged
ok translate "${options[@]}" -src flagged -review review.tsv
review=$(awk -F '\t' 'NR > 1 { print $1, $2 + 0, $3 }' review.tsv)
[[ $review == 2\ * ]] || die "the review is $review"
flags='to_entries[] | select(.value) | "\(.key + 1) \(.value.risk) \(.value.reasons | join(" "))"'
answers 200 /translate --data-binary "$(as_items flagged)"
equal "$(jq -r ".[0] | map(.review) | $flags" reply)" "$review"
answers 200 /paragraphs --data-binary "$(tail -n 1 flagged | jq -Rs '{text: .}')"
equal "$(jq -r "[null] + .reviews | $flags" reply)" "$review"

for file in page.css page.js; do
    answers 200 "/$file"
    same_files reply "$root/cmd/serve/$file"
done
answers 200 /translator/
same_files reply "$root/cmd/serve/page.html"
holds headers "Content-Security-Policy: default-src 'none'"
stop
