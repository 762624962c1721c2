"""One model, translated by two programs."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import ctranslate2
import torch

from tests.interop.corpus import TEST_PAIRS, read_lines, write_lines
from tests.interop.models import LSTM_1, MUON, TRANSFORMER_1, TRANSFORMER_3, VARIANTS, Variant, halfway, trained
from tests.interop.programs import FERRY, NEW, OLD, Mismatch, Peer, Program

MAX_LENGTH = 25
SCORE_TOLERANCE = 0.002
SAMPLES = 3000
OWN_OPTIONS = {
    FERRY: "-with_score -split never -on_unreadable translate -protect none -threads 1",
    OLD: "",
    NEW: "-max_length_ratio 0 -self_attn_type scaled-dot",
}


@dataclass(frozen=True)
class Output:
    lines: list[str]
    scores: list[float]
    gold_scores: list[float] = field(default_factory=list)


def translate(program: Program, model: str, options: str) -> Output:
    """Every option whose default differs between the programs is given; `options` come last, and so win."""
    own = OWN_OPTIONS[program]
    log = program(
        f"translate -model {model} -src test.src -output pred.txt -beam_size 5 -min_length 1 -max_length {MAX_LENGTH} "
        f"-length_penalty none -alpha 0 -verbose {own} {options}"
    )
    lines = read_lines("pred.txt")
    gold = [float(score) for score in re.findall(r"^GOLD SCORE: (\S+)$", log, re.MULTILINE)]
    if program is not FERRY:  # 1.2 has no -with_score, and 3.5.1's fails in beam search
        pattern = r"^\[(-?\d+\.\d+)\] \[" if "-n_best" in options else r"^PRED SCORE: (\S+)$"
        lines = [line.rstrip(" ") for line in lines]  # 3.5 keeps the space of a final, bare SentencePiece marker
        return Output(lines, [float(score) for score in re.findall(pattern, log, re.MULTILINE)], gold)
    fields = [line.rpartition("\t") for line in lines]
    return Output([text for text, _, _ in fields], [float(score) for _, _, score in fields], gold)


def compare(ours: Output, theirs: Output) -> str:
    """A line may differ only in a tie: the same score, where rounding decides."""
    if not len(ours.lines) == len(theirs.lines) == len(theirs.scores) >= TEST_PAIRS:
        raise Mismatch(f"ferry gave {len(ours.lines)} lines, and the peer {len(theirs.lines)}")
    if len(set(theirs.lines)) < TEST_PAIRS // 4:
        raise Mismatch("the model has learnt too little for a comparison to mean anything")
    gaps = [abs(a - b) for a, b in zip(ours.scores, theirs.scores, strict=True)]
    ties = []
    for index, gap in enumerate(gaps):
        both = (
            f"line {index + 1}: ferry has '{ours.lines[index]}' ({ours.scores[index]:.4f}), "
            f"and the peer '{theirs.lines[index]}' ({theirs.scores[index]:.4f})"
        )
        if not gap <= SCORE_TOLERANCE:
            raise Mismatch(both)
        if ours.lines[index] != theirs.lines[index]:
            ties.append(f"; a tie at {both}")
    if len(ties) > 1:
        raise Mismatch(f"{len(ties)} lines differ, too many for ties{ties[0]}")
    return f"{len(gaps) - len(ties)} of {len(gaps)} lines equal, scores within {max(gaps):.4f}{''.join(ties)}"


def compare_with(peer: Peer, model: str, options: str = "") -> str:
    return compare(translate(FERRY, model, options), translate(peer, model, options))


def compare_variant(peer: Peer, model: str, variant: Variant) -> str:
    ours, theirs = (translate(each, model, f"-tgt test.tgt {variant.text_options}") for each in (FERRY, peer))
    gap = max(abs(a - b) for a, b in zip(ours.gold_scores, theirs.gold_scores, strict=True))
    if not gap <= SCORE_TOLERANCE:
        raise Mismatch(f"{model}: the references' scores differ by up to {gap:.4f}")
    if variant.has_positions and not variant.is_transformer:
        return (
            f"references' scores within {gap:.4f}. Search is not compared: there the peer's LSTM puts every word at "
            "position 0, unlike in its training"
        )
    return f"{compare(ours, theirs)}, references' within {gap:.4f}"


def check_import() -> Iterator[str]:
    for variant in VARIANTS:
        peer = variant.release
        yield f"{peer.name} {variant.name}: {compare_variant(peer, trained(peer, variant), variant)}"
    OLD("preprocess -train_src train.src -train_tgt train.tgt -save_data truncated -src_seq_length_trunc 4")
    model = trained(OLD, replace(LSTM_1, name="truncated", options=f"{LSTM_1.options} -data truncated"))
    yield f"{OLD.name} with -src_seq_length_trunc: {compare_with(OLD, model)}"
    for variant, dtype, container in ((TRANSFORMER_1, "float16", "legacy"), (TRANSFORMER_3, "bfloat16", "zip")):
        peer = variant.release
        peer(f"resave {trained(peer, variant)} resaved.pt {dtype} {container}")
        yield f"{peer.name} {variant.name}, {dtype} in the {container} container: {compare_with(peer, 'resaved.pt')}"


def check_export() -> Iterator[str]:
    for variant in (*VARIANTS, MUON):
        model = trained(FERRY, variant)
        torch.load(model, weights_only=True)
        yield f"{variant.name}: {compare_variant(NEW, model, variant)}"
    FERRY(f"release -model {trained(OLD, TRANSFORMER_1)} -output released.pt")
    yield f"a release of a model of {OLD.name}: {compare_with(NEW, 'released.pt')}"


def check_average() -> Iterator[str]:
    for variant in (TRANSFORMER_1, TRANSFORMER_3):
        peer = variant.release
        models = f"{trained(peer, variant)} {halfway(trained(peer, variant))}"
        FERRY(f"average -models {models} -output our-mean.pt")
        peer(f"average_models -models {models} -output their-mean.pt")
        yield f"{peer.name}: {compare(translate(FERRY, 'our-mean.pt', ''), translate(peer, 'their-mean.pt', ''))}"


def translate_converted(folder: str) -> Output:
    """Greedily, since CTranslate2's beam search is another algorithm, with no minimum length, which would rescale."""
    results = ctranslate2.Translator(folder, compute_type="float32", intra_threads=1).translate_batch(
        [line.split() for line in read_lines("test.src")],
        beam_size=1,
        min_decoding_length=0,
        max_decoding_length=MAX_LENGTH,
        length_penalty=0,
        return_scores=True,
    )
    return Output([" ".join(result.hypotheses[0]) for result in results], [result.scores[0] for result in results])


