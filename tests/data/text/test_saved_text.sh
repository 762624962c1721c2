#!/bin/bash
# However a corpus, a vocabulary, codes or a configuration were saved, they give the clean file's data set, or a
# message with the cause.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

cat >clean.de <<'TEXT'
Zwei Männer grüßen die Mädchen auf der Straße.
Er sagte "schön", und ging.
Die Mühle steht still, für immer
TEXT
cat >clean.ru <<'TEXT'
Двое мужчин приветствуют девушек на улице.
Он сказал "хорошо" и ушёл.
Мельница стоит, и это навсегда мой дом
TEXT
cp clean.de saved.de
cp clean.ru saved.ru
pair=(-train_src saved.de -train_tgt saved.ru)

# The shard, and the words in it.
describe() {
    zstd -dcq "$1.train.0.zst" | cksum
    zstd -dcq "$1.vocab.zst" | LC_ALL=C grep -aoE '(Männer|sagte|ушёл|мой)[^ ]{0,3} ' | sort -u
}

as_clean() {
    ok preprocess -save_data saved -overwrite "$@"
    equal "$(describe saved)" "$(describe clean)"
}

windows() { sed 's/$/\r/'; }
old_mac() { tr '\n' '\r'; }
notepad() { printf '\xff\xfe' && windows | iconv -f UTF-8 -t UTF-16LE; }
packed_notepad() { notepad | gzip; }
joined() { while IFS= read -r line; do printf '\xef\xbb\xbf%s\n' "$line" | zstd -q; done; }
decomposed() { sed 's/ä/a\xcc\x88/g; s/ü/u\xcc\x88/g; s/ё/е\xcc\x88/g; s/й/и\xcc\x86/g'; }
odd_spaces() { sed 's/ /\xc2\xa0/; s/ /\xe2\x80\xa8\f/; s/ /\r\t/; s/ /\xc2\x85\x00/; s/$/ /' | head -c -1; }
ways=(windows old_mac notepad packed_notepad joined decomposed odd_spaces)

for pieces in 150 0; do
    ok preprocess -train_src clean.de -train_tgt clean.ru -save_data clean -overwrite -subword_size "$pieces"
    for way in "${ways[@]}"; do
        "$way" <clean.de >saved.de
        "$way" <clean.ru >saved.ru
        as_clean "${pair[@]}" -subword_size "$pieces"
    done
    paste clean.de clean.ru | notepad >saved.tsv
    as_clean -train_tsv saved.tsv -subword_size "$pieces"
done
equal "$(describe clean | grep -c 'Männer\|ушёл')" 2

# Other encodings. A side that is UTF-8 stays so.
cp clean.de saved.de
iconv -f UTF-8 -t CP1251 clean.ru >saved.ru
refused 1 'saved.ru: line 1: invalid UTF-8 at byte 1 (0xc4); correct the line, or give -encoding' \
    preprocess "${pair[@]}" -save_data bad
as_clean "${pair[@]}" -encoding WINDOWS-1251
iconv -f UTF-8 -t CP1252 clean.de >saved.de
as_clean "${pair[@]}" -encoding cp1252 -tgt_encoding cp1251
refused 2 "'cp12' is not an encoding" preprocess "${pair[@]}" -save_data bad -encoding cp12
ok score -pred clean.ru -ref saved.ru -encoding cp1251
holds out 'BLEU = 100.00'

# A bad line takes its partner with it.
{ printf 'caf\xe9\n' && cat clean.de && printf 'lang\n'; } >saved.de
{ printf 'кафе\n' && cat clean.ru && printf '%070000d\n' 0; } >saved.ru
refused 1 'in another encoding, or skip such lines with -on_error skip' preprocess "${pair[@]}" -save_data bad
ok preprocess "${pair[@]}" -save_data skipped -on_error skip -subword_size 150 -valid_src saved.de -valid_tgt saved.ru
equal "$(grep -c 'saved.de: line 1: invalid UTF-8.*the pair is dropped' err)" 2
holds err 'saved.ru: line 5: a word is longer than the limit'
equal "$(grep -c 'dropped 2 with a bad line' err)" 2
as_clean "${pair[@]}" -on_error skip

# TSV, as spreadsheets save it.
quote() { sed -E "/$1/{s/\"/\"\"/g; s/.*/\"&\"/}" "$2"; }
for quoted in '"' '[",]' '.'; do
    paste <(quote "$quoted" clean.de) <(quote "$quoted" clean.ru) /dev/null | windows >saved.tsv
    printf '\t\t\r\n\r\n' >>saved.tsv
    as_clean -train_tsv saved.tsv
    holds err "without its spreadsheet's quotes: Zwei Männer"
