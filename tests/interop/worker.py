"""Runs jobs in one release of OpenNMT-py: it is imported once, and each job gets a fork of this process.

A job is a line of JSON on stdin: the log's path, a program of OpenNMT-py or a function below, and its arguments. The
answer is a line with the exit status.
"""

import importlib
import json
import os
import sys
import traceback
from pathlib import Path

import onmt.bin.train
import onmt.bin.translate  # noqa: F401
import safetensors.torch
import torch
import torch._dynamo  # the first optimiser would import it, in every fork


def flatten(model: str, output: str) -> None:
    """Saves a checkpoint's vocabularies and weights as plain values, which need no OpenNMT-py to be opened."""
    checkpoint = torch.load(model)
    vocabs = checkpoint.get("vocab", checkpoint)  # or preprocess's vocabulary file
    flat = {}
    for side in ("src", "tgt"):
        flat[side] = vocabs[side] if isinstance(vocabs[side], list) else vocabs[side].base_field.vocab.itos
    if "model" in checkpoint:
        generator = {f"generator.{name.removeprefix('0.')}": value for name, value in checkpoint["generator"].items()}
        flat["weights"] = {**checkpoint["model"], **generator}
    elif "opt" in checkpoint:
        flat["weights"] = safetensors.torch.load_file(Path(model).with_suffix(".safetensors"))
    torch.save(flat, output)


def resave(model: str, output: str, dtype: str, container: str) -> None:
    """Rounds the weights. The position tables stay exact, since ferry computes its own."""
    checkpoint = torch.load(model)
    for part in (checkpoint["model"], checkpoint["generator"]):
        part.update({name: value.to(getattr(torch, dtype)) for name, value in part.items() if not name.endswith(".pe")})
    torch.save(checkpoint, output, _use_new_zipfile_serialization=container == "zip")


def run(program: str, arguments: list[str]) -> None:
    if program == "flatten":
        flatten(*arguments)
    elif program == "resave":
        resave(*arguments)
    else:
        sys.argv = [program, *arguments]
        importlib.import_module(f"onmt.bin.{program}").main()


def run_in_fork(log: str, program: str, arguments: list[str]) -> int:
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(descriptor, sys.stdout.fileno())
    os.dup2(descriptor, sys.stderr.fileno())
    status = 1
    try:
        run(program, arguments)
        status = 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for line in sys.stdin:
        job = json.loads(line)
        print(run_in_fork(job[0], job[1], job[2:]), flush=True)
