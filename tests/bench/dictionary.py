"""The dictionary pass: its speed against a large table, and what FreeDict adds to a small model's BLEU."""

import itertools
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.bench.measure import Argument, BenchError, ferry, note
from tests.bench.setting import Setting, Table

FREEDICT = Path("/usr/share/dictd/freedict-eng-deu.index")
WORDS_PER_LINE = 20


@dataclass(frozen=True)
class Language:
    """Made-up words of three syllables, with endings that the language's stemmer takes off."""

    code: str
    consonants: str
    vowels: str
    endings: Sequence[str]  # the first is a headword's

    def stems(self, count: int, generator: random.Random) -> list[str]:
        syllables = [c + v for c in self.consonants for v in self.vowels]
        found: dict[str, None] = {}
        while len(found) < count:
            found["".join(generator.choices(syllables, k=3)) + generator.choice(self.consonants)] = None
        return list(found)


RUSSIAN = Language("ru", "бгдзкпрфцш", "аеиоуыя", ("а", "ы", "ой", "ами"))
ENGLISH = Language("en", "bdfghkmpw", "aeiouy", ("", "s", "ed", "ing"))
GERMAN = Language("de", "bgklmnrtz", "aeiouäöü", ("", "e", "en", "es"))


def generate(folder: Path, source: Language, target: Language, entries: int, lines: int, foreign: int) -> None:
    """A line's own words follow Zipf's law. Its foreign ones are drawn evenly, which defeats any cache."""
    generator = random.Random(1)
    words = source.stems(entries + entries // 10, generator)  # the last have no entry
    senses = target.stems(entries, generator)
    with (folder / "words.tsv").open("w") as file:
        for i in range(entries):
            phrase = f" {words[i - 1]}" if i % 10 == 9 else ""
            print(f"{words[i]}{source.endings[0]}{phrase}\t{senses[i]} (note); {senses[i - 1]}", file=file)
    weights = list(itertools.accumulate(1 / rank for rank in range(1, entries + 1)))
    with (folder / "pred.txt").open("w") as file, (folder / "src.txt").open("w") as source_file:
        for _ in range(lines):
            line = generator.choices(senses, cum_weights=weights, k=WORDS_PER_LINE - foreign)
            line += [word + generator.choice(source.endings) for word in generator.choices(words, k=foreign)]
            print(*line[-foreign:], *words[: WORDS_PER_LINE - foreign], file=source_file)
            generator.shuffle(line)
            print(" ".join(line).capitalize() + ".", file=file)


def speed(setting: Setting) -> Table:
    entries, lines = (5_000, 5_000) if setting.quick else (500_000, 500_000)
    folder = setting.scratch
    rows: list[tuple[str, ...]] = []
    for source, target, foreign in ((RUSSIAN, ENGLISH, 2), (ENGLISH, GERMAN, 2), (RUSSIAN, ENGLISH, 5)):
        generate(folder, source, target, entries, lines, foreign)
        database = folder / f"{len(rows)}.db"
        table: list[Argument] = ["-dict", database, "-src_lang", source.code, "-tgt_lang", target.code]
        ferry("dict", "import", folder / "words.tsv", *table)
        starts, runs = [], []
        empty: list[Argument] = ["-pred", "/dev/null"]
        full: list[Argument] = ["-pred", folder / "pred.txt", "-output", folder / "out.txt"]
        if source is not RUSSIAN:  # one script needs the source
            empty += ["-src", "/dev/null"]
            full += ["-src", folder / "src.txt"]
        for _ in range(3):
            starts.append(ferry("replace-unk", *empty, *table).cpu_seconds)
            runs.append(ferry("replace-unk", *full, *table))
        start, whole = statistics.median(starts), statistics.median(run.cpu_seconds for run in runs)
        row: tuple[str, ...] = (
            f"{source.code} to {target.code}, {foreign} of {WORDS_PER_LINE} words foreign",
            f"{runs[0].number(r'words replaced: ([0-9]+)') / lines:.1f}",
            f"{start:.1f}",
            f"{lines / (whole - start):,.0f}",
            f"{lines / whole:,.0f}",
        )
        note("  ".join(row))
        rows.append(row)
    header = ("Dictionary pass", "Replaced in a line", "Start, seconds", "Lines/s", "With the start")
    return Table(header, rows)


def gain(setting: Setting) -> Table:
    model, corpus = setting.data.parent / "fixtures/transformer.pt", setting.data / "multi30k/tok"
    for path in (model, FREEDICT):
        if not path.exists():
            raise BenchError(f"there is no {path}")
    table: list[Argument] = ["-dict", setting.scratch / "freedict.db", "-src_lang", "en", "-tgt_lang", "de"]
    ferry("dict", "import", FREEDICT, *table)
    output, rows = setting.scratch / "out.txt", []
    for name in ("val",) if setting.quick else ("val", "test_2016_flickr"):
        scores = []
        for options in (["-replace_unk"], table):
            ferry("translate", "-model", model, "-src", corpus / f"{name}.en", "-output", output, *options)
            result = ferry("score", "-pred", output, "-ref", corpus / f"{name}.de", "-tokenize", "none")
            scores.append(result.number(r"BLEU = ([0-9.]+)"))
        row: tuple[str, ...] = (f"`{name}`", *(f"{x:.2f}" for x in (*scores, scores[1] - scores[0])))
        note("  ".join(row))
        rows.append(row)
    return Table(("Multi30k", "BLEU, `-replace_unk`", "BLEU, `-dict`", "Gain"), rows)
