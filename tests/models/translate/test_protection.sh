#!/bin/bash
# Protected spans, numbers, text without letters and capitals come back from a word model and from a subword model. The
# second is barely trained, so that nothing is kept by luck.
# shellcheck source=tests/support/trained_models.sh
source tests/support/trained_models.sh

head -n 300 "$trained/train.en" >train.en
head -n 300 "$trained/train.de" >train.de
echo '0 1 2 3 4 5 6 7 8 9 % $ X é A M S W' | tee -a train.en >>train.de
ok preprocess -train_src train.en -train_tgt train.de -subword_size 400 -save_data pieces
ok train -layers 1 -rnn_size 16 -word_vec_size 16 -batch_size 8 -data pieces -save_model p -train_steps 1 -threads 1
subwords=p_step_1.pt
options=(-threads 1 -max_length 12 -beam_size 2 -on_unreadable copy -protect_pattern 'Acme [A-Z]+')

# Puts one to three different spans between the words of each sentence, and lists them, with tabs, in the file spans.
head -n 60 "$trained/test.en" | awk '
    function below(bound) { state = state * 48271 % 2147483647; return state % bound }
    BEGIN {
        state = 18
        kinds = split("https://example.org/a.B?id=7|www.example.com|anna@example.net|%s|%2$lu|%(n)d|{name}|{{ a. B }}|" \
                      "${HOME}|$USER|🐶❄️|👨‍👩‍👧|北京|€|Dvořák|4711|1,250.75|Acme GO", all, "|")
    }
    {
        list = ""
        first = below(kinds)
        for (count = below(3); count >= 0; count--) {
            span = all[1 + (first + 5 * count) % kinds]
            at = 1 + below(NF)
            before[at] = before[at] span " "
            list = list (list == "" ? "" : "\t") span
        }
        for (at = 1; at <= NF; at++) {
            $at = before[at] $at
            before[at] = ""
        }
        print
        print list >"spans"
    }' >source

# each_comes_back_once FILE N: the file has N translations of each line.
each_comes_back_once() {
    equal "$(wc -l <"$1")" $((60 * $2))
    awk -F '\t' -v n="$2" 'NR == FNR { spans[NR] = $0; next } {
        for (i = split(spans[int((FNR - 1) / n) + 1], wanted, "\t"); i > 0; i--) {
            at = index($0, wanted[i])
            if (!at || index(substr($0, at + 1), wanted[i])) { print wanted[i] " in " $0; bad = 1 }
        }
    } END { exit bad }' spans "$1" >wrong || die "not there exactly once: $(head -n 3 wrong)"
}

for own in "$model" $subwords; do
    run=(translate -model "$own" "${options[@]}")
    ok "${run[@]}" -src source -output best -n_best 2
    each_comes_back_once best 2
    ok "${run[@]}" -src source -output alone -n_best 2 -batch_size 1 -threads 2
    same_files best alone
    ok "${run[@]}" -src source -output linked -n_best 2 -report_align
    same_files best <(sed 's/ ||| .*//' linked)
    ok "${run[@]}" -src source -output sampled -random_sampling_topk -1 -replace_unk
    each_comes_back_once sampled 1

    # A line that needs nothing is as the model gives it, and gold scores are always the model's own.
    ok "${run[@]}" -src few.en -output kept -protect urls emails placeholders emoji letterless capitals -with_score
    ok "${run[@]}" -src few.en -output raw -protect none -with_score
    same_files kept raw
    ok "${run[@]}" -src source -tgt source -output pred.txt
    cat out err | grep -o "GOLD.*" >gold
    ok "${run[@]}" -src source -tgt source -output pred.txt -protect none
    same_files gold <(cat out err | grep -o "GOLD.*")

    printf '%s\n' '* * *' 1812 - '(3)' 😀 € '%s: %d' "$(printf '=%.0s' {1..300})  1" >letterless
    ok "${run[@]}" <letterless
    same_files out letterless

    ok "${run[@]}" -tgt <(echo 'ein {name}') -tgt_prefix <<<'a {name} reads www.example.org .'
    [[ $(<out) == 'ein {name}'*www.example.org* && $(<out) != *'{name}'*'{name}'* ]] || die "forced: $(<out)"
done

