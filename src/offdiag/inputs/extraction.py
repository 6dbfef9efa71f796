"""Finds the class that a wordy answer names. Where there is any doubt, it finds none."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, called, quoted

WHOLE_WORDS = "words"
Extractor = Callable[[str], Label]

# Scripts without spaces, in which each character counts as a word.
_UNSPACED = "\u3400-\u9fff\u3041-\u30ff\u0e01-\u0e4e"
_LETTER = rf"[^\W_{_UNSPACED}]"
# A number with its sign and decimals, an abbreviation such as e.g., a word, or any one other character.
_TOKEN = re.compile(
    rf"(?:(?<!{_LETTER})-)?(?:(?<![^\s(:=-])\.)?[0-9]+(?:[.,][0-9]+)*(?!{_LETTER})"
    rf"|(?:[a-z]\.){{2,}}|{_LETTER}+(?:'{_LETTER}+)*|[^\s_-]"
)
_NEGATIONS = frozenset(["not", "non", "no", "never", "neither", "nor", "cannot", "hardly", "without", *"不非没无未"])
_NEGATIONS |= {"unlikely", "isnt", "wasnt", "dont", "doesnt", "cant", "wouldnt", "except"}
_NEGATING_PAIRS = frozenset(["anything but", "far from", "other than"])
# These may stand between a negation and what it denies, as in "not a very positive".
_FILLERS = frozenset(
    [
        "a",
        "an",
        "the",
        "be",
        "as",
        "at",
        "all",
        "very",
        "really",
        "so",
        "quite",
        "entirely",
        "exactly",
        "necessarily",
        "actually",
        "real",
        "likely",
        "to",
        "considered",
        "option",
        "answer",
        "choice",
        "(",
        "[",
        "*",
        '"',
        "'",
        "`",
        "是",
        "太",
    ]
)
# A negation of one of these denies the rest of its clause, as in "I don't think that this is spam".
_OPINION = re.compile(r"think|believe|say|call|consider|classify|label|sure|certain|(?:look|seem|sound|appear)s?")
_CLAUSE_ENDS = frozenset([*".,;:!?—–。", "but", "so", "because", "and", "therefore"])
_LONGEST_CLAUSE = 12
# What denies the class before it, as in "B is wrong", "Spam? No." or {"spam": false}.
_DENIAL = re.compile(
    r"""[*`'")\]]*(?: +is(?: not|n't| wrong| incorrect)\b| *[:=?][ *`'"]*(?:no|false)\b(?![ -]\w))""", re.IGNORECASE
)
# What stands before the top of a scale, as in "4.5 out of 5".
_OUT_OF = re.compile(r"(?:[0-9] ?/ ?|\bout of )\Z", re.IGNORECASE)
# A word in quotes or in bold, or a price.
_MARKED_WORD = re.compile(r""" [*`'"“‘$]+\w""")
# As in "I, as an AI, cannot" or "I, for one, think".
_ASIDE = re.compile(r", (?:as an? |for one\b|however\b|personally\b|too\b)")
# After "A", "I" or "no", these show that it is an answer, and no article, pronoun or determiner.
_AFTER_AN_ANSWER = frozenset(["is", "was", "because", "since", "as", "seems", "and", "or", "it", "the", "this", "that"])
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x", re.ASCII: "a"}


def checked_pattern(value: Any) -> str | None:
    """`extract` as plain text: WHOLE_WORDS or a regular expression."""
    if isinstance(value, bool):
        return WHOLE_WORDS if value else None
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        flags = "".join(letter for flag, letter in _FLAGS.items() if value.flags & flag)
        return f"(?{flags}){value.pattern}" if flags else value.pattern
    if not isinstance(value, str) or not value:
        raise InputError(f"{called('extract')} is {quoted(value)}. It takes {WHOLE_WORDS!r}, or a regular expression.")
    # As a command line spells True.
    if value.casefold() in (WHOLE_WORDS, "true"):
        return WHOLE_WORDS
    try:
        re.compile(value)
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{called('extract')} is {quoted(value)}, which is no regular expression: {error}.") from None
    return value


def extractor(how: str, spellings: Mapping[str, Label]) -> Extractor:
    """`spellings` maps each class's text, and its display name, to the class."""
    words = _Words(spellings)
    if how == WHOLE_WORDS:
        return words.named_in
    pattern = re.compile(how)

    # Answers differ, but what is captured from them mostly repeats.
    @lru_cache(maxsize=1 << 16)
    def class_of(text: str) -> Label:
        return spellings[text] if text in spellings else words.spelt_by(text)

    def by_pattern(answer: str) -> Label:
        captured = (text for match in pattern.finditer(answer) for text in match.groups() or [match[0]] if text)
        return _only(set(map(class_of, captured)) - {None})

    return by_pattern


def _only(found: set[Label]) -> Label:
    return next(iter(found)) if len(found) == 1 else None


def _tokens(text: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(unicodedata.normalize("NFKC", text).replace("’", "'").replace("−", "-")))


