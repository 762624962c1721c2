"""Real documents of each format, translated by t5-small, and read by other programs."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.interop.metrics import require
from tests.interop.programs import FERRY, Mismatch
from tests.peers import ROOT

DOCUMENTS = ROOT.parent / "shared/data/documents"
TRANSLATE = "translate -model hf:google-t5/t5-small -src_lang en -tgt_lang de -precision int8 -beam_size 1"
PAGE = """<!DOCTYPE html>
<html lang=en><title>The river</title>
<h1>The <em>green</em> river</h1>
<p>The river flooded <a href="news.html?a=1&amp;b=2">several villages</a>, and we ran <code>make all</code> again.
<ul><li>A <b>big</b> dog<li><img src=tree.png alt="An old tree"></ul>
<table><tr><td>The first house<td>The second house</table>
"""
MARKDOWN = """---
title: The river
---
# The *green* river

The river flooded [several villages](news.md "News"), and we
ran `make all` again.[^1] See ![an old tree](tree.png) and the [map].

> 1. A **big** dog
> 2. ~~Three~~ cats

| House | Price |
|:-:|-:|
| The first \\| last house | $5 |

[map]: https://example.org/map_(old)
[^1]: It was the third time.
"""
# These print what a file holds but for its words, then its words, as JSON. The modules are Debian's.
READERS = {
    ".docx": """import docx
document = docx.Document(path)
cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
paragraphs = document.paragraphs + [paragraph for cell in cells for paragraph in cell.paragraphs]
styles = [p.style and p.style.name for p in paragraphs]
found = [len(cells), len(document.inline_shapes), *styles], [p.text for p in paragraphs]
""",
    ".srt": """import srt
cues = list(srt.parse(open(path, encoding="utf-8-sig").read()))
found = [(cue.index, str(cue.start), str(cue.end), bool(cue.content)) for cue in cues], [cue.content for cue in cues]
""",
    ".vtt": """import webvtt
