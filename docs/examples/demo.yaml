# A Transformer small enough to learn the demo's grammar in seconds.
encoder_type: transformer
decoder_type: transformer
layers: 2
rnn_size: 64
word_vec_size: 64
transformer_ff: 128
heads: 4
position_encoding: true
param_init: 0
param_init_glorot: true
dropout: 0
attention_dropout: 0
label_smoothing: 0.1

batch_size: 1024
batch_type: tokens
normalization: tokens
optim: adam
adam_beta2: 0.98
decay_method: noam
learning_rate: 0.5
warmup_steps: 200
max_grad_norm: 0
train_steps: 600
report_every: 50
valid_steps: 200
seed: 1
