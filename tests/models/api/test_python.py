"""The Python package, beside the command. test_python.sh runs this in an empty folder."""

import itertools
import locale
import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import ferry

TESTS = Path(__file__).parents[2]
MODEL = TESTS / "models/formats/marian/stand-in"
RELEASED = TESTS / "released/0.1.0"
BEAR, GERMAN_BEAR = "Red bear sleeps.", "Roter Bär schläft."
LINES = [BEAR, "", "Old dog runs outside. GREEN BEAR SLEEPS TODAY.", " Red dog runs 12 km at https://example.org/a. "]
WAIT_LIMIT = 120

german = ferry.Translator(MODEL, src_lang="en", tgt_lang="de", threads=2)


def command(*words: object, text: str = "") -> str:
    arguments = [os.environ["FERRY"], "translate", "-threads", "1", *map(str, words)]
    return subprocess.run(arguments, input=text, capture_output=True, encoding="utf-8", check=True).stdout


def flags_of(options: dict[str, Any]) -> list[str]:
    words = {name: [] if value is True else str(value).split() for name, value in options.items() if value}
    return [word for name, values in words.items() for word in (f"-{name}", *values)]


def translate_inherited(text: str) -> str:
    return german.translate(text)


class SameAsCommand(unittest.TestCase):
    def compare(self, model: Path, lines: list[str], **options: Any) -> str:
        flags = flags_of(options)
        printed = ""
        with ferry.Translator(model, **options) as translator:
            for best in translator.stream(lines):
                for each in (best, *best.alternatives):
                    links = " ".join(f"{source}-{target}" for source, target in sorted(each.alignment))
                    printed += f"{each.text}{' ||| ' + links if 'report_align' in options else ''}\t{each.score:.6f}\n"
        self.assertEqual(printed, command("-model", model, "-with_score", *flags, text="\n".join(lines)))
        return printed

    def test_options(self) -> None:
        Path("terms.csv").write_text("en,de\nbear,Hund\n")
        cases: list[dict[str, Any]] = [
            {},
            {"glossary": "terms.csv"},
            {"beam_size": 3, "n_best": 2, "report_align": True, "batch_size": 1},
            {"length_penalty": "wu", "alpha": 0.5, "precision": "int8"},
            {"max_length": 4, "split": "never", "on_unreadable": "translate"},
            {"protect": "urls numbers", "protect_pattern": "dog"},
            {"random_sampling_topk": -1, "random_sampling_temp": 3.0},
            {"random_sampling_topp": 0.9, "random_sampling_temp": 3.0, "seed": 5},
        ]
        results = {self.compare(MODEL, LINES, src_lang="en", tgt_lang="de", **case) for case in cases}
        self.assertEqual(len(results), len(cases))

    def test_release_with_dictionary(self) -> None:
        lines = (RELEASED / "valid.en").read_text().splitlines()[:5]
        self.compare(RELEASED / "model.ferry", lines, replace_unk=True)
        self.compare(RELEASED / "model.ferry", lines, dict=RELEASED / "words.db", src_lang="en", tgt_lang="de")

    def test_documents(self) -> None:
        documents = {
            "html": "<html lang=en><p>Red <b>bear</b> sleeps.</p><p>Old dog runs <code>x</code>.</p></html>",
            ".md": "# Red bear\n\nOld *dog* runs outside.\n",
            "srt": "1\n00:00:01,000 --> 00:00:02,000\nRed bear sleeps.\n",
        }
        for (name, text), bilingual in zip(documents.items(), (False, False, True), strict=True):
            flags = flags_of({"format": name.lstrip("."), "src_lang": "en", "tgt_lang": "de", "bilingual": bilingual})
            fractions: list[float] = []
            written = german.translate_document(text.encode(), name, bilingual=bilingual, progress=fractions.append)
            self.assertEqual(written.decode(), command("-model", MODEL, *flags, text=text))
            self.assertIn("Bär", written.decode())
            self.assertEqual(fractions[-1], 1)

    def test_program(self) -> None:
        printed = subprocess.check_output([sys.executable, "-m", "ferry", "version"], text=True)
        self.assertEqual(printed, f"ferry {ferry.version()}\n")


