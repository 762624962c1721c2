"""Real clients of LibreTranslate, unchanged, against a server on loopback that asks for a key."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polib
import requests
import yaml
from deep_translator import LibreTranslator
from deep_translator.exceptions import AuthorizationException
from libretranslatepy import LibreTranslateAPI

from tests.interop.corpus import read_lines, write_lines
from tests.interop.metrics import require
from tests.interop.models import TRANSFORMER_1, trained
from tests.interop.programs import FERRY, Mismatch
from tests.interop.serving import is_described
from tests.servers import HOST, ferry_server

KEY = "se&same+"  # which a client has to encode
PAIR = {"source": "en", "target": "de"}


def use_libretranslatepy(url: str, lines: list[str], expected: list[str]) -> str:
    client = LibreTranslateAPI(url, KEY)
    require([client.translate(line, "en", "de") for line in lines] == expected, "it gets translate's text")
    require([language["code"] for language in client.languages()] == ["en", "de"], "it lists the languages")
    require(client.detect("Das ist ein Hund.")[0]["language"] == "de", "it detects German")
    return "libretranslatepy translates, detects, and lists the languages"


def use_deep_translator(url: str, lines: list[str], expected: list[str]) -> str:
    client = LibreTranslator(**PAIR, api_key=KEY, custom_url=url)
    require(client.translate_batch(lines) == expected, "it gets translate's text")
    try:
        LibreTranslator(**PAIR, api_key="wrong", custom_url=url).translate(lines[0])
    except AuthorizationException:
        return "deep-translator translates, and knows a wrong key"
    raise Mismatch("a wrong key was accepted")


def use_transpolibre(url: str, lines: list[str], expected: list[str]) -> str:
    Path("messages.po").write_text("".join(f'msgid "{line}"\nmsgstr ""\n\n' for line in lines))
    options = ["--url", url, "--api-key", KEY, "--source-lang", "en", "--target-lang", "de", "--file", "messages.po"]
    result = subprocess.run([sys.executable, "-m", "transpolibre.main", *options], capture_output=True, text=True)
    require(result.returncode == 0, f"transpolibre succeeds, but says {result.stderr}")
    require([entry.msgstr for entry in polib.pofile("messages.po")] == expected, "the catalogue has translate's text")
    return "transpolibre fills a PO file"


def check_replies(url: str, lines: list[str], expected: list[str]) -> str:
    description = yaml.safe_load(requests.get(f"{url}openapi.yaml").text)
    auto, file = {**PAIR, "source": "auto", "alternatives": 2}, {"file": ("a.txt", "\n".join(lines))}
    cases: list[tuple[int, str, str, dict[str, Any]]] = [
        (200, "post", "translate", {"json": {"q": lines[0], **PAIR}}),
        (200, "post", "translate", {"json": {"q": lines[0], **auto}}),
        (200, "post", "translate", {"json": {"q": lines[:2], **auto, "format": "html"}}),
        (400, "post", "translate", {"data": {"q": lines[0], **PAIR, "target": "fr"}}),
        (403, "post", "translate", {"data": {"q": lines[0], **PAIR}, "params": {"api_key": "wrong"}}),
        (200, "post", "detect", {"data": {"q": lines[0]}}),
        (200, "get", "languages", {}),
        (200, "get", "frontend/settings", {}),
        (400, "post", "translate_file", {"data": PAIR}),
        (200, "post", "translate_file", {"data": PAIR, "files": file}),
    ]
    for status, method, path, details in cases:
        reply = requests.request(method, url + path, **{"params": {"api_key": KEY}, **details})
        require(reply.status_code == status, f"{path} gives {status}, not {reply.text}")
        require(is_described(description, f"/{path}", method, status, reply.content), f"{reply.text} is as described")
    address = json.loads(reply.text)["translatedFileUrl"]
    require(
        address.startswith(url) and requests.get(address).content.decode().split("\n") == expected,
        "the file is translate's",
    )
    return f"{len(cases)} replies and errors are as openapi.yaml describes, and a file can be downloaded"


def check_libre() -> Iterator[str]:
    options = f"-model {trained(FERRY, TRANSFORMER_1)} -src_lang en -tgt_lang de"
    write_lines("libre.src", lines := read_lines("test.src")[:10])
    FERRY(f"translate {options} -src libre.src -output libre.out")
    Path("key").write_text(KEY)
    with ferry_server(*options.split(), "-token_file", "key") as server:
        for use in (use_libretranslatepy, use_deep_translator, use_transpolibre, check_replies):
            yield use(f"http://{HOST}:{server.port}/", lines, read_lines("libre.out"))
