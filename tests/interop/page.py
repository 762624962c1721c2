"""The server's page, used from the keyboard in headless Chromium."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tests.interop.browser import CONTROL, Browser, chromium
from tests.interop.corpus import read_lines, spell, write_lines
from tests.interop.metrics import require
from tests.interop.models import LSTM_1, TRANSFORMER_1, trained
from tests.interop.programs import FERRY
from tests.peers import CACHE, ROOT
from tests.servers import HOST, Server, ferry_server

# Each is one word, so that the model copies it, or the dictionary gives it.
MARKUP = ("<img/src=x/onerror=window.hacked=1>", "</p><script>window.hacked=1</script>", "&lt;\"'&amp;")
# Without the pattern, the characters that the model lacks would each be copied alone, and no mark would hold a tag.
DICTIONARY = "-dict words.db -src_lang en -tgt_lang de -protect_pattern [^[:space:]]+hacked[^[:space:]]+"
PARAGRAPHS = "[...output.children].map(p => p.textContent)"
REVIEWS = "[...output.children].map(p => getComputedStyle(p, '::after').content)"
FORM = {"q": "ka", "source": "en", "target": "de"}
UNREADABLE = "\n\nСобака бежит."
# It knows a few words of English, German and Swedish.
MULTILINGUAL = ("-model", ROOT / "tests/models/formats/marian/stand-in", "-src_lang", "en", "-tgt_lang", "de")
DONE = "document.getElementById('status').textContent.startsWith('Done') && output.ariaBusy === 'false'"


def prepare() -> list[str]:
    """Writes the text, the dictionary and the list of models, and returns the models."""
    with closing(sqlite3.connect("words.db")) as database, database:
        database.execute("CREATE TABLE words (en, de)")
        database.execute("INSERT INTO words VALUES ('zorbly', 'fish&chips')")
    common = " ".join(spell(number) for number in (1, 2, 3))
    sentences = [f"{common} {word} {spell(4)}" for word in (*MARKUP, "zorbly", "w" * 200)]
    write_lines("page.src", [line for sentence in sentences for line in ("", sentence)][1:])
    models = [trained(FERRY, TRANSFORMER_1), trained(FERRY, LSTM_1)]
    listed = [{"model": models[0], "name": MARKUP[0]}, {"model": models[1], "id": 7}]
    Path("page.json").write_text(json.dumps({"models_root": ".", "models": listed}))
    return models


def expected(model: str) -> list[str]:
    FERRY(f"translate -model {model} {DICTIONARY} -paragraphs -src page.src -output page.out")
    return read_lines("page.out")


def use(browser: Browser, models: list[str], width: int) -> None:
    browser.wait_for("model.options.length === 2 && document.activeElement === source")
    require(browser.value("model.options[0].text") == MARKUP[0], "a model's name stays text")
    browser.type(Path("page.src").read_text())
    browser.press("Enter", CONTROL)
    browser.wait_for(DONE)
    require(browser.value(PARAGRAPHS) == expected(models[0]), "the paragraphs are the command line's")
    marks = browser.value("[...output.querySelectorAll('mark')].map(m => [m.className, m.textContent])")
    require(any(word in text for kind, text in marks for word in MARKUP if kind == "copied"), "markup was copied")
    require(["dictionary", "fish&chips"] in marks, "the dictionary's word is marked")
    require(browser.value("!window.hacked && !output.querySelector(':not(p, mark)')"), "markup stays text")
    require(browser.value("document.documentElement.scrollWidth") <= width, "nothing scrolls sideways")

    stops = []
    for _ in range(5):
        browser.press("Tab")
        stops.append(browser.value("document.activeElement.id"))
    require(
        stops == ["translate", "choose", "output", "copy", "glossary-title"], f"Tab reaches every control, not {stops}"
    )
    browser.value("model.focus()")
    browser.press("ArrowDown")
    browser.wait_for(f"model.value === '7' && {DONE}")
    require(browser.value(PARAGRAPHS) == expected(models[1]), "choosing a model translates with it")


def drop(browser: Browser, name: str, text: str) -> str:
    """Returns the file that the browser saves."""
    browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(Path.cwd()))
    browser.value(f"""{{
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([{json.dumps(text)}], "{name}"));
        source.dispatchEvent(new DragEvent("drop", {{dataTransfer, bubbles: true}}));
    }}""")
    saved, deadline = Path(name.replace(".", ".translated.")), time.monotonic() + 60
    while not saved.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    require(saved.exists(), f"the file is saved, but the page says {browser.value('document.body.innerText')!r}")
    return saved.read_text()


def drop_file(browser: Browser, model: str) -> None:
    Path("dropped.html").write_text(f"<p>{spell(1)} <b>{spell(2)}</b> {spell(3)}</p>")
    FERRY(f"translate -model {model} {DICTIONARY} -src dropped.html")
    saved = drop(browser, "dropped.html", Path("dropped.html").read_text())
    require(saved == Path("dropped.de.html").read_text(), "the file is translate's")


def use_languages_and_glossary(browser: Browser, server: Server) -> None:
    browser.open(f"http://{HOST}:{server.port}/", 1100, 720)
    browser.wait_for("into.value === 'de' && from.value === 'en' && document.activeElement === source")
    require(browser.value("[...into.options].map(o => o.text)") == ["German", "Swedish"], "the targets are listed")
    browser.type("Red dog runs.")
    browser.press("Enter", CONTROL)
    browser.wait_for(f"{DONE} && output.textContent === 'Roter Hund läuft.'")
    require(browser.value(REVIEWS) == ["none"], "a good translation has no flag")
    browser.value("into.focus()")
    browser.press("ArrowDown")
    browser.wait_for(f"{DONE} && output.textContent === 'Röd hund springer.'")

    browser.value("document.querySelector('summary').focus()")
    browser.press("Enter")
    browser.press("Tab")
    browser.type("dog")
    browser.press("Enter", CONTROL)
    browser.wait_for("document.querySelector('#status.wrong')?.textContent.startsWith('Line 1 of the glossary')")
    browser.type(" = vovve")
    browser.value(f"source.value += {json.dumps(UNREADABLE)}")
    browser.press("Enter", CONTROL)
    browser.wait_for(f"{DONE} && output.querySelector('mark.glossary')?.textContent === 'vovve'")
    require("cannot read" in browser.value(REVIEWS)[-1], "a paragraph to review shows the reason")
    browser.screenshot(CACHE / "page-languages.png")
    saved = drop(browser, "chosen.txt", "Red dog runs.")
    require(saved == browser.value(PARAGRAPHS)[0], f"a file gets the language and the glossary too, not {saved}")


def try_foreign_page(browser: Browser, server: Server, other: Server) -> None:
    """The other server's page stands for any site, once its own policy is lifted."""
    before, target = server.metrics(), f"http://{HOST}:{server.port}"
    browser.call("Page.setBypassCSP", enabled=True)
    browser.open(f"http://{HOST}:{other.port}/", 1000, 600)
    browser.value(f"""Promise.allSettled([
        fetch("{target}/translate", {{method: "POST", mode: "no-cors", body: '[{{"src": "ka"}}]'}}),
        fetch("{target}/translate", {{method: "POST", mode: "no-cors", body: new URLSearchParams({FORM})}}),
        fetch("{target}/unload_model/0", {{mode: "no-cors"}})]).then(() => window.isOver = true)""")
    browser.wait_for("window.isOver")
    after = server.metrics()
    names = ('ferry_refusals_total{reason="access"}', "ferry_sentences_total", "ferry_loaded_models")
    require([after[name] - before[name] for name in names] == [3, 0, 0], "a foreign page is refused")


