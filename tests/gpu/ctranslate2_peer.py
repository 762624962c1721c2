"""Translates with CTranslate2. Its argument is JSON, and it answers the requests of translation.py and t5.py."""

import json
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any


class Engine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.lines = Path(settings["source"]).read_bytes().splitlines()
        self.translator, self.pieces = cache(self.load), cache(self.load_pieces)

    def load(self, workers: int) -> Any:
        # Its converters would import these, which takes seconds.
        sys.modules.update(dict.fromkeys({"torch", "transformers"} - sys.modules.keys()))  # type: ignore[arg-type]
        from ctranslate2 import Translator

        folder, device, precision = (self.settings[name] for name in ("folder", "device", "precision"))
        return Translator(folder, device, compute_type=precision, inter_threads=workers)

    def load_pieces(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(self.settings["pieces"])

    def convert(self, model: str) -> dict[str, Any]:
        from ctranslate2 import __version__, converters

        converter = converters.OpenNMTPyConverter if Path(model).is_file() else converters.TransformersConverter
        converter(model).convert(self.settings["folder"], quantization=self.settings["precision"])
        return {"version": __version__}

    def time(self, lines: int, batch: int, workers: int) -> dict[str, Any]:
        """With a SentencePiece model, the time includes that of going from raw text and back to it."""
        translator, is_raw = self.translator(workers), "pieces" in self.settings
        start = time.perf_counter()
        if is_raw:
            prompted = [self.settings["prompt"] + line.decode() for line in self.lines[:lines]]
            sources = [[*pieces, "</s>"] for pieces in self.pieces().encode(prompted, out_type=str)]
        else:
            sources = [[word.decode() for word in line.split()] for line in self.lines[:lines]]
        results = translator.translate_batch(sources, max_batch_size=batch, **self.settings["search"])
        targets = [result.hypotheses[0] for result in results]
        if is_raw:
            Path(self.settings["output"]).write_text("\n".join([*self.pieces().decode(targets), ""]), "utf-8")
        return {"tokens": sum(map(len, targets)), "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    engine = Engine(json.loads(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(engine, request.pop("work"))(**request)), flush=True)
