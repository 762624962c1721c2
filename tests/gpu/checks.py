"""The parts of gpu-check that test the GPU's results for correctness."""

import os
import re
import signal
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.bench.measure import Argument, BenchError, run
from tests.bench.setting import corpus_arguments
from tests.gpu.context import Absent, Context
from tests.peers import ROOT

FIXTURES = ("transformer", "lstm")
# Rounding changes a few translations, where two scores are close. A wrong kernel changes nearly all.
LEAST_AGREEMENT = {"fp16": 0.85, "bf16": 0.6}
# After these steps, OpenNMT-py 1.2 has a validation accuracy of 51.1.
LEARNING_STEPS, LEAST_ACCURACY, LEAST_BLEU = 1000, 47, 15
GPU_GROUP = "tests/core/distributed/test_gpu_group"
TRAINING_TYPE = r"multiplying in (\w+)"


def run_concurrently(checks: dict[str, Callable[[], str]]) -> None:
    """Prints a line for each check, and fails once all have run."""

    def passes(label: str) -> bool:
        try:
            passed, text = True, checks[label]()
        except BenchError as error:
            passed, text = False, f"FAILED: {error}"
        print(f"{label}: {text}\n", end="")  # in one write, so that lines do not mix
        return passed

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = [label for label, passed in zip(checks, pool.map(passes, checks), strict=True) if not passed]
    if failed:
        raise BenchError(f"{len(failed)} of {len(checks)} failed: {'; '.join(failed)}")


