"""`extract` finds the one class that an answer names, and never guesses."""

import re

import pytest

import offdiag as od

LETTERS, MOODS = list("ABCDEFGHIJ"), ["positive", "very positive", "negative", "not_sure"]


def found(answer, classes, extract=True, **options):
    report = od.evaluate([classes[0]], [answer], labels=classes, extract=extract, **options)
    [(_, predicted, _)] = report.confusion.cells()
    return predicted


@pytest.mark.parametrize(
    ("answer", "classes", "expected"),
    [
        ("Answer: B", LETTERS, "B"),
        ("**C**. Paris", LETTERS, "C"),
        ("(b)", LETTERS, "B"),
        ("a", LETTERS, "A"),
        ("The answer is A because it fits", LETTERS, "A"),
        ("A is correct.", LETTERS, "A"),
        ("I think it's a clear D, e.g. by elimination", LETTERS, "D"),
        ("I'd pick B. Yes, B.", LETTERS, "B"),
        ("Answer: I", LETTERS, "I"),
        ("A cat", LETTERS, None),
        ("A looks right and B does not", LETTERS, None),
        ("B or C", LETTERS, None),
        ("It is not B", LETTERS, None),
        ("BAD", LETTERS, None),
        ("Sentiment: POSITIVE!", MOODS, "positive"),
        ("It is very  positive", MOODS, "very positive"),
        ("Not sure.", MOODS, "not_sure"),
        ("This isn't really positive", MOODS, None),
        ("non-negative", MOODS, None),
        ("positively dreadful", MOODS, None),
        ("I don't think this is spam", ["spam", "ham"], None),
        ("It doesn't really look like spam", ["spam", "ham"], None),
        ("Unlikely to be spam", ["spam", "ham"], None),
        ("Anything but B", LETTERS, None),
        ("Not sure, but B", LETTERS, "B"),
        ("far from positive", MOODS, None),
        ("I, as an AI, cannot answer", [*"ABCDEFGHIJ"], None),
        ("I, because the others fail", [*"ABCDEFGHIJ"], "I"),
        ("isnt spam", ["spam", "ham"], None),
        ('{"spam": false}', ["spam", "ham"], None),
        ("Spam? No.", ["spam", "ham"], None),
        ("Spam: no sender would write this", ["spam", "ham"], "spam"),
        ("I'm not sure, but it is spam", ["spam", "ham"], "spam"),
        ("It does not look safe\nSpam", ["spam", "ham"], "spam"),
        ("A mail that does not name its sender is spam", ["spam", "ham"], "spam"),
        ("I do not think the answer is B", LETTERS, None),
        ("(B) is incorrect", LETTERS, None),
        ('That is a "trick" question', LETTERS, None),
        ("I'd give it a **B**", LETTERS, "B"),
        ("A **Paris**", LETTERS, "A"),
        ('There is no "right" answer', ["yes", "no"], None),
        ("4.5/5", list("12345"), None),
        ("0 out of 5", list("12345"), None),
        ("About .5", list("12345"), None),
        ("Well...5", list("12345"), "5"),
        ("spam-free", ["spam", "ham"], None),
        ("No, it is fine", ["yes", "no"], "no"),
        ("There is no way to tell", ["yes", "no"], None),
        ("I give it 3.", ["1", "2", "3"], "3"),
        ("3.0", ["1", "2", "3"], "3"),
        ("1.2 or so", ["1", "2", "3"], None),
        ("In 2023", ["1", "2", "3"], None),
        ("Score: -1", ["-1", "0", "1"], "-1"),
        ("It is written in C++.", ["C", "C++", "C#"], "C++"),
        ("income >50K", ["<=50K", ">50K"], ">50K"),
        ("这条评论是正面的", ["正面", "负面"], "正面"),
        ("不是正面", ["正面", "负面"], None),
        ("the letter c", ["c", "C"], "c"),
    ],
)
def test_whole_words(answer, classes, expected):
    assert found(answer, classes) == expected


@pytest.mark.parametrize(
    ("answer", "pattern", "expected"),
    [
        ("A is wrong. Answer: B", r"Answer: (\w)", "B"),
        ("Answer: b", r"Answer: (\w)", "B"),
        ("answer: B", re.compile(r"Answer: (\w)", re.IGNORECASE), "B"),
        ("Answer: B. No, Answer: C", r"Answer: (\w)", None),
        ("Answer: B. No, Answer: C", r".*Answer: (\w)", "C"),
        ("Answer: Z", r"Answer: (\w)", None),
        ("so [D]", r"\[[A-D]\]", "D"),
        ("C", r"Answer: (\w)", "C"),
    ],
)
def test_a_pattern(answer, pattern, expected):
    assert found(answer, LETTERS, pattern) == expected


def test_display_names_are_found_too():
    assert found("It is spam.", ["0", "1"], names={"0": "ham", "1": "spam"}) == "1"


@pytest.mark.parametrize("extract", ["(", "", 3])
def test_a_bad_pattern_is_refused(extract):
    with pytest.raises(od.InputError, match="extract is"):
        od.evaluate(["a"], ["a"], extract=extract)


@pytest.mark.parametrize("extract", ["True", "true", "Words"])
def test_the_command_lines_spellings_of_words_are_no_patterns(extract):
    assert found("Answer: B", LETTERS, extract) == "B"


def test_a_pattern_that_finds_nothing_gets_a_note():
    def remarked(pattern):
        report = od.evaluate(["A", "B"], ["answer: A", "answer: B"], extract=pattern)
        return any("found a class in no answer" in note for note in report.notes)

    assert remarked(r"Answer: (\w+)")
    assert not remarked(r"answer: (\w+)")
