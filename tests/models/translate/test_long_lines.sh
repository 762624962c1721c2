#!/bin/bash
# Splitting, -paragraphs and loops, with a trained model.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

# Twenty sentences on one line come back as their twenty translations, whatever the batch.
translate -with_score
cut -f 1 pred.txt | paste -sd ' ' >joined.de
awk -F '\t' '{ total += $2 } END { printf "%.4f\n", total }' pred.txt >total
paste -sd ' ' few.en >long.en
for size in 1 7; do
    translate -src long.en -with_score -batch_size $size
    same_files <(cut -f 1 pred.txt) joined.de
    cut -f 2 pred.txt >score
    near score total 0.01
done
translate -src long.en -split never -beam_size 1 -max_length 30
differ pred.txt joined.de
paste -sd ' ' few.de >long.de
translate -src long.en -tgt long.de -n_best 3 -verbose
equal "$(sort -u pred.txt | wc -l) $(grep -c '^SENT\|^GOLD SCORE' out)" "3 2"
same_files <(head -n 1 pred.txt) joined.de

# A short line is split too, raw or tokenised.
printf '%s\n' 'a dog runs . a man sits .' 'a dog runs. a man sits.' >short.en
translate -src short.en -split never -output never
translate -src short.en -split always -output always
translate -src short.en
differ <(head -n 1 never) <(head -n 1 always)
differ <(tail -n 1 never) <(tail -n 1 always)
same_files pred.txt always

# Links count from the start of the line: "man" and "mann" are each word 5.
translate -src short.en -split always -report_align
[[ $(head -n 1 pred.txt) =~ \ \.\ ein\ mann\ .*\|\|\|.*\ 5-5\  ]] || die "wrong links: $(head -n 1 pred.txt)"

seq -s ' ' 5001 >endless.en
translate -src endless.en -beam_size 1
equal "$(lines_in pred.txt)" 1
refused 1 'line 1: the source has 5001 tokens' translate -model "$model" -src endless.en -tgt long.de
cat short.en endless.en short.en >mixed.en
translate -src mixed.en -split never -on_error skip
same_files pred.txt <(cat never endless.en never)
equal "$(grep -c 'mixed.en: line 3: the source has 5001 tokens.*copied through' err)" 1

# A book gives what its paragraphs give, each on one line.
paste -d ' ' - - - - <few.en | sed G >book.en
translate -src book.en -output book.de
fold -s -w 40 book.en | sed -E 's/ (runn|stand|sitt)ing / \1-\ning /' >wrapped.en
holds wrapped.en -
translate -src wrapped.en -paragraphs -verbose
same_files pred.txt book.de
holds out "SENT $(grep -n -m 1 '^$' wrapped.en | cut -d : -f 1): []"
ok translate -model "$model" -paragraphs <wrapped.en
same_files out book.de
for part in 1 2 3 4 5 6 7; do
    translate -src wrapped.en -paragraphs -part $part/7 -output part$part
done
same_files <(cat part?) book.de
refused 2 '-paragraphs joins lines' translate -model "$model" -src few.en -tgt few.de -paragraphs

printf 'a dog\ncaf\xe9\nruns\n.\n' >bad.en
translate -src bad.en -paragraphs -on_error skip
equal "$(lines_in pred.txt)" 3
same_files <(sed -n 2p pred.txt) <(sed -n 2p bad.en)
translate -src bad.en -on_error skip
equal "$(lines_in pred.txt) $(grep -ac 'bad.en: line 2: .*copied through' err)" "4 1"
same_files <(sed -n 2p pred.txt) <(sed -n 2p bad.en)

# A run that is stopped inside a paragraph resumes at its start.
head -n $(($(grep -n -m 2 '^$' wrapped.en | tail -n 1 | cut -d : -f 1) + 2)) wrapped.en |
    stopped_after 4 translate -model "$model" -paragraphs -output resumed.de
translate -src wrapped.en -paragraphs -output resumed.de
holds err 'Resuming after'
same_files resumed.de book.de

# Loops are cut and named, unless -max_length is given.
{ head -n 1 few.en && echo 'a man laughs .'; } >loop.en
translate -src loop.en -beam_size 1 -max_length 60 -output uncut
lacks err loop
translate -src loop.en -beam_size 1
holds err 'A loop was cut from the translation of line 2.'
same_files <(head -n 1 pred.txt) <(head -n 1 uncut)
(($(wc -w <pred.txt) < $(wc -w <uncut))) || die "the loop is still there"
translate -min_length 100 -beam_size 1
holds err 'The length limit ended the translation of line 1.'
holds err '19, 20.'
