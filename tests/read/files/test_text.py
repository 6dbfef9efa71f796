import gzip

import pytest

from offdiag.errors import InputError

ROWS = [("cat", "cat"), ("cat", "dog"), ("dog", "dog"), ("dog", "dog")]


def table(times, separator=",", end="\n", header=("y_true", "y_pred"), rows=ROWS):
    return "".join(separator.join(row) + end for row in [header, *rows * times])


def cells(times):
    return {("cat", "cat"): times, ("cat", "dog"): times, ("dog", "dog"): 2 * times}


def deep(times, line):
    """The table with a line put in after three quarters of it."""
    lines = table(times).splitlines(keepends=True)
    return "".join([*lines[: 3 * times + 1], line, *lines[3 * times + 1 :]])


# A small file goes through Python's reader, and a large one straight to DuckDB.
sizes = pytest.mark.parametrize("times", [2, 1000], ids=["small", "large"])

FORMS = {
    "plain": table,
    "tabs": lambda n: table(n, "\t"),
    "semicolons": lambda n: table(n, ";"),
    "bars": lambda n: table(n, "|"),
    "aligned with spaces": lambda n: table(n, "   "),
    "space after commas": lambda n: table(n, ", "),
    "crlf": lambda n: table(n, end="\r\n"),
    "cr": lambda n: table(n, end="\r"),
    "mixed line ends": lambda n: table(n).replace("dog\n", "dog\r\n"),
    "no last line end": lambda n: table(n)[:-1],
    "byte-order mark": lambda n: "\ufeff" + table(n),
    "utf-16": lambda n: table(n).encode("utf-16"),
    "utf-16 unmarked": lambda n: table(n).encode("utf-16-le"),
    "gzip": lambda n: gzip.compress(table(n).encode()),
    "title": lambda n: "Predictions, run 7\n\n" + table(n),
    "padded title": lambda n: "Model results,\n,\n" + table(n),
    "export details": lambda n: "Exported by,Ann\nDate,2024-01-02\n" + table(n),
    "group names": lambda n: "Label,Output\n" + table(n),
    "sep line": lambda n: "sep=;\n" + table(n, ";"),
    "code fence": lambda n: f"```csv\n{table(n)}```\n",
    "markdown": lambda n: "|" + table(n, " | ", " |\n|").replace("\n", "\n|---|:--:|\n", 1)[:-1],
    "blank lines": lambda n: deep(n, "\n") + "\n\n",
    "line of spaces": lambda n: deep(n, "   \n"),
    "bare separators inside": lambda n: deep(n, ",\n"),
    "bare separators below": lambda n: table(n) + ",\n,\n",
    "trailing separator": lambda n: table(n, end=",\n"),
    "quoted": lambda n: table(n).replace("cat", '"cat"'),
    "spaces around values": lambda n: table(n).replace("cat", " cat\xa0"),
    "header in capitals": lambda n: table(n, header=("Y_TRUE ", "Y_PRED ")),
    "line break in another column": lambda n: table(n, end=',"a\nb"\n'),
    "stray quotes in a tab file": lambda n: table(n, "\t", end='\t"so\n'),
}


@sizes
@pytest.mark.parametrize("form", FORMS)
def test_each_way_to_save_a_table_gives_the_same_counts(read, form, times):
    assert read(FORMS[form](times)).cells == cells(times)


@sizes
@pytest.mark.parametrize("line", ["cat\n", "cat,dog,dog\n", 'cat,"dog\n'])
def test_a_ragged_row_is_refused_with_its_line(read, line, times):
    with pytest.raises(InputError, match=f"Line {3 * times + 2:,} of"):
        read(deep(times, line))


@sizes
def test_a_cut_off_last_row_is_refused(read, times):
    with pytest.raises(InputError, match=f"Line {4 * times + 2:,} .* has 1 field"):
        read(table(times) + "ca")


def test_a_wider_majority_never_replaces_the_header(read):
    with pytest.raises(InputError, match=r"Line 7 .* has 3 fields"):
        read("y_true,y_pred\n" + "0,1\n" * 5 + "0,1,1\n" * 30)


def test_a_cut_off_gzip_is_refused(read):
    with pytest.raises(InputError, match="cut off"):
        read(gzip.compress(table(5000).encode())[:-20])


@sizes
def test_an_empty_cell_is_named_by_its_line_or_dropped_on_request(read, times):
    content = "A title\n\n" + deep(times, "cat,\n")
    with pytest.raises(InputError, match=f"line {3 * times + 4:,} .*'y_pred' is empty.*--missing wrong"):
        read(content)
    dropped = read(content, missing="drop")
    assert (dropped.cells, dropped.counted.state.dropped) == (cells(times), {"missing": 1})
    assert read(content, missing="wrong").cells == cells(times) | {("cat", None): 1}


