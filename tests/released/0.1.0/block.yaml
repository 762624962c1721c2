data:
  old: {path_src: train.en, path_tgt: train.de, weight: 3}
  new: {path_src: new.en, path_tgt: new.de}
  valid: {path_src: valid.en, path_tgt: valid.de}
src_vocab_size: 40
tgt_vocab_size: 40
save_model: block
layers: 1
rnn_size: 8
word_vec_size: 8
batch_size: 16
valid_steps: 10
train_steps: 30
