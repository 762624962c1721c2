"""A synthetic language pair that a very small model learns in seconds, though not so well that search is trivial."""

import json
import random
from contextlib import redirect_stderr
from functools import cache
from io import StringIO
from pathlib import Path

import sentencepiece
from subword_nmt.learn_bpe import learn_bpe

BATCH_PAIRS = 32
TEST_PAIRS = 40
PREFIXES = {"src_prefix": "<from> <a>", "tgt_prefix": "<to>"}
SYLLABLES = ("ka", "lo", "mi", "Su", "té", "ра", "ß", "n'")


def write_lines(path: str, lines: list[str]) -> None:
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def read_lines(path: str) -> list[str]:
    return Path(path).read_text().split("\n")[:-1]


def spell(number: int) -> str:
    return "".join(SYLLABLES[int(digit)] for digit in f"{number:02o}")


def make_pair(draw: random.Random) -> tuple[str, str]:
    """Common words have two translations, the first two words swap places, and rare words stay as they are."""
    source, target = [], []
    for _ in range(draw.randint(2, 8)):
        rare = draw.random() < 0.1
        number = draw.randrange(64, 512) if rare else int(draw.random() ** 2 * 30)
        source.append(spell(number))
        target.append(spell(number if rare else (63 - number if draw.random() < 0.7 else 33 - number)))
    target[:2] = target[1::-1]
    return " ".join(source), " ".join(target)


def write_corpus() -> None:
    """Writes train, test and batch, each as .src and .tgt. No source occurs twice, since 3.5 would drop it."""
    draw = random.Random(1)
    pairs = list(dict(make_pair(draw) for _ in range(3000)).items())
    draw.shuffle(pairs)
    for name, part in (("test", pairs[:TEST_PAIRS]), ("train", pairs[TEST_PAIRS:]), ("batch", pairs[-BATCH_PAIRS:])):
        write_lines(f"{name}.src", [source for source, _ in part])
        write_lines(f"{name}.tgt", [target for _, target in part])


@cache
def transform_options(transform: str) -> str:
    """The options that apply a transform. The real SentencePiece or subword-nmt learns its model."""
    if transform == "prefix":
        return "-transforms prefix " + " ".join(f"-{name} '{text}'" for name, text in PREFIXES.items())
    if transform == "onmt_tokenize":
        kwargs = {"mode": "aggressive", "joiner_annotate": True, "case_markup": True}
        return f'-transforms {transform} -src_onmttok_kwargs "{kwargs}" -tgt_onmttok_kwargs "{kwargs}"'
    if transform == "sentencepiece":
        sentencepiece.SentencePieceTrainer.train(
            input="train.src,train.tgt", model_prefix=transform, vocab_size=70, num_threads=1, minloglevel=2
        )
    else:
        with (
            Path("train.src").open() as text,
            Path(f"{transform}.model").open("w") as codes,
            redirect_stderr(StringIO()),
        ):
            learn_bpe(text, codes, 50)
    return f"-transforms {transform} -src_subword_model {transform}.model -tgt_subword_model {transform}.model"


def data_options(name: str, corpus: str = "train", transform: str = "") -> str:
    """What 3.x's build_vocab and train need to read a corpus. Their files' names start with `name`."""
    prefixes = PREFIXES if transform == "prefix" else {}
    config = {
        "data": {"corpus": {"path_src": f"{corpus}.src", "path_tgt": f"{corpus}.tgt", **prefixes}},
        "save_data": f"{name}.data",
        "src_vocab": f"{name}.vocab.src",
        "tgt_vocab": f"{name}.vocab.tgt",
    }
    path = Path(f"{name}.{corpus}.yaml")
    path.write_text(json.dumps(config))
    return f"-config {path} {transform_options(transform) if transform else ''}"
