"""A real book and a page, translated by t5-small, and read by epubcheck and pandoc."""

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


def complaints(book: Path) -> Counter[str]:
    subprocess.run(["java", "-jar", "/usr/bin/epubcheck", book, "--json", "check.json"], capture_output=True)
    messages = json.loads(Path("check.json").read_text())["messages"]
    Path("check.json").unlink()
    return Counter(f"{message['ID']} {message['message']}" for message in messages)


def pandoc(path: Path, form: str) -> str:
    return subprocess.run(["pandoc", path, "-t", form], capture_output=True, text=True, check=True).stdout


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


def check_documents() -> Iterator[str]:
    if not DOCUMENTS.is_dir():
        raise Mismatch(f"there is no {DOCUMENTS}")
    Path("river.html").write_text(PAGE)
    yield from check_file(Path("river.html"), "Fluss")
    for book in sorted(DOCUMENTS.glob("epub/*.epub")):
        yield from check_file(book, "und")
