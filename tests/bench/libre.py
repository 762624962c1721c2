"""The server through LibreTranslate's API, with t5-small in int8: overload by books and text, and detection."""

import asyncio
import io
import itertools
import json
import random
import time
import zipfile
from collections.abc import Iterator
from html import escape
from statistics import median
from urllib.parse import urlencode, urlsplit

from tests.bench.lines import read_lines
from tests.bench.measure import Argument, BenchError, note
from tests.bench.models import t5_small
from tests.bench.setting import Setting, Table, megabytes
from tests.bench.traffic import Answer, ask_once, closed_loop, open_loop, post
from tests.servers import HOST, Server, ferry_server

PAIR = {"source": "en", "target": "de"}
FORM = "application/x-www-form-urlencoded"
PICTURE_BYTES, BOOK_SECONDS, PERIODS, MOST_GROWTH = 4_000_000, 10, 4, 1.15
LONGEST_DETECTED, DETECTED_LINES = 4, 200  # in words, and for each language
OTHER_LANGUAGES = "fr es it pt nl pl ro uk sv cs tr ja zh ko"


def arguments(setting: Setting) -> list[Argument]:
    return ["-model", t5_small(setting), "-src_lang", "en", "-tgt_lang", "de", "-threads", 1]


def text_request(text: str, form: str = "text") -> bytes:
    return post("/translate", urlencode({"q": text, "format": form, **PAIR}).encode(), FORM)


