#!/usr/bin/env bash
# preprocess -trim_vocab and -update_vocab, and the models that train then makes.
source tests/support/trained_models.sh

formats=$root/tests/models/formats
t5=$formats/t5/stand-in
marian=$formats/marian/stand-in
no_unknown="unknown tokens in the training set: 0.00% of the source, 0.00% of the target"

# prepare NAME MODEL SOURCE TARGET OPTION...
prepare() {
    ok preprocess -vocab_from "$2" -train_src "$3" -train_tgt "$4" -save_data "$1" -threads 1 "${@:5}"
}

# untrained NAME MODEL OPTION...: makes NAME.pt, the model as training on the data NAME begins.
untrained() {
    ok train -data "$1" -train_from "$2" -save_model "$1" -optim sgd -learning_rate 1e-30 -reset_optim all \
        -train_steps 1 -threads 1 "${@:3}"
    mv "$1_step_1.pt" "$1.pt"
}

# greedy MODEL SOURCE OUTPUT OPTION...
greedy() {
    ok translate -model "$1" -src "$2" -output "$3" -beam_size 1 -threads 1 "${@:4}"
}

# Of the last preprocess: the target's tokens that were kept, that the model had, and that were added.
change() {
    sed -nE 's/.*target vocabulary keeps ([0-9]+) of the model.s ([0-9]+) tokens, and gains ([0-9]+).*/\1 \2 \3/p' err
}

cyrillic() {
    sed 's/a/а/g; s/e/е/g; s/o/о/g; s/r/р/g; s/t/т/g; s/l/л/g; s/n/н/g; s/u/у/g' "$@"
}

cut -f1 "$formats/t5/answers.tsv" >en
cut -f2 "$formats/t5/answers.tsv" >de
greedy "$t5" en whole -tgt_lang de

# Trimming keeps the corpus's translations, and the letters for any other text.
head -n 3 en >some.en
head -n 3 de >some.de
prepare trimmed "$t5" some.en some.de -tgt_lang de -trim_vocab
read -r kept had added < <(change)
((kept < had - 10 && added == 0)) || die "trimming gave $kept of $had tokens, and $added more"
untrained trimmed "$t5"
holds err "tgt vocab size = $kept"
greedy trimmed.pt some.en pred
same_files pred <(head -n 3 whole)
prepare other trimmed.pt en de -tgt_lang sv
holds err "$no_unknown"
# The same text with the whole vocabulary is other data.
prepare untrimmed "$t5" some.en some.de -tgt_lang de
ok train -data untrimmed -train_from "$t5" -save_model run -train_steps 1 -threads 1
refused 1 "was trained on other data" train -data trimmed -train_from "$t5" -save_model run -train_steps 2
refused 1 "tokenizer differs" train -data trimmed -train_from "$marian" -save_model wrong
refused 2 "would replace a published" train -data trimmed -train_from "$marian" -save_model wrong -update_vocab
refused 2 "needs -vocab_from" preprocess -train_src en -train_tgt de -save_data wrong -trim_vocab
refused 1 "cannot be read twice" preprocess -vocab_from "$t5" -tgt_lang de -train_src <(cat en) -train_tgt de \
    -save_data wrong -trim_vocab

# Trimming moves the language tokens. Validation, translation and the export must all follow.
for name in nllb-legacy mbart; do
    head -n 3 "$formats/fairseq/$name.tsv" | cut -f1 >own.en
    head -n 3 "$formats/fairseq/$name.tsv" | cut -f2 >own.de
    prepare $name "$formats/fairseq/$name" own.en own.de -valid_src own.en -valid_tgt own.de -src_lang en -tgt_lang de \
        -trim_vocab
    read -r kept had added < <(change)
    ((kept < had)) || die "trimming kept $kept of $had tokens"
    untrained $name "$formats/fairseq/$name" -valid_metrics BLEU
    holds err "Validation accuracy: 100"
    holds err "Validation BLEU: 100"
    ok export $name.pt -output $name
    for trimmed in $name.pt $name; do
        greedy "$trimmed" own.en pred
        same_files pred own.de
    done
done

# A new script gets its letters and longer pieces, and old text is translated as before.
for _ in {1..30}; do cat en; done >many.en
for _ in {1..30}; do cyrillic de; done >many.ru
refused 1 "-update_vocab" preprocess -vocab_from "$t5" -tgt_lang ru -train_src many.en -train_tgt many.ru \
    -save_data wrong
