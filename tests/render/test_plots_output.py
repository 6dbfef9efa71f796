"""Plots as figures and files: they fit, leave Matplotlib alone, keep text as text and refuse bad options."""

from itertools import pairwise
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import font_manager, pyplot

import offdiag as od
from offdiag.render import plots
from offdiag.render.plots import comparison, report, threshold

RNG = np.random.default_rng(0)
HOSTILE = ["$5 to $10", r"$\frac{$", "<script>alert(1)</script>", "]]>--><a&b", "_hidden", "red\x1b[31m\nline"]
AS_SHOWN = [*HOSTILE[:-1], r"red\x1b[31m\nline"]
HIT = RNG.random(300) < 0.4
SCORE = 0.3 * HIT + 0.7 * RNG.random(300)


def scored(labels, **options):
    rng = np.random.default_rng(1)
    truth = np.arange(300) % len(labels)
    logits = rng.normal(size=(300, len(labels))) + np.eye(len(labels))[truth]
    rows = [labels[at] for at in truth]
    return od.evaluate(rows, logits=logits, labels=labels, by=rows[::-1], **options)


def compared():
    return od.compare(HIT, proba={"old": SCORE, "_$new$": SCORE**2, "猫": SCORE**0.5}, by=np.arange(300) % 3)


REPORT_KINDS = [kind for kind in report.KINDS if kind not in ("periods", "runs")]
STACK = np.array([SCORE, SCORE**2, SCORE**0.5])
RESULTS = {
    "report": (lambda: scored([f"a rather long name of a class, number {n}" for n in range(3)]), REPORT_KINDS),
    "periods": (
        lambda: od.evaluate(HIT, proba=SCORE, by=np.datetime64("2030-01-01") + np.arange(300), by_bins="month"),
        ["periods"],
    ),
    "comparison": (compared, [kind for kind in comparison.KINDS if kind != "runs"]),
    "runs": (lambda: od.evaluate(HIT, proba=STACK, run="stack"), ["runs"]),
    "compared runs": (lambda: od.compare(HIT, proba={"a": STACK, "b": STACK[:2]}, run="stack"), ["runs"]),
    "threshold": (lambda: od.choose_threshold(HIT, proba=SCORE), threshold.KINDS),
}


@pytest.fixture(autouse=True)
def _no_display():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def svg_texts(result, kind):
    root = ElementTree.fromstring(plots.image(result, kind, "svg"))
    assert not [node for node in root.iter() if node.tag.rpartition("}")[2] in ("script", "a")]
    return ["".join(node.itertext()) for node in root.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.filterwarnings("ignore:No installed font")
@pytest.mark.parametrize(("view", "kind"), [(view, kind) for view, (_, kinds) in RESULTS.items() for kind in kinds])
def test_every_plot_fits_its_figure_and_leaves_the_settings_alone(view, kind):
    before = dict(mpl.rcParams)
    ax = RESULTS[view][0]().plot(kind)
    ax.figure.canvas.draw()
    for box in (ax.get_tightbbox(), ax.title.get_window_extent()):
        assert all(ax.figure.bbox.contains(*corner) for corner in box.corners())
    assert all((ax.get_title(), ax.get_xlabel()))
    assert pyplot.get_fignums() == [ax.figure.number]
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize("size", [19, 40, 100, 400])
def test_class_names_never_overlap(size):
    ax = od.evaluate(np.arange(size) + 100, np.roll(np.arange(size), 1) + 100).plot()
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert len(labels) == size or (size > 100 and len(labels) > 30)
        if labels[0].get_rotation() != 45:
            assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels))


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_files_repeat_exactly_and_leave_nothing_behind(tmp_path, suffix, start):
    result, before = od.evaluate(HIT, proba=SCORE), dict(mpl.rcParams)
    result.save(tmp_path / f"plot.{suffix}", kind="confusion", normalize="true")
    saved = (tmp_path / f"plot.{suffix}").read_bytes()
    assert saved.startswith(start)
    assert saved == plots.image(result, None, suffix, normalize="true") != plots.image(result, None, suffix)
    assert (pyplot.get_fignums(), dict(mpl.rcParams)) == ([], before)


@pytest.mark.parametrize("kind", ["confusion", "confusions", "outcomes", "classes", "slices", "roc", "threshold"])
def test_hostile_labels_stay_text_in_svg(kind):
    texts = svg_texts(scored(HOSTILE), kind)
    assert [label for label in AS_SHOWN if not any(label in text for text in texts)] == []