def book_request(lines: list[str]) -> bytes:
    """An EPUB with a paragraph for each line, and a large picture."""
    book = io.BytesIO()
    with zipfile.ZipFile(book, "w") as archive:
        archive.writestr("mimetype", "application/epub+zip")
        root = '<rootfile full-path="a.opf" media-type="application/oebps-package+xml"/>'
        archive.writestr("META-INF/container.xml", f"<container>{root}</container>")
        item = '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
        archive.writestr("a.opf", f'<package><manifest>{item}</manifest><spine><itemref idref="a"/></spine></package>')
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
        archive.writestr("a.xhtml", f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{paragraphs}</body></html>')
        archive.writestr("a.jpg", random.Random(1).randbytes(PICTURE_BYTES))
    head = '--part\r\nContent-Disposition: form-data; name="file"; filename="a.epub"\r\n\r\n'
    body = head.encode() + book.getvalue() + b"\r\n--part--\r\n"
    return post(f"/translate_file?{urlencode(PAIR)}", body, "multipart/form-data; boundary=part")


async def fetch_book(server: Server, answer: Answer) -> Answer:
    """A book counts as translated only if it can be downloaded."""
    if answer.status != 200:
        return answer
    path = urlsplit(json.loads(answer.body)["translatedFileUrl"]).path
    download = await ask_once(server, f"GET {path} HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
    return Answer(download.status if len(download.body) > PICTURE_BYTES else 0, answer.seconds + download.seconds)


async def beside_book(server: Server, book: bytes, sentences: Iterator[bytes]) -> tuple[Answer, list[Answer]]:
    """One sentence after another, for as long as a book takes."""
    task, answers = asyncio.create_task(ask_once(server, book)), []
    while not task.done():
        answers.append(await ask_once(server, next(sentences)))
    return await fetch_book(server, task.result()), answers


async def flood(
    server: Server, kinds: list[tuple[Iterator[bytes], float]], seconds: float
) -> tuple[list[list[Answer]], list[int]]:
    """Sends each kind at its rate, the first being books. Also returns the most resident memory in each period."""

    async def send(requests: Iterator[bytes], rate: float, are_books: bool) -> list[Answer]:
        return await asyncio.gather(
            *await open_loop(server, requests, rate, seconds, fetch_book if are_books else None)
        )

    async def peak() -> int:
        end, most = time.monotonic() + seconds / PERIODS, 0
        while time.monotonic() < end:
            most = max(most, server.resident_bytes())
            await asyncio.sleep(0.1)
        return most

    sending = asyncio.gather(*(send(*kind, number == 0) for number, kind in enumerate(kinds)))
    peaks = [await peak() for _ in range(PERIODS)]
    return await sending, peaks


def times(name: str, answers: list[Answer]) -> tuple[str, ...]:
    seconds = [answer.seconds for answer in answers]
    return (name, f"{len(seconds):,}", *(f"{pick(seconds):.2f}" if seconds else "" for pick in (median, max)))


def overload(setting: Setting) -> Table:
    """Half of the work offered is books, a quarter plain sentences, and a quarter sentences in HTML."""
    lines, seconds = read_lines(setting.data, "multi30k/raw/train.en"), 8 if setting.quick else 60
    sentences = itertools.cycle(map(text_request, lines))
    fragments = itertools.cycle(text_request(f"<p><b>{escape(line)}</b></p>", "html") for line in lines)
    with ferry_server(*arguments(setting)) as server:
        start = time.monotonic()
        capacity = len(asyncio.run(closed_loop(server, itertools.islice(sentences, 128), 64)))
        capacity = round(capacity / (time.monotonic() - start))
        size = capacity * (2 if setting.quick else BOOK_SECONDS)
        note(f"The capacity is {capacity} sentences a second, and a book has {size}")
        book = book_request(lines[-size:])
        alone = asyncio.run(closed_loop(server, itertools.islice(sentences, 10), 1))
        whole, beside = asyncio.run(beside_book(server, book, sentences))
        if any(answer.status != 200 for answer in (whole, *beside)):
            raise BenchError(f"a book, or a sentence during it, was not translated: {whole.body!r}")
        kinds = [(itertools.repeat(book), 2.5 * capacity / size), (sentences, 1.25 * capacity)]
        answers, peaks = asyncio.run(flood(server, [*kinds, (fragments, 1.25 * capacity)], seconds))
    rows = [times("a sentence alone", alone), times("a book", [whole]), times("a sentence during that book", beside)]
    for name, own in zip(("books", "sentences", "HTML"), answers, strict=True):
        rows.append(times(f"overload: {name} translated", [answer for answer in own if answer.status == 200]))
    everything = list(itertools.chain(*answers))
    refused = [answer for answer in everything if answer.status == 503 and answer.says_when_to_retry]
    others = [answer for answer in everything if answer.status != 200 and answer not in refused]
    rows += [times("overload: refused with 503", refused), times("overload: anything else", others)]
    rows.append((f"most memory in each {seconds / PERIODS:.0f} s: {', '.join(map(megabytes, peaks))}", "", "", ""))
    if others or not refused:
        raise BenchError(f"some requests got neither an answer nor a 503, or none was refused: {rows}")
    if not setting.quick and (peaks[-1] > MOST_GROWTH * peaks[1] or len(beside) < 4):
        raise BenchError(f"memory has grown, or sentences have waited for the book: {rows}")
    return Table(
        (f"Five times {capacity} sentences a second, {seconds} s", "Requests", "Median, s", "Slowest, s"), rows
    )


def short_lines(setting: Setting) -> dict[str, list[str]]:
    pairs = [line.split("\t") for line in read_lines(setting.data, "tatoeba/en-de.tsv")]
    texts = {"en": [pair[0] for pair in pairs], "de": [pair[1] for pair in pairs]}
    texts["ru"] = read_lines(setting.data, "tatoeba/ru-en.ru")
    short = {
        code: sorted({line for line in own if len(line.split()) <= LONGEST_DETECTED}) for code, own in texts.items()
    }
    return {code: random.Random(2).sample(own, DETECTED_LINES) for code, own in short.items()}


def detection(setting: Setting) -> Table:
    texts, config, rows = short_lines(setting), setting.scratch / "conf.json", []

    def share(name: str, outcomes: list[bool]) -> tuple[str, ...]:
        return (name, f"{len(outcomes)}", f"{sum(outcomes) / len(outcomes):.1%}")

    for sources in (["en", "ru"], ["en", "ru", *OTHER_LANGUAGES.split()]):
        # These models are never loaded. The prefix keeps each to its own pair.
        options = [{"src_lang": code, "tgt_lang": "de", "transforms": "prefix", "src_prefix": "a"} for code in sources]
        config.write_text(json.dumps({"models": [{"model": str(t5_small(setting)), "opt": own} for own in options]}))
        with ferry_server("-config", config) as server:
            labelled = ((code, line) for code, lines in texts.items() for line in lines)
            right = [server.ask_json("/detect", {"q": line})[0]["language"] == code for code, line in labelled]
        rows.append(share(f"/detect, among {len(sources) + 1} languages", right))
    with ferry_server(*arguments(setting), "-beam_size", 1, "-max_length", 1) as server:
        for code in ("en", "de"):
            replies = [server.ask_json("/translate", {**PAIR, "source": "auto", "q": line}) for line in texts[code]]
            right = [reply["detectedLanguage"]["language"] == code for reply in replies]
            rows.append(share(f"source=auto into de, of {code}", right))
    return Table((f"Lines of up to {LONGEST_DETECTED} words", "Lines", "Right"), rows)
