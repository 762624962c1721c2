"""One corpus, made into vocabularies by two programs."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from tests.interop.corpus import data_options, read_lines
from tests.interop.models import machine_options
from tests.interop.programs import FERRY, NEW, OLD, Mismatch, Peer, Program

TRANSFORMS = ("sentencepiece", "bpe", "prefix")
ONE_STEP = "-layers 1 -word_vec_size 4 -batch_size 2 -train_steps 1"


def compare_lists(what: str, ours: list[str], theirs: list[str]) -> None:
    for index, (a, b) in enumerate(zip_longest(ours, theirs)):
        if a != b:
            raise Mismatch(f"{what}, entry {index}: ferry has {a!r}, and the peer {b!r}")


def compare_vocabularies(peer: Peer, our_file: str, their_file: str) -> str:
    ours, theirs = peer.contents(our_file), peer.contents(their_file)
    for side in ("src", "tgt"):
        compare_lists(f"{our_file}, {side}", ours[side], theirs[side])
    return f"{len(ours['src'])} and {len(ours['tgt'])} tokens, equal id for id"


def compare_preprocess(name: str, options: str) -> str:
    command = f"preprocess -train_src train.src -train_tgt train.tgt {options}"
    FERRY(f"{command} -save_data ferry.{name} -keep_characters -skip_corpus_checks")
    OLD(f"{command} -save_data {OLD.name}.{name}")
    FERRY(f"train -data ferry.{name} -save_model ferry.{name} -rnn_size 4 {ONE_STEP}")
    return compare_vocabularies(OLD, f"ferry.{name}_step_1.pt", f"{OLD.name}.{name}.vocab.pt")


def build_and_train(program: Program, name: str, options: str, cut: str) -> str:
    stem = f"{program.name}.counts-{name}"
    data = f"{data_options(stem, transform=name if name in TRANSFORMS else '')} {options}"
    program(f"build_vocab {data} -n_sample 1000")
    program(
        f"train {data} {cut} {machine_options(program)} -save_model {stem} -hidden_size 4 -bucket_size 8 {ONE_STEP}"
    )
    return f"{stem}_step_1.pt"


def compare_build_vocab(name: str, options: str, cut: str) -> str:
    ours, theirs = (build_and_train(program, name, options, cut) for program in (FERRY, NEW))
    for file in Path().glob(f"{NEW.name}.counts-{name}.vocab.*"):
        our_file = f"ferry.counts-{name}.vocab{file.suffix}"
        compare_lists(our_file, read_lines(our_file), read_lines(file.name))
    return compare_vocabularies(NEW, ours, theirs)


def check_vocabularies() -> Iterator[str]:
    for index, options in enumerate(
        (
            "",
            "-src_vocab_size 200 -tgt_vocab_size 150 -vocab_size_multiple 8",
            "-src_words_min_frequency 3 -tgt_words_min_frequency 4",
            "-share_vocab -src_vocab_size 300",
            "-src_seq_length 5 -tgt_seq_length 4",
            "-src_seq_length_trunc 3 -tgt_seq_length_trunc 2",
        )
    ):
        yield f"{OLD.name} preprocess {options}: {compare_preprocess(f'words{index}', options)}"
    for name, options, cut in (
        ("default", "", ""),
        ("cut", "", "-src_vocab_size 99 -tgt_words_min_frequency 2"),
        ("shared", "-share_vocab", "-src_vocab_size 150 -vocab_size_multiple 1"),
        ("filtertoolong", "-transforms filtertoolong -src_seq_length 6 -tgt_seq_length 7", ""),
        ("sentencepiece", "", ""),
        ("bpe", "", ""),
        ("prefix", "", ""),
    ):
        yield f"{NEW.name} build_vocab and train, {name}: {compare_build_vocab(name, options, cut)}"
