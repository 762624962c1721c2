"""The onmt_tokenize transform against pyonmttok, on the project's own pages and on seeded lines of awkward words."""

import json
import random
import re
import subprocess
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyonmttok
import sentencepiece

from tests.interop.corpus import read_lines, write_lines
from tests.interop.programs import FERRY, Mismatch
from tests.peers import ROOT

LINES = 10_000
WORDS = "the of Haus WiFi NASA iPhone McDonald ÄRGER é straße Привет МИР ΟΔΌΣ 中文 かな 한글 हिन्दी ไทย عربي"
SYMBOLS = "A b I 1 42 2,000.5 ٣ ½ ｟x｠ ｟URL：1｠ 😀"
PARTS = (*WORDS.split(), *SYMBOLS.split(), *"""..,,--_'"!?()$%&/:@’“«—…％＃：""")
JOINERS = {"joiner_annotate": True}
SPACERS = {"spacer_annotate": True}
PRESERVING = {"preserve_placeholders": True, "preserve_segmented_tokens": True}
SETTINGS: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("conservative", "none", {}),
    ("conservative", "none", {**JOINERS, "segment_case": True, **PRESERVING}),
    ("conservative", "bpe", {**JOINERS, "case_markup": True}),
    ("conservative", "sentencepiece", {**SPACERS, "case_markup": True, **PRESERVING}),
    ("aggressive", "none", {**JOINERS, "joiner_new": True, "segment_numbers": True, "no_substitution": True}),
    ("aggressive", "bpe", {**JOINERS, "case_markup": True, "segment_numbers": True, **PRESERVING}),
    ("aggressive", "bpe", {**SPACERS, "case_markup": True}),
    ("aggressive", "sentencepiece", {**JOINERS, "joiner": "⊕", "segment_case": True, **PRESERVING}),
    ("char", "none", {**SPACERS, "spacer_new": True}),
    ("char", "none", JOINERS),
    ("space", "bpe", {**JOINERS, **PRESERVING}),
    ("none", "sentencepiece", {}),
    ("none", "sentencepiece", JOINERS),
)


def make_lines() -> list[str]:
    """Leaves out what ferry reads differently on purpose: lines that are already cut, and a literal <unk>."""
    pages = "\n".join(path.read_text() for path in sorted((ROOT / "docs").rglob("*.md")))
    lines = [
        " ".join(line.split()) for line in pages.split("\n") if line.strip() and not re.search("[▁￭｟]|<unk>", line)
    ]
    draw = random.Random(1)
    while len(lines) < LINES:
        line = " ".join("".join(draw.choices(PARTS, k=draw.randint(1, 4))) for _ in range(draw.randint(1, 8)))
        lines.append(line.replace("｠ ｟", "｠ a ｟"))  # in the mode none, pyonmttok makes that space a token
    return [unicodedata.normalize("NFC", line) for line in lines[:LINES]]


def learn_subwords() -> None:
    learner = pyonmttok.BPELearner(tokenizer=pyonmttok.Tokenizer("aggressive"), symbols=500)
    learner.ingest_file("awkward.txt")
    learner.learn("awkward.bpe")
    sentencepiece.SentencePieceTrainer.train(
        input="awkward.txt", model_prefix="awkward", vocab_size=800, character_coverage=1, num_threads=1, minloglevel=2
    )
    Path("awkward.model").rename("awkward.sentencepiece")


def compare(lines: list[str], mode: str, subwords: str, settings: dict[str, Any]) -> str:
    """The corpus's tokens show in build_vocab's counts, and a model's in what cut_lines prints."""
    path = {"bpe": "bpe_model_path", "sentencepiece": "sp_model_path"}.get(subwords)
    peer = pyonmttok.Tokenizer(mode, **settings, **({path: f"awkward.{subwords}"} if path else {}))
    expected = [peer(line) for line in lines]
    config = {
        "data": {"corpus": {"path_src": "awkward.txt", "path_tgt": "awkward.txt"}},
        "transforms": ["onmt_tokenize"],
        "src_subword_type": subwords,
        "src_subword_model": f"awkward.{subwords}" if path else None,
        "src_onmttok_kwargs": repr({"mode": mode, **settings}),
        "share_vocab": True,
        "src_vocab": "awkward.vocab",
    }
    Path("awkward.yaml").write_text(json.dumps(config, ensure_ascii=False))
    common = "-config awkward.yaml -overwrite -threads 1 -skip_corpus_checks -keep_characters"
    FERRY(f"build_vocab {common} -n_sample -1")
    FERRY(
        f"train {common} -data '{{c: {{path_src: batch.src, path_tgt: batch.tgt}}}}' -src_vocab_size 0 -layers 1 "
        "-hidden_size 4 -word_vec_size 4 -train_steps 1 -batch_size 1 -save_model awkward"
    )
    with Path("awkward.txt").open() as text:
        program = ROOT / "build/tests/tokenizers/cut_lines"
        printed = subprocess.check_output([program, "awkward_step_1.pt"], stdin=text, text=True)
    ties = 0
    for line, tokens, row in zip(lines, expected, printed.split("\n")[:-1], strict=True):
        ours, joined = (part.strip() for part in row.split("\t"))
        # Where two orders of the same pieces are equally likely, SentencePiece's rounding over a whole line decides.
        is_tie = mode == "none" and ours.split() != tokens and sorted(ours.split()) == sorted(tokens)
        ties += is_tie
        if ours != " ".join(tokens) and not is_tie:
            raise Mismatch(f"{config}\n{line}\nferry:     {ours}\npyonmttok: {' '.join(tokens)}")
        theirs = " ".join(peer.detokenize(tokens).split())
        if joined != theirs:
            raise Mismatch(f"{config}\n{ours}\nferry:     {joined}\npyonmttok: {theirs}")
    counts = {token: int(count) for token, count in (row.split("\t") for row in read_lines("awkward.vocab"))}
    if counts != Counter(token for tokens in expected * 2 for token in tokens):
        raise Mismatch(f"{config}: build_vocab's counts are not those of pyonmttok's tokens")
    but = f", but for {ties} with tied pieces in another order," if ties else ""
    return f"{len(lines)} lines have equal tokens{but} and join into equal text"


def check_onmt_tokenize() -> Iterator[str]:
    lines = make_lines()
    write_lines("awkward.txt", lines)
    learn_subwords()
    for mode, subwords, settings in SETTINGS:
        yield f"{' '.join((mode, *settings))}, subwords {subwords}: {compare(lines, mode, subwords, settings)}"
