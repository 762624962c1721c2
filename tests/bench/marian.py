"""Training tiny beside Marian, from its authors' package on PyPI, which has only float32 on a CPU."""

import os
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tests.bench.against_opennmt import Speed, cached, compare, pieces, tiny_training
from tests.bench.measure import Argument, note, run
from tests.bench.setting import Model, Setting, Table
from tests.peers import PYTHON, pip_install

VERSION = "1.12.42"
# The Python around this module would need more packages, and adds nothing to training.
TRAIN = "import sys, _pymarian; _pymarian.Trainer(' '.join(sys.argv[1:])).train()"
REPORT = r"Up\. \d+ : .* ([\d.]+) words/s"  # target tokens since the last report
WARM_STEPS, TIMED_STEPS = 4, 16


def model_arguments(model: Model) -> list[Argument]:
    """The same pre-norm Transformer, with tied embeddings, dropout in the same places, and Adam."""
    options = model.options()
    settings = {
        "type": "transformer",
        "enc-depth": options["layers"],
        "dec-depth": options["layers"],
        "dim-emb": options["rnn_size"],
        "transformer-dim-ffn": options["transformer_ff"],
        "transformer-heads": options["heads"],
        "transformer-ffn-activation": "relu",
        "transformer-preprocess": "n",
        "transformer-postprocess": "da",
        "transformer-postprocess-top": "n",
        "transformer-dropout": options["dropout"],
        "transformer-dropout-ffn": options["dropout"],
        "transformer-dropout-attention": options["attention_dropout"],
        "label-smoothing": options["label_smoothing"],
        "clip-norm": options["max_grad_norm"],
        "mini-batch-words": options["batch_size"],
        "maxi-batch": 1000,
        "max-length": 192,
        "tied-embeddings-all": "true",
    }
    return [word for name, value in settings.items() for word in (f"--{name}", value)]


def train_tiny(setting: Setting) -> Table:
    package = cached(
        setting,
        f"marian-{VERSION}",
        lambda folder: pip_install("--no-deps", "--target", str(folder), f"pymarian=={VERSION}"),
    )
    training = tiny_training(setting)
    corpus = [pieces(setting) / f"train.{side}" for side in ("en", "de")]
    source, target = (Counter(file.read_text(encoding="utf-8").split()) for file in corpus)
    words = ["</s>", "<unk>", *(word for word, _ in (source + target).most_common())]
    vocabulary: Path = setting.scratch / "vocabulary.txt"
    vocabulary.write_text("".join(f"{word}\n" for word in words), encoding="utf-8")
    flops_per_token = 3 * training.model.forward_flops(source.total() / target.total(), 1, len(words))

    def theirs(synchronous: str, timed_steps: int = TIMED_STEPS) -> Speed:
        files: list[Argument] = ["--train-sets", *corpus, "--vocabs", vocabulary, vocabulary, "--shuffle-in-ram"]
        files += ["--model", setting.scratch / "model.npz"]
        options: list[Argument] = ["--cpu-threads", setting.machine.cores, "--sync-sgd", synchronous]
        options += ["--workspace", 1000, "--disp-freq", WARM_STEPS, "--seed", 1]
        result = run(
            [PYTHON, "-c", TRAIN, *model_arguments(training.model), *files, *options],
            {**os.environ, "PYTHONPATH": str(package)},
            until=rf"Up\. {WARM_STEPS + timed_steps} ",
        )
        reports = result.matches(REPORT)
        tokens = sum((end - start) * float(report[1]) for (start, _), (end, report) in pairwise(reports))
        speed = tokens / (reports[-1][0] - reports[0][0])
        return Speed(speed, speed * flops_per_token, result.peak_bytes)

    fastest = max(("true", "false"), key=lambda synchronous: theirs(synchronous, WARM_STEPS).tokens)
    note(f"Marian is fastest with --sync-sgd {fastest}")
    return compare(setting, "train-marian", training.ours, lambda: theirs(fastest), "Marian")
