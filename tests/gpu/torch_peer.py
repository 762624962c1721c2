"""ferry's Transformer in PyTorch, written for speed. Its argument is JSON, and it answers the requests of training.py.

The batches wait on the device with their masks, and nothing reads a result back until the clock stops.
"""

import json
import math
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

UNKNOWN, PAD, START, END = range(4)
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# cuDNN's attention is left out: it builds a plan for each new shape, and sentences bring hundreds.
BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

Pair = tuple[list[int], list[int]]


class Attention(nn.Module):  # type: ignore[misc]
    """With its norm and its residual."""

    def __init__(self, options: dict[str, Any], cross: bool = False, causal: bool = False) -> None:
        super().__init__()
        width = options["rnn_size"]
        self.heads, self.causal = options["heads"], causal
        self.dropout, self.attention_dropout = options["dropout"], options.get("attention_dropout", 0.1)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.project = nn.Linear(width, width if cross else 3 * width)
        self.project_memory = nn.Linear(width, 2 * width) if cross else None
        self.output = nn.Linear(width, width)

    def split(self, x: Tensor, parts: int) -> Any:
        return [part.transpose(1, 2) for part in x.unflatten(2, (parts, self.heads, -1)).unbind(2)]

    def forward(self, x: Tensor, mask: Tensor | None, memory: Tensor | None = None) -> Tensor:
        projected = self.project(self.norm(x))
        if self.project_memory is None:
            q, k, v = self.split(projected, 3)
        else:
            q = projected.unflatten(2, (self.heads, -1)).transpose(1, 2)
            k, v = self.split(self.project_memory(memory), 2)
        context = F.scaled_dot_product_attention(q, k, v, mask, self.attention_dropout, is_causal=self.causal)
        return x + F.dropout(self.output(context.transpose(1, 2).flatten(2)), self.dropout)


def feed_forward(options: dict[str, Any]) -> nn.Module:
    width, inner, rate = options["rnn_size"], options["transformer_ff"], options["dropout"]
    up, down = nn.Linear(width, inner), nn.Linear(inner, width)
    return nn.Sequential(nn.LayerNorm(width, eps=1e-6), up, nn.ReLU(), nn.Dropout(rate), down, nn.Dropout(rate))


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any], decodes: bool) -> None:
        super().__init__()
        self.own = Attention(options, causal=decodes)
        self.cross = Attention(options, cross=True) if decodes else None
        self.feed_forward = feed_forward(options)

    def forward(self, x: Tensor, source_mask: Tensor | None, memory: Tensor | None = None) -> Tensor:
        # A target's padding comes last, so the causal rule hides it without a mask.
        x = self.own(x, source_mask) if self.cross is None else self.cross(self.own(x, None), source_mask, memory)
        return x + self.feed_forward(x)


@dataclass(frozen=True)
class Batch:
    source: Tensor
    source_mask: Tensor | None  # added to the scores; None if nothing is padded
    target: Tensor
    real_rows: Tensor  # of the flattened target
    answers: Tensor  # for those rows


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any], vocabulary: int) -> None:
        super().__init__()
        self.options, width = options, options["rnn_size"]
        rows = math.ceil(vocabulary / 64) * 64  # tensor cores are slow on odd sizes
        self.source_words = nn.Embedding(rows, width)
        self.target_words = self.source_words if options.get("share_embeddings") else nn.Embedding(rows, width)
        self.encoder, self.decoder = (
            nn.ModuleList(Layer(options, decodes) for _ in range(options["layers"])) for decodes in (False, True)
        )
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.generator = nn.Linear(width, rows)
        if options.get("share_decoder_embeddings"):
            self.generator.weight = self.target_words.weight
        angles = torch.arange(256)[:, None] * 10000 ** (-torch.arange(0, width, 2) / width)
        self.register_buffer("positions", torch.stack((angles.sin(), angles.cos()), 2).flatten(1))
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
        tables = {self.source_words.weight, self.target_words.weight, self.generator.weight, self.generator.bias}
        spare = (rows - vocabulary) * sum(table[0].numel() for table in tables)
        self.size = sum(parameter.numel() for parameter in self.parameters()) - spare

    def embed(self, table: nn.Module, ids: Tensor) -> Tensor:
        x = torch.add(self.positions[: ids.shape[1]], table(ids), alpha=math.sqrt(self.options["rnn_size"]))
        return F.dropout(x, self.options["dropout"])

    def loss(self, rows: Tensor, answers: Tensor) -> Tensor:
        logits = self.generator(self.decoder_norm(rows))
        return F.cross_entropy(logits, answers, reduction="sum", label_smoothing=self.options["label_smoothing"])

    def compile_parts(self) -> None:
        """Layer by layer, since equal layers then share their code."""
        torch._dynamo.config.recompile_limit = 64  # beyond it, a layer would fall back in silence
        for layer in (*self.encoder, *self.decoder):
            layer.compile(dynamic=True)
        self.loss = torch.compile(self.loss, dynamic=True)  # type: ignore[method-assign]

    def forward(self, batch: Batch) -> Tensor:
        x = self.embed(self.source_words, batch.source)
        for layer in self.encoder:
            x = layer(x, batch.source_mask)
        memory = self.encoder_norm(x)
        if torch.is_autocast_enabled(x.device.type):
            memory = memory.to(torch.get_autocast_dtype(x.device.type))  # once, not in every layer
        x = self.embed(self.target_words, batch.target)
        for layer in self.decoder:
            x = layer(x, batch.source_mask, memory)
        return self.loss(x.flatten(0, 1).index_select(0, batch.real_rows), batch.answers)


