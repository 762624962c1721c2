#!/usr/bin/env bash
# `ferry export` of a model trained from scratch. `./run interop ctranslate2-export` gives the files to CTranslate2.
# shellcheck source=tests/survival/survival.sh
source tests/survival/survival.sh

printf '%s\n' 'A dog runs 12 miles.' "The \"cat\" isn't here – no." 'Two men sit.' >text.en
printf '%s\n' 'Ein Hund läuft 12 Meilen.' 'Die Katze fehlt.' 'Zwei Männer sitzen.' >text.de
printf '%s\n' '#version: 0.2' 'e n</w>' 'i t' >codes
corpus=(-train_src text.en -train_tgt text.de -skip_corpus_checks)
transformer=(-{en,de}coder_type=transformer -heads 2 -transformer_ff 8)

# make_model NAME OPTION...: NAME.pt, on the data set of that name.
make_model() {
    ok train -data "$1" -save_model "$1" -layers 1 -rnn_size 8 -word_vec_size 8 -train_steps 2 -model_dtype fp32 \
        -optim adam -seed 1 -threads 1 "${@:2}"
    mv "$1_step_2.pt" "$1.pt"
}

gold_scores() {
    ok translate -model "$1" -src text.en -tgt text.de -output pred -verbose -max_length 2 -protect none
    sed -n 's/^GOLD SCORE: //p' out
}

listing() {
    (cd "$1" && echo *)
}

ok preprocess "${corpus[@]}" -save_data pieces -subword_size 300 -share_vocab -fold_case
make_model pieces "${transformer[@]}" -position_encoding -average_decay 0.5
ok export pieces.pt -output new/m
lacks err WARNING
equal "$(listing new/m)" "model.pt source.spm source.vocab target.spm target.vocab text.json"
ok release -model pieces.pt -output released.pt
same_files released.pt new/m/model.pt
equal "$(head -n 4 new/m/target.vocab | xargs)" "<unk> <blank> <s> </s>"
holds new/m/source.vocab "<0xF0>"
ok preprocess "${corpus[@]}" -save_data again -src_subword_model new/m/source.spm -tgt_subword_model new/m/target.spm \
    -share_vocab -fold_case
ok train -data again -train_from pieces.pt -save_model again -train_steps 1 -optim adam # refuses other tokenizers
# Capitals, a soft hyphen and unknown quotes change. White space, and a dash that the model knows, do not.
equal "$(jq -c '.characters | [.["Ä", "\u00ad", "\u201c", "\u2019", "\t", "\u00a0", "–", "a"]]' new/m/text.json)" \
    '["ä","","\"","'\''",null,null,null,null]'

# Without sinusoids, the weights are rescaled for CTranslate2's epsilon, and must still compute the same.
ok preprocess "${corpus[@]}" -save_data bpe -{src,tgt}_subword_model=codes
make_model bpe "${transformer[@]}" -max_relative_positions 2 -share_decoder_embeddings -norm_eps 0.01 -stack_dropout
ok export bpe.pt -output bpe
lacks err WARNING
lacks bpe/model.pt ferry_transformer
same_files codes bpe/target.bpe
gold_scores bpe.pt >before
gold_scores bpe/model.pt >after
near before after 0.001

# What CTranslate2 lacks is named, and the files are written all the same.
ok preprocess "${corpus[@]}" -save_data words
make_model words "${transformer[@]}" -position_buckets 4 -rms_norm -pos_ffn_activation_fn swish
ok export words.pt -output words
holds err "which has -pos_ffn_activation_fn swish, -position_buckets, -rms_norm."
equal "$(listing words)" "model.pt source.vocab target.vocab text.json"
ok export "$root/tests/models/formats/checkpoint/version1.pt" -output old

# Nothing of the user's is lost.
cp -r new/m kept
refused 1 "new/m/model.pt: already exists" export bpe.pt -output new/m
refused 1 "is the model to export" export new/m/model.pt -output new/m -overwrite
refused 1 "a model for CTranslate2" export "$root/tests/models/formats/marian/stand-in" -output new/m -overwrite
refused 2 "a file that export writes itself" export bpe.pt -output other -log_file other/text.json
refused 1 "is an int8 release" export "$root/tests/models/formats/release/version1.ferry" -output other
[[ ! -e other ]] || die "a refused export left a folder"
cp words.pt words/model.pt
refused 1 "is a training checkpoint" export bpe.pt -output words -overwrite

# A failure while writing leaves the old export, and a kill among the renames leaves no checkpoint.
faulty new/m/model.pt FAULT_CALLS=write FAULT_FIRST=1 FAULT_KIND=ENOSPC -- export bpe.pt -output new/m -overwrite
exited 1
diff -r kept new/m || die "a failed export changed the folder"
faulty new/m FAULT_CALLS=rename FAULT_FIRST=3 FAULT_KIND=KILL -- export bpe.pt -output new/m -overwrite
exited 137
[[ ! -e new/m/model.pt ]] || die "a checkpoint lies beside another model's tokenizer"

# -overwrite leaves nothing of the older model, on a mount without rename too.
faulty kept FAULT_BUCKET=1 -- export bpe.pt -output kept -overwrite
exited 0
diff -r bpe kept || die "the export on a mount differs"
