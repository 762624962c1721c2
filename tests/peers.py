"""The programs that ferry is compared with, installed from PyPI into a cache that git ignores.

Run as a script, this installs what is missing and prints the path of the peers' Python. That Python imports torch,
ctranslate2, sacrebleu, sentencepiece, subword_nmt, safetensors, tensorboard and transformers. The two releases of
OpenNMT-py lie beside it, each in a folder of its own, since both are the package `onmt`.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("FERRY_CACHE") or ROOT / ".cache").absolute()
PYTHON = CACHE / "peers" / "bin" / "python"

PACKAGES = (
    "torch==2.10.0",
    "ctranslate2==4.8.1",
    "sacrebleu==2.6.0",
    "openapi-spec-validator",
    "safetensors",
    "sentencepiece",
    "subword-nmt",
    "tensorboard",
    "transformers==5.27.1",
    # Clients of LibreTranslate.
    "deep-translator==1.11.4",
    "libretranslatepy==2.1.4",
    "transpolibre==0.8.15",
    # What OpenNMT-py imports. Its own pins would ask for two other releases of torch.
    "configargparse",
    "fasttext-wheel",
    "flask",
    "pyahocorasick",
    "pyonmttok",
    "pyyaml",
    "rapidfuzz",
    "requests",
    "six",
    "spacy",
    "tqdm",
    "waitress",
)


@dataclass(frozen=True)
class OpenNMT:
    version: str
    private_packages: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return CACHE / f"opennmt-{self.version}"

    def command(self, program: str) -> list[str]:
        """The command line of onmt_PROGRAM, such as "train", to be run in environment()."""
        return [str(PYTHON), "-m", f"onmt.bin.{program}"]

    def environment(self) -> dict[str, str]:
        # Both releases pickle their own classes, which torch has refused to load by default since 2.6.
        return {
            **os.environ,
            "PYTHONPATH": str(self.folder),
            "PYTHONWARNINGS": "ignore",
            "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",
        }


OPENNMT_1 = OpenNMT("1.2.0", ("torchtext==0.4.0",))
OPENNMT_3 = OpenNMT("3.5.1")


def pip_install(*arguments: str) -> None:
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, check=True, stdout=sys.stderr)


def install() -> None:
    if not PYTHON.with_name("pip").exists():
        print(f"Installing the peers in {CACHE}; they take about 8 GB.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", str(CACHE / "peers")], check=True)
    pip_install(*PACKAGES)
    for peer in (OPENNMT_1, OPENNMT_3):
        if not peer.folder.exists():
            partial = CACHE / f"{peer.folder.name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            pip_install("--no-deps", "--target", str(partial), f"OpenNMT-py=={peer.version}", *peer.private_packages)
            partial.rename(peer.folder)


if __name__ == "__main__":
    try:
        install()
    except subprocess.CalledProcessError:
        sys.exit("The peers could not be installed; the cause is above.")
    print(PYTHON)
