"""What `ferry export` writes for a model trained from scratch must translate raw text as ferry does, without ferry."""

import json
import random
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import pyonmttok
import sentencepiece
from subword_nmt.apply_bpe import BPE

from tests.interop.corpus import data_options, read_lines, transform_options, write_lines
from tests.interop.models import LSTM, TIED, TRANSFORMER
from tests.interop.programs import FERRY, Mismatch
from tests.interop.translation import MAX_LENGTH, Output, compare, translate
from tests.peers import ROOT

Translate = Callable[[str], str]

SINUSOIDS = f"{TRANSFORMER} -layers 1 -position_encoding"
RELATIVE = f"{TRANSFORMER} -layers 1 -max_relative_positions 4"
# Each changes a word into one that ferry normalises, or spells in bytes.
CHANGES: tuple[Callable[[str], str], ...] = (
    lambda word: unicodedata.normalize("NFD", word),
    lambda word: f"{word[0]}\u00ad{word[1:]}\u200b",
    lambda word: f"\u202a{word}\u2060\ufeff",
    lambda word: f"\u201c{word}\u201d",
    lambda word: word.replace("'", "\u2019").replace("k", "\uff4b"),
    lambda word: f"{word}\u00a0\t{word}\u3000",
    lambda word: f"{word} 2048",
    lambda word: f"{word} \u65e5\U0001f600",
    str.upper,
)


def write_texts() -> None:
    """The corpus with numbers and straight quotes, and test lines in all the spellings of CHANGES."""
    for side in ("src", "tgt"):
        lines = read_lines(f"train.{side}")
        lines[::7] = [f"{line} {37 * index}" for index, line in enumerate(lines[::7])]
        lines[::5] = [f'"{line}"' for line in lines[::5]]
        write_lines(f"raw.{side}", lines)
    draw = random.Random(1)
    changed = [
        " ".join(change(word) if draw.random() < 0.5 else word for word in line.split())
        for change in CHANGES
        for line in draw.sample(read_lines("test.src"), 10)
    ]
    write_lines("raw.test", read_lines("test.src") + changed)


def preprocessed(options: str) -> str:
    FERRY(f"preprocess -train_src raw.src -train_tgt raw.tgt -save_data raw -overwrite {options}")
    return "-data raw"


def data_block(transform: str, options: str = "") -> str:
    data = f"{data_options(f'export.{transform}', 'raw', transform)} {options}"
    FERRY(f"build_vocab {data} -n_sample -1")
    return data


def train_and_export(name: str, data: str, options: str, steps: int = 150) -> tuple[str, str]:
    """Returns the checkpoint, and the log of its export to the folder m."""
    FERRY(
        f"train {data} -rnn_size 32 -model_dtype fp32 -threads 1 -seed 1 -optim adam -dropout 0 -attention_dropout 0 "
        f"-batch_size 32 -train_steps {steps} -save_model export.{name} {options}"
    )
    model = f"export.{name}_step_{steps}.pt"
    return model, FERRY(f"export {model} -output m -overwrite")


def convert() -> None:
    ctranslate2.converters.OpenNMTPyConverter("m/model.pt").convert("ct2", force=True)


class GreedyTranslator:
    """CTranslate2's beam search is not ferry's. This takes one line at a time, and keeps its score."""

    def __init__(self) -> None:
        self.translator = ctranslate2.Translator("ct2", compute_type="float32", intra_threads=1)
        self.tokens: set[str] = set()
        self.scores: list[float] = []

    def translate_batch(self, sources: list[list[str]], prefixes: list[list[str]]) -> Any:
        limits = {"min_decoding_length": 0, "max_decoding_length": MAX_LENGTH + len(prefixes[0])}
        results = self.translator.translate_batch(
            sources, prefixes, beam_size=1, length_penalty=0, return_scores=True, **limits
        )
        self.tokens.update(*sources)
        # Only ferry's score counts the forced tokens.
        forced = self.translator.score_batch(sources, prefixes)[0].log_probs[: len(prefixes[0])]
        self.scores.append(results[0].scores[0] + sum(forced))
        return results


def manual(model: GreedyTranslator) -> Translate:
    """The Python of the manual, as it stands."""
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pretrained.md").read_text(), re.DOTALL)
    names: dict[str, Any] = {}
    exec(code, names)
    names["model"] = model
    function: Translate = names["translate"]
    return function


