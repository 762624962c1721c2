#!/usr/bin/env bash
source tests/support/cli.sh

languages=(-src_lang ru -tgt_lang en)

sql() {
    sqlite3 -init /dev/null -bail "$@" >/dev/null
}

# replaces DATABASE LINE EXPECTED [OPTION...]
replaces() {
    printf '%s\n' "$2" >line
    ok replace-unk -pred line -dict "$1" "${languages[@]}" "${@:4}"
    equal "$(cat out)" "$3"
}

sql words.db "CREATE TABLE words (id INTEGER PRIMARY KEY, EN TEXT, note, ru TEXT);
    INSERT INTO words (ru, en) VALUES ('Учитель', 'Teacher'), ('зачинщик', 'instigator'), ('зачинщик', 'agitator'),
        ('мир', NULL), ('мир', ' '), ('мир', 'world'), (NULL, 'nothing'), ('', 'empty'), ('т.е.', 'i.e.'),
        (' жрец ', 'priest' || char(13, 10, 9) || 'magus '), ('кто-то', 'someone'), ('кто', 'who'), ('unk', 'wrong'),
        ('сто', 100), ('a', 'and'), ('один', 'a'), ('дом', 'кров'), ('кров', 'shelter'), ('лжец', CAST('liar' AS BLOB)),
        ('зачем?', 'what for?');
    CREATE INDEX by_word ON words (ru, en);
    CREATE TABLE unrelated (ru, de);
    CREATE VIEW broken AS SELECT * FROM dropped;"

# The first row with a translation wins, though the index would put another first.
replaces words.db 'a зачинщик of the мир' 'a instigator of the world'
holds err 'Lines: 1; words replaced: 2'
# Punctuation and spacing stay, and so do decomposed letters.
replaces words.db $'  «Учитель»,\t(лжец)...\xc2\xa0"мир"!  e\xcc\x81 — ' \
    $'  «Teacher»,\t(liar)...\xc2\xa0"world"!  e\xcc\x81 — '
# Never a part of a word, and nothing inside a tag or an address.
replaces words.db 'примир мир-то ми <unk> <i>кто-то</i> кто т.е. http://мир/кто ...' \
    'примир мир-то ми <unk> <i>someone</i> who i.e. http://мир/кто ...'
holds err 'Lines that still hold <unk>: 1'
# A sense's own mark gives way to the line's.
replaces words.db 'Зачем? зачем , т.е. зачем' 'What for? what for , i.e. what for?'
# A line break ends a sense.
replaces words.db 'жрец сто' 'priest 100'
# A word in the target's script stays, and a translation is not translated again.
replaces words.db 'a один дом кров' 'a a кров shelter'

cat >real.sql <<'END'
CREATE TABLE "мой словарь" (ru TEXT, en TEXT);
INSERT INTO "мой словарь" VALUES
    ('ме́льница (ж.)', '1. mill (for grain); factory' || char(10) || '2. grinder'), ('ёлка', '[ˈjolkə] fir, spruce'),
    ('все', 'everyone'), ('всё', 'everything'), ('Роза', 'Rosa'), ('роза', 'rose'), ('Москва', 'Moscow'),
    ('железная дорога', 'railway'), ('железный', 'iron'), ('дорога', 'road'), ('железная дорога жизни', 'lifeline'),
    ('ООН', 'United Nations'), ('стол', '(устар.)'), ('столы', 'tables'), ('дом, здание', 'building'),
    ('здание', 'edifice'), ('-ость', '-ness'), ('жёрнов', 'см. камень; millstone.'), ('им', 'them'),
    ('им.', 'named after'), ('г.', 'Mr.');
END
sql real.db <real.sql
# Exact, then without case or ё, then by stem.
replaces real.db 'все всё a Роза роза РОЗА елка Мельницы МЕЛЬНИЦЕЙ розы' \
    'everyone everything a Rosa rose ROSA fir Mill MILL rose'
# Stress marks, decomposed letters and soft hyphens hide no word, and stay in the words that stay.
replaces real.db $'ме\xcc\x81льница мéльница е\xcc\x88лка мель\xc2\xadница и\xcc\x86од' $'mill mill fir mill и\xcc\x86од'
# The longest phrase first, also when inflected, and never across punctuation.
replaces real.db $'железной  дороги жизни; Железную\xc2\xa0дорогу; железная, дорога' 'lifeline; Railway; iron, road'
# Capitals that are only the headword's spelling are not passed on.
replaces real.db 'the ООН in Москве, МОСКВА, москва' 'the United Nations in Moscow, MOSCOW, moscow'
# A cell of notes gives way. A cell may have several headwords, and senses in the wrong language.
replaces real.db 'стол дом здание ость жернов—дом/дом' 'tables building edifice ость millstone—building/building'
replaces real.db 'им им. г. г' 'them them. Mr. Mr.'
replaces real.db '«Мельницы», Щукин и ЩУКИН' '«[Mill]», Щукин и ЩУКИН' -mark
replaces real.db 'Мельницы, Щукин-Ёж ЖЭК объём ь Ж. 5' '[Mill], [Shchukin-Yozh] [ZHEK] [obyom] ь [Zh]. 5' -translit -mark

# The report is filled in and imported.
replaces real.db 'Щука, рак and щука 12 роза ЩУКА Рак язь' 'Щука, рак and щука 12 rose ЩУКА Рак язь' -report misses.tsv
equal "$(cat misses.tsv)" $'ru\ten\tcount\nщука\t\t3\nрак\t\t2\nязь\t\t1'
sed -i 's/^щука\t/&pike/' misses.tsv
ok dict import misses.tsv -dict real.db "${languages[@]}"
replaces real.db 'Щуки, рак' 'Pike, рак'

