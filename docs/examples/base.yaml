# The base Transformer, for millions of sentence pairs. With 50,000 words a side it has 121M parameters.
encoder_type: transformer
decoder_type: transformer
layers: 6
rnn_size: 512
word_vec_size: 512
transformer_ff: 2048
heads: 8
position_encoding: true
param_init: 0
param_init_glorot: true
dropout: 0.1
label_smoothing: 0.1

batch_size: 4096
batch_type: tokens
normalization: tokens
accum_count: 2
optim: adam
adam_beta2: 0.998
decay_method: noam
learning_rate: 2
warmup_steps: 8000
max_grad_norm: 0
train_steps: 200000