prepare letters "$t5" many.en many.ru -tgt_lang ru -update_vocab -subword_size 0
read -r kept had letters < <(change)
prepare updated "$t5" many.en many.ru -tgt_lang ru -update_vocab
holds err "$no_unknown"
read -r kept had added < <(change)
((kept == had && letters >= 8 && added > letters + 10)) || die "$letters letters, and $added pieces"
prepare updated "$t5" many.en many.ru -tgt_lang ru -update_vocab
holds err "it stays as it is"
untrained updated "$t5"
greedy updated.pt en pred -tgt_lang de
same_files pred whole

# With both flags it learns, resumes exactly, and is a whole model.
prepare both "$t5" many.en many.ru -tgt_lang Kabardian -update_vocab -trim_vocab
holds err "translate English to Kabardian:"
holds err "$no_unknown"
tune() {
    ok train -data both -train_from "$t5" -optim adam -learning_rate 0.01 -batch_size 512 -batch_type tokens -seed 1 \
        -threads 1 -save_model "$1" -train_steps "$2"
}
tune straight 400
tune stopped 350
tune stopped 400
holds err "continues from there"
for run in straight stopped; do
    ok export "${run}_step_400.pt" -output "$run"
done
diff -r straight stopped || die "the resumed run differs"
greedy straight_step_400.pt en tuned
(($(paste tuned <(cyrillic de) | awk -F'\t' '$1 == $2' | wc -l) >= 30)) || die "it has not learnt: $(head -n 3 tuned)"
greedy straight en pred -src_lang en -tgt_lang Kabardian
same_files pred tuned
ok release -model straight_step_400.pt -output tuned.ferry -quantization int8
greedy tuned.ferry some.en pred
same_files pred <(head -n 3 tuned)

# new_language MODEL RELATED NEW OPTION...: before training, the new language is the related one.
new_language() {
    local corpus=(-vocab_from "$1" -train_src en -train_tgt de -save_data new -overwrite -tgt_lang "$3" "${@:4}")
    refused 2 "-update_vocab" preprocess "${corpus[@]}"
    refused 2 "-related_lang" preprocess "${corpus[@]}" -update_vocab
    refused 2 "-related_lang xyz: the model has no such" preprocess "${corpus[@]}" -update_vocab -related_lang xyz
    ok preprocess "${corpus[@]}" -update_vocab -related_lang "$2"
    untrained new "$1"
    greedy "$1" en expected -tgt_lang "$2" "${@:4}"
    greedy new.pt en pred
    same_files pred expected
    ok export new.pt -output new -overwrite
    greedy new en pred -tgt_lang "$3" "${@:4}"
    same_files pred expected
}
new_language "$marian" sv fao
new_language "$formats/fairseq/m2m100" sv kbd -src_lang en
new_language "$formats/fairseq/nllb-legacy" sv kbd_Cyrl -src_lang en
refused 2 "in the model's form, such as swe_Latn" preprocess -vocab_from "$formats/fairseq/nllb-legacy" -train_src en \
    -train_tgt de -save_data wrong -src_lang en -tgt_lang kbd -update_vocab -related_lang sv

# A word model gains words, by preprocess or by OpenNMT-py's way, and cannot be trimmed.
sed 's/ dog / wolfhound /' "$trained/train.en" >new.en
refused 2 "needs a model with SentencePiece" preprocess -vocab_from "$model" -train_src new.en \
    -train_tgt "$trained/train.de" -save_data wrong -trim_vocab
prepare words "$model" new.en "$trained/train.de" -update_vocab -{src,tgt}_words_min_frequency=3
untrained words "$model"
ok preprocess -train_src <(cat new.en "$trained/train.en") -train_tgt <(cat "$trained"/train.de{,}) -save_data own \
    -{src,tgt}_words_min_frequency=5
untrained own "$model" -update_vocab
greedy "$model" few.en expected
for changed in words own; do
    greedy $changed.pt few.en pred
    same_files pred expected
    prepare check $changed.pt <(echo wolfhound) <(echo hund) -overwrite
    holds err "$no_unknown"
done

# So does a model with ferry's own pieces.
ok preprocess -train_src en -train_tgt de -subword_size 300 -share_vocab -save_data pieces
ok train -data pieces -save_model pieces -layers 1 -rnn_size 16 -word_vec_size 16 -train_steps 1 -threads 1
refused 1 'have characters that the vocabulary lacks; add them' preprocess -vocab_from pieces_step_1.pt \
    -train_src many.en -train_tgt many.ru -save_data in_bytes
prepare merges pieces_step_1.pt many.en many.ru -update_vocab -trim_vocab
holds err "$no_unknown"
read -r kept had added < <(change)
((kept < had && added > letters + 10)) || die "$kept of $had tokens, and $added more"
untrained merges pieces_step_1.pt
