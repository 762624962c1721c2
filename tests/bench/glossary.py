"""A glossary's use, cost and size, and what a general dictionary adds to subword models."""

import random
import re
from pathlib import Path

from tests.bench.dictionary import ENGLISH, FREEDICT, GERMAN
from tests.bench.lines import read_lines, write_lines
from tests.bench.measure import Argument, BenchError, ferry, note, run
from tests.bench.models import brief_tiny, t5_small
from tests.bench.setting import Setting, Table
from tests.peers import ROOT

LANGUAGES = ("-src_lang", "en", "-tgt_lang", "de")
# The references of the last two inflect some terms. They share most lines with the first two, and so are not timed.
TERM_SETS = ("iate.414", "wikt.727", "iate.581", "wikt.975")


def scores(setting: Setting, output: Path, references: list[str]) -> tuple[float, float]:
    result = ferry("score", "-pred", output, "-ref", write_lines(setting.scratch / "references", references))
    return result.number(r"BLEU = ([\d.]+)"), result.number(r"chrF2 = ([\d.]+)")


def translate_new(setting: Setting, lines: list[str], known: dict[str, str]) -> float:
    """Adds the lines that are not known yet, since no line's result depends on the others. Returns the CPU time."""
    new = [line for line in lines if line not in known]
    files = write_lines(setting.scratch / "input", new), setting.scratch / "output"
    seconds = run([ROOT / "build/tests/bench/terms", t5_small(setting), "en", "de", *files]).cpu_seconds
    known.update(zip(new, files[1].read_text().split("\n")[:-1], strict=True))
    return seconds


def terminology(setting: Setting) -> Table:
    """A term is used if the translation contains it, whatever its case."""
    sources, references = (read_lines(setting.data, f"newstest/newstest2017.{language}") for language in ("en", "de"))
    known: dict[str, str] = {}
    rows: list[tuple[str, ...]] = []
    for index, name in enumerate(TERM_SETS):
        table = (setting.data / f"terminology/{name}.terminology.tsv").read_text().splitlines()
        entries = [line.rstrip("\t").split("\t") for line in table[: 10 if setting.quick else None]]
        numbers = [int(cells[1]) - 1 for cells in entries]
        plain = [sources[number] for number in numbers]
        aided = ["\t".join([text, *cells[2:]]) for text, cells in zip(plain, entries, strict=True)]
        used, bleu, seconds = [], [], []
        for lines in (plain, aided):
            own: dict[str, str] = {} if index < 2 else known
            seconds.append(translate_new(setting, lines, own))
            known.update(own)
            outputs = [known[line] for line in lines]
            pairs = zip(entries, outputs, strict=True)
            used.append(sum(term.lower() in output.lower() for cells, output in pairs for term in cells[3::2]))
            output = write_lines(setting.scratch / "output", outputs)
            bleu.append(scores(setting, output, [references[number] for number in numbers])[0])
        total = sum(len(cells[3::2]) for cells in entries)
        row = (name, str(total), *(f"{count} ({count / total:.1%})" for count in used), *(f"{x:.2f}" for x in bleu))
        rows.append((*row, f"{seconds[1] / seconds[0]:.2f}" if index < 2 else ""))
        note("  ".join(rows[-1]))
    return Table(("Set", "Terms", "Used unaided", "With `-glossary`", "BLEU unaided", "With it", "Time"), rows)


def size(setting: Setting) -> Table:
    """Made-up terms, a tenth of which begin with one of the text's words."""
    model, lines = brief_tiny(setting), read_lines(setting.data, "multi30k/raw/val.en")
    generator, count = random.Random(1), 1_000 if setting.quick else 1_000_000
    words = re.findall(r"\w+", " ".join(lines))
    terms = [
        f"{generator.choice(words)} {term}" if i % 10 == 0 else term
        for i, term in enumerate(ENGLISH.stems(count, generator))
    ]
    pairs = [f"{term}\t{other}" for term, other in zip(terms, GERMAN.stems(count, generator), strict=True)]
    options: list[Argument] = ["-model", model, "-threads", 1, "-output", setting.scratch / "output", *LANGUAGES]
    rows: list[tuple[str, ...]] = []
    for glossary in ([], ["-glossary", str(write_lines(setting.scratch / "terms.tsv", pairs))]):
        start, whole = (
            ferry("translate", *options, *glossary, "-src", write_lines(setting.scratch / "input", text))
            for text in ([], lines)
        )
        seconds = (f"{x:.1f}" for x in (start.cpu_seconds, whole.cpu_seconds - start.cpu_seconds))
        rows.append((f"{count if glossary else 0:,}", *seconds))
    return Table(("Terms", "Start, seconds", "Translating, seconds"), rows)


def subword_gain(setting: Setting) -> Table:
    if not FREEDICT.exists():
        raise BenchError(f"there is no {FREEDICT}")
    dictionary: list[Argument] = ["-dict", setting.scratch / "freedict.db"]
    ferry("dict", "import", FREEDICT, *dictionary, *LANGUAGES)
    output = setting.scratch / "output"
    rows: list[tuple[str, ...]] = []
    for label, model, name, every in (
        ("*tiny*, newstest2013", brief_tiny(setting), "newstest/newstest2013", 1),
        ("*tiny*, Multi30k `val`", brief_tiny(setting), "multi30k/raw/val", 1),
        ("t5-small, 500 lines of newstest2013", t5_small(setting), "newstest/newstest2013", 6),
    ):
        sources, references = (
            read_lines(setting.data, f"{name}.{x}")[:: 100 if setting.quick else every] for x in ("en", "de")
        )
        files: list[Argument] = ["-src", write_lines(setting.scratch / "input", sources), "-output", output]
        results = []
        for options in ([], dictionary):
            ferry("translate", "-model", model, "-threads", 1, *files, *LANGUAGES, *options)
            results.append(scores(setting, output, references))
        row = (label, *(f"{result[metric]:.2f}" for metric in (1, 0) for result in results))
        note("  ".join(row))
        rows.append(row)
    return Table(("FreeDict", "chrF", "With `-dict`", "BLEU", "With it"), rows)
