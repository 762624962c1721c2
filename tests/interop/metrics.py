"""The metrics of a real run against its log, read as SageMaker, CloudWatch and the real TensorBoard would read them."""

import ast
import json
import logging
import math
import re
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.interop.programs import FERRY, Mismatch

Series = dict[str, list[float]]

TRAIN = (
    "train -data metrics -layers 1 -rnn_size 16 -word_vec_size 16 -seed 1 -threads 1 -optim adam -decay_method noam "
    "-warmup_steps 20 -learning_rate 0.5 -report_every 5 -valid_steps 20 -valid_metrics BLEU -save_checkpoint_steps 20"
)
# Each figure's place in the log, and its tag in TensorBoard.
FIGURES = {
    "train_loss": (r"xent: (\S+);", "progress/xent"),
    "train_perplexity": (r"ppl: +(\S+);", "progress/ppl"),
    "train_accuracy": (r"acc: +(\S+);", "progress/accuracy"),
    "learning_rate": (r"lr: (\S+);", "progress/lr"),
    "source_tokens_per_second": (r"(\d+)/ *\d+ tok/s", None),
    "target_tokens_per_second": (r"(\d+) tok/s", "progress/tgtper"),
    "valid_perplexity": (r"Validation perplexity: (\S+)", "valid/ppl"),
    "valid_accuracy": (r"Validation accuracy: (\S+)", "valid/accuracy"),
    "valid_bleu": (r"Validation BLEU: (\S+)", "valid/BLEU"),
}
GPU_FIGURES = {"gpu_utilization", "gpu_memory_used"}
EMF_UNITS = {"None", "Percent", "Count/Second", "Count", "Seconds", "Bytes"}


def require(condition: object, claim: str) -> None:
    if not condition:
        raise Mismatch(f"it should hold that {claim}")


def compare_with_log(series: Series, log: str) -> int:
    """Each value must round to the logged one. Returns how many were compared."""
    for name, values in series.items():
        if name not in FIGURES:
            continue
        logged = re.findall(FIGURES[name][0], log)
        require(0 < len(values) == len(logged), f"{name} has the log's {len(logged)} values, not {len(values)}")
        for value, text in zip(values, logged, strict=True):
            last_digit = 10.0 ** -len(text.partition(".")[2])
            require(abs(value - float(text)) <= last_digit / 2 + 1e-6 * value, f"{name} {value} rounds to {text}")
    for loss, perplexity in zip(series["valid_loss"], series["valid_perplexity"], strict=True):
        require(math.isclose(math.exp(loss), perplexity, rel_tol=1e-5), "valid_loss is the perplexity's logarithm")
    return sum(map(len, series.values()))


def check_definitions() -> str:
    printed = FERRY("metrics")
    definitions = json.loads(printed)
    require(definitions == ast.literal_eval(printed), "the definitions read the same as JSON and as Python")
    require(len(definitions) <= 40, "there are at most 40 definitions")
    log = FERRY(f"{TRAIN} -train_steps 100 -save_model sagemaker -metrics_format sagemaker")
    series = {}
    for definition in definitions:
        pattern = re.compile(definition["Regex"])
        require(len(definition["Name"]) <= 255 and len(pattern.pattern) <= 500, f"{definition} is short enough")
        require(pattern.groups == 1, f"{definition} has one group")
        series[definition["Name"]] = [float(text) for text in pattern.findall(log)]
    require(series.keys() == {"step", "valid_loss", *FIGURES, *GPU_FIGURES}, "every figure has a definition")
    require(not any(series[name] for name in GPU_FIGURES), "a run on the CPU has no figures of a GPU")
    require(series["step"] == sorted([*range(5, 101, 5), *range(20, 101, 20)]), "each line has its step")
    return f"{len(definitions)} patterns find {compare_with_log(series, log)} values, which are the logged ones"


