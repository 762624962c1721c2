# shellcheck shell=bash
# shellcheck disable=SC2034 # test_released.sh uses these arrays
# The commands with which release 0.1.0 wrote the files in 0.1.0/. Neither they nor the files may change.
# Each run was cut off at a checkpoint. NAME.losses has the reports of the ten steps that followed it.
# Half of valid.* is in train.* too, and a few lines have invisible characters and curly quotes.
every_run=(-seed 1 -threads 1 -model_dtype fp32 -report_every 1 -save_checkpoint_steps 20)

preprocess=(preprocess -train_src train.en -train_tgt train.de -valid_src valid.en -valid_tgt valid.de
    -subword_size 150 -share_vocab -save_data data)
train=(train -data data -save_model model -encoder_type transformer -decoder_type transformer -layers 1 -rnn_size 16
    -word_vec_size 16 -heads 2 -transformer_ff 16 -share_embeddings -share_decoder_embeddings
    -param_init 0 -param_init_glorot -optim adam -learning_rate 0.01 -batch_size 16 -valid_steps 10 -train_steps 30
    "${every_run[@]}")

# New data on a trained model, with no option for the steps or the optimiser.
preprocess_new=(preprocess -train_src new.en -train_tgt new.de -valid_src valid.en -valid_tgt valid.de
    -vocab_from model_step_20.pt -save_data new)
train_new=(train -data new -train_from model_step_20.pt -save_model tuned "${every_run[@]}")

# A data block, whose shards train makes itself.
train_block=(train -config block.yaml "${every_run[@]}")

release=(release -model model_step_20.pt -quantization int8 -output model.ferry)
dict_import=(dict import words.tsv -dict words.db -src_lang en -tgt_lang de)

# Stopped after 8 lines of valid.en.
translate=(translate -model model.ferry -max_length 8 -dict words.db -src_lang en -tgt_lang de -output valid.pred)

# A run with frozen parts. That release stored moments of zero and raw weights for them.
train_frozen=(train -data data -save_model frozen -layers 1 -rnn_size 8 -word_vec_size 8 -freeze_encoder
    -fix_word_vecs_enc -optim adam -learning_rate 0.01 -max_grad_norm 0.5 -average_decay 0.1 -batch_size 16
    -train_steps 30 "${every_run[@]}")

# A preset, which takes 1/8 of its steps, batch size and rate for so few pairs.
train_preset=(train -data data -save_model preset -preset tiny -layers 1 -rnn_size 8 -transformer_ff 8
    -position_encoding=false "${every_run[@]}")
