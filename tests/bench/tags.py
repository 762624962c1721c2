"""Where inline tags land in t5-small's translations. docs/development/word-alignment.md describes the method."""

import re
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from tests.bench.measure import BenchError, ferry, run
from tests.bench.models import t5_small
from tests.bench.setting import Setting, Table
from tests.peers import ROOT

Range = tuple[int, int]
HEADER = ("Set", "Lines", "Well formed", "Terms", "Exactly covered", "BLEU", "BLEU of plain text", "Speed against it")


@dataclass(frozen=True)
class Tagged:
    text: bytes
    spans: dict[str, Range]  # by tag, in the order in which they open

    def covered(self, tag: str) -> str:
        start, end = self.spans[tag]
        return self.text[start:end].decode().strip()


def lift_tags(line: str) -> Tagged:
    """XLIFF's <g> is a pair, and its other tags are points."""
    text = b""
    spans: dict[str, Range] = {}
    unclosed: list[str] = []
    for piece in re.split(r"(</?(?:g|x|bx|ex)\b[^>]*>)", line):
        if piece == "</g>":
            tag = unclosed.pop()
            spans[tag] = (spans[tag][0], len(text))
        elif re.match(r"<(g|x|bx|ex) ", piece):
            spans[piece] = (len(text), len(text))
            unclosed += [piece] * piece.startswith("<g")
        else:
            text += piece.encode()
    return Tagged(text, spans)


def translate(setting: Setting, model: Path, lines: list[Tagged]) -> tuple[list[Tagged], float]:
    """Also gives the processor time."""
    source, output = setting.scratch / "source", setting.scratch / "output"
    heads = (" ".join([str(len(line.spans)), *(f"{a} {b}" for a, b in line.spans.values())]) for line in lines)
    source.write_bytes(b"".join(b"%s\t%s\n" % (h.encode(), line.text) for h, line in zip(heads, lines, strict=True)))
    driver = run(
        ["sh", "-c", 'exec "$0" "$1" en de <"$2" >"$3"', ROOT / "build/tests/bench/tags", model, source, output]
    )
    translations = []
    for line, written in zip(lines, output.read_bytes().split(b"\n")[:-1], strict=True):
        head, text = written.split(b"\t", 1)
        edges = [int(number) for number in head.split()[1:]]
        spans = zip(edges[::2], edges[1::2], strict=True)
        translations.append(Tagged(text, dict(zip(line.spans, spans, strict=True))))
    return translations, driver.cpu_seconds


def is_well_formed(source: Tagged, translation: Tagged) -> bool:
    def disjoint(a: Range, b: Range) -> bool:
        return a[1] <= b[0] or b[1] <= a[0]

    def relation_holds(first: str, second: str) -> bool:
        outer, inner = translation.spans[first], translation.spans[second]
        if disjoint(source.spans[first], source.spans[second]):
            return disjoint(outer, inner)
        return outer[0] <= inner[0] and inner[1] <= outer[1]

    in_bounds = all(0 <= start <= end <= len(translation.text) for start, end in translation.spans.values())
    return in_bounds and all(relation_holds(*tags) for tags in combinations(source.spans, 2))


def term_results(source: Tagged, reference: Tagged, translation: Tagged) -> list[bool]:
    """For each pair of tags around less than the line, whose text in the reference is also in the translation."""
    results = []
    for tag in source.spans.keys() & reference.spans.keys():
        term, is_part = reference.covered(tag), source.covered(tag) != source.text.decode().strip()
        if term and is_part and re.search(rf"(?<!\w){re.escape(term)}(?!\w)", translation.text.decode()):
            results.append(translation.covered(tag) == term)
    return results


def bleu(setting: Setting, translations: list[Tagged], references: list[Tagged]) -> str:
    paths = setting.scratch / "translations", setting.scratch / "references"
    for path, lines in zip(paths, (translations, references), strict=True):
        path.write_bytes(b"".join(line.text + b"\n" for line in lines))
    score = ferry("score", "-pred", paths[0], "-ref", paths[1]).number(r"BLEU = ([\d.]+)")
    return f"{score:.2f}"


def measure(setting: Setting, model: Path, name: str) -> tuple[str, ...]:
    files = (setting.data / f"markup-tags/{name}.{language}" for language in ("en", "de"))
    most = 40 if setting.quick else None
    sources, references = ([lift_tags(line) for line in path.read_text().splitlines()[:most]] for path in files)
    tagged, seconds = translate(setting, model, sources)
    plain, plain_seconds = translate(setting, model, [Tagged(line.text, {}) for line in sources])
    well_formed = sum(is_well_formed(*pair) for pair in zip(sources, tagged, strict=True))
    terms = [hit for lines in zip(sources, references, tagged, strict=True) for hit in term_results(*lines)]
    counts = (f"{count:,}" for count in (len(sources), well_formed, len(terms)))
    scores = (bleu(setting, lines, references) for lines in (tagged, plain))
    return (name, *counts, f"{sum(terms) / max(len(terms), 1):.1%}", *scores, f"{plain_seconds / seconds:.2f}")


def placement(setting: Setting) -> Table:
    if not (setting.data / "markup-tags").is_dir():
        raise BenchError(f"there is no {setting.data / 'markup-tags'}, from amazon-science/mt-markup-tags")

    model, part = t5_small(setting), "dev" if setting.quick else "test"
    return Table(HEADER, [measure(setting, model, f"{part}-{name}") for name in ("glossary", "eurlex")])
