#!/usr/bin/env bash
# Documents through `translate` and `serve`. The formats themselves are tested in tests/data/documents.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

run=(translate -model "$model" -threads 1 -src_lang en -tgt_lang de)

# Whole sentences reach the model, and each only once. The output is named for the input.
sort -u few.en >lines.en
sed -E 's|^([a-z]+) ([a-z]+)|<p>\1 <b>\2</b>|' lines.en lines.en >Page.HTM
ok "${run[@]}" -src lines.en -output lines.de
ok "${run[@]}" -src Page.HTM -verbose -review review.tsv
equal "$(grep -c '^SENT' out)" "$(lines_in lines.en)"
equal "$(grep -c '^<p>.*<b>.*</b>' Page.de.HTM)" "$(lines_in Page.HTM)"
same_files <(sed 's/<[^>]*>//g; s/&lt;/</g; s/&gt;/>/g' Page.de.HTM) <(cat lines.de lines.de)
gzip <Page.HTM | ok "${run[@]}" -format html
same_files out Page.de.HTM
cp lines.en lines.html
ok "${run[@]}" -src lines.html -format text
same_files pred.txt lines.de
ok translate -model "$model" -src Page.HTM
holds err "as in -tgt_lang de"

mkdir META-INF
echo '<c><rootfile full-path="p.opf" media-type="application/oebps-package+xml"/></c>' >META-INF/container.xml
echo '<package><manifest><item href="Page.HTM" media-type="text/html"/></manifest></package>' >p.opf
python3 -m zipfile -c small.epub META-INF p.opf Page.HTM
ok "${run[@]}" -src small.epub
python3 -m zipfile -e small.de.epub unpacked
same_files unpacked/Page.HTM Page.de.HTM
ok "${run[@]}" -format epub <small.epub
same_files out small.de.epub

printf 'msgctxt "a"\nmsgid "a dog runs ."\nmsgstr ""\n' >app.pot
ok "${run[@]}" -src app.pot
holds app.de.po 'msgstr "ein hund'

touch book.pdf old.DOC
refused 2 "pdftotext" "${run[@]}" -src book.pdf
refused 2 "soffice --convert-to docx" "${run[@]}" -src old.DOC
refused 2 "'htmx' is not a format" "${run[@]}" -format htmx
refused 2 "give -format text" "${run[@]}" -src Page.HTM -output pred.txt
refused 2 "-bilingual is for documents" "${run[@]}" -src lines.en -bilingual
for option in -paragraphs -with_score -report_align -n_best=2 -part=1/2 -tgt=lines.de; do
    refused 2 "${option%=*} is for plain text" "${run[@]}" -src Page.HTM "$option"
done
cp Page.HTM book.epub
refused 1 "book.epub: is not a zip archive" "${run[@]}" -src book.epub
[[ ! -e book.de.epub ]] || die "a refusal left an output"

# Nobody reads the pipe that -verbose fills, so the run is still at work when it is killed.
head -n 1500 "$trained/train.en" | sed -E 's|^([a-z]+) ([a-z]+)|<p>\1 <b>\2</b>|' >long.html
long=("${run[@]}" -src long.html -beam_size 1)
ok "${long[@]}" -output whole.html
mkfifo blocks
exec 3<>blocks
"$FERRY" "${long[@]}" -verbose -save_every 0.001s >blocks 2>err &
await test -e long.de.html.unfinished/piece.1
kill -KILL $!
await_exit $! 2>/dev/null && die "it should have been killed"
exec 3>&-
rm -f long.de.html.unfinished/*.tmp
refused 1 "the text of Page.HTM has changed" "${long[@]}" -src Page.HTM -output long.de.html
ok "${long[@]}"
holds err "Resuming after the"
same_files long.de.html whole.html
[[ ! -e long.de.html.unfinished ]] || die "the pieces are still there"

# Loading Markdown's parser from this pipe never ends.
mkdir stuck
mkfifo "stuck/$(grep -o 'libmd4c[^"]*' "$(dirname "$FERRY")/data/documents/sonames.h")"
LD_LIBRARY_PATH=$PWD/stuck serve -model "$model" -tgt_lang de -max_body 100 -max_upload 100000 -max_files 1
files=$(ls)
answers 200 "/document?name=..%2F..%2FPage.HTM" --data-binary @Page.HTM
same_files reply Page.de.HTM
holds headers "Content-Disposition: attachment"
holds headers "Review-Count: $(($(lines_in review.tsv) - 1))"
equal "$(ls -I reply -I headers)" "$files"
answers 200 "/document?name=small.epub" --data-binary @small.epub
same_files reply small.de.epub
answers 200 "/document?format=html&bilingual=1&src_lang=en" --data-binary '<html><p>a dog runs .</p>'
holds reply '<html lang="de"><p><span style="opacity:.6" lang="en">a dog runs .</span></p><p>ein hund'
answers 200 "/document?format=html" --data-binary '<p>12'
equal "$(<reply)" "<p>12"
fails 415 pdftotext "/document?name=a.pdf" --data-binary @Page.HTM
fails 415 "takes a document" /document --data-binary @Page.HTM
fails 400 "not a zip archive" "/document?format=epub" --data-binary @Page.HTM
fails 403 "" "/document?format=html" -H 'Origin: http://example.com' --data-binary @Page.HTM
head -c 100001 /dev/zero >large
fails 413 "over 100000 bytes" "/document?format=html" --data-binary @large

# A parser that hangs holds up no other request, and one that crashes fails only its own.
curl -s -o crashed --data-binary 'a dog' "$url/document?format=md" &
client=$!
await grep -q . "/proc/$server/task/$server/children"
answers 200 /health
answers 200 /invocations --data-binary 'a dog runs .'
kill -KILL "$(tr -d ' ' <"/proc/$server/task/$server/children")"
wait "$client"
holds crashed "has failed: Killed"

# An upload that has not ended takes the only place for a document, and none from text.
exec 3<>"/dev/tcp/127.0.0.1/$port"
printf 'POST /document?format=html HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n' >&3
read -r -t "$wait_limit" -u 3
fails 503 "too many documents" "/document?format=html" --data-binary '<p>a dog'
answers 200 /invocations --data-binary 'a dog runs .'
exec 3>&-
await curl -sfo reply --data-binary '<p>a dog' "$url/document?format=html"
stop