ok translate -model "$model" <<<'a man is standing in a shirt .'
plain=$(<out)
ok translate -model "$model" <<<'A MAN IS STANDING IN A SHIRT .'
equal "$(<out)" "${plain^^}"
# So is a title, with or without its small words. A sentence with names that are common words too is no title.
for title in 'A Man Is Standing In A Shirt .' 'A Man Is Standing in a Shirt .'; do
    ok translate -model "$model" <<<"$title"
    equal "$(<out)" "$plain"
done
for sentence in 'a man is standing in Green Park .' 'a man is in Green Park .' 'Two men at Green Park Bench .' 'a Man Xu Li .'; do
    ok translate -model "$model" -with_score -on_unreadable translate -protect none <<<"$sentence"
    mv out raw
    ok translate -model "$model" -with_score -on_unreadable translate -protect capitals <<<"$sentence"
    same_files out raw
done
ok translate -model $subwords -max_length 3 <<<'See Man With Woman And Élise'
holds out Élise
ok translate -model "$model" <<<'a {name} is standing in a shirt .'
equal "$(<out)" "${plain/mann/'{name}'}"
ok translate -model "$model" -protect none <<<'a {name} is standing in a shirt .'
lacks out '{name}'

# A sentence in a script that a word model lacks is copied and listed, also where its words could be looked up.
echo 'щука|||hecht' >phrases
ok translate -model "$model" -replace_unk -phrase_table phrases -review listed <<<'собака бежит по берегу реки .'
equal "$(<out)" 'собака бежит по берегу реки .'
holds listed unreadable

# So is one that a subword model can only spell in bytes.
ok translate -model $subwords "${options[@]}" -review listed -overwrite <<<'собака бежит по берегу реки .'
equal "$(<out)" 'собака бежит по берегу реки .'
holds listed unreadable

# A subword model's <unk> is searched away. Sampling makes this one write it.
sampling=(translate -model "$subwords" "${options[@]}" -src source -output sampled -random_sampling_topk -1 -seed 1)
ok "${sampling[@]}" -protect none
holds sampled '<unk>'
ok "${sampling[@]}"
lacks sampled '<unk>'

# Pieces are joined to find the spans, and the answer is in pieces.
ok translate -model $subwords "${options[@]}" <<<'▁a ▁man ▁www . example . org ▁ 4 7 1 1'
tr -d ' ' <out >joined
holds joined www.example.org
holds joined 4711
holds out ▁

# One long word of spans, and one long span, take no quadratic time.
for unit in 'a%s' 'a€' 'a1,' '{' 'a@' 'www.a/' 'Acme ' '@a.com' ' -1/2'; do
    awk -v unit="$unit" 'BEGIN { printf "a man "; for (i = 0; i < 4000; i++) printf "%s", unit; print "" }'
done >hostile
ok translate -model "$model" "${options[@]}" -src hostile -output pred.txt
equal "$(grep -o '%s' pred.txt | wc -l) $(grep -o € pred.txt | wc -l) $(grep -o www.a/ pred.txt | wc -l)" '4000 4000 4000'

refused 2 '-protect none contradicts' translate -model "$model" -src few.en -protect none urls
refused 2 "-protect_pattern: '(' is no POSIX" translate -model "$model" -src few.en -protect_pattern '('
refused 2 'write [0-9]' translate -model "$model" -src few.en -protect_pattern '\d+'

# Capitals are those of each side's language.
for _ in {1..20}; do printf 'bir kız\tένα κορίτσι\nbir kapı\tμια πόρτα\n'; done >pairs.tsv
printf 'BİR KIZ\nBİR KAPI\n' >capitals.1
printf 'ΕΝΑ ΚΟΡΙΤΣΙ\nΜΙΑ ΠΟΡΤΑ\n' >capitals.2
# learn SOURCE TARGET: a model between these columns, in cased_step_60.pt.
learn() {
    ok preprocess -train_tsv pairs.tsv -tsv_columns "$@" -save_data cased -overwrite
    ok train -data cased -save_model cased -overwrite -layers 1 -rnn_size 16 -word_vec_size 16 -dropout 0 -optim adam \
        -learning_rate 0.02 -batch_size 8 -train_steps 60 -seed 1 -threads 1
}
learn 1 2
ok translate -model cased_step_60.pt -threads 1 <capitals.1
same_files out capitals.2
learn 2 1
ok translate -model cased_step_60.pt -threads 1 <<<'ΜΙΑ'
holds out 'BİR '