done
as_clean -train_tsv - -tsv_quotes spreadsheet <saved.tsv
# Line breaks within cells, the heading's too. Messages still count lines.
broken() { quote . "$1" | sed 's/ /@@/'; }
{ printf '"de\nutsch"\tru\n' && paste <(broken clean.de) <(broken clean.ru); } | windows | tr @ '\n' >saved.tsv
as_clean -train_tsv saved.tsv -tsv_header
printf 'a, b\t"x\ny"\nlonely\t\n"open\tz\nc\t"w\nd\tv\ne\tu\nf\t"\n' >open.tsv
ok preprocess -train_tsv <(head -n 3 open.tsv) -save_data piped -tsv_quotes spreadsheet
holds err 'a, b | x y'
holds err 'the first at line 3'
head -n 3 open.tsv >comma.tsv
ok preprocess -train_tsv comma.tsv -save_data comma
holds err 'a, b | x y'
unclosed=(preprocess -train_tsv open.tsv -save_data open -tsv_quotes spreadsheet)
refused 1 'open.tsv: line 6: a quoted cell of the row on line 5 is not closed' "${unclosed[@]}"
ok "${unclosed[@]}" -on_error skip
holds err 'kept 3 of 6 pairs'
printf 'a\t"x\nb\ty"\n' >speech.tsv
ok preprocess -train_tsv speech.tsv -save_data long_speech
holds err 'kept 2 of 2 pairs'
printf '"Hi."\t"Hallo."\nYes.\tJa.\n' >speech.tsv
ok preprocess -train_tsv speech.tsv -save_data speech
holds err 'speech.tsv: "Hi." | "Hallo."'
{ printf 'id\tru\tde\n' && seq 3 | paste - clean.ru clean.de; } >saved.tsv
refused 1 'saved.tsv: line 1: has 3 columns' preprocess -train_tsv saved.tsv -save_data bad
refused 1 'too few for -tsv_columns' preprocess -train_tsv saved.tsv -save_data bad -tsv_columns 4 1
as_clean -train_tsv saved.tsv -tsv_columns 3 2 -tsv_header
{ paste clean.de clean.ru && printf 'no tab\na\tstray\ttab\n'; } >saved.tsv
refused 1 'saved.tsv: line 4: has no tab' preprocess -train_tsv saved.tsv -save_data bad
as_clean -train_tsv saved.tsv -on_error skip
refused 2 'excludes -train_src' preprocess -train_tsv saved.tsv -train_src saved.de -save_data bad
refused 2 '-train_tgt is required, unless -train_corpus' preprocess -train_src saved.tsv -save_data bad

# A configuration, a vocabulary and codes.
printf 'Männer\t5\nMühle\t4\nStraße.\t3\n' >clean.vocab
printf '#version: 0.2\nM ä\nMä n\ne r</w>\n' >clean.codes
paste clean.de clean.ru >corpus.tsv
cat >clean.yaml <<'YAML'
data:
  books:
    path_tsv: corpus.tsv
    transforms: [bpe]
src_subword_model: saved.codes
share_vocab: true
overwrite: true
YAML
for way in cat "${ways[@]}"; do
    "$way" <clean.vocab >saved.vocab
    ok preprocess -train_tsv corpus.tsv -save_data listed -overwrite -src_vocab saved.vocab
    holds err 'training set: 84.21% of the source'
    [[ $way != decomposed && $way != odd_spaces ]] || continue
    "$way" <clean.codes >saved.codes
    "$way" <clean.yaml >saved.yaml
    ok build_vocab -config saved.yaml -src_vocab "$way.counts"
    same_files cat.counts "$way.counts"
done
holds cat.counts 'Män@@'
sed 's/ /\xc2\xa0/g' clean.yaml >saved.yaml
ok build_vocab -config saved.yaml -src_vocab pasted.counts
same_files cat.counts pasted.counts
refused 1 '/dev/zero: line 1: longer than the limit' build_vocab -config /dev/zero
refused 1 'larger than the limit' build_vocab -config <(yes '# more')
refused 2 'too many keys' build_vocab -config <(seq 9000 | sed 's/$/: 1/')
refused 2 'too many keys' build_vocab -config <(seq 9000 | sed 's/.*/- \&a& 1/')
refused 2 '%TAG directives' build_vocab -config <(seq 9 | sed 's/.*/%TAG !t&! x/')
