"""A published OPUS-MT model on Multi30k's raw text. These rows need the hub, or a folder in $FERRY_OPUS_MODEL."""

import gzip
import os
from dataclasses import replace
from pathlib import Path
from statistics import median

from tests.bench.against_opennmt import LENGTH, LINES, RUNS
from tests.bench.decoding import ENCODE, PEER, SECONDS, Comparison
from tests.bench.measure import Argument, Run, ferry, note, run
from tests.bench.setting import Setting, Table
from tests.peers import PYTHON, ROOT

SEARCH = ("-beam_size", "4", "-length_penalty", "avg", "-max_length", "100", "-split", "never", "-protect", "none")
OUT_OF_TIME = 75

GENERATE = """
import sys
from pathlib import Path
from tests.interop.marian_models import load, translate
name, source, output = sys.argv[1:]
model, tokenizer = load(name)
lines = Path(source).read_text("utf-8").splitlines()
batches = (translate(model, tokenizer, lines[i : i + 32], 4, 100) for i in range(0, len(lines), 32))
Path(output).write_text("".join(line + "\\n" for batch in batches for line in batch), "utf-8")
"""


def model_name(setting: Setting) -> str:
    usual = str(ROOT / "tests/models/formats/marian/stand-in") if setting.quick else "Helsinki-NLP/opus-mt-en-de"
    return os.environ.get("FERRY_OPUS_MODEL") or usual


def imported(setting: Setting) -> Path:
    ferry("import", model_name(setting), "-output", setting.scratch / "model.pt")
    return setting.scratch / "model.pt"


def text(setting: Setting, name: str, most: int | None = None) -> Path:
    lines = gzip.decompress((setting.data / f"multi30k/raw/{name}.gz").read_bytes()).splitlines(True)
    if setting.quick:  # the stand-in reads 64 tokens, and cuts most words into letters
        lines = [b" ".join(line.split()[:4]) + b"\n" for line in lines[:16]]
    (setting.scratch / name).write_bytes(b"".join(lines[:most]))
    return setting.scratch / name


def bleu(setting: Setting, output: Path) -> float:
    return ferry("score", "-pred", output, "-ref", text(setting, "test_2016_flickr.de")).number(r"BLEU = ([\d.]+)")


def our_bleu(setting: Setting, model: Path) -> float:
    output = setting.scratch / "ours.txt"
    ferry("translate", "-model", model, "-src", text(setting, "test_2016_flickr.en"), "-output", output, *SEARCH)
    return bleu(setting, output)


def quality(setting: Setting) -> Table:
    ours, output = our_bleu(setting, imported(setting)), setting.scratch / "theirs.txt"
    run([PYTHON, "-c", GENERATE, model_name(setting), text(setting, "test_2016_flickr.en"), output])
    return Table(
        ("Row", "ferry, BLEU", "transformers, BLEU"), [("opus-bleu", f"{ours:.2f}", f"{bleu(setting, output):.2f}")]
    )


def fine_tune(setting: Setting, model: Argument, *languages: str) -> tuple[Run, Path, str]:
    """The recipe as it is, for 20 minutes. Returns the run, and the checkpoint that it names as best with its step."""
    data, prefix = setting.scratch / "data", setting.scratch / "tuned"
    files: list[Argument] = []
    for option, part in (("train", "train"), ("valid", "val")):
        files += [f"-{option}_src", text(setting, f"{part}.en"), f"-{option}_tgt", text(setting, f"{part}.de")]
    ferry("preprocess", "-vocab_from", model, *languages, *files, "-save_data", data)
    limit = ("-train_steps", "4") if setting.quick else ("-max_time", os.environ.get("FERRY_TUNING_TIME") or "20m")
    command: list[Argument] = [
        ROOT / "build/ferry",
        "train",
        "-data",
        data,
        "-train_from",
        model,
        "-save_model",
        prefix,
    ]
    training = run([*command, "-seed", "1", *limit], statuses=(0, OUT_OF_TIME))
    note("\n".join(line for _, line in training.log))
    _, best = training.matches(r"The best model is (.*_step_(\d+)\.pt)")[-1]
    return training, Path(best[1]), best[2]


def fine_tuning(setting: Setting) -> Table:
    model = imported(setting)
    _, best, step = fine_tune(setting, model)
    scores = (f"{our_bleu(setting, checkpoint):.2f}" for checkpoint in (model, best))
    return Table(("Row", "BLEU before", "BLEU after", "Best step"), [("opus-tuning", *scores, step)])


class MarianComparison(Comparison):
    def their_model(self) -> Path:
        converted = self.folder / "converted"
        if not converted.exists():
            self.peer({"checkpoint": self.folder / "exported", "model": converted}, {})
        return converted


def speed(setting: Setting) -> Table:
    """At a fixed length, so that both write as many tokens. Only ferry's time includes a tokenizer."""
    folder, pieces = setting.scratch, setting.scratch / "pieces.txt"
    ferry("export", imported(setting), "-output", folder / "exported")
    ours = MarianComparison(setting, setting.model("base"), folder, text(setting, "test_2016_flickr.en", LINES))
    run([PYTHON, "-c", ENCODE, folder / "exported/source.spm", ours.source, pieces])
    lines = pieces.read_text("utf-8").splitlines()
    pieces.write_text("".join(f"{line} </s>\n" for line in lines), "utf-8")
    theirs = replace(ours, source=pieces)
    tuning = theirs.fastest_tuning(SECONDS)
    times = [
        (ours.ours().number(SECONDS), theirs.theirs(tuning).number(SECONDS))
        for _ in range(1 if setting.quick else RUNS)
    ]
    own, peer = (len(lines) * LENGTH / median(side) for side in zip(*times, strict=True))
    return Table(
        ("Row", "ferry, tokens/s", f"{PEER}, tokens/s", "Ratio"),
        [("opus-int8", f"{own:,.0f}", f"{peer:,.0f}", f"{own / peer:.2f}")],
    )
