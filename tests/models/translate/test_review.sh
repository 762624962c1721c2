#!/bin/bash
# The file that -review writes.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

translate -beam_size 5
paste few.en pred.txt | grep -v '<unk>' | cut -f 1 >sound.en
{
    head -n 3 sound.en
    printf '%s\n' '' 'a man in a zorbly shirt .' $'=1+1 a man , in a "quux" \e[1m shirt .' $'a \xff man'
    head -n 3 sound.en
} >mixed.en
options=(-model "$model" -on_error skip)
ok translate "${options[@]}" -src mixed.en -output plain
ok translate "${options[@]}" -src mixed.en -review review.tsv
same_files plain pred.txt
holds <(tail -n 1 err) "$(($(lines_in review.tsv) - 1)) lines to review, in review.tsv."
equal "$(head -n 1 review.tsv)" $'line\trisk\treasons\tsource\ttranslation'
equal "$(tail -n +2 review.tsv | cut -f 1 | sort -n | xargs)" '5 6 7'
tail -n +2 review.tsv | cut -f 2 | sort -c -r -g || die "the worst line is not the first"
holds review.tsv $'\tunreadable\ta \\xff man\t'
holds review.tsv $'untranslated\ta man in a zorbly shirt .\t'"$(sed -n 5p plain)"
holds review.tsv $'\t"\'=1+1 a man , in a ""quux"" \\x1b[1m'

ok translate "${options[@]}" -src mixed.en -review review.csv
equal "$(head -n 1 review.csv)" $'\xef\xbb\xbfline,risk,reasons,source,translation'
ok translate "${options[@]}" -src mixed.en -review part.tsv -part 2/2 -output part
equal "$(tail -n +2 part.tsv | cut -f 1 | sort -n | xargs)" '6 7'
refused 2 'name the same file' translate "${options[@]}" -src mixed.en -review mixed.en

head -n 6 mixed.en | stopped_after 6 translate "${options[@]}" -output resumed -review resumed.tsv
ok translate "${options[@]}" -src mixed.en -output resumed -review resumed.tsv
holds err 'Resuming after'
same_files review.tsv resumed.tsv
head -n 6 mixed.en | stopped_after 6 translate "${options[@]}" -output late
ok translate "${options[@]}" -src mixed.en -output late -review late.tsv
holds err 'translated without -review'

printf '<p>%s</p>\n' "$(head -n 1 sound.en)" 'a man in a <b>zorbly</b> shirt .' >page.html
ok translate -model "$model" -src page.html -output out.html -review page.tsv
equal "$(cut -f 1 page.tsv | xargs)" 'place line 2'
holds err '1 segment to review'
