#!/usr/bin/env bash
# -glossary: its files, and what becomes of its terms in translate and serve.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh
# shellcheck source=tests/cmd/serve/server.sh
source "$root/tests/cmd/serve/server.sh"

languages=(-src_lang en -tgt_lang de)
printf '%s\n' 'German;English;Note' 'mädchen;boy;' '"köter (abwertend); töle";dog;' 'wasser;water;' 'dackel;brown dog;' \
    'Peking;北京;' >terms.csv
cat >pairs <<'END'
a boy runs .	ein mädchen rennt .
a dog swims in the water .	ein köter schwimmt im wasser .
a brown dog runs .	ein dackel rennt .
a man sits on a 北京 .	ein mann sitzt auf einem Peking .
END
cut -f 1 pairs >src
cut -f 2 pairs >expected
with_terms=(-model "$model" "${languages[@]}" -glossary terms.csv)

# A word that the model knows is forced, and any other takes the place of the aligned words.
ok translate "${with_terms[@]}" -src src -output pred
same_files pred expected
ok translate "${with_terms[@]}" -src src -output pred -beam_size 1 -batch_size 1
same_files pred expected
for options in '-n_best 3' '-random_sampling_topk 2'; do
    # shellcheck disable=SC2086 # two words
    ok translate "${with_terms[@]}" -src <(head -n 1 src) -output pred $options
    equal "$(grep -c mädchen pred)" "$(wc -l <pred)"
done

# A line without a term, or whose terms the model uses anyway, is as without a glossary.
grep -vE 'boy|dog' "$trained/test.en" | sed -n 1,40p >others
ok translate -model "$model" -src others -output plain -with_score
ok translate "${with_terms[@]}" -src others -output pred -with_score
same_files pred plain

# The same terms from SQLite, and beside a dictionary.
ok dict import terms.csv -dict terms.db "${languages[@]}"
printf 'dog\thund\n' | ok dict import - -dict words.db "${languages[@]}"
ok translate -model "$model" "${languages[@]}" -glossary terms.db -dict words.db -src src -output pred
same_files pred expected

refused 2 '-glossary needs -src_lang and -tgt_lang' translate -model "$model" -glossary terms.csv -src src
printf 'a,b,c\n' >wide.csv
refused 1 'ferry dict import' translate -model "$model" "${languages[@]}" -glossary wide.csv -src src
printf 'en,de\n' >empty.csv
refused 1 'empty.csv: no row has a term' translate -model "$model" "${languages[@]}" -glossary empty.csv -src src

# The server marks each term, with the words that it translates.
jq -n --arg model "$model" \
    '{models_root: ".", models: [{model: $model, opt: {glossary: "terms.csv", src_lang: "en", tgt_lang: "de"}}]}' >conf.json
serve -config conf.json
answers 200 /paragraphs -d '{"text": "a dog swims in the water . a brown dog runs ."}'
equal "$(jq -c '[.paragraphs[][] | select(.mark) | [.[]]]' reply)" \
    '[["köter","glossary","dog"],["wasser","glossary","water"],["dackel","glossary","brown dog"]]'
stop