def _key(token: str) -> str:
    """Letter case does not count, and 3.0 is 3."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", token) if token[-1] == "0" else token.casefold()


class _Words:
    """The classes, as runs of tokens."""

    def __init__(self, spellings: Mapping[str, Label]) -> None:
        # Classes that differ only in their case or their hyphens share a key. Only their exact text tells them apart.
        self._spellings: dict[tuple[str, ...], dict[str, Label]] = {}
        self._lengths: dict[str, set[int]] = {}
        for text, label in spellings.items():
            if key := tuple(_key(token[0]) for token in _tokens(text)):
                self._spellings.setdefault(key, {})[text] = label
                self._lengths.setdefault(key[0], set()).add(len(key))

    def _class_of(self, key: tuple[str, ...], text: str) -> Label:
        rivals = self._spellings.get(key, {})
        return rivals.get(text, _only(set(rivals.values())))

    def spelt_by(self, text: str) -> Label:
        """The class that the whole text is, but for its case and the punctuation around it."""
        forms = (text.strip(), text.strip(" \t\r\n.,:;!*_`'\"()[]"))
        found = (self._class_of(tuple(_key(token[0]) for token in _tokens(form)), form) for form in forms)
        return next((label for label in found if label is not None), None)

    def named_in(self, answer: str) -> Label:
        found = set(self._mentions(_tokens(answer)))
        return _only(found)

    def _mentions(self, tokens: list[re.Match[str]]) -> Iterator[Label]:
        """Each class that is named; None for a mention that may not mean the class."""
        keys, past = [_key(token[0]) for token in tokens], 0
        for at in (at for at, key in enumerate(keys) if key in self._lengths):
            # The longest name wins, so "very good" does not also name "good".
            fitting = [size for size in self._lengths[keys[at]] if tuple(keys[at : at + size]) in self._spellings]
            end = min(at + max(fitting, default=0), len(keys))
            if end <= max(at, past):
                continue
            past = end
            ordinary = end == at + 1 and _may_be_ordinary_word(tokens, at)
            if ordinary and _surely_ordinary(tokens[at], self._spellings[keys[at],]):
                continue
            first, last = tokens[at], tokens[end - 1]
            denied = (
                _is_negated(keys, at) or _is_disbelieved(tokens, keys, at) or _DENIAL.match(last.string, last.end())
            )
            doubtful = ordinary or denied or _is_in_compound(first, last) or _is_top_of_scale(first)
            text = first.string[first.start() : last.end()]
            yield None if doubtful else self._class_of(tuple(keys[at:end]), text)


def _may_be_ordinary_word(tokens: list[re.Match[str]], at: int) -> bool:
    """As in "A cat", "I think" or "no doubt"."""
    word, text = tokens[at][0], tokens[at].string
    if word.casefold() not in ("a", "i", "no") or at + 1 == len(tokens):
        return False
    if word.islower() and _MARKED_WORD.match(text, tokens[at].end()):
        return True
    if word == "I" and _ASIDE.match(text, tokens[at].end()):
        return True
    following = tokens[at + 1]
    if text[tokens[at].end() : following.start()] != " " or not following[0][0].isalnum():
        return False
    starts_sentence = (
        at == 0 or not tokens[at - 1][0][-1].isalnum() or "\n" in text[tokens[at - 1].end() : tokens[at].start()]
    )
    return following[0] not in _AFTER_AN_ANSWER and (word != "A" or starts_sentence)


def _surely_ordinary(token: re.Match[str], spellings: Mapping[str, Label]) -> bool:
    """Before another word, these are the pronoun and the article, unless the class too is spelt "a".

    "A" and "no" could still be the answer.
    """
    return token[0] in ("i", "I") or (token[0] == "a" and "a" not in spellings)


def _is_negated(keys: list[str], at: int) -> bool:
    before = [key for key in keys[max(0, at - 4) : at] if key not in _FILLERS]
    if " ".join(before[-2:]) in _NEGATING_PAIRS:
        return True
    return bool(before) and (before[-1] in _NEGATIONS or before[-1].endswith("n't"))


def _is_disbelieved(tokens: list[re.Match[str]], keys: list[str], at: int) -> bool:
    """Whether a negated opinion comes earlier in the clause."""
    for back in reversed(range(max(0, at - _LONGEST_CLAUSE), at)):
        if keys[back] in _CLAUSE_ENDS or "\n" in tokens[at].string[tokens[back].end() : tokens[back + 1].start()]:
            return False
        if _OPINION.fullmatch(keys[back]) and _is_negated(keys, back):
            return True
    return False


def _is_top_of_scale(token: re.Match[str]) -> bool:
    return token[0].isdigit() and bool(_OUT_OF.search(token.string, max(0, token.start() - 8), token.start()))


def _is_in_compound(first: re.Match[str], last: re.Match[str]) -> bool:
    """As in "spam-free" or "anti-spam"."""
    before, after = first.string[max(0, first.start() - 2) : first.start()], last.string[last.end() : last.end() + 2]
    return bool(re.fullmatch(rf"{_LETTER}-", before) or re.fullmatch(rf"-{_LETTER}", after))
