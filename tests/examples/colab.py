"""Simulates Colab's "Run all": colab.py NOTEBOOK DRIVE [SETTING=VALUE...]. $HOME is the runtime's disk."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

notebook, drive, *settings = sys.argv[1:]
mount_point = Path.home() / "drive"


def mount(path: str) -> None:
    assert path == "/content/drive"
    mount_point.unlink(missing_ok=True)
    mount_point.symlink_to(drive)


modules: dict[str, Any] = {
    "google.colab": SimpleNamespace(drive=SimpleNamespace(mount=mount, flush_and_unmount=mount_point.unlink)),
    "IPython.display": SimpleNamespace(SVG=lambda filename: ElementTree.parse(filename).getroot().tag, display=print),
}
sys.modules.update(modules)

cells = [
    "".join(cell["source"]) for cell in json.loads(Path(notebook).read_text())["cells"] if cell["cell_type"] == "code"
]
variables: dict[str, Any] = {}
exec(cells[0], variables)
os.environ["FOLDER"] = os.environ["FOLDER"].replace("/content/drive", str(mount_point))
for name, value in (setting.split("=", 1) for setting in settings):
    assert f"{name}=" in cells[0]
    os.environ[name] = value

for cell in cells[1:]:
    if cell.startswith("%%shell\n"):
        # Unlike a line that begins with "!", this magic fails the cell, and so ends the run.
        shell = subprocess.Popen(["bash", "-c", cell.removeprefix("%%shell\n")])
        (Path.home() / "cell.pid").write_text(str(shell.pid))
        if shell.wait():
            sys.exit(1)
    else:
        exec(cell, variables)
