"""Names a model or a run after its file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from offdiag.read.formats.paths import STANDARD_INPUT
from offdiag.read.logs.naming import names_of_logs


def file_names(paths: Sequence[str]) -> list[str]:
    """Each file's stem; where those are alike, as little more of the path as tells them apart."""
    if names := names_of_logs(paths):
        return names
    alike = defaultdict(list)
    for at, path in enumerate(paths):
        alike[_parts(path)[-1]].append(at)
    named: dict[int, str] = {}
    for stem, places in alike.items():
        own = _told_apart([paths[at] for at in places]) or [f"{stem} {at + 1}" for at in places]
        named.update(zip(places, own, strict=True))
    names = [named[at] for at in range(len(paths))]
    # A name that was made longer may be another file's stem.
    return names if len(set(names)) == len(names) else [f"{name} {at}" for at, name in enumerate(names, 1)]


def _told_apart(paths: Sequence[str]) -> list[str] | None:
    """For files with one stem: with the fewest folders that will do, and with their suffixes only if no folders do."""
    for with_suffix in (False, True):
        parts = [_parts(path, with_suffix=with_suffix) for path in paths]
        for depth in range(1, max(map(len, parts)) + 1):
            names = ["/".join(own[-depth:]) for own in parts]
            if len(set(names)) == len(names):
                return names
    return None


def _parts(path: str, *, with_suffix: bool = False) -> list[str]:
    """The folders and then the file, less any that are patterns."""
    file = Path("stdin" if path == STANDARD_INPUT else path)
    last = file.name if with_suffix else Path(file.name.removesuffix(".gz")).stem
    return [part for part in (*file.parent.parts, last) if "*" not in part] or ["model"]