class Calls(unittest.TestCase):
    def test_kinds_of_input(self) -> None:
        self.assertEqual(german.translate(BEAR), GERMAN_BEAR)
        self.assertEqual(german.translate(iter([BEAR, ""])), [GERMAN_BEAR, ""])
        self.assertEqual(german.translate([]), [])
        self.assertEqual(german.translate(f"{BEAR}\n\n{BEAR}\n"), f"{GERMAN_BEAR}\n\n{GERMAN_BEAR}\n")
        self.assertEqual(german.translate(BEAR, tgt_lang="sv"), "Röd björn sover.")
        self.assertIn("Hund", german.translate(BEAR, glossary={"bear": "Hund"}))
        self.assertIn("unreadable", next(german.stream(["Привет, как дела сегодня"])).review)

    def test_bad_input(self) -> None:
        wrong: Any = 5
        with self.assertRaisesRegex(ferry.Error, "^absent.pt: No such file"):
            ferry.Translator("absent.pt")
        with self.assertRaisesRegex(ValueError, "^tgt_lang fi: the model has no such"):
            german.translate(BEAR, tgt_lang="fi")
        with self.assertRaisesRegex(ferry.Error, "^text 2: invalid UTF-8"):
            german.translate([BEAR, "\ud800"])
        with self.assertRaisesRegex(ferry.Error, "cannot read 100% of the text"):
            list(german.stream(["Привет, как дела сегодня"] * 20))
        self.assertRaises(ferry.UsageError, ferry.Translator, MODEL, beam_size=2**32 + 1)
        self.assertRaises(ferry.UsageError, ferry.Translator, f"{MODEL}\0")
        self.assertRaisesRegex(TypeError, "^tgt_lang must be a str, not int", ferry.Translator, MODEL, tgt_lang=wrong)
        self.assertRaisesRegex(TypeError, r"to translate\(glossary", ferry.Translator, MODEL, glossary={"a": "b"})
        self.assertRaisesRegex(TypeError, "not bytes", german.translate, BEAR.encode())
        self.assertRaises(TypeError, german.translate, [wrong])
        self.assertRaises(TypeError, german.translate, BEAR, glossary=wrong)
        self.assertRaises(TypeError, german.translate_document, wrong, "html")
        self.assertRaises(TypeError, list, german.stream(BEAR))

    def test_stream_is_lazy(self) -> None:
        taken = itertools.count()
        stream = german.stream((BEAR for _ in taken), read_ahead=3)
        self.assertEqual([each.text for each in itertools.islice(stream, 10)], [GERMAN_BEAR] * 10)
        stream.close()
        self.assertLessEqual(next(taken), 12)

    def test_stream_gives_what_precedes_a_bad_text(self) -> None:
        stream = german.stream([BEAR, BEAR, "\ud800"])
        self.assertEqual([next(stream).text, next(stream).text], [GERMAN_BEAR] * 2)
        self.assertRaises(ferry.Error, next, stream)

    def test_stream_raises_its_error_once(self) -> None:
        with self.assertRaisesRegex(ferry.Error, "^text 1: the model has no language") as raised:
            list(german.stream([">>xyz<< Red"], read_ahead=1))
        self.assertIsNone(raised.exception.__context__)

    def test_threads(self) -> None:
        with ThreadPoolExecutor(8) as threads:
            self.assertEqual(list(threads.map(german.translate, LINES * 4)), german.translate(LINES * 4))

    def test_close(self) -> None:
        with ferry.Translator(MODEL, tgt_lang="de") as translator:
            stream = translator.stream(itertools.repeat(BEAR))
            next(stream)
        self.assertRaisesRegex(ferry.Error, "closed", list, stream)
        self.assertRaisesRegex(ferry.Error, "closed", translator.translate, BEAR)
        translator.close()

    def test_log(self) -> None:
        with self.assertLogs("ferry", "WARNING") as log:
            ferry.Translator(MODEL, random_sampling_temp=2)
        self.assertIn("random_sampling_temp has no effect", log.output[0])


class Process(unittest.TestCase):
    def test_interrupted_translation(self) -> None:
        fractions: list[float] = []

        def texts() -> Iterator[str]:
            yield from [f"{BEAR} " * 5000] * 20
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()

        self.assertRaises(KeyboardInterrupt, german.translate, texts(), progress=fractions.append)
        self.assertLess(max(fractions, default=0), 1)
        self.assertEqual(german.translate(BEAR), GERMAN_BEAR)

    def test_interrupted_download(self) -> None:
        """The hub never answers, so only cancelling closes the connection before its time limit."""
        with socket.create_server(("127.0.0.1", 0)) as hub, ThreadPoolExecutor(1) as thread:
            hub.settimeout(WAIT_LIMIT)

            def interrupt() -> None:
                with hub.accept()[0] as connection:
                    os.kill(os.getpid(), signal.SIGINT)
                    while connection.recv(4096):
                        pass

            hung_up = thread.submit(interrupt)
            settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "HF_HOME": "cache"}
            with mock.patch.dict(os.environ, settings, clear=True), self.assertNoLogs("ferry"):
                self.assertRaises(KeyboardInterrupt, ferry.Translator, "hf:owner/model")
                hung_up.result(WAIT_LIMIT)
                for opening in threading.enumerate():
                    if opening.name == "ferry_open":
                        opening.join()

    def test_parser_that_aborts(self) -> None:
        program = Path(ferry.__file__).with_name("ferry")
        self.addCleanup(program.rename(program.with_name("aside")).rename, program)
        self.assertRaisesRegex(ferry.Error, "cannot start", german.translate_document, b"", "html")
        program.write_text(f"#!{sys.executable}\nimport os\nos.abort()\n")
        program.chmod(0o755)
        self.assertRaisesRegex(ferry.Error, "has failed: Aborted", german.translate_document, b"", "html")

    def test_child_processes(self) -> None:
        with multiprocessing.get_context("fork").Pool(2) as pool:
            self.assertEqual(pool.map(translate_inherited, LINES), german.translate(LINES))
        self.assertEqual(pickle.loads(pickle.dumps(german)).translate(BEAR), GERMAN_BEAR)

    def test_locale(self) -> None:
        self.addCleanup(locale.setlocale, locale.LC_ALL, locale.setlocale(locale.LC_ALL))
        locale.setlocale(locale.LC_ALL, "tr_TR")
        self.assertRaisesRegex(ferry.Error, r"not 10\.5", ferry.Translator, MODEL, alpha=10.5)
        self.assertEqual(ferry.Translator(MODEL, tgt_lang="SWEDISH").translate(BEAR), "Röd björn sover.")
        self.assertEqual(locale.str(0.5), "0,5")


unittest.main()