def without_sentencepiece(model: GreedyTranslator) -> Translate:
    """Whole words, BPE and OpenNMT's tokenizer, as docs/development/formats/exports.md describes them."""
    rules = json.loads(Path("m/text.json").read_text())
    table, start = str.maketrans(rules["characters"]), rules["tgt_prefix"]
    cut: Callable[[str], list[str]] = str.split
    join: Callable[[list[str]], str] = " ".join
    if "src_onmttok_kwargs" in rules:
        cut = pyonmttok.Tokenizer(**rules["src_onmttok_kwargs"])
        join = pyonmttok.Tokenizer(**rules["tgt_onmttok_kwargs"]).detokenize
    elif Path("m/source.bpe").exists():
        with Path("m/source.bpe").open() as codes:
            bpe = BPE(codes)
        cut, join = lambda text: bpe.segment(text).split(), lambda pieces: re.sub("@@( |$)", "", " ".join(pieces))

    def function(text: str) -> str:
        tokens = cut(" ".join(unicodedata.normalize("NFC", text).translate(table).split()))
        return join(model.translate_batch([rules["src_prefix"] + tokens], [start])[0].hypotheses[0][len(start) :])

    return function


def compare_export(checkpoint: str) -> tuple[str, set[str]]:
    """Also returns the tokens that CTranslate2 was given."""
    ours = translate(FERRY, checkpoint, "-src raw.test -beam_size 1 -min_length 0")
    convert()
    model = GreedyTranslator()
    function = (manual if Path("m/source.spm").exists() else without_sentencepiece)(model)
    # SentencePiece writes <unk> as a question mark of its own, and keeps the space of a bare word mark.
    lines = [" ".join(function(line).replace("\u2047", "<unk>").split()) for line in read_lines("raw.test")]
    for side in ("source", "target"):
        converted = next(path for name in (side, "shared") if (path := Path(f"ct2/{name}_vocabulary.json")).exists())
        if read_lines(f"m/{side}.vocab") != json.loads(converted.read_text()):
            raise Mismatch(f"m/{side}.vocab is not the vocabulary of the checkpoint")
    return compare(ours, Output(lines, model.scores)), model.tokens


def check_refusals() -> Iterator[str]:
    """The warning and the converter must agree."""
    data = preprocessed("")
    for index, (options, named) in enumerate(
        (
            (LSTM, "an LSTM"),
            (TRANSFORMER, "neither -position_encoding"),
            (f"{SINUSOIDS} -max_relative_positions 4", "both -position_encoding"),
            (f"{SINUSOIDS} -pos_ffn_activation_fn swish", "-pos_ffn_activation_fn swish"),
            (f"{TRANSFORMER} -position_buckets 8 -rms_norm -gated_ffn", "-position_buckets, -rms_norm, -gated_ffn"),
        )
    ):
        _, log = train_and_export(f"refused{index}", data, options, steps=1)
        if f"which has {named}" not in log:
            raise Mismatch(f"export does not warn of {named}: {log}")
        try:
            convert()
        except ValueError:
            yield f"export warns of {named}, and the converter refuses it"
        else:
            raise Mismatch(f"the converter takes a model that has {named}")


def check_exports() -> Iterator[str]:
    write_texts()
    sentencepiece.SentencePieceTrainer.train(
        input="raw.src,raw.tgt", model_prefix="unigram", vocab_size=80, num_threads=1, minloglevel=2
    )
    given = "-src_subword_model unigram.model -tgt_subword_model unigram.model"
    codes = transform_options("bpe").removeprefix("-transforms bpe")
    cases = (
        ("one tokenizer, averaged", "-subword_size 300 -share_vocab", f"{SINUSOIDS} {TIED} -average_decay 0.05"),
        ("two tokenizers, Muon", "-subword_size 300", f"{SINUSOIDS} -optim muon -warmup_steps 20"),
        ("lower case, relative positions, tied", "-subword_size 300 -share_vocab -fold_case", f"{RELATIVE} {TIED}"),
        ("a given unigram model, Adafactor", given, f"{SINUSOIDS} -optim adafactor -stack_dropout"),
        ("BPE, relative positions", codes, RELATIVE),
        ("whole words", "-src_vocab_size 64 -tgt_vocab_size 64", SINUSOIDS),
    )
    makers = [(name, partial(preprocessed, data), options) for name, data, options in cases]
    makers.append(("prefixes", partial(data_block, "prefix", f"-transforms sentencepiece prefix {given}"), SINUSOIDS))
    makers.append(("onmt_tokenize", partial(data_block, "onmt_tokenize"), SINUSOIDS))
    for index, (name, make_data, options) in enumerate(makers):
        checkpoint, log = train_and_export(str(index), make_data(), options)
        if "WARNING" in log:
            raise Mismatch(log)
        result, tokens = compare_export(checkpoint)
        if "-subword_size" in str(make_data.args) and not {"<0xF0>", "2", "0", "4", "8"} <= tokens:
            raise Mismatch(f"{name}: the sources had no bytes, or no single digits")
        yield f"{name}: {result}"
    yield from check_refusals()
