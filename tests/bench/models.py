"""The models that several rows translate with. Each is made once, and kept in the cache."""

from pathlib import Path

from tests.bench.against_opennmt import cached
from tests.bench.measure import Argument, ferry
from tests.bench.setting import Setting


def t5_small(setting: Setting) -> Path:
    def make(folder: Path) -> None:
        ferry("release", "-model", "hf:google-t5/t5-small", "-quantization", "int8", "-output", folder / "model.int8")

    return cached(setting, "t5-small-int8", make) / "model.int8"


def brief_tiny(setting: Setting) -> Path:
    """The preset on Multi30k's raw text, stopped early."""
    steps = 20 if setting.quick else 1300

    def make(folder: Path) -> None:
        source, target = (setting.data / f"multi30k/raw/train.{language}.gz" for language in ("en", "de"))
        data = setting.scratch / "data"
        text: list[Argument] = ["-train_src", source, "-train_tgt", target]
        ferry("preprocess", *text, "-subword_size", 8000, "-share_vocab", "-save_data", data)
        ferry("train", "-preset", "tiny", "-data", data, "-save_model", folder / "m", "-train_steps", steps, "-seed", 1)

    return cached(setting, f"tiny-raw-{steps}", make) / f"m_step_{steps}.pt"
