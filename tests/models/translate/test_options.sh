#!/bin/bash
# Each option of translate reaches the search, and the reports have OpenNMT-py's form.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

translate
mv pred.txt plain
holds plain '<unk>'
holds err 'INFO] PRED AVG SCORE: -0.'
equal "$(cat out)" ""

translate -fp32 -precision fp32 -split never -shard_size 3 -dynamic_dict -share_vocab -data_type text -gpu -1 \
    -coverage_penalty none -beta 0.2 -stepwise_penalty -random_sampling_topk 1 -seed 5 -self_attn_type scaled-dot-flash
same_files pred.txt plain
lacks err WARNING
translate -alpha 0.6 -random_sampling_temp 0.5 -ignore_when_blocking nonesuch
same_files pred.txt plain
for text in '-alpha has no effect' '-random_sampling_temp has no effect' "'nonesuch' is not in the target"; do
    holds err "$text"
done

# Lengths
translate -min_length 25 -max_length 25 -protect none
equal "$(awk '{ print NF }' pred.txt | sort -u)" 25
awk 'NF > 7' few.en >longer.en
translate -src longer.en -max_length_ratio 0.01 -protect none
equal "$(awk '{ print NF }' pred.txt | sort -u)" 5
translate -ratio 0.001
differ pred.txt plain
translate -beam_size 1 -with_score
awk -F '\t' '{ printf "%.6f\n", $2 / (split($1, words, " ") + 2) }' pred.txt >expected
translate -beam_size 1 -with_score -length_penalty avg
cut -f 2 pred.txt >scores
near scores expected 0.00001

# Bans
repeated_pairs() {
    awk '{ for (i = 2; i <= NF; i++) if (seen[NR, $(i - 1), $i]++) print $(i - 1), $i }' pred.txt
}
translate -min_length 25 -block_ngram_repeat 2
equal "$(repeated_pairs)" ""
translate -min_length 25 -block_ngram_repeat 2 -ignore_when_blocking '<unk>'
repeated_pairs >repeats
holds repeats '<unk>'
equal "$(grep -vc '<unk>' repeats)" 0
translate -ban_unk_token
lacks pred.txt '<unk>'

# Sampling. Where it can only pick the best token, it is greedy search.
translate -beam_size 1 -output greedy
differ greedy plain
translate -beam_size 1 -random_sampling_topp 0.000001
same_files pred.txt greedy
for temperature in 0 1e-40 1e-19; do
    translate -beam_size 1 -random_sampling_topk -1 -random_sampling_temp $temperature
    same_files pred.txt greedy
done
translate -beam_size 1 -random_sampling_topk 10 -seed 1 -output sampled
differ sampled greedy
translate -beam_size 1 -random_sampling_topk 10 -seed 2
differ pred.txt sampled
translate -beam_size 1 -random_sampling_topk 10 -seed -1 -output sampled
translate -beam_size 1 -random_sampling_topk 10 -seed -1
differ pred.txt sampled

# Prefixes; a blank one forces nothing.
awk '{ print NR % 2 ? "die frau" : "" }' few.en >prefixes
translate -tgt prefixes -tgt_prefix
equal "$(awk 'NR % 2 { print $1, $2 }' pred.txt | sort -u)" "die frau"
equal "$(sed -n '2~2p' pred.txt)" "$(sed -n '2~2p' plain)"

# An ensemble's gold score is the mean of its members', and the mean of probabilities is higher than that.
# The targets are those of other lines, so that the two models disagree about them.
tac few.de >wrong.de
gold_scores() {
    ok translate -src few.en -tgt wrong.de -verbose "$@"
    sed -n 's/^GOLD SCORE: //p' out
}
gold_scores -model "$model" >transformer.gold
gold_scores -model "$trained/lstm.pt" >lstm.gold
gold_scores -model "$model" "$trained/lstm.pt" >together
paste transformer.gold lstm.gold | awk '{ printf "%.4f\n", ($1 + $2) / 2 }' >mean
near together mean 0.01
gold_scores -model "$model" "$trained/lstm.pt" -avg_raw_probs >raw
equal "$(paste raw together | awk '$1 > $2' | wc -l)" 20
ok translate -src few.en -model "$model" "$model"
same_files pred.txt plain

