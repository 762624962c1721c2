"""The variants that are compared, and training each on demand."""

import shutil
from dataclasses import dataclass
from functools import cache

from tests.interop.corpus import data_options, transform_options
from tests.interop.programs import FERRY, NEW, OLD, Peer, Program

STEPS = 150
TRANSFORMER = (
    "-encoder_type transformer -decoder_type transformer -enc_layers 2 -dec_layers 2 -heads 4 -transformer_ff 48 "
    "-word_vec_size 32 -param_init 0 -param_init_glorot -learning_rate 0.01"
)
LSTM = "-word_vec_size 24 -layers 2 -param_init 0.3 -learning_rate 0.02"
SGD = "-optim sgd -learning_rate 1 -param_init 0.6"
TIED = "-share_embeddings -share_decoder_embeddings"


@dataclass(frozen=True)
class Variant:
    name: str
    release: Peer  # whose workflow and option names it uses
    options: str
    transform: str = ""
    peer_options: str = ""  # for what ferry reads, but does not train

    @property
    def shares_vocabulary(self) -> bool:
        return "-share_embeddings" in self.options

    @property
    def is_transformer(self) -> bool:
        return TRANSFORMER in self.options

    @property
    def has_positions(self) -> bool:
        return "-position_encoding" in self.options or "-max_relative_positions" in self.options

    @property
    def text_options(self) -> str:
        return transform_options(self.transform) if self.transform else ""


TRANSFORMER_1 = Variant("transformer", OLD, f"{TRANSFORMER} -position_encoding")
TIED_1 = Variant("tied", OLD, f"{TRANSFORMER} -position_encoding {TIED} -dec_layers 1")
LSTM_1 = Variant("lstm", OLD, LSTM)
SGD_1 = Variant("brnn-dot-sgd", OLD, f"{LSTM} -encoder_type brnn -global_attention dot -layers 1 {SGD}")
TRANSFORMER_3 = Variant("unbiased", NEW, f"{TRANSFORMER} -position_encoding")
SAFETENSORS_3 = Variant(
    "qkv-bias", NEW, f"{TRANSFORMER} -position_encoding -add_qkvbias", peer_options="-save_format safetensors"
)
LSTM_3 = Variant("brnn", NEW, f"{LSTM} -encoder_type brnn")
RELATIVE_1 = Variant("relative-1", OLD, f"{TRANSFORMER} -max_relative_positions 20")
RELATIVE_3 = Variant("relative", NEW, f"{TRANSFORMER} -max_relative_positions 3")
# OpenNMT-py cannot train this one.
MUON = Variant("muon", NEW, f"{TRANSFORMER} -position_encoding -optim muon -warmup_steps 20")

VARIANTS = (
    TRANSFORMER_1,
    TIED_1,
    Variant("no-positions", OLD, f"{TRANSFORMER} -enc_layers 1 -dec_layers 1"),
    LSTM_1,
    SGD_1,
    Variant("no-feeding", OLD, f"{LSTM} -input_feed 0 -word_vec_size 32 {TIED}"),
    Variant("lstm-positions", OLD, f"{LSTM} -layers 1 -position_encoding"),
    TRANSFORMER_3,
    SAFETENSORS_3,
    Variant(
        "gelu-concat",
        NEW,
        f"{TRANSFORMER} -position_encoding -position_encoding_type SinusoidalConcat -pos_ffn_activation_fn gelu "
        f"-add_qkvbias -add_ffnbias {TIED} -decoder_start_token </s>",
    ),
    LSTM_3,
    Variant("sentencepiece", NEW, f"{TRANSFORMER} -position_encoding -layers 1 {TIED}", "sentencepiece"),
    Variant("bpe", NEW, f"{LSTM} -layers 1 -input_feed 0 -global_attention dot", "bpe"),
    RELATIVE_1,
    RELATIVE_3,
    Variant("onmt_tokenize", NEW, f"{TRANSFORMER} -position_encoding -layers 1", "onmt_tokenize"),
    Variant("prefix", NEW, f"{TRANSFORMER} -position_encoding -layers 1", "prefix"),
)


def machine_options(program: Program) -> str:
    """What `program` needs to train in float32 on one core."""
    if program is FERRY:
        return "-model_dtype fp32 -threads 1"
    return "-num_workers 0" if program is NEW else ""


@cache
def preprocessed(program: Program, shared: bool) -> str:
    prefix = f"{program.name}.{'shared' if shared else 'separate'}"
    program(
        f"preprocess -train_src train.src -train_tgt train.tgt -save_data {prefix} "
        f"-src_vocab_size 64 -tgt_vocab_size 64 {'-share_vocab' if shared else ''}"
    )
    return prefix


def workflow_options(program: Program, variant: Variant, name: str) -> str:
    if variant.release is OLD:
        return f"-data {preprocessed(program, variant.shares_vocabulary)} -rnn_size 32"
    options = f"{data_options(name, transform=variant.transform)} {'-share_vocab' if variant.shares_vocabulary else ''}"
    program(f"build_vocab {options} -n_sample -1")
    return f"{options} -hidden_size 32 -src_vocab_size 80 -tgt_vocab_size 80 -bucket_size 512"


@cache
def trained(program: Program, variant: Variant) -> str:
    """The path of the last checkpoint. There is another from halfway."""
    name = f"{program.name}.{variant.name}"
    # Search defaults are stored in the checkpoint, to show that the peers ignore ferry's record of them.
    options = f"{variant.options} {'-beam_size 5 -length_penalty none' if program is FERRY else variant.peer_options}"
    program(
        f"train {workflow_options(program, variant, name)} {machine_options(program)} -seed 1 "
        f"-optim adam -dropout 0 -attention_dropout 0 -batch_size 32 -train_steps {STEPS} "
        f"-save_checkpoint_steps {STEPS // 2} -save_model {name} {options}"
    )
    stem = f"{name}_step_{STEPS}"
    if "safetensors" in options:  # 3.5 opens only the names of shards, which is not what it writes
        shutil.copy(f"{stem}.safetensors", f"{stem}.00.safetensors")
    return f"{stem}.pt"


def halfway(model: str) -> str:
    return model.replace(f"_step_{STEPS}", f"_step_{STEPS // 2}")
