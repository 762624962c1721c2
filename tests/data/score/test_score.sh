#!/usr/bin/env bash
source tests/data/score/scores.sh

# Numbers, runs of stops, entities, repeats, blank lines, odd spaces, special cases of lower case and other scripts.
cp "$root"/tests/data/score/awkward.*.txt .
one=(-pred awkward.pred.txt -ref awkward.ref1.txt)
two=("${one[@]}" awkward.ref2.txt)
scores '80.89 81.9/81.0/83.0/85.4 (BP = 0.977 ratio = 0.977 hyp_len = 127 ref_len = 130)' 61.34 "${one[@]}"
scores '86.17 86.6/87.1/88.7/90.6 (BP = 0.977 ratio = 0.977 hyp_len = 127 ref_len = 130)' 75.84 "${one[@]}" -lowercase
scores '2.31 27.8/11.6/5.9/2.0 (BP = 0.295 ratio = 0.450 hyp_len = 54 ref_len = 120)' 61.34 "${one[@]}" -tokenize none
scores '84.05 85.0/82.8/83.0/85.4 (BP = 1.000 ratio = 1.058 hyp_len = 127 ref_len = 120)' 61.82 "${two[@]}"
mv out listed
ok score "${one[@]}" -ref awkward.ref2.txt
same_files out listed
ok score -pred awkward.pred.txt awkward.ref2.txt -ref awkward.ref1.txt
mv out listed
ok score "${one[@]}" -pred awkward.ref2.txt
same_files out listed
refused 2 '-pred needs a value' score "${one[@]}" -pred
scores '20.22 46.3/25.6/17.6/8.0 (BP = 1.000 ratio = 1.459 hyp_len = 54 ref_len = 37)' 75.66 "${two[@]}" \
    -tokenize none -lowercase

scores '66.74 73.0/65.7/64.6/64.1 (BP = 1.000 ratio = 1.104 hyp_len = 148 ref_len = 134)' 61.34 "${one[@]}" -tokenize zh
scores '56.76 63.5/58.1/54.5/51.6 (BP = 1.000 ratio = 1.129 hyp_len = 288 ref_len = 255)' 61.34 "${one[@]}" -tokenize char
scores '63.65 70.8/63.2/61.0/60.2 (BP = 1.000 ratio = 1.075 hyp_len = 144 ref_len = 134)' 61.34 "${one[@]}" -tokenize intl

# Scripts without spaces choose their tokenizer, and a third line names it.
cp "$root"/tests/data/score/chinese.*.txt .
chinese=(-pred chinese.pred.txt -ref chinese.ref.txt)
scores '79.29 93.3/83.3/76.9/72.2 (BP = 0.978 ratio = 0.978 hyp_len = 45 ref_len = 46)' $'78.97\ntokenize = zh' "${chinese[@]}"
scores '84.08 95.2/88.1/82.1/77.4 (BP = 0.984 ratio = 0.984 hyp_len = 62 ref_len = 63)' 78.97 "${chinese[@]}" -tokenize char
scores '63.43 81.0/66.7/60.0/50.0 (BP = 1.000 ratio = 1.000 hyp_len = 21 ref_len = 21)' 78.97 "${chinese[@]}" -tokenize intl
for text in 犬が公園を走っています。 สุนัขวิ่งในสวน; do
    echo $text >unspaced
    ok score -pred unspaced -ref unspaced
    holds out "BLEU = 100.00 "
    holds out "tokenize = char"
done

# line PREDICTION REFERENCE BLEU CHRF
line() {
    echo "$2" >ref
    scores "$3" "$4" -pred - -ref ref <<<"$1"
}
line 'a b c d e' 'a x c y e' '14.06 60.0/12.5/8.3/6.2 (BP = 1.000 ratio = 1.000 hyp_len = 5 ref_len = 5)' 12.00
line 'a b' 'a b' '0.00 100.0/100.0/0.0/0.0 (BP = 1.000 ratio = 1.000 hyp_len = 2 ref_len = 2)' 100.00
line 'a b c d' 'w x y z' '0.00 0.0/0.0/0.0/0.0 (BP = 1.000 ratio = 1.000 hyp_len = 4 ref_len = 4)' 0.00
line '' 'a' '0.00 0.0/0.0/0.0/0.0 (BP = 0.000 ratio = 0.000 hyp_len = 0 ref_len = 1)' 0.00
line 'a' '' '0.00 0.0/0.0/0.0/0.0 (BP = 1.000 ratio = 0.000 hyp_len = 1 ref_len = 0)' 0.00

seq 3 >three
seq 7 >seven
: >empty
printf '1\n\xe9\n3\n' >latin1
refused 1 'three has 3 lines, but seven has 7' score -pred three -ref three seven
refused 1 'three has 3 lines, but seven has 7' score -pred seven -ref seven three
refused 1 'three has 3 lines, but standard input has at least' score -pred - -ref three < <(yes)
printf '1\n2\n3\n\n \n' >padded
refused 1 'but padded has 5, and the extra ones at its end are blank' score -pred padded -ref three
refused 1 'but padded has 5; they' score -pred <(seq 2) -ref padded
refused 1 'empty: there is no line to score' score -pred empty -ref empty
refused 1 'latin1: line 2: invalid UTF-8' score -pred three -ref latin1
refused 1 'latin1: line 2: invalid UTF-8' score -pred latin1 -ref three
refused 1 'missing' score -pred three -ref three missing
refused 2 'only one file of -pred and -ref' score -pred - -ref - <three
refused 2 'ja-mecab' score -pred three -ref three -tokenize ja-mecab
equal "$(cat out)" ''