# Other encodings, and a line that cannot be read.
echo 'the мир' | iconv -t CP1251 >line
ok replace-unk -pred line -dict words.db "${languages[@]}" -encoding CP1251
equal "$(cat out)" 'the world'
printf 'мир\nмир \xff\nмир\n' >line
ok replace-unk -pred line -dict words.db "${languages[@]}" -on_error skip
equal "$(cat out)" $'world\nмир \xff\nworld'
holds err 'line 2'

# N lines in, N lines out, also in place and through a pipe.
printf 'мир\r\n\n \nлжец' >pred.txt
printf 'world\n\n \nliar\n' >expected
ok replace-unk -pred - -dict words.db "${languages[@]}" <pred.txt
same_files out expected
ok replace-unk -pred pred.txt -output pred.txt -dict words.db "${languages[@]}"
same_files pred.txt expected

# A line is answered before the next is sent.
coproc filter { "$FERRY" replace-unk -pred - -dict words.db "${languages[@]}" 2>err; }
filter_id=$! to_filter=${filter[1]}
echo 'мир' >&"$to_filter"
read -r -t "$wait_limit" answer <&"${filter[0]}" || die "no answer while the pipe is open"
equal "$answer" world
exec {to_filter}>&-
await_exit "$filter_id"

# Names are text, in SQL and in SQLite's URIs.
odd='file:my %41 #1?mode=rw.db' table='"one'\''s ""own""; --"'
sql "./$odd" "PRAGMA encoding = 'UTF-16';
    CREATE TABLE $table (\"order\" PRIMARY KEY, \"pt-BR\"\"\") WITHOUT ROWID;
    INSERT INTO $table VALUES ('мир', 'mundo');"
replaces "$odd" 'мир' 'mundo' -src_lang order -tgt_lang 'pt-BR"'

# Several tables, and a view.
sql two.db "CREATE TABLE old (ru, en); INSERT INTO old VALUES ('мир', 'peace');
    CREATE VIEW new AS SELECT ru, upper(en) AS en FROM old;"
refused 1 'choose one with -table: new, old' replace-unk -pred line -dict two.db "${languages[@]}"
replaces two.db 'мир' 'peace' -table OLD
replaces two.db 'мир' 'PEACE' -table new

# Nothing is written in or beside a dictionary, even one in WAL mode. Rows that are still in its log count.
mkdir wal
sql wal/d.db "PRAGMA journal_mode = WAL; CREATE TABLE t (ru, en); INSERT INTO t VALUES ('мир', 'world');"
cp wal/d.db before.db
replaces wal/d.db 'мир' 'world'
equal "$(ls wal)" d.db
same_files wal/d.db before.db
sql wal/d.db '.dbconfig no_ckpt_on_close on' "INSERT INTO t VALUES ('дом', 'house');"
[[ -s wal/d.db-wal ]] || die "the row should be in the log"
replaces wal/d.db 'дом' 'house'

sql empty.db 'CREATE TABLE t (ru, en);'
replaces empty.db 'мир' 'мир'
holds err 'no row has both ru and en'

# Bad input leaves an older result alone.
echo older >result
bad() {
    refused "$1" "$2" replace-unk -pred line -output result "${@:3}"
    equal "$(cat result)" older
}
bad 2 'needs -dict'
bad 2 '-model needs -src' -dict words.db "${languages[@]}" -model line
bad 2 '-report and -pred name the same file' -dict words.db "${languages[@]}" -report line
bad 2 '-report and -dict name the same file' -dict words.db "${languages[@]}" -report words.db
bad 1 'no/such' -dict words.db "${languages[@]}" -report no/such
refused 2 '-output and -report name the same file' \
    replace-unk -pred line -dict words.db "${languages[@]}" -output new -report ./new
bad 2 'needs -src_lang and -tgt_lang' -dict words.db -src_lang ru
bad 2 'are both ru' -dict words.db -src_lang ru -tgt_lang RU
bad 1 'missing.db' -dict missing.db "${languages[@]}"
[[ ! -e missing.db ]] || die "a missing dictionary was created"
bad 1 'expected: not a SQLite database' -dict expected "${languages[@]}"
bad 1 'no table has the columns ru and fr; there is broken (), unrelated (ru, de), words (id, EN, note, ru)' \
    -dict words.db -src_lang ru -tgt_lang fr
bad 1 'no table unrelated has the columns' -dict words.db "${languages[@]}" -table unrelated
sql cp1251.db "CREATE TABLE t (ru, en); INSERT INTO t VALUES ('да', 'yes'), (CAST(x'ece8f0' AS TEXT), 'world');"
bad 1 'cp1251.db: row 2 of table t: invalid UTF-8' -dict cp1251.db "${languages[@]}"
sql long.db "CREATE TABLE t (ru, en); INSERT INTO t SELECT value, 'word' FROM generate_series(1, 5000);"
head -c 20000 long.db >cut.db
bad 1 'cut.db: database disk image is malformed' -dict cut.db "${languages[@]}"
printf 'мир\n\xff\n' >line
bad 1 'line: line 2: ' -dict words.db "${languages[@]}"
refused 2 '-output and -dict name the same file' \
    replace-unk -pred expected -output ./words.db -dict words.db "${languages[@]}"
refused 1 'No space left' replace-unk -pred expected -output /dev/full -dict words.db "${languages[@]}"
