#!/usr/bin/env bash
# ferry clean, and preprocess -clean.
source tests/support/cli.sh

# The rules alone, as for any tiny corpus. The last column is the expected reason.
printf '%s\t%s\t%s\n' \
    'Green.' 'Grün.' '' \
    'GREEN .' 'grün.' duplicate \
    'Fun' 'Viel Spaß«' '' \
    'Give <file> & go' 'Gib <Datei> und geh' '' \
    'Cold.' 'cold' copy \
    'Nice' 'SchÃ¶n' encoding \
    'Door' 'TГјr' encoding \
    'Size' 'Gr??e' encoding \
    'Big' $'Gro\xdf' unreadable \
    '=1+1<br>' 'Zwei' markup \
    'Tom &amp; Ann' 'Tom und Ann' markup \
    'Alone' '' empty >rules
cut -f 1,2 rules >rules.tsv
ok clean -train_corpus rules.tsv -output kept.tsv -rejected rejected.tsv -threads 1
same_files kept.tsv <(grep -a $'\t$' rules | cut -f 1,2)
equal "$(tail -n +2 rejected.tsv | cut -f 3,5)" "$(LC_ALL=C awk -F '\t' '$3 { print $3 "\t" NR }' rules)"
holds rejected.tsv "'=1+1<br>"
holds err 'copy: 1 with the same text on both sides, such as line 5: Cold. | cold'
refused 1 'line 9: invalid UTF-8' clean -train_corpus rules.tsv -output kept.tsv -on_error stop
printf '%s\t%s\n' Green Grün Door Tür Cat Katze | iconv -f UTF-8 -t LATIN1 >latin.tsv
refused 1 '2 of 3 pairs cannot be read' clean -train_corpus latin.tsv -output kept.tsv
refused 2 'name the same file' clean -train_corpus rules.tsv -output rules.tsv
refused 2 'plain TSV or CSV' clean -train_corpus rules.tsv -output kept.tmx

# Text that looks like a heading, a spreadsheet's quotes or a formula reads back as it was.
printf '%s\n' 'Original' '"Yes"' $'a\tb' "- Go" "'- Stop" >odd.en
printf '%s\n' 'Target' '"Ja"' 'c' '- Geh' '=Halt' >odd.de
tr '\t' ' ' <odd.en >spaced.en
ok preprocess -train_src spaced.en -train_tgt odd.de -save_data odd -threads 1
for name in odd.tsv odd.csv; do
    ok clean -train_src odd.en -train_tgt odd.de -output "$name" -threads 1
    ok preprocess -train_corpus "$name" -save_data back -overwrite -threads 1
    same_files odd.vocab.zst back.vocab.zst
done

# Every 40 lines have one fault of each kind that must be learnt. So small a corpus shows half of them at least.
awk -f "$root/docs/examples/corpus.awk"
paste train.en train.de | sed -n 1,800p >good.tsv
awk -F '\t' -v OFS='\t' '
    function foreign(text,    i, at, made) {
        for (i = 1; i <= length(text); i++) {
            at = index("abcdefghijklmnopqrstuvwxyz", substr(text, i, 1))
            made = made (at ? substr("aeioukstnlmrvhpj", (at * 7 + int(NR / 40)) % 16 + 1, 1) : " ")
        }
        return made "."
    }
    { en = $1; de = $2; kind = NR % 40 }
    kind == 5 { $1 = de; $2 = en }
    kind == 10 { $2 = older }
    kind == 15 { $2 = substr(de, 1, length(de) / 2); sub(/ [^ ]*$/, "", $2) }
    kind == 20 { $1 = en " " last_en }
    kind == 25 { $2 = foreign(en) }
    { print; older = last_de; last_en = en; last_de = de }' good.tsv >noisy.tsv
ok clean -train_corpus noisy.tsv -output clean.tsv -rejected rejected.tsv -threads 1
counts=$(tail -n +2 rejected.tsv | awk -F '\t' '{ kind = $5 % 40; n[kind % 5 || kind > 25 ? 0 : kind]++ }
    END { for (kind = 0; kind <= 25; kind += 5) printf "%d ", n[kind] }')
read -r lost found <<<"$counts"
((lost <= 21)) || die "$lost of 700 good pairs were dropped"
for count in $found; do
    ((count >= 10)) || die "too few of each 20 faults were found: $found"
done

# preprocess drops the same pairs, whatever the threads.
ok preprocess -train_corpus noisy.tsv -clean -rejected again.tsv -save_data at-once -threads 3
same_files rejected.tsv again.tsv
ok preprocess -train_corpus clean.tsv -save_data in-turn -threads 1
same_files at-once.train.0.zst in-turn.train.0.zst

# Between close languages, equal sides are translations too.
sed -n 1,600p train.en | awk '{ other = $0; gsub(/ the /, " thee ", other); print $0 "\t" other }' >close.tsv
ok clean -train_corpus close.tsv -output clean.tsv -threads 1
(($(lines_in clean.tsv) >= 582)) || die "only $(lines_in clean.tsv) of 600 pairs were kept"
