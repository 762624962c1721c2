"""Translates with CTranslate2. Its argument is JSON, and it answers the requests of translation.py."""

import json
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import ctranslate2


class Engine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.lines = Path(settings["source"]).read_bytes().splitlines()
        self.translator = cache(self.load)

    def load(self, workers: int) -> Any:
        folder, device, precision = (self.settings[name] for name in ("folder", "device", "precision"))
        return ctranslate2.Translator(folder, device, compute_type=precision, inter_threads=workers)

    def convert(self, checkpoint: str) -> dict[str, Any]:
        converter = ctranslate2.converters.OpenNMTPyConverter(checkpoint)
        converter.convert(self.settings["folder"], quantization=self.settings["precision"])
        return {"version": ctranslate2.__version__}

    def time(self, lines: int, batch: int, workers: int) -> dict[str, Any]:
        translator, length = self.translator(workers), self.settings["length"]
        start = time.perf_counter()
        results = translator.translate_batch(
            [[word.decode() for word in line.split()] for line in self.lines[:lines]],
            max_batch_size=batch,
            beam_size=self.settings["beam"],
            min_decoding_length=length,
            max_decoding_length=length,
            length_penalty=0,
        )
        tokens = sum(len(result.hypotheses[0]) for result in results)
        return {"tokens": tokens, "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    engine = Engine(json.loads(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(engine, request.pop("work"))(**request)), flush=True)