def check_ctranslate2() -> Iterator[str]:
    for variant in (*VARIANTS, MUON):
        if not variant.is_transformer or not variant.has_positions or variant.transform:
            continue
        model = trained(FERRY, variant)
        ours = translate(FERRY, model, "-beam_size 1 -min_length 0")
        ctranslate2.converters.OpenNMTPyConverter(model).convert("converted", force=True)
        as_converted = translate_converted("converted")
        equal = sum(a == b for a, b in zip(ours.lines, as_converted.lines, strict=True))
        # The converter leaves layer norm's epsilon at 1e-5. With the model's own, no difference may remain.
        config = Path("converted/config.json")
        config.write_text(json.dumps({**json.loads(config.read_text()), "layer_norm_epsilon": 1e-6}))
        exact = compare(ours, translate_converted("converted"))
        yield f"{variant.name}: {equal} lines equal as converted; with the model's epsilon, {exact}"


def check_search() -> Iterator[str]:
    """Against 1.2, whose search ferry's is; against 3.5 for what 1.2 lacks or gets wrong."""
    write_lines("prefix.tgt", [line.split()[0] for line in read_lines("test.tgt")])
    write_lines("phrases.txt", [f"{word}|||{word}!" for word in Path("test.src").read_text().split()[::2]])
    transformer, lstm, new = trained(OLD, TRANSFORMER_1), trained(OLD, LSTM_1), trained(NEW, TRANSFORMER_3)
    cases = (
        (OLD, transformer, "-beam_size 2"),
        (OLD, transformer, "-beam_size 8 -n_best 4"),
        (OLD, transformer, "-min_length 6"),
        (OLD, transformer, "-max_length 4"),
        (OLD, transformer, "-length_penalty avg"),
        (OLD, transformer, "-length_penalty wu -alpha 0.8"),
        (OLD, transformer, "-ratio 1.5 -length_penalty avg -batch_size 1"),  # in a batch, 1.2 mixes up the lengths
        (OLD, f"{transformer} {lstm}", "-n_best 2"),
        (OLD, f"{transformer} {lstm}", "-avg_raw_probs"),
        (NEW, new, "-beam_size 1"),
        (NEW, new, "-ban_unk_token"),
        (NEW, new, "-length_penalty avg -alpha 1"),
        (NEW, new, "-tgt prefix.tgt -tgt_file_prefix"),  # 1.2 counts a prefix's </s> into the length limits
        (NEW, new, "-min_length 10 -block_ngram_repeat 2"),
        (NEW, new, "-min_length 10 -block_ngram_repeat 3 -ignore_when_blocking <unk>"),
    )
    for peer, model, options in cases:
        ensemble = "an ensemble, " if " " in model else ""
        yield f"{peer.name}, {ensemble}{options}: {compare_with(peer, model, options)}"
    for options in ("-replace_unk", "-replace_unk -phrase_table phrases.txt"):
        yield f"{OLD.name}, {options}: {compare_copies(lstm, options)}"