def run_test(context: Context, command: list[Argument], **variables: str) -> str:
    """Runs one of the ordinary tests, and returns its output."""
    environment = {**os.environ, **({} if context.cpu else {"FERRY_TEST_GPU": "0"}), **variables}
    test = subprocess.run(
        [str(word) for word in command], cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = test.stdout.decode(errors="replace")
    if test.returncode:
        relevant = [line for line in output.splitlines() if not line.startswith(("[       OK ]", "[=====", "[  PASS"))]
        raise BenchError(f"status {test.returncode}\n" + "\n".join(relevant[-40:]))
    return output


def doctor(context: Context) -> None:
    status = subprocess.run([context.ferry, "doctor", *([] if context.cpu else ["-gpu", "0"])]).returncode
    if status:
        raise BenchError(f"ferry doctor ended with status {status}.")


def kernel_programs(build: Path) -> list[Path]:
    return [path for path in sorted(build.glob("tests/core/compute/test_*")) if path.is_file() and not path.suffix]


def modules_of(context: Context) -> str:
    return os.environ.get("FERRY_MODULES", str(context.ferry.parent))


def kernels(context: Context) -> None:
    def check(program: Path) -> str:
        output = run_test(context, [program], FERRY_MODULES=modules_of(context))
        passed = sum(map(int, re.findall(r"\[  PASSED  \] (\d+)", output)))
        if not passed:
            raise BenchError(f"no test ran\n{output}")
        skipped = sum(map(int, re.findall(r"\[  SKIPPED \] (\d+)", output)))
        return f"{passed} passed" + (f", {skipped} skipped" if skipped else "")

    programs = kernel_programs(context.ferry.parent)
    if not programs:
        raise BenchError(f"{context.ferry.parent} holds no kernel tests; build them first.")
    run_concurrently({program.name: partial(check, program) for program in programs})


def nccl(context: Context) -> None:
    program = context.ferry.parent / GPU_GROUP
    if context.cpu:
        raise Absent("A CPU does not use NCCL.")
    if not program.exists():
        raise BenchError(f"There is no {program}; build it first.")
    try:
        run_test(context, [program], FERRY_MODULES=modules_of(context))
    except BenchError as error:
        if lack := re.search("several GPUs need NCCL.*", str(error)):
            raise Absent(lack[0]) from error
        raise
    print("An all-reduce on one GPU returns its own gradient.")


def agreement(context: Context, name: str, precision: str) -> str:
    folder, output = context.shared("fixtures"), context.scratch / f"{name}.{precision}"
    files: list[Argument] = ["-model", folder / f"{name}.pt", "-src", folder / "input.en", "-output", output]
    try:
        run(context.translate(*files, "-min_length", 1, "-max_length", 100, "-precision", precision))
    except BenchError as error:
        if "does not multiply in bf16" in str(error):
            return "not tried, since the device lacks this type"
        raise
    expected = (folder / f"{name}.beam5.txt").read_bytes().splitlines()
    equal = sum(a == b for a, b in zip(output.read_bytes().splitlines(), expected, strict=True))
    text = f"{equal} of {len(expected)} lines are those of fp32"
    if equal < LEAST_AGREEMENT[precision] * len(expected):
        raise BenchError(f"only {text}")
    return text


def fixtures(context: Context) -> None:
    def script(*command: str) -> str:
        ferry = context.ferry if context.cpu else ROOT / "tests/gpu/on_gpu.sh"
        run_test(context, ["bash", *command], FERRY=str(ferry), FERRY_PROGRAM=str(context.ferry))
        return "as OpenNMT-py's"

    context.shared("fixtures")
    checks: dict[str, Callable[[], str]] = {
        "both, fp32 continued steps": partial(script, "tests/models/train/test_continued_fixtures.sh")
    }
    for name in FIXTURES:
        checks[f"{name}, fp32 texts and scores"] = partial(script, "tests/models/translate/test_fixtures.sh", name)
        for precision in ("bf16",) if context.cpu else LEAST_AGREEMENT:
            checks[f"{name}, {precision}"] = partial(agreement, context, name, precision)
    run_concurrently(checks)


def tiny_runs(context: Context) -> dict[str, list[Argument]]:
    """Prepares Multi30k, and returns a training command for each value of -model_dtype that is to be tried."""
    folder, data = context.shared("data/multi30k/tok"), context.scratch / "data"
    for side in ("en", "de"):
        lines = (folder / f"val.{side}").read_bytes().splitlines(True)
        (context.scratch / f"val.{side}").write_bytes(b"".join(lines[:8] if context.quick else lines))
    source, target = (folder / f"{'val' if context.quick else 'train'}.{side}" for side in ("en", "de"))
    valid: list[Argument] = ["-valid_src", context.scratch / "val.en", "-valid_tgt", context.scratch / "val.de"]
    pieces = 200 if context.quick else 8000
    run([context.ferry, "preprocess", *corpus_arguments(source, target, data), *valid, "-subword_size", pieces])
    return {
        dtype: context.train(*context.model("tiny").arguments(), "-data", data, "-model_dtype", dtype)
        for dtype in (("auto",) if context.cpu else ("auto", "fp16"))
    }


def learning(context: Context) -> None:
    def check(dtype: str, command: list[Argument]) -> str:
        steps = 4 if context.quick else LEARNING_STEPS
        options: list[Argument] = ["-train_steps", steps, "-valid_steps", steps, "-valid_metrics", "BLEU"]
        training = run([*command, *options, "-save_model", context.scratch / dtype / "model"])
        perplexity, accuracy, bleu = (
            training.number(rf"Validation {name}: (\S+)") for name in ("perplexity", "accuracy", "BLEU")
        )
        used = training.matches(TRAINING_TYPE)[0][1][1]
        text = (
            f"{steps} steps in {used}; "
            f"validation perplexity {perplexity:.2f}, accuracy {accuracy:.1f}, greedy BLEU {bleu:.1f}"
        )
        if dtype not in ("auto", used):
            raise BenchError(f"{text}; that is the wrong type")
        if not context.quick and not (accuracy >= LEAST_ACCURACY and bleu >= LEAST_BLEU):
            reports = "\n".join(line for _, line in training.log[-30:])
            raise BenchError(f"{text}; these should reach {LEAST_ACCURACY} and {LEAST_BLEU}\n{reports}")
        return text

    run_concurrently({dtype: partial(check, dtype, command) for dtype, command in tiny_runs(context).items()})


def stop_by_signal(command: list[Argument], prefix: Path, after: int) -> int:
    """Returns the step that was saved."""
    words = [str(word) for word in (*command, "-save_model", prefix, "-train_steps", 0, "-report_every", after)]
    log = []
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        assert process.stderr
        for line in process.stderr:
            log.append(line)
            if re.search(rf"Step +{after}\b", line):
                process.terminate()
    saved = [int(path.stem.rpartition("_")[2]) for path in prefix.parent.glob("*_step_*.pt")]
    if process.returncode != 128 + signal.SIGTERM or not saved:
        raise BenchError(f"the run to be stopped ended with status {process.returncode}:\n{''.join(log[-10:])}")
    return max(saved)


def repeating(context: Context) -> None:
    def check(dtype: str, command: list[Argument]) -> str:
        folder, steps = context.scratch / dtype, 2 if context.quick else 50
        stop = stop_by_signal(command, folder / "stopped/model", steps)
        last = stop + steps

        def weights(name: str) -> bytes:
            prefix = folder / name / "model"
            training = run([*command, "-save_model", prefix, "-train_steps", last])
            if name == "stopped":
                training.matches(rf"Loading checkpoint from .*_step_{stop}\.pt")
            run([context.ferry, "release", "-model", f"{prefix}_step_{last}.pt", "-output", prefix])
            return prefix.read_bytes()

        with ThreadPoolExecutor() as pool:
            first, second, resumed = pool.map(weights, ("first", "second", "stopped"))
        if first != second:
            raise BenchError(f"two runs with one seed have different weights at step {last}")
        if first != resumed:
            raise BenchError(f"a run that was stopped at step {stop} has other weights at step {last}")
        return f"the same weights at step {last} from two whole runs and one that was stopped at step {stop}"

    run_concurrently({dtype: partial(check, dtype, command) for dtype, command in tiny_runs(context).items()})
