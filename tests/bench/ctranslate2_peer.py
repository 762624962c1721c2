"""CTranslate2 in a process of its own. The one argument is JSON: what to convert, or what to translate and how."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def convert(job: dict[str, Any]) -> None:
    from ctranslate2.converters import OpenNMTPyConverter, TransformersConverter

    if Path(job["checkpoint"]).is_file():
        converter = OpenNMTPyConverter(job["checkpoint"])
    else:
        converter = TransformersConverter(job["checkpoint"], copy_files=job.get("copy_files"))
    converter.convert(job["model"], quantization=job["precision"])


def translate(job: dict[str, Any]) -> None:
    # Its converters would import these, and they would count toward its memory.
    sys.modules.update(dict.fromkeys(("torch", "transformers")))  # type: ignore[arg-type]
    from ctranslate2 import Translator

    text = Path(job["source"]).read_bytes().splitlines()
    if "pieces" in job:
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(job["pieces"])
        lines = [[*pieces.encode(job["prompt"] + line.decode(), out_type=str), "</s>"] for line in text]
        join = pieces.decode
    else:
        lines, join = [[word.decode() for word in line.split()] for line in text], " ".join
    start = time.perf_counter()
    translator = Translator(
        job["model"], compute_type=job["precision"], inter_threads=job["workers"], intra_threads=job["threads"]
    )
    loaded = time.perf_counter()
    results = translator.translate_batch(lines, max_batch_size=job["batch"], **job["search"])
    end = time.perf_counter()
    Path(job["output"]).write_text("".join(join(result.hypotheses[0]) + "\n" for result in results), "utf-8")
    print(f"Total translation time (s): {end - loaded:.6f}\nWith loading (s): {end - start:.6f}")


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    (convert if "checkpoint" in request else translate)(request)
