"""Compares ferry with the real OpenNMT-py 1.2.0 and 3.5.1, CTranslate2, transformers and sacreBLEU."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

from tests.interop import (
    adafactor,
    documents,
    exports,
    fairseq,
    libre,
    marian,
    metrics,
    new_vocab,
    onmt_tokenize,
    page,
    scoring,
    serving,
    t5,
    training,
    translation,
    vocabularies,
)
from tests.interop.corpus import write_corpus
from tests.interop.programs import NEW, OLD, Mismatch
from tests.servers import ServerError

CHECKS: dict[str, tuple[Callable[[], Iterator[str]], str]] = {
    "vocab": (vocabularies.check_vocabularies, "vocabularies are equal id for id"),
    "onmt-tokenize": (onmt_tokenize.check_onmt_tokenize, "onmt_tokenize cuts and joins text as pyonmttok does"),
    "import": (translation.check_import, "OpenNMT-py's models translate the same in ferry"),
    "search": (translation.check_search, "they do so with each search option"),
    "sampling": (translation.check_sampling, "samples have the same distribution"),
    "average": (translation.check_average, "averaged checkpoints translate the same"),
    "export": (translation.check_export, "ferry's models translate the same in OpenNMT-py 3.5"),
    "ctranslate2": (translation.check_ctranslate2, "ferry's Transformers translate the same in CTranslate2"),
    "ctranslate2-export": (exports.check_exports, "their exported files alone translate raw text as ferry does"),
    "resume": (training.check_resume, "each goes on training from the other's checkpoints"),
    "marian": (marian.check_marian, "imported and exported models are the same in transformers"),
    "t5": (t5.check_t5, "T5 models, the real t5-small and flan-t5-small among them, are the same in transformers"),
    "fairseq": (fairseq.check_fairseq, "M2M-100, NLLB and mBART-50 models are the same in transformers"),
    "full-size": (fairseq.check_full_size, "a model of NLLB 600M's size converts and translates in little memory"),
    "documents": (documents.check_documents, "a book and a page, translated by t5-small, pass epubcheck and pandoc"),
    "new-vocab": (new_vocab.check_new_vocab, "models with trimmed and extended vocabularies are the same there too"),
    "adafactor": (adafactor.check_adafactor, "Adafactor makes the same steps as that of transformers"),
    "score": (scoring.check_score, "BLEU and chrF equal sacreBLEU's"),
    "metrics": (metrics.check_metrics, "SageMaker's patterns, EMF and TensorBoard give the logged values"),
    "server": (serving.check_server, "the servers give the same replies"),
    "server-formats": (serving.check_formats, "the server's OpenAPI, Prometheus and EMF texts are sound"),
    "libre": (libre.check_libre, "clients of LibreTranslate work unchanged"),
    "page": (page.check_page, "the server's page works in Chromium"),
}


def passes(name: str) -> bool:
    check, claim = CHECKS[name]
    print(f"{name}: {claim}", flush=True)
    start = time.monotonic()
    try:
        for result in check():
            print(f"  {result}", flush=True)
    except (Mismatch, ServerError) as mismatch:
        print(f"  FAILED: {mismatch}", flush=True)
        return False
    print(f"  passed in {time.monotonic() - start:.0f} s", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run interop", description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"of {', '.join(CHECKS)}; all if none is named")
    names = list(dict.fromkeys(parser.parse_args().checks or CHECKS))
    for name in names:
        if name not in CHECKS:
            parser.error(f"there is no check {name}; choose from {', '.join(CHECKS)}")
    folder = tempfile.mkdtemp(prefix="ferry-interop-")
    os.chdir(folder)
    write_corpus()
    try:
        failed = [name for name in names if not passes(name)]
    finally:
        OLD.stop()
        NEW.stop()
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}. The files are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
