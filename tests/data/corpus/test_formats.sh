#!/usr/bin/env bash
# The same pairs give the same shards in every format of -train_corpus.
source tests/support/cli.sh

printf '%s\n' 'A cat, a dog.' 'He said "no"; she left.' 'Fish & <chips>' >text.en
printf '%s\n' 'Eine Katze, ein Hund.' 'Er sagte „nein“; sie ging.' 'Fisch & <Pommes>' >text.de
ok preprocess -train_src text.en -train_tgt text.de -save_data expected -threads 1

# reads ARGUMENT...
reads() {
    ok preprocess -save_data got -overwrite -threads 1 -train_corpus "$@"
    same_files expected.train.0.zst got.train.0.zst
    same_files expected.vocab.zst got.vocab.zst
}

# rejects STATUS TEXT ARGUMENT...
rejects() {
    refused "$1" "$2" preprocess -save_data none -threads 1 -train_corpus "${@:3}"
}

paste text.en text.de >plain.tsv
reads plain.tsv
gzip <plain.tsv | reads -
{ printf 'Export\n\nid\tGerman\tEnglish\tfr\n'; paste <(seq 3) text.de text.en <(seq 3); printf '\t\t\t\n'; } >wide.txt
reads wide.txt -src_lang en -tgt_lang deu
rejects 2 'it has: id, German, English, fr' wide.txt
rejects 2 'has no pair of en and ru' wide.txt -src_lang en -tgt_lang ru
paste <(seq 3) plain.tsv >numbered.tsv
rejects 2 "2 'A cat, a dog.'" numbered.tsv
reads numbered.tsv -tsv_columns 2 3
rejects 1 'is not TSV, CSV' text.en

printf '%s\r\n' 'target,source' $'"Eine Katze,\nein Hund.","A cat, a dog."' \
    'Er sagte „nein“; sie ging., "He said ""no""; she left."' 'Fisch & <Pommes>,Fish & <chips>' >comma.csv
reads comma.csv
iconv -f UTF-8 -t UTF-16 comma.csv | gzip >comma.csv.gz
reads comma.csv.gz
printf '%s\n' 'sep=;' 'A cat, a dog.;Eine Katze, ein Hund.' '"He said ""no""; she left.";"Er sagte „nein“; sie ging."' \
    'Fish & <chips>;Fisch & <Pommes>' >semicolon.csv
reads semicolon.csv
printf '%s\n' en,de 'Yes,Ja' 'No, thanks,Nein' >shifted.csv
rejects 1 'line 3: has 3 cells' shifted.csv

cat >pairs.jsonl <<'END'
{"id": "0", "translation": {"de": "Eine Katze,\nein Hund.", "en": "A cat, a dog."}}
{"id": "1", "translation": {"de": null, "en": "Alone."}}

{"translation": {"language": ["en", "de"], "translation": ["He said \"no\"; she left.", "Er sagte \u201enein“; sie ging."]}}
{"text_en": "Fish & <chips>", "text_de": "Fisch & <Pommes>", "score": 1}
END
reads pairs.jsonl -src_lang en -tgt_lang de
holds err 'passed over 1 entries'
reads - -src_lang en -tgt_lang de <pairs.jsonl
rejects 2 'does not say which language is the source' pairs.jsonl
echo '[{"en": "a", "de": "b"}]' >list.json
rejects 1 'line 1: is not a JSON object' list.json

cat >memory.tmx <<'END'
<?xml version="1.0" encoding="windows-1252"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"><note xml:lang="fr">Note</note></header><body>
<tu><tuv xml:lang="DE"><prop type="x">1</prop><seg>Eine Katze,<ph>&lt;br/></ph>ein Hund.</seg></tuv>
<tuv xml:lang="en-US"><seg>A <bpt i="1">&lt;a title="<sub>Hi</sub>"></bpt>cat<ept i="1">&lt;/a></ept>, a
  <hi>dog</hi>.</seg></tuv></tu>