def use_allowed_origin(browser: Browser, site: Server, server: Server) -> None:
    """JSON makes the browser send a preflight."""
    browser.open(f"http://{HOST}:{site.port}/", 1000, 600)
    body = json.dumps({"q": "Red dog runs.", "source": "en", "target": "sv"})
    browser.value(f"""fetch("http://{HOST}:{server.port}/translate",
        {{method: "POST", headers: {{"Content-Type": "application/json"}}, body: '{body}'}})
        .then(reply => reply.json())
        .then(reply => window.outcome = reply.translatedText, () => window.outcome = "no")""")
    browser.wait_for("window.outcome")
    require(browser.value("window.outcome") == "Röd hund springer.", "an allowed page reads the translation")


def use_token(browser: Browser, server: Server) -> None:
    browser.open(f"http://{HOST}:{server.port}/", 1000, 600)
    browser.wait_for("document.activeElement === token")
    browser.type("sesame")
    browser.value(f"source.value = {json.dumps(spell(1))}")
    browser.press("Enter")
    browser.wait_for(f"{DONE} && output.textContent !== ''")


def check_page() -> Iterator[str]:
    models = prepare()
    Path("token").write_text("sesame")
    with ferry_server("-config", "page.json", *DICTIONARY.split()) as server, chromium() as browser:
        url = f"http://{HOST}:{server.port}/"
        for name, width, height in (("desktop", 1100, 640), ("phone", 360, 800)):
            browser.open(url, width, height, is_phone=name == "phone")
            use(browser, models, width)
            browser.screenshot(picture := CACHE / f"page-{name}.png")
            yield f"at {width} pixels it gives the command line's text, and markup stays text; see {picture}"
        drop_file(browser, models[1])
        yield "a dropped file comes back as the command line translates it"
        fetched = [event["request"]["url"] for event in browser.happened("Network.requestWillBeSent")]
        require(all(address.startswith((url, "data:")) for address in fetched), "nothing comes from outside")
        with ferry_server(*MULTILINGUAL, "-on_unreadable", "copy") as multilingual:
            use_languages_and_glossary(browser, multilingual)
        yield "it offers a model's languages, applies a glossary to text and files, and shows review flags"
        faults = browser.happened("Runtime.exceptionThrown") + browser.happened("Log.entryAdded")
        require(not faults, f"the console is empty, not {faults}")
        with ferry_server("-model", models[0], "-token_file", "token") as guarded:
            use_token(browser, guarded)
            try_foreign_page(browser, server, guarded)
        yield "it asks for the token, and a page of another origin can neither translate nor unload"
        with ferry_server(*MULTILINGUAL, "-allow_origin", url.rstrip("/")) as welcoming:
            use_allowed_origin(browser, server, welcoming)
        yield "with -allow_origin, such a page can translate"