def test_hostile_model_names_stay_text_in_svg():
    texts = svg_texts(od.compare(HIT, proba=dict.fromkeys(HOSTILE, SCORE)), "metrics")
    assert {f"Each model minus {AS_SHOWN[0]}", *AS_SHOWN[1:]} <= set(texts)


def test_long_names_that_differ_only_in_the_middle_stay_distinct():
    labels = [f"{'x' * 50}{n}{'x' * 50}" for n in range(3)]
    assert len({tick.get_text() for tick in od.evaluate(labels, labels).plot().get_yticklabels()}) == 3


def test_the_users_layout_settings_do_not_upset_a_new_figure():
    result = od.evaluate(HIT, proba=SCORE)
    plain = result.plot().get_position().bounds
    with mpl.rc_context({"figure.constrained_layout.use": True}):
        assert result.plot().get_position().bounds == plain


@pytest.mark.filterwarnings("ignore:No installed font")
def test_the_users_own_title_stays_clear_of_the_notes():
    ax = compared().plot()
    title = ax.set_title("Release candidate")
    ax.figure.canvas.draw()
    assert not any(title.get_window_extent().overlaps(text.get_window_extent()) for text in ax.texts)


def test_the_users_own_text_keeps_its_maths():
    ax = pyplot.figure().add_subplot()
    note = ax.text(0, 0, r"$\alpha$")
    od.evaluate(HOSTILE, HOSTILE).plot(ax=ax)
    assert note.get_parse_math()
    assert len(ax.figure.axes) == 1


@pytest.mark.parametrize("format", ["png", "pdf", "svg"])
def test_cjk_labels_use_an_installed_font(format):
    if not any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        pytest.skip("no CJK font is installed")
    # Matplotlib warns of each glyph that it lacks, and warnings are errors.
    one, other = (od.evaluate([word, "고양이", "ねこ"], [word, "고양이", "ねこ"]) for word in "猫狗")
    assert plots.image(one, None, format) != plots.image(other, None, format)


def test_without_a_cjk_font_one_message_says_what_to_install(monkeypatch):
    bundled = [font for font in font_manager.fontManager.ttflist if font.fname.startswith(mpl.get_data_path())]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    with pytest.warns(UserWarning, match="fonts-noto-cjk") as caught:
        texts = svg_texts(od.evaluate(["猫", "狗", "고양이"], ["猫", "狗", "狗"]), None)
    assert len(caught) == 1
    assert {r"\u732b", r"\u72d7"} <= set(texts)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("heatmap", {}, "no plot 'heatmap'. The plots are 'confusion', .*'coverage'"),
        (None, {"normalise": "true"}, "no option 'normalise'. Its options are 'normalize', 'errors_only'"),
        ("coverage", {"bins": 3}, "It has none"),
        (None, {"normalize": True}, "must be one of None, 'true', 'pred', 'all'"),
        (None, {"errors_only": "no"}, "must be one of True, False"),
        (None, {"most": 0}, "from 1 to 2,000"),
        (None, {"labels": ["a"], "most": 2}, "Give one of them"),
        (None, {"labels": ["z"]}, "no class 'z'"),
        (None, {"ax": np.array([1, 2])}, "one Matplotlib Axes"),
        ("classes", {"metrics": "accuracy"}, "one number for all classes"),
        ("threshold", {"metrics": "f1"}, "label='a'"),
        ("threshold", {"metrics": "log_loss", "label": "a"}, "does not depend on the threshold"),
        ("threshold", {"metrics": "f1_macro", "label": "a"}, "no value for one class"),
    ],
)
def test_bad_options_are_refused_and_leave_no_figure(kind, options, message):
    with pytest.raises(od.InputError, match=message):
        scored(["a", "b", "c"]).plot(kind, **options)
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [("roc", "proba="), ("pr", "proba="), ("threshold", "proba="), ("reliability", "proba="), ("slices", "by=")],
)
def test_a_plot_that_the_data_cannot_give_names_the_remedy(kind, remedy):
    with pytest.raises(od.InputError, match=remedy):
        od.evaluate(HIT, SCORE > 0.5).plot(kind)


def test_scores_that_only_rank_default_to_the_roc_curve():
    result = od.evaluate(HIT, scores=SCORE)
    assert result.plot().get_title() == "ROC curve"
    with pytest.raises(od.InputError, match="threshold="):
        result.plot("confusion")
