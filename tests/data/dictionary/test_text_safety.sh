#!/usr/bin/env bash
# Users' text stays text in a spreadsheet and in messages, and an import loses nobody's rows.
source tests/support/cli.sh

languages=(-src_lang de -tgt_lang en)

sql() {
    sqlite3 -init /dev/null -bail "$@"
}

sql own.db "CREATE TABLE words (de, en); INSERT INTO words VALUES ('-lein', '=2*3'), ('+43 1', '@MAX(B2)'),
    ('''=1', 'x;=A1'), ('''s', 'a; -b'), ('a|||b', 'c|||d'), ('e|||f', 'g' || char(9) || '\"h');"
ok dict export -dict own.db "${languages[@]}" -output sheet.CSV
equal "$(head -n 5 sheet.CSV)" $'\xef\xbb\xbf'"de,en
'-lein,'=2*3
'+43 1,'@MAX(B2)
''=1,x;'=A1
's,a; -b"
ok dict export -dict own.db "${languages[@]}" -output sheet.tsv
holds sheet.tsv $'\'-lein\t\'=2*3'
for sheet in sheet.CSV sheet.tsv; do
    ok dict import "$sheet" -dict "$sheet.db" "${languages[@]}"
    equal "$(sql "$sheet.db" 'SELECT * FROM words')" "$(sql own.db 'SELECT * FROM words')"
done

# A report is a sheet like any other.
sql odd.db "CREATE TABLE words (ru, \"=en\"); INSERT INTO words VALUES ('да', 'yes');"
echo 'нет' | ok replace-unk -pred - -dict odd.db -src_lang ru -tgt_lang '=en' -report report.csv
equal "$(cat report.csv)" $'\xef\xbb\xbf'"ru,'=en,count"$'\nнет,,1'

# A file's name in a log line, and in the closing error.
name=$'a\033[2J\xc2\x9b\xe2\x80\xae\xff\n[0 INFO] b'
ok dict import sheet.tsv -dict "$name" "${languages[@]}"
holds err 'a\x1b[2J\u009b\u202e\xff\x0a[0 INFO] b: 6 entries added'
refused 1 'a [2J\u009b\u202e\xff [0 INFO] b.tsv' dict import "$name.tsv" -dict new.db "${languages[@]}"

# Opening the pipe for writing returns once the import has read the dictionary and opened its input.
mkdir drive
printf 'drive %s fuse.rclone rw 0 0\n' "$(realpath drive | sed 's/ /\\040/g')" >mounts
mkfifo rows
cp own.db drive/old.db
for file in new.db drive/old.db own.db; do
    FERRY_MOUNT_TABLE=mounts "$FERRY" dict import rows -dict "$file" "${languages[@]}" 2>err &
    # shellcheck disable=SC2016
    timeout "$wait_limit" bash -c 'exec 3>rows; sqlite3 -init /dev/null "$1" "$2" 2>other; printf "Tal\tvalley\n" >&3' _ "$file" \
        "CREATE TABLE IF NOT EXISTS words (de, en); INSERT INTO words VALUES ('Berg', 'hill');"
    if [[ $file == own.db ]]; then
        await_exit $! || die "the import failed: $(cat err)"
        holds other 'database is locked'
        equal "$(sql "$file" 'SELECT de FROM words ORDER BY rowid DESC LIMIT 1')" Tal
    else
        await_exit $! && die "the import replaced $file"
        holds err 'another program wrote to it meanwhile'
        equal "$(sql "$file" 'SELECT de FROM words ORDER BY rowid DESC LIMIT 1')" Berg
    fi
done
