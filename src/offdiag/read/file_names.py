"""Names a model or a run after its file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from offdiag.read.formats.paths import STANDARD_INPUT
from offdiag.read.logs.naming import names_of_logs


def file_names(paths: Sequence[str]) -> list[str]:
    """Each file's stem; where those are alike, as little more of the path as tells them apart."""
    if names := names_of_logs(paths):
        return names
    files = [Path("stdin" if path == STANDARD_INPUT else path.removesuffix(".gz")) for path in paths]
    bare = [[part for part in (*file.parent.parts, file.stem) if "*" not in part] or ["model"] for file in files]
    choices = [["/".join(parts[-depth:]) for parts in bare] for depth in (1, 2, 3)] + [list(paths)]
    distinct = next((names for names in choices if len(set(names)) == len(names)), None)
    uses = Counter(choices[0])
    return distinct or [name if uses[name] == 1 else f"{name} {at}" for at, name in enumerate(choices[0], 1)]
