# A Transformer of 2.3M parameters for a corpus the size of Multi30k, preprocessed with -subword_size 8000 -share_vocab.
encoder_type: transformer
decoder_type: transformer
layers: 4
rnn_size: 128
word_vec_size: 128
transformer_ff: 256
heads: 4
position_encoding: true
share_embeddings: true
share_decoder_embeddings: true
param_init: 0
param_init_glorot: true
dropout: 0.2
attention_dropout: 0.1
label_smoothing: 0.1

batch_size: 4096
batch_type: tokens
normalization: tokens
optim: adam
adam_beta2: 0.998
decay_method: noam
learning_rate: 2
warmup_steps: 1000
max_grad_norm: 0
train_steps: 3000
seed: 1
