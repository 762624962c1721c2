#!/usr/bin/env bash
# ferry dict: import, learn, lookup and export.
source tests/support/cli.sh

words=(-dict words.db -src_lang ru -tgt_lang en)
clean=$'ru\ten\nмельница\tmill, factory\nмир\tworld\nёж\t"""spiny"" one; hedgehog"'

# imports FILE [OPTION...]: a new dictionary from it equals the clean one.
imports() {
    rm -f words.db
    ok dict import "$@" "${words[@]}"
    ok dict export "${words[@]}"
    equal "$(cat out)" "$clean"
}

# rejects TEXT CONTENTS [OPTION...]: and the dictionary stays as it was, though a good file came first.
rejects() {
    printf '%b' "$2" >bad.csv
    cp words.db before.db
    refused 1 "$1" dict import "${words[@]}" "${@:3}" -input good.tsv bad.csv
    same_files words.db before.db
    equal "$(echo words.db*)" words.db
}

echo "$clean" >clean.tsv
imports clean.tsv
printf '%s\n' $'мельница\tmill, factory' $'мир\tworld' $'ёж\t"spiny" one; hedgehog' >plain.txt
imports plain.txt
imports - <plain.txt
awk -F '\t' '{ print $2 FS $1 }' plain.txt >turned.txt
imports turned.txt
sed '1s/.*/Word\tTranslation/' clean.tsv >headed.tsv
imports headed.tsv
sed 's/\t/ ||| /' plain.txt | gzip >phrases.gz
imports phrases.gz
printf '%s\r\n' $'\xef\xbb\xbfsep=;' 'My words;;' ';;' 'Notes; English ;RUSSIAN;' 'x;mill, factory;мельница;' ';;;' \
    $'"two\r\nlines";world; мир' ';;нет' '"";"""spiny"" one; hedgehog";ёж' >excel.csv
imports excel.csv
tail -n +2 excel.csv | iconv -t UTF-16 >utf16.csv
imports utf16.csv
tail -n +2 excel.csv | iconv -t CP1251 >cp1251.csv
imports cp1251.csv -encoding CP1251
printf '%s\r' 'мельница,"mill, factory"' 'мир,world' $'е\xcc\x88ж,"""spiny"" one; hedgehog"' >mac.csv
imports mac.csv
sed 's/^/7\t/; 1s/.*/id\tword\tmeaning/' clean.tsv >named.tsv
imports named.tsv -columns word meaning
tail -n +2 named.tsv >numbered.tsv
imports numbered.tsv -columns 2 3
cat clean.tsv clean.tsv >twice.tsv
imports twice.tsv
ok dict export "${words[@]}" -output export.csv
imports export.csv

# A second import adds only what is new.
printf 'мир\tworld\nмир\tpeace\n' >more.tsv
ok dict import clean.tsv more.tsv "${words[@]}"
holds err '1 entries added; 4 were there already'
ok dict lookup "${words[@]}" мир МИР мельницы 'мир труд' ежи
equal "$(cat out)" "$(printf '%s\t%s\t%s\t%s\n' мир 'world; peace' мир exact МИР 'world; peace' мир folded \
    мельницы 'mill; factory' мельница stem 'мир труд' '' '' none ежи '"spiny" one; hedgehog' ёж stem)"
printf 'factory\n\n' | ok dict lookup -dict words.db -src_lang en -tgt_lang ru
equal "$(cat out)" $'factory\tмельница\tfactory\texact\n\t\t\tnone'

ok dict export "${words[@]}" -output_src words.ru -output_tgt words.en
equal "$(paste -d = words.ru words.en | tr '\n' '|')" \
    'мельница=mill|мельница=factory|мир=world|ёж="spiny" one|ёж=hedgehog|мир=peace|'
ok dict export "${words[@]}" -output_src words.ru -output_tgt words.en -senses 1
equal "$(wc -l <words.ru) $(wc -l <words.en)" '4 4'
refused 2 'name the same file' dict export "${words[@]}" -output_src same -output_tgt ./same
refused 2 'name the same file' dict export "${words[@]}" -output words.db

printf 'дом\thouse\n' >good.tsv
rejects 'bad.csv: line 3: a cell begins with a quote' 'ru,en\nда,yes\nнет,"no\nи,and\n'
rejects 'bad.csv: line 2: 3 cells, where the file has 2 columns' 'ru,en\nда,yes, indeed\n'
rejects 'choose two with -columns' '1\tда\tyes\n'
rejects 'say which with -delimiter' 'да;yes, indeed\n'
rejects 'line 1: these headings are not ru and en' 'de,fr\nja,oui\n'
rejects 'line 1: these headings are not ru and en' 'ru,count\nда,1\n'
rejects 'no tab, semicolon, comma or |||' 'да - yes\n'
rejects 'no row has both' 'ru,en\nда,\n'
rejects 'bad.csv: line 2: ' 'ru,en\n\xe4\xe0,yes\n'
refused 1 'save the sheet as CSV' dict import "${words[@]}" words.xlsx
refused 1 'missing.tsv' dict import good.tsv missing.tsv -dict new.db -src_lang ru -tgt_lang en
[[ ! -e new.db ]] || die "a failed import left a file"
refused 1 'not a SQLite database' dict import good.tsv -dict clean.tsv -src_lang ru -tgt_lang en
refused 2 'dict needs one of these after it: import, learn, lookup, export' dict
ok dict -help
holds out 'ferry dict export: '