<tu><tuv lang="en-us"><seg>Alone.</seg></tuv></tu>
<tu><tuv lang="en-us"><seg>He said "no"; she left.</seg></tuv><tuv lang="de"><seg>Er sagte „nein“; sie ging.</seg></tuv></tu>
<tu><tuv lang="en-us"><seg><![CDATA[Fish & <chips>]]></seg></tuv><tuv lang="de"><seg>Fisch &amp; &lt;Pommes></seg></tuv></tu>
</body></tmx>
END
reads memory.tmx
for encoding in WINDOWS-1252 UTF-16 UTF-16BE; do
    sed "s/windows-1252/$encoding/" memory.tmx | iconv -f UTF-8 -t "$encoding" >other.tmx
    reads other.tmx -tgt_lang German
done
sed 's|Alone.</seg></tuv>|&<tuv lang="fr"><seg>Seul.</seg></tuv>|' memory.tmx >three.tmx
rejects 2 'it has: DE, en-US, en-us, fr' three.tmx
reads three.tmx -src_lang en -tgt_lang de
sed 's|<tuv xml:lang="DE">|<tuv lang="en-GB"><seg>A cat.</seg></tuv>&|' memory.tmx >variants.tmx
rejects 2 'several variants of en' variants.tmx -src_lang en -tgt_lang de
head -n 8 memory.tmx >short.tmx
rejects 1 'the XML is damaged' short.tmx
sed 's/Alone/\&eacute;/' memory.tmx >entity.tmx
rejects 1 'line 7: TMX has no entity &eacute;' entity.tmx

cat >de.po <<'END'
msgid ""
msgstr "Language: de\nContent-Type: text/plain; charset=UTF-8\n"

msgctxt "animals"
msgid "A cat,\n"
"a dog."
msgstr "Eine Katze, ein Hund."

#, fuzzy
msgid "Unsure"
msgstr "Sicher"

msgid "He said \"no\"; she left."
msgid_plural "Fish & <chips>"
msgstr[0] "Er sagte „nein“; sie ging."
msgstr[1] "Fisch & <Pommes>"
END
reads de.po
rejects 2 'has translations into de' de.po -src_lang en -tgt_lang fr

cp text.en Books.de-en.en
cp text.de Books.de-en.de
echo notes | tee README LICENSE Books.de-en.xml >Books.de-en.ids
python3 -m zipfile -c moses.zip README LICENSE Books.*
reads moses.zip -src_lang en -tgt_lang de
rejects 2 'it has: de, en' moses.zip
python3 -m zipfile -c one.zip README memory.tmx
reads one.zip
head -c 200 moses.zip >short.zip
rejects 1 'cut short' short.zip

# Several files are one corpus, and a language's file may be the source.
ok clean -train_corpus de.po memory.tmx moses.zip -src_lang de -tgt_lang en -output back.tsv -threads 1
holds err 'kept 3 of 9 pairs'
same_files back.tsv <(paste text.de text.en)
ok preprocess -train_corpus de.po plain.tsv -train_ids a b -valid_corpus comma.csv -save_data two -threads 1
holds err 'b: kept 3 of 3'

# Without options, the first file that names the languages sets them for the rest.
{ printf 'de\ten\n'; paste text.de text.en; } >backward.tsv
for first in memory.tmx de.po; do
    ok clean -train_corpus "$first" backward.tsv pairs.jsonl -output "$first.tsv" -threads 1
    same_files "$first.tsv" plain.tsv
done
ok clean -train_corpus backward.tsv memory.tmx de.po moses.zip -output all.tsv -threads 1
same_files all.tsv back.tsv
sed 's/Language: de/Language: fr/' de.po >fr.po
rejects 2 'has translations into fr, not de' de.po fr.po

mkdir -p xl/media
echo picture >xl/media/image1.png
python3 -m zipfile -c book.xlsx xl
rejects 1 'save a spreadsheet as CSV' book.xlsx