# Unknown words. A source of one word leaves no doubt about what is attended to.
translate -replace_unk
lacks pred.txt '<unk>'
equal "$(awk '{ print NF }' pred.txt)" "$(awk '{ print NF }' plain)"
echo Мельница >word.en
echo 'ein <unk>' >word.de
copied() {
    ok translate -model "$model" -src word.en -tgt word.de -tgt_file_prefix "$@"
    cut -d ' ' -f 1-2 pred.txt
}
printf 'Мельница|||Mühle\r\n' >phrases
sqlite3 words.db "CREATE TABLE words (ru, de); INSERT INTO words VALUES ('Мельница', 'Windmühle')"
equal "$(copied -replace_unk)" "ein Мельница"
equal "$(copied -replace_unk -phrase_table phrases)" "ein Mühle"
equal "$(copied -dict words.db -src_lang ru -tgt_lang de)" "ein Windmühle"
equal "$(copied -phrase_table phrases -protect none)" "ein <unk>"
holds err '-phrase_table has no effect without -replace_unk'

# These codes cut the source word into letters, and leave the target's "ein" whole.
printf '#version: 0.2\ne i\nei n</w>\n' >codes
echo 'ein Ж' >word.de
equal "$(copied -replace_unk -transforms bpe -src_subword_model codes -tgt_subword_model codes)" "ein Мельница"
refused 1 'the source has 5004 tokens' translate -model "$model" -split never -transforms bpe -src_subword_model codes \
    -tgt_subword_model codes < <(seq -s ' ' 100000 100833)

# Reports. SENT lists the words as the model reads them, without a soft hyphen.
printf '%s\n\n' "a dog's \"ball\" 'x\" \\ é"$'\xc2\xad\xc2\x80\x01' >odd.en
printf 'ein Unwort\n\n' >odd.de
ok translate -model "$model" -src odd.en -tgt odd.de -tgt_prefix -n_best 2 -min_length 0 -max_length 1 -verbose \
    -report_time -log_file log -protect none
sed -E 's/-[0-9]+\.[0-9]{4}/S/; s/PPL: [0-9]+\.[0-9]{4}$/PPL: P/; s/(PRED 1: ein <unk>).*/\1/; s/(\[.ein., .<unk>.).*/\1/' out >shape
cat >expected <<'END'

SENT 1: ['a', "dog's", '"ball"', '\'x"', '\\', 'é\x80\x01']
PRED 1: ein <unk>
PRED SCORE: S
GOLD 1: ein <unk>
GOLD SCORE: S

BEST HYP:
[S] ['ein', '<unk>'
[S] ['ein', '<unk>'

SENT 2: []
PRED 2:_
PRED SCORE: 0.0000
GOLD 2:_
GOLD SCORE: 0.0000

BEST HYP:
[0.0000] []
[0.0000] []
PRED AVG SCORE: S, PRED PPL: P
GOLD AVG SCORE: S, GOLD PPL: P
END
equal "$(cat shape)" "$(tr _ ' ' <expected)"
for text in 'Translating shard 0.' 'SENT 1: [' 'PRED AVG SCORE' 'Total translation time (s): ' \
    'Average translation time (s): ' 'Tokens per second: '; do
    holds log "$text"
done

# A word that is copied into PRED brings no control character to the terminal or the log.
printf 'zor\033[2Jbly\n' >escape.en
echo 'ein <unk>' >escape.de
for output in pred.txt -; do
    ok translate -model "$model" -src escape.en -tgt escape.de -tgt_prefix -replace_unk -protect none -verbose \
        -output $output -log_file escape.log
    report=$([[ $output == - ]] && echo err || echo out)
    holds "$report" 'PRED 1: ein zor\x1b[2Jbly'
    lacks "$report" $'\033'
done
lacks escape.log $'\033'
holds pred.txt $'zor\033[2Jbly'

translate -with_score -verbose
cut -f 2 pred.txt >scores
sed -n 's/^PRED SCORE: //p' out >expected
near scores expected 0.0001

# Only some processors multiply in bf16. Its scores are near float32's, but not the same.
if "$FERRY" translate -model "$model" -src few.en -tgt wrong.de -verbose -precision bf16 >out 2>err; then
    sed -n 's/^GOLD SCORE: //p' out >scores
    near scores transformer.gold 0.5
    differ scores transformer.gold
else
    holds err 'does not multiply in bf16'
fi
FERRY_ISA=generic refused 1 'does not multiply in bf16' translate -model "$model" -src few.en -precision bf16