def compare_copies(model: str, options: str) -> str:
    """ferry may choose another source word. It must fill the same slots, and write a word as the peer does."""
    plain, ours, theirs = translate(OLD, model, ""), translate(FERRY, model, options), translate(OLD, model, options)
    phrases = dict(line.split("|||") for line in read_lines("phrases.txt")) if "-phrase_table" in options else {}
    slots = same = 0
    for source, *lines in zip(read_lines("test.src"), plain.lines, ours.lines, theirs.lines, strict=True):
        copies = {phrases.get(word, word) for word in source.split()}
        for word, our, their in zip(*(line.split() for line in lines), strict=True):
            if not {our, their} <= (copies if word == "<unk>" else {word}):
                raise Mismatch(f"ferry has '{lines[1]}', and the peer '{lines[2]}'")
            slots += word == "<unk>"
            same += word == "<unk>" and our == their
    if not slots:
        raise Mismatch("the model wrote no <unk>")
    return f"every other word equal, and {same} of {slots} copies"


def distance(ours: Counter[str], theirs: Counter[str]) -> float:
    """How far two samples of one size are apart: their chi-squared, in standard deviations above its mean."""
    common = [line for line in ours + theirs if ours[line] + theirs[line] >= 10]
    cells = [(ours[line], theirs[line]) for line in common]
    cells.append((SAMPLES - sum(a for a, _ in cells), SAMPLES - sum(b for _, b in cells)))
    cells = [(a, b) for a, b in cells if a + b]
    freedom = max(len(cells) - 1, 1)
    return (sum((a - b) ** 2 / (a + b) for a, b in cells) - freedom) / math.sqrt(2 * freedom)


def check_sampling() -> Iterator[str]:
    write_lines("repeated.src", [max(read_lines("test.src"), key=len)] * SAMPLES)

    def sample(program: Program, model: str, options: str) -> Counter[str]:
        fixed = "-src repeated.src -beam_size 1 -min_length 0 -max_length 2 -batch_size 500 -seed 1"
        return Counter(translate(program, model, f"{fixed} {options}").lines)

    for variant, options, temperature in (
        (TRANSFORMER_1, "-random_sampling_topk -1", 1),
        (TRANSFORMER_1, "-random_sampling_topk 4", 2),
        (TRANSFORMER_3, "-random_sampling_topp 0.8", 1.5),
        (TRANSFORMER_3, "-random_sampling_topp 0.95 -random_sampling_topk 6", 1),
    ):
        peer = variant.release
        model = trained(peer, variant)
        warm, cool = (f"{options} -random_sampling_temp {value}" for value in (temperature, temperature * 0.6))
        theirs = sample(peer, model, warm)
        same, control = (distance(sample(FERRY, model, setting), theirs) for setting in (warm, cool))
        result = (
            f"{peer.name}, {warm}: {same:.1f} standard deviations apart, and {control:.1f} with a wrong temperature"
        )
        if not same < 4 < control:
            raise Mismatch(result)
        yield result
