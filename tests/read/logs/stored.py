"""The logs that the real tools wrote, and ways to copy them with changes."""

import json
import sys
from pathlib import Path

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

EXAMPLES = Path(__file__).parents[3] / "examples"
LOGS = EXAMPLES / "logs"
INSPECT = LOGS / "inspect"


def samples(task, model="weak", folder=LOGS):
    [path] = (folder / "lm_eval" / model).glob(f"samples_{task}_2*.jsonl")
    return path


def records(task, model="weak"):
    return list(map(json.loads, samples(task, model).read_text("utf-8").splitlines()))


def written(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def document(path):
    """An Inspect log in either format, as its JSON has it."""
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        members = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    return members["header.json"] | {"samples": [members[name] for name in members if name.startswith("samples/")]}


def inspect_log(path, attempts, targets=None):
    """A bare log. `attempts` has for each item its epochs, each a score or a score with an answer."""
    rows = [
        {"id": at, "epoch": epoch, "input": f"Question {at}", "target": targets[at] if targets else f"Target {at}"}
        | {"scores": {"judge": dict(zip(("value", "answer"), each if targets else [each], strict=False))}}
        for at, own in enumerate(attempts)
        for epoch, each in enumerate(own, 1)
    ]
    path.write_text(json.dumps({"status": "success", "eval": {"task": "made", "model": "m"}, "samples": rows}))
    return path


def notes(result):
    return " ".join(result.notes)