def read_pairs(corpus: list[str], length: int, vocabulary: int) -> list[Pair]:
    sides = ([line.split() for line in Path(path).read_bytes().split(b"\n")] for path in corpus)
    pairs = [pair for pair in zip(*sides, strict=True) if all(0 < len(side) <= length for side in pair)]
    counts = Counter(word for pair in pairs for side in pair for word in side)
    ids = {word: END + 1 + rank for rank, (word, _) in enumerate(counts.most_common(vocabulary - END - 1))}
    return [([ids.get(w, UNKNOWN) for w in source], [ids.get(w, UNKNOWN) for w in target]) for source, target in pairs]


def cut_batches(pairs: list[Pair], size: int) -> list[list[Pair]]:
    """As ferry and OpenNMT-py 1.2 do: sorted by length, and counted as if padded."""
    batches: list[list[Pair]] = [[]]
    widest = 0
    for source, target in sorted(pairs, key=lambda pair: (len(pair[0]), len(pair[1]))):
        width = max(len(source) + 2, len(target) + 1)
        widest = max(widest, width)
        if widest * (len(batches[-1]) + 1) > size and batches[-1]:
            batches.append([])
            widest = width
        batches[-1].append((source, target))
    random.Random(1).shuffle(batches)
    return batches


def upload(pairs: list[Pair], dtype: torch.dtype) -> Batch:
    def padded(rows: list[list[int]]) -> Tensor:
        width = max(map(len, rows))
        return torch.tensor([row + [PAD] * (width - len(row)) for row in rows])

    source, mask = padded([source for source, _ in pairs]), None
    if (source == PAD).any():
        # With aligned rows, attention need not copy the mask.
        count, width = source.shape
        mask = torch.zeros(count, 1, 1, math.ceil(width / 16) * 16, dtype=dtype)[..., :width]
        mask.masked_fill_((source == PAD)[:, None, None], -math.inf)
    answers = padded([[*target, END] for _, target in pairs]).flatten()
    real_rows = (answers != PAD).nonzero().flatten()
    return Batch(source, mask, padded([[START, *target] for _, target in pairs]), real_rows, answers[real_rows])


class Trainer:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.options = options = settings["options"]
        self.device, self.dtype, self.updates = settings["device"], TYPES[settings["precision"]], settings["updates"]
        pairs = read_pairs(settings["corpus"], settings["length"], settings["vocabulary"])
        # The warm-up then covers every batch that will be timed.
        batches = cut_batches(pairs, options["batch_size"])[: self.updates * options.get("accum_count", 1)]
        with torch.device(self.device):
            self.model = Transformer(options, settings["vocabulary"])
            self.batches = cycle([upload(batch, self.dtype) for batch in batches])
        if settings["compiled"]:
            self.model.compile_parts()
        self.adam = torch.optim.Adam(self.model.parameters(), betas=(0.9, options["adam_beta2"]), eps=1e-9, fused=True)
        self.scaler = torch.amp.GradScaler(self.device, enabled=self.dtype == torch.float16)
        self.step = 0

    def now(self) -> float:
        if self.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def update(self) -> tuple[int, Tensor]:
        """Returns its target tokens, and the loss of its last batch."""
        self.step += 1
        noam = min(self.step**-0.5, self.step * self.options["warmup_steps"] ** -1.5) / self.options["rnn_size"] ** 0.5
        self.adam.param_groups[0]["lr"] = self.options["learning_rate"] * noam
        batches = list(islice(self.batches, self.options.get("accum_count", 1)))
        tokens = sum(len(batch.answers) for batch in batches)
        for batch in batches:
            with torch.autocast(self.device, self.dtype, enabled=self.dtype != torch.float32):
                loss = self.model(batch) / tokens
            self.scaler.scale(loss).backward()
        self.scaler.step(self.adam)
        self.scaler.update()
        self.adam.zero_grad()
        return tokens, loss.detach()

    def time(self) -> dict[str, Any]:
        start = self.now()
        with sdpa_kernel(BACKENDS):
            tokens, losses = zip(*(self.update() for _ in range(self.updates)), strict=True)
        seconds = self.now() - start
        if not losses[-1].isfinite():
            sys.exit("the loss is not finite")
        return {"tokens": sum(tokens), "seconds": seconds}

    def warm(self) -> dict[str, Any]:
        self.time()
        device = torch.cuda.get_device_name() if self.device == "cuda" else "the CPU"
        return {"parameters": self.model.size, "version": torch.__version__, "device": device}

    def peak(self, size: int) -> dict[str, Any]:
        a, b, c = (torch.randn(size, size, device=self.device, dtype=self.dtype) for _ in range(3))

        def rate(products: int = 10) -> float:
            start = self.now()
            for _ in range(products):
                torch.mm(a, b.T, out=c)
            return 2 * size**3 * products / (self.now() - start)

        return {"peak": max(rate() for _ in range(3))}


if __name__ == "__main__":
    trainer = Trainer(json.loads(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(trainer, request.pop("work"))(**request)), flush=True)