cues = webvtt.read(path).captions
found = [(cue.identifier, cue.start, cue.end, bool(cue.text.strip())) for cue in cues], [cue.text for cue in cues]
""",
}


def complaints(book: Path) -> Counter[str]:
    subprocess.run(["java", "-jar", "/usr/bin/epubcheck", book, "--json", "check.json"], capture_output=True)
    messages = json.loads(Path("check.json").read_text())["messages"]
    Path("check.json").unlink()
    return Counter(f"{message['ID']} {message['message']}" for message in messages)


def pandoc(path: Path, form: str) -> str:
    dialect = ["-f", "gfm+footnotes+yaml_metadata_block"] if path.suffix == ".md" else []
    return subprocess.run(["pandoc", path, "-t", form, *dialect], capture_output=True, text=True, check=True).stdout


def read(path: Path) -> Any:
    """None if the reader refuses the file."""
    script = f"import json, sys\npath = sys.argv[1]\n{READERS[path.suffix]}print(json.dumps(found))"
    result = subprocess.run(["/usr/bin/python3", "-c", script, path], capture_output=True, text=True)
    return None if result.returncode else json.loads(result.stdout)


def structure(path: Path) -> Counter[str]:
    """What pandoc finds in it, but for the words."""

    def kinds(node: Any) -> Iterator[str]:
        if isinstance(node, dict):
            yield node.get("t", "")
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from kinds(child)

    blocks = json.loads(pandoc(path, "json"))["blocks"]
    return Counter(kind for kind in kinds(blocks) if kind not in ("Str", "Space", "SoftBreak"))


def check_file(source: Path, german: str) -> Iterator[str]:
    plain, both = Path(f"plain{source.suffix}"), Path(f"both{source.suffix}")
    FERRY(f"{TRANSLATE} -src {source} -output {plain}")
    FERRY(f"{TRANSLATE} -src {source} -output {both} -bilingual")
    before, after = structure(source), structure(plain)
    require(
        before == after, f"{source.name} keeps its structure, but lost {before - after}, and gained {after - before}"
    )
    words = [Counter(re.findall(r"\w+", pandoc(path, "plain"))) for path in (source, plain, both)]
    require(words[1][german] > words[0][german], f"{source.name} is translated")
    require(words[2]["the"] >= words[0]["the"] and words[2][german] >= words[1][german], "-bilingual has both texts")
    yield f"{source.name}: pandoc finds the same {sum(before.values())} elements, and with -bilingual both texts"
    if source.suffix == ".epub":
        known = complaints(source)
        for book in (plain, both):
            new = complaints(book) - known
            require(not new, f"epubcheck finds nothing new in {book}, but says {new}")
        yield f"{source.name}: epubcheck finds nothing new in either"


def check_with_reader(sources: list[Path], reader: str) -> Iterator[str]:
    compared = changed = 0
    for source in sources:
        plain, both = Path(f"plain{source.suffix}"), Path(f"both{source.suffix}")
        FERRY(f"{TRANSLATE} -src {source} -output {plain}")
        FERRY(f"{TRANSLATE} -src {source} -output {both} -bilingual")
        before, after, doubled = read(source), read(plain), read(both)
        if before is None:  # python-docx cannot open a strict file, and nor can pandoc
            continue
        require(
            after and doubled and after[0] == before[0], f"{reader} finds {before} in {source.name}, but then {after}"
        )
        require(all(text in "\n".join(doubled[1]) for text in before[1]), f"-bilingual keeps the text of {source.name}")
        if source.suffix == ".docx":
            require(structure(source) == structure(plain), f"{source.name} keeps its structure in pandoc")
            lost = set(structure(source) - structure(both)) - {"Plain"}  # a cell with two paragraphs has Para instead
            require(not lost, f"-bilingual keeps the {lost} of {source.name}")
        else:
            require(doubled[0] == before[0], f"-bilingual keeps the cues of {source.name}")
        compared += 1
        changed += after[1] != before[1]
    require(changed > 0, f"{reader} finds translations")
    yield f"{reader} reads {compared} of {len(sources)} sources, and finds the same structure in their translations"


def gettext(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    require(result.returncode == 0, f"{command} succeeds, but says {result.stderr}")
    return result.stdout


def check_catalogues() -> Iterator[str]:
    sources = sorted(DOCUMENTS.glob("po/*.po"))
    gettext("msgfilter", "--keep-header", "-i", DOCUMENTS / "po/test_utf8.po", "-o", "emptied.po", "sed", "d")
    filled = 0
    for source in (*sources, Path("emptied.po")):
        FERRY(f"{TRANSLATE} -src {source} -output de.po")
        if Path("de.po").read_bytes() == source.read_bytes():
            continue
        gettext("msgfmt", "-c", "--use-fuzzy", "de.po", "-o", "de.mo")
        old, new = (
            gettext("msgattrib", "--translated", "--no-fuzzy", path).split("\n\n")[1:] for path in (source, "de.po")
        )
        require(old == new, f"{source.name} keeps its translations, and gains only fuzzy ones")
        filled += gettext("msgattrib", "--only-fuzzy", "de.po").count("\nmsgid ")
    require(filled > 500, f"the catalogues are filled, but have {filled} fuzzy entries")
    yield f"msgfmt -c --use-fuzzy accepts each catalogue that changed, with {filled} fuzzy entries in all"


def check_documents() -> Iterator[str]:
    if not DOCUMENTS.is_dir():
        raise Mismatch(f"there is no {DOCUMENTS}")
    Path("river.html").write_text(PAGE)
    yield from check_file(Path("river.html"), "Fluss")
    for book in sorted(DOCUMENTS.glob("epub/*.epub")):
        yield from check_file(book, "und")
    Path("river.md").write_text(MARKDOWN)
    yield from check_file(Path("river.md"), "Fluss")
    for pattern, reader in (
        ("docx/*.docx", "python-docx"),
        ("subtitles/*.srt", "srt"),
        ("subtitles/*.vtt", "webvtt-py"),
    ):
        yield from check_with_reader(sorted(DOCUMENTS.glob(pattern)), reader)
    yield from check_catalogues()
