import pytest

from offdiag.errors import InputError


def pairs(*rows):
    return "y_true\ty_pred\n" + "".join(f"{truth}\t{pred}\n" for truth, pred in rows)


@pytest.mark.parametrize(
    "one",
    [
        "1.0",
        "1.000000000000000000e+00",
        "+1",
        " 1 ",
        "TRUE",
        "true",
        "[1]",
        "[1.]",
        "tensor(1)",
        "1,0",
        "tensor([1])",
        "tensor(1, device='cuda:0')",
        "np.int64(1)",
        "1E+00",
        "１",
        "\x1b[32m1\x1b[m",
    ],
)
def test_spellings_of_one(read, one):
    zero = one.replace("1", "0").replace("１", "０").replace("TRUE", "FALSE").replace("true", "false")
    assert read(pairs((1, one), (0, zero), (0, one))).cells == {(1, 1): 1, (0, 0): 1, (0, 1): 1}


@pytest.mark.parametrize(
    "names", [("007", "7"), ("1.10", "1.1"), ("C", "c"), ("None", "cat"), ("NA", "?"), ("[SEP]", "a: b, (c)")]
)
def test_different_classes_stay_apart(read, names):
    one, other = names
    assert read(pairs((one, one), (one, other), (other, other))).cells == {
        (one, one): 1,
        (one, other): 1,
        (other, other): 1,
    }


def test_large_integers_keep_every_digit(read):
    assert read(pairs((2**63, 2**63 + 1), (2**63, 2**63))).cells == {(2**63, 2**63 + 1): 1, (2**63, 2**63): 1}


@pytest.mark.parametrize("odd", ["7", "007"])
def test_very_many_integer_classes(read, odd):
    cells = read(pairs(*((at, at + 1) for at in range(60_000)), (7, odd)), exclude=["3"]).cells
    assert len(cells) == 60_001
    assert cells[(7, 7) if odd == "7" else ("7", "007")] == 1


def test_composed_and_decomposed_accents_are_one_class(read):
    assert read(pairs(("caf\xe9", "cafe\u0301"))).cells == {("café", "café"): 1}


@pytest.mark.parametrize("gap", ["NA", "None", "?", "nan", "#N/A"])
def test_markers_are_missing_among_numbers(read, gap):
    content = pairs((1, 1), (0, gap), (0, 0))
    with pytest.raises(InputError, match=r"line 3 .*a missing value"):
        read(content)
    assert read(content, missing="drop").cells == {(1, 1): 1, (0, 0): 1}


def test_columns_that_match_only_without_case(read):
    content = pairs(("cat", "Cat"), ("dog", "Dog"), ("dog", "Cat"))
    with pytest.raises(InputError, match="only if letter case"):
        read(content)
    assert read(content, ignore_case=True).cells == {("cat", "cat"): 1, ("dog", "dog"): 1, ("dog", "cat"): 1}


def test_numbers_against_names_are_refused(read):
    with pytest.raises(InputError, match="share no class"):
        read(pairs(("cat", 0), ("dog", 1)))


def test_options_take_the_files_own_type(read):
    numbers = read(pairs((1, 1), (0, 1), (9, 1)), labels=["1", "0"], positive="0", ignore=["9"], names={"1": "yes"})
    options = numbers.counted.options
    assert (options.labels, options.positive, options.ignore, options.names) == (
        (1, 0),
        0,
        (9,),
        ((1, "yes"),),
    )
    assert read(pairs((1, "x"), ("x", "x")), positive=1).counted.options.positive == "1"


@pytest.mark.parametrize("cells", [("0,25", "0,5"), ("25%", "50 %"), ("2.5E-1", "5e-01"), ("[0.25]", "tensor(0.5000)")])
def test_spellings_of_scores(read, cells):
    assert read(f"y_true;proba\n0;{cells[0]}\n1;{cells[1]}\n").scores == [0.25, 0.5]


@pytest.mark.parametrize(
    "form",
    [
        "[{0}, {1}]",
        "[{0} {1}]",
        "tensor([{0}, {1}])",
        "[[{0}  {1}]]",
        "[np.float32({0}), np.float32({1})]",
        "{{'b': {1}, 'a': {0}}}",
        '{{"a": {0}, "b": {1}}}',
    ],
)
def test_all_the_scores_in_one_cell(read, form):
    content = f"label\tprobs\na\t{form.format(0.75, 0.25)}\nb\t{form.format(0.125, 0.875)}\n"
    assert read(content).scores == [[0.75, 0.25], [0.125, 0.875]]


@pytest.mark.parametrize(
    ("cell", "cause"), [("about 0.5", "should be a number"), ("1.5", r"outside \[0, 1\]"), ("", "is empty")]
)
def test_a_faulty_score_is_named_by_its_line(read, cell, cause):
    with pytest.raises(InputError, match=f"line 4 .*{cause}"):
        read(f"y_true,p\n0,0.1\n1,0.9\n1,{cell}\n", proba="p")


@pytest.mark.parametrize("cell", ["", "n/a", "NaN"])
def test_a_missing_score_is_dropped_on_request(read, cell):
    content = f"y_true,p\n0,0.25\n1,{cell}\n1,0.5\n"
    with pytest.raises(InputError, match=r"line 3 .*--missing drop"):
        read(content, proba="p")
    assert read(content, proba="p", missing="drop").scores == [0.25, 0.5]


@pytest.mark.parametrize("cell", ["-1", "inf", "", "1,234"])
def test_a_faulty_weight_cannot_hide_in_a_sum(read, cell):
    with pytest.raises(InputError, match="line 3 "):
        read(f"y_true;y_pred;w\n0;0;5000\n0;0;{cell}\n", sample_weight="w")


def test_weights_are_summed_with_their_squares(read):
    state = read("y_true,y_pred,w,k\n0,0,2,1\n0,0,3,2\n0,0,0,4\n", sample_weight="w", counts="k").counted.state
    values = {name: column.tolist() for name, column in state.table("cells", 0).values.items()}
    assert (values, state.dropped) == ({"count": [3], "weight": [8], "square": [22]}, {"weightless": 4})


@pytest.mark.parametrize(
    ("both", "first", "none"),
    [
        ("['a', 'b']", "['a']", "[]"),
        ('["b","a"]', '["a"]', "[]"),
        ("{'a', 'b'}", "{'a'}", "set()"),
        ("['a' 'b']", "('a',)", "()"),
        ("[a, b]", "[a]", "[]"),
        ("a;b", "a", ""),
        ("b|a", "a", ""),
    ],
)
def test_lists_of_labels(read, both, first, none):
    last = both.replace("a", "c")
    cells = read(
        pairs((both, first), (first, none), (last, last.replace("c", "a")), (last.replace("b", "a"), first))
    ).cells
    assert set(cells) == {tuple(map(frozenset, cell)) for cell in [("ab", "a"), ("a", ""), ("bc", "ab"), ("ac", "a")]}


def test_cells_that_may_be_lists_need_a_word(read):
    content = pairs(("a b", "a"), ("b", "a b"), ("a", "a"))
    with pytest.raises(InputError, match="--label-separator"):
        read(content)
    assert ("a b", "a") in read(content, label_separator="none").cells
    assert (frozenset("ab"), frozenset("a")) in read(content, label_separator=" ").cells