def emf_metrics(line: str) -> dict[str, float]:
    event = json.loads(line, parse_constant=lambda name: require(False, f"no value is {name}"))
    require(len(line.encode()) <= 256 * 1024, "an event takes at most 256 KB")
    stamp = event["_aws"]["Timestamp"]
    require(isinstance(stamp, int) and abs(stamp / 1000 - time.time()) < 3600, "the time is now, in milliseconds")
    (directive,) = event["_aws"]["CloudWatchMetrics"]
    require(directive["Namespace"] and directive["Dimensions"], "there is a namespace, and a set of dimensions")
    for dimensions in directive["Dimensions"]:
        require(isinstance(dimensions, list) and len(dimensions) <= 30, "a set is a list of at most 30 dimensions")
        for name in dimensions:
            require(len(name) <= 250 and isinstance(event[name], str) and 0 < len(event[name]) <= 1024, f"{name} fits")
    require(0 < len(directive["Metrics"]) <= 100, "there are 1 to 100 metrics")
    for metric in directive["Metrics"]:
        require(metric["Unit"] in EMF_UNITS and type(event[metric["Name"]]) in (int, float), f"{metric} is a number")
    return {metric["Name"]: event[metric["Name"]] for metric in directive["Metrics"]}


def check_emf() -> str:
    log = FERRY(f"{TRAIN} -train_steps 100 -save_model emf -metrics_format emf -metrics_file emf.txt")
    lines = Path("emf.txt").read_text().splitlines()
    series: Series = defaultdict(list)
    for line in lines:
        for name, value in emf_metrics(line).items():
            series[name].append(value)
    require(series.keys() == {"valid_loss", *FIGURES}, "every figure is a metric")
    return (
        f"{len(lines)} EMF lines obey the limits, and their {compare_with_log(series, log)} values are the logged ones"
    )


def served_scalars(folder: str, expected: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The steps and values that the TensorBoard program gives its page, once they are as expected or time is up."""
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", folder, "--host", "127.0.0.1", "--port", "0"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([*command, "--reload_interval", "1"], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            address = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)), None)
            if not address:
                raise Mismatch("TensorBoard did not start")
            route = f"{address[0]}/data/plugin/scalars"
            served: dict[str, list[Any]] = {}
            for _ in range(60):
                served = {
                    tag: [tuple(point[1:]) for point in json.load(direct.open(f"{route}/scalars?run={run}&tag={tag}"))]
                    for run, tags in json.load(direct.open(f"{route}/tags")).items()
                    for tag in tags
                }
                if served == expected:
                    break
                time.sleep(0.5)
            return served
        finally:
            server.terminate()


def check_tensorboard() -> str:
    """The run loses steps 41 to 60, and makes them again with another batch size, so with other values."""
    command = f"{TRAIN} -save_model board -tensorboard -tensorboard_log_dir boards"
    first = FERRY(f"{command} -train_steps 60")
    Path("board_step_60.pt").unlink()
    log = first[: first.index("Step 45/")] + FERRY(f"{command} -train_steps 100 -batch_size 32")

    (folder,) = Path("boards").iterdir()
    logging.getLogger("tensorboard").setLevel(logging.ERROR)  # it warns of the steps that it drops
    reader = EventAccumulator(str(folder))
    reader.Reload()
    scalars = {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}
    names = {"valid/xent": "valid_loss"} | {tag: name for name, (_, tag) in FIGURES.items() if tag}
    require(scalars.keys() == names.keys(), f"the tags are {sorted(names)}, not {sorted(scalars)}")
    for tag, points in scalars.items():
        every = 20 if tag.startswith("valid") else 5
        require([step for step, _ in points] == list(range(every, 101, every)), f"{tag} has each step once")
    count = compare_with_log({names[tag]: [value for _, value in points] for tag, points in scalars.items()}, log)
    require(served_scalars("boards", scalars) == scalars, "the TensorBoard program serves what its library reads")
    return f"TensorBoard reads and serves a resumed run as one, and its {count} values are the logged ones"


def check_metrics() -> Iterator[str]:
    text = "-train_src train.src -train_tgt train.tgt -valid_src test.src -valid_tgt test.tgt"
    FERRY(f"preprocess {text} -save_data metrics")
    yield check_definitions()
    yield check_emf()
    yield check_tensorboard()
