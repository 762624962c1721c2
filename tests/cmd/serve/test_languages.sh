#!/usr/bin/env bash
# A request's languages overrule the server's.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

ok import "$root/tests/models/formats/marian/stand-in" -output model.pt
german="Roter Hund läuft." swedish="Röd hund springer."
refused 2 "no such target language" serve -port 0 -model model.pt -tgt_lang fr

serve -model model.pt -tgt_lang de
answers 200 /translate -d '[{"src": "Red dog runs.", "tgt_lang": "swe_Latn"}, {"src": "Red dog runs.", "tgt_lang": null}]'
equal "$(translations)" "$swedish"$'\n'"$german"
answers 200 '/translate?tgt_lang=sv' -d '[{"src": "Red dog runs.", "tgt_lang": "de"}, {"src": "Red dog runs."}]'
equal "$(translations)" "$german"$'\n'"$swedish"
answers 200 '/invocations?src_lang=en&tgt_lang=Swedish' -d 'Red dog runs.'
equal "$(<reply)" "$swedish"
answers 200 /paragraphs -d '{"text": "Red dog runs.", "tgt_lang": "sv"}'
holds reply "$swedish"
fails 400 "it has deu (German), swe (Swedish)" '/invocations?tgt_lang=%ff' -d 'Red dog runs.'
fails 400 "must be a string" /translate -d '[{"src": "Red dog runs.", "tgt_lang": 1}]'
stop

printf '%s\n' en,de,meaning dog,Hund,Hund >words.csv
ok dict import words.csv -dict words.db -src_lang en -tgt_lang de
serve -model model.pt -dict words.db -src_lang en -tgt_lang de
answers 200 '/invocations?tgt_lang=deu' -d 'Red dog runs.'
equal "$(<reply)" "$german"
fails 400 "a dictionary for other languages" '/invocations?tgt_lang=sv' -d 'Red dog runs.'
stop

# The name of a column need not be a language.
ok dict import words.csv -dict other.db -src_lang en -tgt_lang meaning
ok translate -model model.pt -dict other.db -src_lang en -tgt_lang meaning <<<">>swe<< Red dog runs."
equal "$(<out)" "$swedish"
