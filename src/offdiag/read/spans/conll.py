"""A CoNLL file: a token and its tags on each line, and a blank line after each sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

from offdiag.errors import InputError, option, quoted
from offdiag.inputs.spans.tag_names import is_number, split_tag
from offdiag.read.formats.text import TextFile
from offdiag.read.names import parse_name

# These first fields mark a break between documents or sentences, and are no tokens.
_BREAKS = ("-DOCSTART-", "-X-")
_SETTING = re.compile(r"#\s*[\w.]+ = ")
# CoNLL-U Plus names its columns in this setting.
_COMMENT_START = re.compile(r"^#+\s*(global\.columns = )?")
_LINES_LOOKED_AT = 20
# More lines than this with no blank one are likelier a table than a sentence.
_LONGEST_LONE_SENTENCE = 500


@dataclass(frozen=True)
class Conll:
    name: str
    # Empty unless the first line names the columns.
    header: list[str]
    columns: list[list[str]]
    # Each token's line in the file, and the token at which each sentence begins.
    lines: list[int]
    starts: list[int]

    def place(self, token: int) -> str:
        return f"line {self.lines[token]:,} of {self.name}"


def is_tag(field: str) -> bool:
    return bool(split_tag(field)) or is_number(field)


def _by_spaces(line: str) -> list[str]:
    """Only at spaces and tabs, since a token may be some other blank, such as a no-break space."""
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _by_tabs(line: str) -> list[str]:
    return [field.strip(" ") for field in line.split("\t")]


def _stripped(text: TextFile) -> Iterator[tuple[int, str]]:
    with closing(text.lines()) as lines:
        yield from ((number, line.rstrip(" \t\n\x1a")) for number, line in enumerate(lines, 1))


def _first_lines(text: TextFile) -> list[str]:
    """Those that are surely no comments."""
    filled = (line for _, line in _stripped(text) if line and not line.startswith(("#", *_BREAKS)))
    return list(islice(filled, _LINES_LOOKED_AT))


def looks_like_conll(text: TextFile) -> bool:
    """Whether its lines end in tags. Below a header, only blank lines tell it from any other table."""
    lines = _first_lines(text)
    if not lines:
        return False
    if is_tag(_by_spaces(lines[0])[-1]):
        return True
    if len(lines) < 2 or not is_tag(_by_spaces(lines[1])[-1]) or _holds_sentences(lines):
        return False
    filled = "".join("x" if line else " " for _, line in islice(_stripped(text), _LONGEST_LONE_SENTENCE))
    return "xx x" in re.sub(" +", " ", filled)


def _holds_sentences(lines: list[str]) -> bool:
    """Whether these are a table's rows, with all the tags of a sentence in one cell."""
    return any(len(cell.split()) > 1 and all(map(split_tag, cell.split())) for cell in re.split("[\t,;]", lines[1])[1:])


def read_conll(text: TextFile) -> Conll:
    first, *others = _first_lines(text)
    header = [] if is_tag(_by_spaces(first)[-1]) else [first]
    example = others[0] if header else first
    # Between tabs, a token may hold a space.
    split = _by_tabs if "\t" in example and not any(" " in field for field in _by_tabs(example)[1:]) else _by_spaces
    width = len(split(example))
    rows: list[list[str]] = []
    lines, starts, in_sentence, awaits_header = [], [], False, bool(header)
    for number, line in _stripped(text):
        fields = split(line)
        if not line or (line.startswith(_BREAKS) and _by_spaces(line)[0] in _BREAKS):
            in_sentence = False
            continue
        if len(fields) != width and split is _by_tabs:
            fields = _by_spaces(line)
        # "#" is also a token, as is a hashtag.
        if line[0] == "#" and not in_sentence and _is_comment(line, fields, width):
            continue
        if awaits_header:
            awaits_header = False
            continue
        if len(fields) != width:
            raise InputError(
                f"Line {number:,} of {text.name} has {len(fields)} fields, where the first token's has {width}: "
                f"{quoted(line)}. Every token needs all its columns. If a token holds a space, put tabs between them."
            )
        if not in_sentence:
            starts.append(len(rows))
            in_sentence = True
        rows.append(fields)
        lines.append(number)
    if len(starts) == 1 and in_sentence and len(rows) > _LONGEST_LONE_SENTENCE:
        raise InputError(
            f"{text.name} has {len(rows):,} tokens and no blank line, so it does not show where a sentence ends. Put "
            f"one after each sentence, or name a column of sentences with {option('cluster')}."
        )
    flat = list(chain.from_iterable(rows))
    names = split(first) if header else _commented_header(text, width)
    if header and len(names) != width:
        raise InputError(
            f"The first line of {text.name}, {quoted(first)}, neither ends in a tag nor names the {width} columns. "
            f"If it is a title, pass {option('skip_lines')}."
        )
    return Conll(text.name, names, [flat[at::width] for at in range(width)], lines, starts)


def _commented_header(text: TextFile, width: int) -> list[str]:
    """The names in a first line such as `# token pred gold`. Passing over it could swap the two sides."""
    first = next(line for _, line in _stripped(text) if line)
    names = _by_spaces(_COMMENT_START.sub("", first)) if first.startswith("#") else []
    if len(names) != width:
        return []
    roles = [parse_name(name).role for name in names]
    names_both = "pred" in roles and ("truth" in roles or "label" in roles)
    return names if names_both or (width > 2 and roles[-1] == "truth") else []


def _is_comment(line: str, fields: list[str], width: int) -> bool:
    """Of a line that starts with "#", between sentences."""
    if _SETTING.match(line):
        return True
    # A line that ends in a tag and lacks a field is a damaged token, which must not vanish.
    return not (split_tag(fields[-1]) or (len(fields) == width and is_number(fields[-1])))
