"""t5-small, which lacks most Cyrillic letters, learns Russian to English; and so does the tiny preset, from nothing."""

import os
import random
import re
import subprocess
import time
from pathlib import Path

from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, ferry
from tests.bench.setting import Setting, Table
from tests.peers import ROOT

MODEL = "hf:google-t5/t5-small"
LANGUAGES = ("ru", "en")
HELD_OUT = 500
QUICK_MINUTES = 0.3
HEADER = ("t5-russian", "Minutes", "Steps", "Unknown in training", "BLEU", "chrF")
TUNING = ("-train_from", MODEL, "-learning_rate", "0.003", "-label_smoothing", "0.1")
# Adam with noam, which needs no last step, since the clock ends the run after a thousand or so.
TINY = ("-preset", "tiny", "-batch_size", "2048", "-warmup_steps", "400", "-learning_rate", "1", "-dropout", "0.2")


def split_corpus(data: Path, folder: Path) -> None:
    """Writes test.*, dev.* and train.*. No sentence of the first two, in either language, is in the third."""
    sides = [read_lines(data, f"tatoeba/ru-en.{code}") for code in LANGUAGES]
    pairs = list(zip(*sides, strict=True))
    random.Random(1).shuffle(pairs)
    held_out = {line for pair in pairs[: 2 * HELD_OUT] for line in pair}
    training = [pair for pair in pairs if held_out.isdisjoint(pair)]
    for name, part in (("test", pairs[:HELD_OUT]), ("dev", pairs[HELD_OUT : 2 * HELD_OUT]), ("train", training)):
        for code, lines in zip(LANGUAGES, zip(*part, strict=True), strict=True):
            write_lines(folder / f"{name}.{code}", lines)


def cpu_minutes(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") / 60


def train_for(minutes: float, prefix: Path, options: tuple[Argument, ...]) -> tuple[str, str]:
    """On one core, until the process has had that much of it. Returns the checkpoint then saved, and its step."""
    command = [ROOT / "build/ferry", "train", "-data", prefix, "-save_model", prefix, "-threads", "1", "-seed", "1"]
    endless = ("-train_steps", "1000000", "-save_checkpoint_steps", "0", "-save_every", "0")
    log = prefix.with_suffix(".log")
    with log.open("w") as file, subprocess.Popen([*map(str, (*command, *endless, *options))], stderr=file) as process:
        while process.poll() is None and cpu_minutes(process.pid) < minutes:
            time.sleep(0.5)
        process.terminate()
    saved = re.search(r"Saving checkpoint (.*_step_(\d+)\.pt)", log.read_text())
    if not saved:
        raise BenchError(f"training saved nothing:\n{log.read_text()[-2000:]}")
    return saved[1], saved[2]


def measure(
    name: str, folder: Path, minutes: float, vocabulary: tuple[Argument, ...], options: tuple[Argument, ...]
) -> tuple[str, ...]:
    prefix, output = folder / name, folder / f"{name}.en"
    corpus = ("-train_src", folder / "train.ru", "-train_tgt", folder / "train.en")
    made = ferry("preprocess", *corpus, *vocabulary, "-save_data", prefix)
    unknown = made.number(r"unknown tokens in the training set: ([\d.]+)%")
    checkpoint, step = train_for(minutes, prefix, options)
    ferry("translate", "-model", checkpoint, "-src", folder / "test.ru", "-output", output, "-threads", "1")
    scores = ferry("score", "-pred", output, "-ref", folder / "test.en")
    bleu, chrf = (f"{scores.number(pattern):.1f}" for pattern in (r"BLEU = ([\d.]+)", r"chrF\w* = ([\d.]+)"))
    return name, f"{minutes:g}", step, f"{unknown:.2f}%", bleu, chrf


def fine_tuned(folder: Path, minutes: float) -> tuple[str, ...]:
    vocabulary = ("-vocab_from", MODEL, "-update_vocab", "-trim_vocab", "-src_lang", "ru", "-tgt_lang", "en")
    return measure("t5-small", folder, minutes, vocabulary, TUNING)


def from_nothing(folder: Path, minutes: float) -> tuple[str, ...]:
    return measure("tiny", folder, minutes, ("-subword_size", "4000", "-share_vocab"), TINY)


def russian(setting: Setting) -> Table:
    split_corpus(setting.data, setting.scratch)
    minutes = QUICK_MINUTES if setting.quick else setting.minutes
    return Table(HEADER, [row(setting.scratch, minutes) for row in (fine_tuned, from_nothing)])
