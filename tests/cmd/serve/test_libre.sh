#!/usr/bin/env bash
# LibreTranslate's API: its replies, its files, and who may call it.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

# gives FILTER JSON PATH [CURL'S ARGUMENT...]
gives() {
    answers 200 "${@:3}"
    [[ $(jq "($1) == ($2)" reply) == true ]] || die "$1 should be $2: $(head -c 500 reply)"
}

# upload [CURL'S ARGUMENT...]: sets $address to the path of the translated file.
upload() {
    answers 200 /translate_file "$@"
    [[ $(<reply) =~ ^\{\"translatedFileUrl\":\"(.*)\"\}$ ]] || die "there is no address in $(<reply)"
    address=${BASH_REMATCH[1]#"$url"}
}

own=(-model "$model" -src_lang en -tgt_lang de)
pair=(-d source=en -d target=de) fields=(-F source=en -F target=de) json='"source": "en", "target": "de"'
english=$(head -n 1 few.en)
ok translate "${own[@]}" -src few.en -output pred.txt
german=$(head -n 1 pred.txt)
echo '<p title="a dog">a <b>dog</b> runs &lt;3 .</p><script>a dog</script>' >page.html
ok translate "${own[@]}" -src page.html

serve "${own[@]}" -max_body 4000 -max_upload 100000 -max_sentences 30 -max_downloads 131072
gives . '[{code: "en", name: "English", targets: ["de"]}, {code: "de", name: "German", targets: []}]' /languages
gives '[.language[].code, .keyRequired, .supportedFilesFormat[0]]' '["en", "de", false, ".txt"]' /frontend/settings

# Every way to send parameters gives translate's text.
reply="{translatedText: \"$german\"}"
gives . "$reply" /translate "${pair[@]}" --data-urlencode "q=$english"
gives . "$reply" /translator/translate "${fields[@]}" -F "q=$english"
gives . "$reply" "/translate?source=EN&target=deu_Latn&q=${english// /+}" -X POST
gives . "$reply" /translate -d "{\"q\": \"$english\", $json, \"alternatives\": 0, \"detectedLanguage\": 1}"
answers 200 /translate -d "$(jq -Rnc "{q: [inputs], $json}" few.en)"
equal "$(jq -r '.translatedText[]' reply)" "$(<pred.txt)"
gives .translatedText "\" $german\\n\\n$german\\n\"" /translate "${pair[@]}" --data-urlencode "q= $english"$'\n\n'"$english"$'\n'
long=$(printf 'ж%%+ a&=%.0s' {1..150}) # its escapes fall across the ends of the form parser's buffer
gives .translatedText "\"$long\"" /translate -d source=de -d target=de --data-urlencode "q=$long"
gives .translatedText '""' /translate "${pair[@]}" -d q= -d format= -d alternatives= -d glossary=
gives .translatedText '[]' /translate -d "{\"q\": [], $json, \"format\": \"html\"}"
gives '[.translatedText] + .alternatives | [length, (unique | length), .[0]]' "[3, 3, \"$german\"]" /translate \
    "${pair[@]}" -d alternatives=2 --data-urlencode "q=$english"
gives '.alternatives | map(length)' '[4, 0]' /translate -d "{\"q\": [\"$english\", \"\"], $json, \"alternatives\": 99}"
gives '.translatedText | test("wauwau")' true /translate "${pair[@]}" -d 'q=a dog runs .' -d 'glossary={"dog":"wauwau"}'
gives '.translatedText | test("wauwau")' false /translate "${pair[@]}" -d 'q=a dog runs .'

# HTML is that of a document, and each text of a list is parsed by itself.
answers 200 /translate -d "$(jq -Rsc "{q: [\"<!-- open\", \"\", .], $json, format: \"html\"}" page.html)"
equal "$(jq -c '.translatedText[:2]' reply) $(jq -r '.translatedText[2]' reply)" "[\"<!-- open\",\"\"] $(<page.de.html)"
holds reply '&lt;'
clients=()
for i in {1..12}; do
    curl -sS -o "html$i" "$url/translate" "${pair[@]}" -d format=html --data-urlencode q@page.html &
    clients+=($!)
done
wait "${clients[@]}"
equal "$(jq -j .translatedText html*)" "$(for i in {1..12}; do cat page.de.html; done)"

# Text in the target's language comes back as it is, and that in a third is refused.
auto=(-d source=auto -d target=de)
gives '[.translatedText, .detectedLanguage.language]' "[\"$german\", \"en\"]" /translate "${auto[@]}" -d "q=$english"
text='Das ist schon auf Deutsch, und soll so bleiben.'
gives '[.translatedText[], .detectedLanguage[].language]' "[\"$text\", \"de\"]" /translate \
    -d "{\"q\": [\"$text\"], \"source\": \"auto\", \"target\": \"de\"}"
french="Le chien court dans la rue pendant que les enfants jouent dans le jardin de leurs voisins, puis il rentre à la maison."
fails 400 "seems to be French" /translate "${auto[@]}" -d "q=$french"
gives 'map([.language, .confidence > 50])' '[["de", true]]' /detect -d "q=$text"
gives 'map(.confidence)' '[0]' /detect -d q=12345

fails 400 'needs \"q\"' /translate "${pair[@]}"
fails 400 'needs \"q\"' /detect -d '{"q": ["a", 1]}'
fails 400 'needs \"target\"' /translate -d q=a -d source=en
fails 400 "<b> is not supported" /translate -d q=a -d source=en -d 'target=<b>'
fails 400 "English is not available as a target from German" /translate -d q=a -d source=de -d target=en
fails 400 "English is not available" /translate -d q=a -d source=auto -d target=en
fails 400 "text or html" /translate "${pair[@]}" -d q=a -d format=pdf
fails 400 "must be a string" /translate -d '{"q": "a", "format": [{}]}'
fails 400 "whole number" /translate "${pair[@]}" -d q=a -d alternatives=some
fails 400 "UTF-8" /translate "${pair[@]}" -d q=%ff
fails 400 "UTF-8" '/translate?q=a%00b' "${pair[@]}"
fails 400 "twice" /translate "${pair[@]}" -d q=a -d q=b
fails 400 "wrongly encoded" /translate "${pair[@]}" -d q=a=b
fails 400 "is blank" /translate "${pair[@]}" -d q=a -d 'glossary={"dog":1}'
fails 400 "JSON object" /paragraphs -d '{"text": "a", "glossary": []}'
fails 413 "over 30 sentences" /translate -d "$(jq -nc "{q: [range(31) | \"a\"], $json}")"
fails 413 "over 4000 bytes" /translate "${pair[@]}" -d "q=$(printf %4000s a)"

# Files. A name is no path and no header.
files=$(ls)
upload "${fields[@]}" -F 'file=@page.html;filename="../..\\Ü x;%0d%0aSet-Cookie: a.html"'
[[ $address =~ ^/download_file/[0-9a-f]{32}\.html$ ]] || die "the address is $address"
answers 200 "$address"
same_files reply page.de.html
holds headers "Content-Disposition: attachment; filename=\"translation.html\"; filename*=UTF-8''%C3%9C%20x%3B%250d%250aSet-Cookie%3A%20a.de.html"
equal "$(ls)" "$files"
fails 404 "no such file" "${address%?}"
fails 404 "no such file" /download_file/..%2Fpage.html
sed 's/$/\r/' few.en >few.txt
upload -F "file=@few.txt;filename=$(printf %0300d 0).txt" -F source=auto -F target=de
answers 200 "$address"
holds headers "attachment; filename=\"$(printf %0200d 0).de.txt\""
equal "$(<reply)" "$(sed 's/$/\r/' pred.txt)"
echo "$text" >german.txt
upload -F file=@german.txt -F source=auto -F target=de
answers 200 "$address"
same_files reply german.txt
answers 200 /document -F file=@page.html -F 'glossary={"dog": "wauwau"}'
holds reply '<b>wauwau</b>'
fails 400 "multipart form" /translate_file "${pair[@]}"
fails 400 pdftotext /translate_file "${fields[@]}" -F 'file=@page.html;filename=a.pdf'
fails 400 "not a zip archive" /translate_file "${fields[@]}" -F 'file=@page.html;filename=a.epub'
fails 400 "cut short" /translate_file -H 'Content-Type: multipart/form-data; boundary=end' \
    --data-binary $'--end\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\na dog'
head -c 100001 /dev/zero >large.txt
fails 413 "over 100000 bytes" /translate_file "${fields[@]}" -F file=@large.txt
fails 413 "over 100000 bytes" /translate_file "${fields[@]}" -F file=@large.txt -H 'Transfer-Encoding: chunked'

# There is room for two files. Only one that has been fetched gives way.
small=("${fields[@]}" -F file=@page.html)
upload "${small[@]}"
first=$address
upload "${small[@]}"
second=$address
fails 503 "no room" /translate_file "${small[@]}"
holds headers Retry-After
answers 200 "$second"
answers 200 /translator/translate_file "${small[@]}" -H 'X-Forwarded-Proto: https' -H 'X-Forwarded-Host: evil.example'
holds reply "\"https://127.0.0.1:$port/translator/download_file/"
answers 404 "$second"
answers 200 "$first"

for path in /translate /translate_file /detect; do
    fails 403 "other sites" "$path" "${small[@]}" -F q=a -H 'Origin: http://elsewhere.example'
done
equal "$(metric open_requests)" 0
stop

# The token, other origins, a proxy's address, and expiry.
FERRY_TOKEN=sesame serve "${own[@]}" -allow_origin https://blog.example -public_url https://mt.example/api/ \
    -download_lifetime 0.05s -max_files 1 -max_upload 3000000
for path in /translate /translate_file /detect; do
    fails 401 "api_key" "$path" "${small[@]}" -F q=a
    fails 403 "api_key" "$path" "${small[@]}" -F q=a -F api_key=sesam
    answers 200 "$path" "${small[@]}" -F q=a -F api_key=sesame
done
for path in /languages /frontend/settings; do
    answers 401 "$path"
    answers 403 "$path?api_key=wrong"
    answers 200 "$path" -X GET -d api_key=sesame
done
answers 200 '/translate?api_key=sesame' "${pair[@]}" -d q=a
answers 200 /detect -d '{"q": "a", "api_key": "sesame"}'
answers 401 /translate -d '{"q": '
answers 401 '/unload_model/0?api_key=sesame'

# A stranger's unfinished upload takes no place. Only its bytes count, and not against a key in a header.
token=(-H 'Authorization: Bearer sesame')
printf %2000000s '' >blank.txt
large=("${fields[@]}" -F file=@blank.txt -F api_key=sesame)
exec 3<>"/dev/tcp/127.0.0.1/$port"
printf 'POST /translate_file HTTP/1.1\r\nHost: localhost\r\nContent-Length: 3000000\r\nExpect: 100-continue\r\n\r\n' >&3
read -r -t "$wait_limit" -u 3
upload "${large[@]}"
cat blank.txt >&3
lacks_room() {
    [[ $(curl -s "${large[@]}" "$url/translate_file") == *"too many documents"* ]]
}
await lacks_room
upload "${small[@]}" -F api_key=sesame
upload "${large[@]}" "${token[@]}" -H 'Host: evil.example'
exec 3>&-
[[ $address == https://mt.example/api/download_file/* ]] || die "the address is $address"
has_expired() {
    [[ $(curl -s -o reply -w '%{http_code}' "$url${address#*/api}") == 404 ]]
}
await has_expired

blog=(-H 'Origin: https://blog.example' -H 'Sec-Fetch-Site: cross-site')
answers 204 /translate -X OPTIONS "${blog[@]}"
holds headers "Access-Control-Allow-Headers: Authorization, Content-Type"
answers 401 /translate "${pair[@]}" -d q=a "${blog[@]}"
answers 200 /translate "${pair[@]}" -d q=a "${blog[@]}" "${token[@]}"
holds headers "Access-Control-Allow-Origin: https://blog.example"
answers 403 /unload_model/0 "${blog[@]}" "${token[@]}"
answers 403 /detect -d q=a -H 'Origin: https://blog.example.org' "${token[@]}"
lacks headers Access-Control
stop
lacks server.log sesam
refused 2 "no path" serve "${own[@]}" -port 0 -allow_origin https://blog.example/
refused 2 "-public_url" serve "${own[@]}" -port 0 -public_url mt.example

# Several models, one of them multilingual and none loaded. Codes are LibreTranslate's, and any name finds them.
jq -n --arg own "$model" --arg marian "$root/tests/models/formats/marian/stand-in" '{models: [
    {model: $marian, opt: {src_lang: "eng_Latn"}}, {model: $own, opt: {src_lang: "en", tgt_lang: "de"}},
    {model: $own, opt: {src_lang: "pt_BR", tgt_lang: "zho_Hans"}}, {model: $own, id: 9}]}' >conf.json
serve -config conf.json
gives 'map({(.code): .targets}) | add' '{en: ["de", "sv"], de: [], sv: [], "pt-BR": ["zh-Hans"], "zh-Hans": []}' /languages
gives . '[]' '/languages?id=9'
equal "$(metric loaded_models)" 0
gives .translatedText '"Röd hund springer."' /translate -d 'q=Red dog runs.' -d source=en -d target=sv
gives . "$reply" /translate "${pair[@]}" -d "q=$english"
for names in source=pb\&target=zh source=pt\&target=zh-CN source=Portuguese\&target=ZH-HANS; do
    gives . "$reply" /translate -d "$names" -d "q=$english"
done
fails 400 "zt is not supported" /translate -d q=a -d source=pt -d target=zt
gives '.[0].language' '"zh-Hans"' /detect -d 'q=這隻狗在街上跑。'
gives '.[0].language' '"pt-BR"' /detect -d 'q=O cão não está em casa.'
stop

# NLLB names each side's language, in codes of its own. With -open_languages, only their list needs no token.
FERRY_TOKEN=sesame serve -model "$root/tests/models/formats/fairseq/nllb-legacy" -open_languages
gives .keyRequired true /frontend/settings
gives '[length, (.[] | select(.code == "zh-Hant").targets | length)]' '[202, 201]' /languages
answers 401 /detect -d q=a
gives .translatedText '"Roter Hund läuft."' /translate "${auto[@]}" "${token[@]}" -d 'q=Red dog runs.'
gives .detectedLanguage '{confidence: 0, language: "en"}' /translate "${auto[@]}" "${token[@]}" -d q=12
stop

serve -model "$model"
fails 400 "start it with -src_lang and -tgt_lang" /translate "${pair[@]}" -d q=a
stop
