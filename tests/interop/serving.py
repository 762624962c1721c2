"""The same requests to OpenNMT-py's server and to ferry's, and ferry's metrics and description before real checkers."""

import json
import shutil
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate

from tests.interop.corpus import read_lines
from tests.interop.metrics import emf_metrics, require
from tests.interop.models import TRANSFORMER_1, VARIANTS, trained
from tests.interop.programs import FERRY, NEW, OLD, Mismatch, Peer
from tests.peers import CACHE
from tests.servers import HOST, Server, ferry_server, opennmt_server

SEARCH = {"min_length": 1, "max_length": 20, "beam_size": 4, "length_penalty": "none", "alpha": 0}
SCORE_TOLERANCE = 0.002
# The requests that docs/serving.md lists as answered differently, with OpenNMT-py's status and ferry's.
DIFFERENCES: list[tuple[str, bytes | None, int, int]] = [
    ("translate", b'[{"src": "ka", "id": 7}]', 500, 404),
    ("translate", b"[]", 500, 400),
    ("translate", b'[{"id": 100}]', 500, 400),
    ("translate", b"[{", 400, 400),
    ("translate", None, 405, 405),
    ("to_cpu/7", None, 500, 404),
    ("clone_model/100", b"{}", 500, 501),
    ("absent", None, 404, 404),
]


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        keys = ours.keys() - {"review"}  # which only ferry gives
        return keys == theirs.keys() and all(agree(ours[key], theirs[key]) for key in keys)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, int | float):
        return abs(ours - theirs) <= SCORE_TOLERANCE
    return bool(ours == theirs)


def comparable(path: str, reply: Any) -> Any:
    """Leaves out the wording of errors, and a tokenizer's repetition for each side."""
    if path == "models":
        return [
            {**model, "tokenizer": model.get("tokenizer", {}).get("src", model.get("tokenizer"))} for model in reply
        ]
    return {**reply, "error": "error" in reply} if isinstance(reply, dict) else reply


def without_bare_markers(ranks: Any) -> Any:
    """3.5 ends a translation with a space where its last piece is SentencePiece's marker alone."""
    for item in (item for rank in ranks for item in rank):
        margin = item["src"][len(item["src"].rstrip()) :]
        item["tgt"] = item["tgt"].removesuffix(margin).removesuffix(" ") + margin
    return ranks


def compare(ours: Server, theirs: Server, has_pieces: bool) -> str:
    lines = read_lines("test.src")
    requests: list[tuple[str, object]] = [
        ("health", None),
        ("models", None),
        ("translate", [{"src": line, "id": 100} for line in lines]),
        ("translate", [{"src": line} for line in lines]),
        ("translate", [{"src": f" \t{lines[0]}\n", "id": 100}, {"src": ""}, {"src": lines[1], "id": 100}]),
        ("models", None),
        ("to_cpu/100", None),
        ("unload_model/0", None),
        ("unload_model/0", None),
        ("unload_model/7", None),
        ("models", None),
    ]
    for path, body in requests:
        replies = [comparable(path, server.ask_json(f"/translator/{path}", body)) for server in (ours, theirs)]
        if has_pieces and path == "translate":
            replies[1] = without_bare_markers(replies[1])
        if not agree(*replies):
            raise Mismatch(f"{path}: ferry answered\n{replies[0]}\nand OpenNMT-py\n{replies[1]}")
    for path, raw, *statuses in DIFFERENCES:
        (theirs_status, _), (status, reply) = (server.ask(f"/translator/{path}", raw) for server in (theirs, ours))
        require([theirs_status, status] == statuses, f"{path} gives {statuses}, not {theirs_status} and {status}")
        require(json.loads(reply)["status"] == "error", "ferry's errors are JSON")
    return f"{len(requests)} replies agree, and {len(DIFFERENCES)} errors are as listed"


