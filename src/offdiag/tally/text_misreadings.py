"""Refuses text labels that are one class spelt two ways, several classes joined, or free text."""

from __future__ import annotations

import re
from contextlib import suppress

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option, quoted
from offdiag.inputs.spelling import Joined, folded, is_printed_list, parts, unclear_values
from offdiag.tally.sides import Sides

FEW_CLASSES = 200
MOST_COMPOUND_NAMES = 4
# The search for wordy answers stops after so many, and then the error gives no count.
_ENOUGH_WORDY = 1_000


def check_not_free_text(sides: Sides, true: set[Label], strays: set[Label]) -> None:
    """Refuse predictions that are wordy answers. Each would become a class of its own, and pull down the averages."""
    if not strays or len(true) > FEW_CLASSES * 5:
        return
    by_words = {_words(label): label for label in true}
    longest, signs = max(map(len, by_words)), set("".join(map(str, true)))
    # With so many rows a class, the truth is unlikely to lack a real one.
    closed = sides.counts.sum() >= 10 * len(true)
    holding, wordy = {}, []
    for stray in sorted(strays, key=str):
        own = _words(stray)
        runs = {own[at : at + size] for size in range(1, longest + 1) for at in range(len(own))}
        if held := [by_words[run] for run in runs & by_words.keys()]:
            holding[stray] = held[0] if len(held) == 1 else stray
        punctuated = bool(set(re.findall(r"[:*\n\"!?`，。：]|\.(?= |$)", str(stray))) - signs)
        bracketed = own in by_words and bool(set(str(stray)) & set("()[]") - signs)
        if (held and (punctuated or bracketed or len(own) > longest + 1)) or (closed and len(own) > longest + 2):
            wordy.append(stray)
        if len(wordy) > _ENOUGH_WORDY:
            break
    if wordy or (holding and sides.far_better(holding, suspected=False)):
        examples = wordy[:2] if len(wordy) > _ENOUGH_WORDY else wordy or holding
        raise InputError(
            f"The predictions hold free text, such as {listed(examples, 2)}, and each would count as a class. "
            f"Pass {option('extract', 'words')} to find the class in each answer, or {option('unknown', 'wrong')} to "
            "count these as misses. "
            f"If they are classes, list all in {option('labels')}."
        )


def _words(label: Label) -> tuple[str, ...]:
    """Each Chinese character counts as a word."""
    return tuple(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+(?:[-+'][^\W\u4e00-\u9fff]*)*", folded(label)[:500]))


def check_not_joined(texts: set[str]) -> None:
    if all(map(is_printed_list, texts)) and any("," in text or "' '" in text or len(text) == 2 for text in texts):
        dask = "Dask makes such text of lists unless dataframe.convert-string is off."
        raise InputError(f"{unclear_values(max(texts, key=len), ',')} {dask}")
    for separator in ";|,":
        joined = Joined.among(texts, separator)
        suspects = [text for text in joined.of_classes if texts.issuperset(parts(text, separator))]
        suspects += joined.recurring if len(joined.recurring) * 2 > len(joined.texts) else []
        if suspects or joined.mostly_of_classes:
            raise unclear_values((suspects or joined.of_classes)[0], separator)
    # A few names, such as "north east", are made of other classes' names.
    if (joined := Joined.among(texts, " ")).mostly_of_classes and len(joined.of_classes) > MOST_COMPOUND_NAMES:
        raise unclear_values(joined.of_classes[0], " ")


def check_spelling(true: set[Label], said: set[Label], *, can_ignore_case: bool = True) -> list[str]:
    mend = f"Pass {option('ignore_case', True)} or mend them" if can_ignore_case else "Spell them alike"
    remedy = f"{mend}; if they are two classes, list all in {option('labels')}."
    if true <= {"0", "1", "False", "True"} and (true >= {"0", "False"} or true >= {"1", "True"}):
        raise InputError(
            f"The truth holds {listed(sorted(true, key=str))} as text. Give it, and the predictions, as numbers in "
            "every batch or as booleans in every batch."
        )
    spellings: dict[str, list[Label]] = {}
    for label in sorted(true, key=str):
        spellings.setdefault(folded(label), []).append(label)
    unsaid = {_gist(label): label for label in sorted(true - said, key=str)}
    for label in sorted(said - true, key=str):
        # Handwriting has both C and c, and a model may write a letter that the truth lacks.
        if _is_letter(label) and not true.isdisjoint(said):
            continue
        if twins := spellings.get(folded(label)):
            raise InputError(
                f"The truth holds {quoted(twins[0])} and the predictions {quoted(label)}, which match only if "
                f"letter case, form and the spaces around them are ignored. {remedy}"
            )
        if _gist(label) in unsaid:
            raise InputError(
                f"The truth has {quoted(unsaid[_gist(label)])} and the predictions {quoted(label)}. If they are one "
                f"class, spell them alike. If they are two, list all in {option('labels')}."
            )
    groups = [group for group in spellings.values() if len(group) > 1 and not all(map(_is_letter, group))]
    for group in groups:
        # Among few classes, a spelling that is never predicted is a slip.
        if len(true) <= FEW_CLASSES and not said.issuperset(group):
            raise InputError(f"The truth holds {listed(group)}, which match if case and form are ignored. {remedy}")
    return [f"{listed(group)} are separate classes, though nearly the same text." for group in groups[:1]]


def _is_letter(label: Label) -> bool:
    return len(str(label)) == 1 and str(label).isalpha()


def _gist(label: Label) -> float | str:
    """What `01` shares with `1`, and `sea lion` with `sea_lion`."""
    if re.fullmatch(r"[+-]?[\d.,]+", str(label)):
        with suppress(ValueError):
            return float(str(label).replace(",", "."))
    return re.sub(r"(?<=\w)[\s_'-]+(?=\w)", "", folded(label))
