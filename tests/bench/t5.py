"""Fine-tuning the real t5-small on Multi30k's raw text. These rows need the hub."""

from pathlib import Path
from statistics import median

from tests.bench.against_opennmt import RUNS
from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, Run, ferry, note, run
from tests.bench.pretrained import fine_tune, text
from tests.bench.setting import Setting, Table, megabytes
from tests.peers import PYTHON, ROOT

NAME = "google-t5/t5-small"
MODEL = f"hf:{NAME}"
LANGUAGES = ("-src_lang", "en", "-tgt_lang", "de")
NEWS_LINES, EXPORT_LINES = 1000, 25
BATCH_TOKENS, STEPS = 1024, 4

COMPARE_EXPORT = """
import os, sys
from tests.interop.comparison import compare
from tests.interop.corpus import read_lines
from tests.interop.t5 import WORDS, load_case
checkpoint, folder, source, target = sys.argv[1:]
os.chdir(os.path.dirname(folder))
print(compare(load_case(checkpoint, folder, WORDS["de"]), list(zip(read_lines(source), read_lines(target)))))
"""


def news(setting: Setting, language: str) -> Path:
    lines = read_lines(setting.data, f"newstest/newstest2013.{language}")
    return write_lines(setting.scratch / f"news.{language}", lines[: 4 if setting.quick else NEWS_LINES])


def bleu(setting: Setting, model: Argument, source: Path, reference: Path) -> str:
    output = setting.scratch / "translated.txt"
    output.unlink(missing_ok=True)
    ferry("translate", "-model", model, *LANGUAGES, "-precision", "int8", "-src", source, "-output", output)
    score = ferry("score", "-pred", output, "-ref", reference).number(r"BLEU = ([\d.]+)")
    note(f"{model} on {source.name}: {score:.2f} BLEU")
    return f"{score:.2f}"


def check_export(setting: Setting, checkpoint: Path) -> None:
    """Fails unless `transformers` loads the export, and has the checkpoint's logits and greedy translations."""
    folder = setting.scratch / "exported"
    ferry("export", checkpoint, "-output", folder)
    pairs = [text(setting, f"val.{language}", EXPORT_LINES) for language in ("en", "de")]
    note(f"The export in transformers: {run([PYTHON, '-c', COMPARE_EXPORT, checkpoint, folder, *pairs]).log[-1][1]}")


def fine_tuning(setting: Setting) -> Table:
    training, best, step = fine_tune(setting, MODEL, *LANGUAGES)
    scores = []
    for source, reference in (
        [text(setting, f"val.{side}") for side in ("en", "de")],
        [news(setting, side) for side in ("en", "de")],
    ):
        scores += [bleu(setting, model, source, reference) for model in (MODEL, best)]
    check_export(setting, best)
    return Table(
        ("Row", "val before", "val after", "newstest2013 before", "newstest2013 after", "Best step", "Peak memory"),
        [("t5-tuning", *scores, step, megabytes(training.peak_bytes))],
    )


def seconds_per_step(training: Run) -> float:
    """Without the first step, which allocates."""
    times = [seconds for seconds, _ in training.matches(r"Step +\d+/")]
    if len(times) < 2:
        raise BenchError("fewer than two steps were logged")
    return (times[-1] - times[0]) / (len(times) - 1)


def training_speed(setting: Setting) -> Table:
    """Both train every weight on one repeated batch, with Adafactor, clipping and dropout."""
    batch, data = setting.scratch / "batch", setting.scratch / "data"
    steps, tokens = (2, 64) if setting.quick else (STEPS, BATCH_TOKENS)
    corpus = [text(setting, f"train.{language}") for language in ("en", "de")]
    ours, theirs = [], []
    for _ in range(1 if setting.quick else RUNS):
        theirs.append(run([PYTHON, ROOT / "tests/bench/transformers_peer.py", NAME, *corpus, batch, tokens, steps]))
        files = ("-train_src", f"{batch}.en", "-train_tgt", f"{batch}.de")
        ferry("preprocess", "-vocab_from", MODEL, *LANGUAGES, *files, "-save_data", data, "-overwrite")
        options = ("-batch_size", int(theirs[0].number(r"(\d+) pairs")), "-train_steps", steps, "-report_every", 1)
        ours.append(
            ferry(
                "train",
                "-data",
                data,
                "-train_from",
                MODEL,
                *options,
                "-fix_word_vecs_dec=false",
                "-keep_checkpoint",
                0,
            )
        )
    batch_tokens = theirs[0].number(r"(\d+) target tokens")
    own, peer = (batch_tokens / median(map(seconds_per_step, side)) for side in (ours, theirs))
    memory = (megabytes(max(each.peak_bytes for each in side)) for side in (ours, theirs))
    return Table(
        ("Row", "ferry, tokens/s", "transformers, tokens/s", "Ratio", "ferry, memory", "transformers, memory"),
        [("t5-training", f"{own:,.0f}", f"{peer:,.0f}", f"{own / peer:.2f}", *memory)],
    )
