"""Whether -review puts the worst translations first. docs/development/benchmarks.md describes the method."""

import csv
from pathlib import Path

from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import ferry, run
from tests.bench.models import brief_tiny
from tests.bench.setting import Setting, Table
from tests.peers import PYTHON

SENTENCE_CHRF = """
import sys
from sacrebleu import CHRF
for translation, reference in zip(*(open(path, encoding="utf-8") for path in sys.argv[1:]), strict=True):
    print(CHRF().sentence_score(translation, [reference]).score)
"""


def held_out(setting: Setting, language: str) -> Path:
    """The even lines. The odd ones set the limits and the weights."""
    names = (f"multi30k/raw/val.{language}", f"newstest/newstest2013.{language}")
    lines = [line for name in names for line in read_lines(setting.data, name)]
    return write_lines(setting.scratch / f"mixed.{language}", lines[1 :: 80 if setting.quick else 2])


def measure(setting: Setting, model: Path) -> Table:
    output, review = setting.scratch / "output", setting.scratch / "review.tsv"
    ferry("translate", "-model", model, "-src", held_out(setting, "en"), "-output", output, "-review", review)
    scores = [float(line) for _, line in run([PYTHON, "-c", SENTENCE_CHRF, output, held_out(setting, "de")]).log]
    with review.open(encoding="utf-8", newline="") as rows:
        listed = [int(row["line"]) - 1 for row in csv.DictReader(rows, delimiter="\t")]
    tenth = len(scores) // 10
    found = len(set(listed[:tenth]) & set(sorted(range(len(scores)), key=scores.__getitem__)[:tenth]))
    cells = (f"{len(scores):,}", f"{len(listed):,}", f"{found} of {tenth}", f"{found * len(scores) / tenth**2:.1f}")
    return Table(("Row", "Lines", "Listed", "Lowest chrF in the worst tenth", "Times its share"), [("review", *cells)])


def ranking(setting: Setting) -> Table:
    return measure(setting, brief_tiny(setting))
