"""Neural machine translation, with the same results as `ferry translate`.

translator = ferry.Translator("hf:google-t5/t5-small", src_lang="en", tgt_lang="de")
translator.translate(["The river flooded several villages."], glossary={"village": "Ortschaft"})

The log goes to the logger "ferry".
"""

import contextlib
import ctypes
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

from . import _library as c
from ._handles import Job, Model, open_model
from ._library import Error, UsageError

__all__ = ["Error", "Translation", "Translator", "UsageError", "version"]
Error.__module__ = UsageError.__module__ = __name__


def version() -> str:
    return str(c.library().ferry_version().decode())


@dataclass(frozen=True)
class Translation:
    text: str
    score: float
    """The log-probability, after any length penalty."""
    alignment: tuple[tuple[int, int], ...]
    """With report_align: pairs of a source word's number and that of a word which it gave, from 0."""
    review: tuple[str, ...]
    """Why a person should read it, such as "low_confidence". Empty if there is no reason."""
    risk: float
    """It only ranks translations: higher is worse."""
    alternatives: tuple["Translation", ...]
    """With n_best: the others, best first. They have no review or risk."""


def _text_of(given: c.Translation) -> str:
    return ctypes.string_at(given.text, given.size).decode(errors="replace")


def _copy(given: c.Translation, with_alternatives: bool = True) -> Translation:
    alignment = tuple((link.source, link.target) for link in given.alignment[: given.link_count])
    flags = [1 << bit for bit in range(given.review.bit_length()) if given.review >> bit & 1]
    review = tuple(c.library().ferry_review_name(flag).decode() for flag in flags)
    alternatives, other = [], given
    while with_alternatives and other.next_best:
        other = c.Translation.from_address(other.next_best)
        alternatives.append(_copy(other, with_alternatives=False))
    return Translation(_text_of(given), given.score, alignment, review, given.risk, tuple(alternatives))


def _read(job: Job, leaving: int = 0) -> Iterator[Translation]:
    """Yields what is ready, and waits while more than `leaving` texts are unread."""
    while job.unread and (given := job.next(wait=job.unread > leaving)):
        yield _copy(given)


class Translator:
    """An open model. Threads may share one, and their texts then share batches.

    A copy that is pickled, or that a child process inherits, opens the model again when it is first used.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        glossary: str | os.PathLike[str] | None = None,
        dict: str | os.PathLike[str] | None = None,
        table: str | None = None,
        device: str | None = None,
        precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
        beam_size: int | None = None,
        n_best: int | None = None,
        max_length: int | None = None,
        length_penalty: Literal["none", "wu", "avg", "patient_avg"] | None = None,
        alpha: float | None = None,
        random_sampling_topk: int | None = None,
        random_sampling_topp: float | None = None,
        random_sampling_temp: float | None = None,
        seed: int | None = None,
        split: Literal["never", "auto", "always"] | None = None,
        on_unreadable: Literal["stop", "copy", "translate"] | None = None,
        protect: str | None = None,
        protect_pattern: str | Sequence[str] = (),
        replace_unk: bool = False,
        report_align: bool = False,
    ) -> None:
        """Opens a checkpoint, an int8 release, a transformers folder or "hf:OWNER/MODEL".

        The options are those of `ferry help translate`, and None or 0 is that command's default. `glossary` and
        `dict` are files. `device` is "cpu", "cuda" or "cuda:N". `protect` has its kinds separated by spaces.
        """
        if isinstance(glossary, Mapping):
            raise TypeError("this glossary must be a file; give a mapping of terms to translate(glossary=...)")
        protect_pattern = [protect_pattern] if isinstance(protect_pattern, str) else list(protect_pattern)
        self._arguments = {name: value for name, value in locals().items() if name != "self"}
        self._is_closed = False
        self._model: Model | None = open_model(**self._arguments)

    @overload
    def translate(  # type: ignore[overload-overlap]  # a str is an Iterable[str] too
        self,
        texts: str,
        *,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        glossary: Mapping[str, str] | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> str: ...

    @overload
    def translate(
        self,
        texts: Iterable[str],
        *,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        glossary: Mapping[str, str] | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> list[str]: ...

    def translate(
        self,
        texts: str | Iterable[str],
        *,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        glossary: Mapping[str, str] | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> str | list[str]:
        """Translates one text, or several into a list. A text may have many sentences and lines.

        The languages and the glossary's terms go before the translator's own. `progress` is called often, with the
        fraction that is done.
        """
        with self._opened().job(glossary, progress, src_lang=src_lang, tgt_lang=tgt_lang) as job:
            for text in [texts] if isinstance(texts, str | bytes) else texts:
                job.add(text)
            translations = [_text_of(given) for given in iter(job.next, None)]
        return translations[0] if isinstance(texts, str) else translations

    def stream(
        self,
        texts: Iterable[str],
        *,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        glossary: Mapping[str, str] | None = None,
        read_ahead: int | None = None,
    ) -> Generator[Translation, None, None]:
        """Yields a Translation for each text, in order. The input may be endless.

        It takes at most `read_ahead` texts that it has not yet answered: by default, enough to fill the batches. Give 1
        for an input that waits, such as a person typing.
        """
        if isinstance(texts, str):
            raise TypeError("stream takes several texts; for one, give [text]")
        if read_ahead is not None and read_ahead < 1:
            raise UsageError(f"read_ahead must be 1 or more, not {read_ahead}")
        model = self._opened()
        with model.job(glossary, None, src_lang=src_lang, tgt_lang=tgt_lang) as job:
            try:
                for text in texts:
                    job.add(text)
                    yield from _read(job, leaving=(read_ahead or model.read_ahead) - 1)
            except Exception:
                with contextlib.suppress(Error):  # a job that has failed gives its error again
                    yield from _read(job)  # the texts before a bad one are not lost
                raise
            yield from _read(job)
            job.next()  # raises if the model could not read most of the input

    def translate_document(
        self,
        content: bytes,
        format: str,
        *,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        glossary: Mapping[str, str] | None = None,
        bilingual: bool = False,
        encoding: str | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> bytes:
        """Translates the contents of a file in the format html, epub, docx, srt, vtt, markdown or po.

        The file's extension, such as ".md", serves as its format too.
        """
        if not isinstance(content, bytes):
            raise TypeError(f"a document must be the bytes of its file, not {type(content).__name__}")
        with self._opened().job(
            glossary, progress, src_lang=src_lang, tgt_lang=tgt_lang, bilingual=bilingual, encoding=encoding
        ) as job:
            job.add_document(content, format)
            given = job.next()
            assert given
            return ctypes.string_at(given.text, given.size)

    def close(self) -> None:
        """Frees the model now, and not when the translator is collected. Calls in other threads raise Error."""
        self._is_closed = True
        if self._model:
            self._model.close()

    def __enter__(self) -> "Translator":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> Mapping[str, Any]:
        return {**self.__dict__, "_model": None}

    def _opened(self) -> Model:
        if self._is_closed:
            raise Error("the translator is closed")
        if not self._model or self._model.process != os.getpid():
            self._model = open_model(**self._arguments)
        return self._model