@sizes
def test_rows_that_are_not_records_are_refused(read, times):
    numbers = "id,y_true,y_pred\n" + "".join(f"{at},{at % 2},1\n" for at in range(4 * times))
    with pytest.raises(InputError, match="row of totals"):
        read(numbers + "Total,4,8\n")
    with pytest.raises(InputError, match="header is probably repeated"):
        read(numbers + numbers)
    with pytest.raises(InputError, match="repeated inside the file, in another order"):
        read(numbers + numbers.replace("y_true,y_pred", "y_pred,y_true"))
    with pytest.raises(InputError, match="row of units"):
        read(numbers.replace("\n", "\n(key),(code),(code)\n", 1))


def test_an_encoding_other_than_utf8_is_named(read):
    content = "真实,预测\n" + "猫咪,猫咪\n小狗,猫咪\n小狗,小狗\n" * 5
    guessed = read(content.encode("gbk"))
    assert guessed.cells == read(content).cells == read(content.encode("gbk"), encoding="gbk").cells
    assert "gb18030, a guess" in guessed.origin
    with pytest.raises(InputError, match="not an encoding"):
        read(content.encode("gbk"), encoding="base64")


def test_an_accent_far_down_a_windows_file(read):
    result = read((table(20_000) + "café,café\n").encode("cp1252"))
    assert result.cells["café", "café"] == 1
    assert "cp1252" in result.origin


def test_a_file_without_a_header_loses_no_row(read):
    assert read("0,1\n1,1\n0,0\n", truth="1", pred="2").cells == {(0, 1): 1, (1, 1): 1, (0, 0): 1}
    assert sum(read("true,true\ntrue,false\nfalse,false\n", truth="1", pred="2").cells.values()) == 3
    with pytest.raises(InputError, match=r"1 \(such as '0'\).*--truth"):
        read("0,1\n1,1\n0,0\n")


@pytest.mark.parametrize("names", [("tench, Tinca tinca", "goldfish"), ("Cause(e1,e2)", "Cause(e2,e1)"), ("a b", "c")])
def test_one_label_a_line_is_not_split(read, names):
    one, other = names
    lines = f"{one}\n{one}\n{other}\n"
    assert read(lines, truth_file=lines).cells == {(one, one): 2, (other, other): 1}


def test_a_record_that_holds_a_known_word_is_no_header(read):
    lines = "1\tup\ta\n2\tlabel\tc\n3\tdown\tb\n4\tleft\tb\n"
    assert sum(read(lines, truth="3", pred="3", truth_file=lines).cells.values()) == 4


def test_a_blank_line_in_one_column_is_a_missing_label(read):
    with pytest.raises(InputError, match=r"line 2 of .*model.* is empty"):
        read("a\n\nb\na\n", truth_file="a\nb\nb\na\n\n")


def test_a_first_row_that_may_be_a_header_needs_a_word(read):
    lines = "species\n" + "cat\ndog\n" * 10
    with pytest.raises(InputError, match="--header or --no-header"):
        read(lines, truth_file=lines)
    assert sum(read(lines, truth_file=lines, header=True).cells.values()) == 20
    assert sum(read(lines, truth_file=lines, header=False).cells.values()) == 21


@pytest.mark.parametrize(
    "content",
    [
        ",y_true,y_pred\n0,a,a\n1,b,a\n2,b,b\n",
        '"y_true" "y_pred"\n"1" "a" "a"\n"2" "b" "a"\n"3" "b" "b"\n',
        "# y_true y_pred\na a\nb a\nb b\n",
    ],
    ids=["pandas", "R", "savetxt"],
)
def test_index_columns_and_commented_headers(read, content):
    assert read(content).cells == {("a", "a"): 1, ("b", "a"): 1, ("b", "b"): 1}


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), ("\n \n", "is empty"), ("y_true,y_pred\n", "no rows")]
)
def test_a_file_with_nothing_in_it(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("one", "other", "encodings"),
    [("猫", "狗", "gbk utf-16-be"), ("café", "thé", "cp1252 utf-16-le"), ("±§¶", "×÷¿", "utf-8-sig")],
)
def test_each_encoding_is_found(read, one, other, encodings):
    content = table(3, rows=[(one, one), (other, one)])
    for encoding in ["utf-8", "utf-16", *encodings.split()]:
        assert read(content.encode(encoding)).cells == {(one, one): 3, (other, one): 3}