def compare_with(peer: Peer, first: dict[str, Any], second: dict[str, Any]) -> str:
    config = Path("conf.json")
    config.write_text(json.dumps({"models_root": ".", "models": [{"id": 100, "load": True, **first}, second]}))
    as_opennmt = ("-split", "never", "-on_unreadable", "translate", "-protect", "none")
    with ferry_server("--config", config, *as_opennmt) as ours, opennmt_server(peer.release, config) as theirs:
        return f"{peer.name}: {compare(ours, theirs, 'tokenizer' in first)}"


def check_server() -> Iterator[str]:
    words = trained(OLD, TRANSFORMER_1)
    yield compare_with(
        OLD, {"model": words, "opt": {**SEARCH, "n_best": 3}}, {"models": [words], "timeout": 600, "opt": SEARCH}
    )
    pieces = {
        "model": trained(NEW, next(variant for variant in VARIANTS if variant.name == "sentencepiece")),
        "opt": {**SEARCH, "beam_size": 1},
    }
    through_pyonmttok = {"type": "pyonmttok", "mode": "none", "params": {"sp_model_path": "sentencepiece.model"}}
    yield compare_with(
        NEW,
        {**pieces, "tokenizer": {"type": "sentencepiece", "model": "sentencepiece.model"}},
        {**pieces, "tokenizer": through_pyonmttok},
    )


def is_described(description: Any, path: str, method: str, status: int, reply: bytes) -> bool:
    responses = description["paths"][path][method]["responses"]
    response = responses.get(str(status)) or responses["default"]
    response = description["components"]["responses"].get(response.get("$ref", "").split("/")[-1], response)
    if not (content := response["content"].get("application/json")):
        return True
    validator = OAS30Validator({**content["schema"], "components": description["components"]})
    return bool(validator.is_valid(json.loads(reply)))


def check_description(server: Server) -> str:
    description = yaml.safe_load(server.ask("/openapi.yaml")[1])
    validate(description)
    bodies = {"/paragraphs": b'{"text": "ka zorbly\\n\\nlo"}'}
    count = 0
    for path, item in description["paths"].items():
        for method in sorted(item.keys() & {"get", "post"}):
            body = bodies.get(path, b'[{"src": "ka lo"}]') if method == "post" else None
            status, reply = server.ask(path.replace("{id}", "0"), body)
            require(status != 405 and b"no such route" not in reply, f"{method} {path} is a route")
            require(is_described(description, path, method, status, reply), f"the reply of {path} is as described")
            count += 1
    return f"the OpenAPI description is valid, and {count} operations answer as it says"


def check_formats() -> Iterator[str]:
    promtool = shutil.which("promtool") or shutil.which("promtool", path=CACHE / "prometheus/usr/bin")
    if not promtool:
        raise Mismatch("there is no promtool on the PATH; it comes with Prometheus")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as agent:
        agent.bind((HOST, 0))
        agent.settimeout(60)
        emf = f"-metrics_format emf -metrics_every 0.2s -metrics_agent {HOST}:{agent.getsockname()[1]}"
        with ferry_server(
            "-model", trained(FERRY, TRANSFORMER_1), "-replace_unk", "-report_align", *emf.split()
        ) as server:
            yield check_description(server)
            lint = subprocess.run([promtool, "check", "metrics"], input=server.ask("/metrics")[1], capture_output=True)
            require(lint.returncode == 0, f"promtool passes, but says {lint.stderr.decode()}")
            yield "promtool check metrics passes"
            tokens = server.metrics()['ferry_tokens_total{side="target"}']
            counted = 0.0
            for _ in range(50):
                line = agent.recv(1 << 16).decode()
                counted += emf_metrics(line)["TargetTokens"]
                if counted >= tokens:
                    break
    require(counted == tokens > 0 and "LogGroupName" in json.loads(line)["_aws"], "EMF counts what /metrics does")
    yield "a stand-in for the CloudWatch agent gets EMF lines that obey the limits"