# Moses's scores order the translations of a phrase.
printf 'да ||| %s ||| 0.9 0.9 %s 0.9 ||| 0-0\n' well 0.1 'yes , sir' 0.7 yeah 0.2 >moses
ok dict import moses "${words[@]}"
ok dict lookup да "${words[@]}"
holds out $'да\tyes , sir; yeah; well\t'

# A user's own table takes the rows, and another language gets a column.
sqlite3 -init /dev/null own.db 'PRAGMA page_size = 1024; PRAGMA encoding = "UTF-16"; PRAGMA journal_mode = WAL;
    CREATE TABLE "my ""list""" (id INTEGER PRIMARY KEY, EN, RU); INSERT INTO "my ""list""" VALUES (5, '"'yes', 'да')" >out
mkdir drive
cp own.db drive
printf 'drive %s fuse.rclone rw 0 0\n' "$(realpath drive | sed 's/ /\\040/g')" >mounts
for file in own.db drive/own.db; do
    ln "$file" link
    FERRY_MOUNT_TABLE=mounts ok dict import good.tsv -dict "$file" -src_lang ru -tgt_lang en
    equal "$(sqlite3 -init /dev/null "$file" 'SELECT * FROM "my ""list"""; PRAGMA user_version')" $'5|yes|да\n6|house|дом\n0'
    # On a mount the old file is never written to: a new one takes its name.
    [[ $file == own.db && link -ef $file || $file != own.db && ! link -ef $file ]] || die "$file was written the wrong way"
    rm link
done
equal "$(ls drive)" own.db
touch drive/own.db-wal
FERRY_MOUNT_TABLE=mounts refused 1 'close the program' dict import good.tsv -dict drive/own.db -src_lang ru -tgt_lang en
printf 'дом\tHaus\n' | ok dict import - -dict words.db -src_lang ru -tgt_lang de
equal "$(sqlite3 -init /dev/null words.db 'SELECT * FROM words WHERE de NOTNULL')" 'дом||Haus'

# A file of the first version still opens, and one of a later version says so.
cp "$root/tests/data/dictionary/version1.db" frozen.db
ok dict export -dict frozen.db -src_lang ru -tgt_lang en
equal "$(cat out)" "$clean"
sqlite3 -init /dev/null frozen.db 'PRAGMA user_version = 2'
refused 1 'frozen.db: is a dictionary of version 2' dict lookup мир -dict frozen.db -src_lang ru -tgt_lang en

# dictd: a word, its offset and its size, in base 64. The file's name says which way round it is.
printf 'about\nmill /mɪl/\n1. мельница\n2. завод <n>\n' | gzip >freedict-eng-rus.dict.dz
printf '00databaseinfo\tA\tG\nmill\tG\tx\n' >freedict-eng-rus.index
rm words.db
ok dict import freedict-eng-rus.index "${words[@]}"
ok dict export "${words[@]}"
equal "$(cat out)" $'ru\ten\nмельница\tmill\nзавод\tmill'
refused 1 'it has the languages eng and rus, not en and de' \
    dict import freedict-eng-rus.dict.dz -dict words.db -src_lang en -tgt_lang de

# A file's size is enough to refuse it. Read, the first would be refused for its long line.
truncate -s 1025M huge.tsv huge.dict
echo >huge.index
refused 1 'huge.tsv: larger than the limit of 1 GiB' dict import huge.tsv "${words[@]}"
refused 1 'huge.dict: larger than the limit of 1 GiB' dict import huge.index "${words[@]}"

# Each adjective and noun has one translation, and the target puts them the other way round.
awk 'BEGIN {
    split("красный синий старый новый", ra); split("red blue old new", ea)
    split("дом кот сад стол Иван", rn); split("house cat garden table Ivan", en)
    for (a = 1; a <= 4; a++) for (n = 1; n <= 5; n++) for (m = 1; m <= 5; m++) if (n != m) {
        print ra[a], rn[n] ",", rn[m] "." >"corpus.ru"
        print "The", en[n], ea[a] ", the", en[m] "!" >"corpus.en"
    }
}'
rm words.db
ok dict learn -src corpus.ru -tgt corpus.en "${words[@]}"
ok dict export "${words[@]}"
equal "$(tail -n +2 out | tr '\t\n' '= ')" \
    'дом=house кот=cat сад=garden стол=table Иван=Ivan красный=red синий=blue старый=old новый=new '
echo extra >>corpus.en
refused 1 'corpus.ru has 80 lines' dict learn -src corpus.ru -tgt corpus.en "${words[@]}"