def test_text_that_fails_to_decode_past_the_guess_names_the_option(read, monkeypatch):
    monkeypatch.setattr("offdiag.read.formats.text.GUESSED_FROM_BYTES", 4096)
    content = (table(20_000) + "café,café\n" + "cat,cat\n").encode("cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert read(content, encoding="cp1252").cells["café", "café"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
@pytest.mark.parametrize("size", range(1000, 1006))
def test_the_guess_is_not_misled_by_a_character_cut_in_two(read, monkeypatch, encoding, size):
    monkeypatch.setattr("offdiag.read.formats.text.GUESSED_FROM_BYTES", size)
    assert read(table(200, rows=[("猫咪", "猫咪"), ("小狗", "猫咪")]).encode(encoding)).cells["小狗", "猫咪"] == 200


@pytest.mark.parametrize("times", [1, 2, 5])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_tiny_gbk_file_is_not_taken_for_utf16(read, times, end):
    truth, pred = (f"猫{end}狗{end}" * times).encode("gbk"), (f"狗{end}狗{end}" * times).encode("gbk")
    assert read(pred, truth_file=truth).cells == {("猫", "狗"): times, ("狗", "狗"): times}


@pytest.mark.parametrize("separator", ["\t", ",", " ", "|"])
@pytest.mark.parametrize("times", [1, 1000])
def test_a_bracket_in_a_cell_never_hides_the_separator(read, separator, times):
    rows = [("Mira", "PER", "PER"), ("(", "O", "O"), ("[", "O", "LOC"), (")", "O", "O")] * times
    content = "".join(separator.join(row) + "\n" for row in rows)
    assert read(content, truth="2", pred="3").cells == {
        ("PER", "PER"): times,
        ("O", "O"): 2 * times,
        ("O", "LOC"): times,
    }


@sizes
@pytest.mark.parametrize("second", ["{'k': 3, 'metric': 'l2'}", '{"k": 3}', '12" wide'])
def test_lines_above_a_table_are_skipped_on_request(read, second, times):
    content = (
        f"Demo,kNN,TEST,0,ms,PREDICTIONS\n{second}\n0.75,12,40,2\n" + "0,0,,1,0\n1,1,,0,1\n0,1,,0,1\n1,1,,0,1\n" * times
    )
    with pytest.raises(InputError, match="--skip-lines 3"):
        read(content, truth="1", pred="2")
    assert read(content, truth="1", pred="2", skip_lines=3).cells == {(0, 0): times, (1, 1): 2 * times, (0, 1): times}


@sizes
def test_skipped_lines_keep_the_others_their_numbers(read, times):
    above = '{"run": 7}\n\n' + "cat,cat\n" * 2500
    assert read(above + table(times), skip_lines=2502).cells == cells(times)
    assert read(above.replace('"', "") + table(times), skip_lines=2502).cells == cells(times)
    with pytest.raises(InputError, match=f"line {3 * times + 2504:,} "):
        read(above + deep(times, "cat,\n"), skip_lines=2502)
    with pytest.raises(InputError, match="fewer lines"):
        read(table(times), skip_lines=10**12)


@pytest.mark.parametrize("content", ["y_true,y_pred\n0,1\n" + "0,1,1\n" * 30, "0,1\n" * 5 + "0,1,1\n" * 30])
def test_nobody_is_told_to_skip_records(read, content):
    with pytest.raises(InputError, match="has 3 fields") as refusal:
        read(content)
    assert "skip" not in str(refusal.value).partition("has 3 fields")[2]


@pytest.mark.parametrize("value", [-1, 1.5, True, "2"])
def test_skip_lines_is_a_whole_number(read, value):
    with pytest.raises(InputError, match="whole number"):
        read(table(1), skip_lines=value)


@sizes
@pytest.mark.parametrize("word", ["Total", ""])
@pytest.mark.parametrize("footnote", ["Source: run 7,,\n", ",,\n* rounded,,\nNote:,see,above\n"])
def test_totals_above_a_footnote_are_refused(read, word, footnote, times):
    rows = "id,y_true,y_pred\n" + "".join(f"r{at},{at % 4 > 0:d},1\n" for at in range(4 * times))
    with pytest.raises(InputError, match=r"above its footnote.*delete"):
        read(f"{rows}{word},{3 * times},{4 * times}\n{footnote}", missing="drop")
    assert read(rows + "Source: run 7,,\n", missing="drop").cells == {(0, 1): times, (1, 1): 3 * times}
