"""What every part is given: the program, the device, the data, and a place to work."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from tests.bench.measure import Argument
from tests.bench.setting import SMALL, Model
from tests.peers import ROOT


class Absent(Exception):
    """A part lacks its data, which is no failure."""


@dataclass(frozen=True)
class Context:
    ferry: Path
    scratch: Path
    python: str  # of the peers
    cpu: bool
    quick: bool
    t5: str | None  # a folder that holds t5-small, in place of the download cache

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @staticmethod
    def from_json(text: str) -> "Context":
        fields = json.loads(text)
        return Context(Path(fields.pop("ferry")), Path(fields.pop("scratch")), **fields)

    def shared(self, name: str) -> Path:
        path = ROOT.parent / "shared" / name
        if not path.exists():
            raise Absent(f"There is no {path}.")
        return path

    def model(self, name: str) -> Model:
        return Model(name, SMALL if self.quick else {})

    def train(self, *arguments: Argument) -> list[Argument]:
        return [self.ferry, "train", *arguments, *([] if self.cpu else ["-world_size", "1", "-gpu_ranks", "0"])]

    def translate(self, *arguments: Argument) -> list[Argument]:
        return [self.ferry, "translate", *arguments, *([] if self.cpu else ["-gpu", "0"])]
