"""The presets on Tatoeba's raw pairs, which show whether a recipe that was chosen on Multi30k suits other text."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, ferry
from tests.bench.setting import Setting, Table

HEADER = ("Tatoeba", "Pairs", "Steps", "CPU minutes", "Validation set", "Test set")


def letters_of(sentence: str) -> str:
    return "".join(filter(str.isalnum, sentence.casefold()))


def split(pairs: Sequence[Sequence[str]], parts: int, folder: Path) -> int:
    """Writes one part as val.*, one as test.* and the rest as train.*, and returns the number of training pairs. Most
    sentences have several translations, so a pair is held out only if training has neither of its sides."""
    sets: dict[str, list[Sequence[str]]] = {"val": [], "test": [], "train": []}
    for pair in pairs:
        part = zlib.crc32(letters_of(pair[0]).encode()) % parts
        sets[("val", "test", "train")[min(part, 2)]].append(pair)
    trained = {letters_of(pair[1]) for pair in sets["train"]}
    for name, own in sets.items():
        kept = [pair for pair in own if name == "train" or letters_of(pair[1]) not in trained]
        for side, suffix in enumerate(("src", "tgt")):
            write_lines(folder / f"{name}.{suffix}", (pair[side] for pair in kept))
    return len(sets["train"])


def measure(setting: Setting, preset: str, languages: str, count: int, pieces: int) -> Table:
    folder, data = setting.scratch, setting.scratch / "data"
    text: list[Argument] = ["-train_src", folder / "train.src", "-train_tgt", folder / "train.tgt"]
    text += ["-valid_src", folder / "val.src", "-valid_tgt", folder / "val.tgt"]
    ferry("preprocess", *text, "-subword_size", pieces, "-share_vocab", "-save_data", data)
    brief = ("-train_steps", 4, "-batch_size", 500) if setting.quick else ()
    run = ferry("train", "-preset", preset, "-data", data, "-save_model", folder / "m", "-seed", setting.seed, *brief)
    best = run.matches(r"Translate with .* -model (.*)")[-1][1][1]

    def bleu(part: str) -> str:
        output, short = folder / f"{part}.pred", ("-max_length", 3) if setting.quick else ()
        ferry("translate", "-model", best, "-src", folder / f"{part}.src", "-output", output, *short)
        score = ferry("score", "-pred", output, "-ref", folder / f"{part}.tgt").number(r"BLEU = ([\d.]+)")
        return f"{score:.2f}"

    steps = run.number(r"Saving checkpoint .*_step_(\d+)\.pt")
    name = f"`{preset}`, {languages}"
    row = (name, f"{count:,}", f"{steps:,.0f}", f"{run.cpu_seconds / 60:.0f}", bleu("val"), bleu("test"))
    return Table(HEADER, [row])


def russian(setting: Setting) -> Table:
    sides = [read_lines(setting.data, f"tatoeba/ru-en.{code}") for code in ("ru", "en")]
    count = split(list(zip(*sides, strict=True))[:: 10 if setting.quick else 1], 10, setting.scratch)
    return measure(setting, "tiny", "Russian-English", count, 4000)


def german(setting: Setting) -> Table:
    pairs = [line.split("\t") for line in read_lines(setting.data, "tatoeba/en-de.tsv")]
    count = split(pairs[:: 100 if setting.quick else 1], 100, setting.scratch)
    return measure(setting, "small", "English-German", count, 16000)
