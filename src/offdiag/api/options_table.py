"""Each option, declared once. The flags, the docstrings' entries and the tables in the manual follow from this."""

from typing import Any, NamedTuple


class Flag(NamedTuple):
    metavar: str | None
    help: str
    # list[str] if the flag may be repeated. bool is a switch, and `bool | None` also has a --no- form.
    takes: Any = list[str]


class Option(NamedTuple):
    name: str
    # Whole sentences, which stand alone in a table's row and in a docstring.
    meaning: str
    flag: Flag | None = None
    # The page of the manual that says more.
    page: str | None = None
    default: Any = None


# fmt: off
COLUMNS = (
    Option("y_true", "Give the true label of each row. In a multilabel task, give a set of labels or a row of 0s and "
           "1s.",
           Flag("COL", "The true labels. For multilabel, several or '*_true'.")),
    Option("y_pred", "Give the label that the model predicted for each row. If you leave it out, the predictions are "
           "made from the scores.",
           Flag("COL", "The predicted labels.")),
    Option("correct", "If you know only whether each row is right, give that in place of `y_true` and `y_pred`.",
           Flag("COL", "Only whether each row is right."), "answers.md#only-right-or-wrong"),
    Option("proba", "Give the probability of the positive class, or a column of probabilities for each class.",
           Flag("COL", "Probabilities: one column, one a class, or 'prob_*'."), "scores.md"),
    Option("logits", "Give the model's raw outputs, before softmax or sigmoid. A model can have only one kind of "
           "score.",
           Flag("COL", "Raw logits."), "scores.md"),
    Option("scores", "Give numbers that put the rows in order but are not probabilities, such as distances from a "
           "boundary.",
           Flag("COL", "Scores that only rank."), "scores.md"),
    Option("confidence", "Give the probability of the predicted class.",
           Flag("COL", "The probability of the predicted class."), "scores.md"),
    Option("id", "Give a value that identifies each row. Files are paired by it. A repeated id is an error, even in "
           "another batch or file.",
           Flag("COL", "Row ids. They must not repeat, and they pair the files.", str)),
    Option("by", "Give a column, such as the language, to get results for each of its values. For several columns, "
           "give a mapping or a frame.",
           Flag("COL", "Slice the results by this column."), "comparing.md#slices"),
    Option("cluster", "Give the same value to rows that belong together, such as the rows of one patient. The "
           "intervals then allow for that.",
           Flag("COL", "Rows that belong together, such as one patient's.", str), "comparing.md#clusters"),
    Option("run", "Give the run or seed of each row, and the intervals also allow for retraining. Each `id` must "
           'occur once in each run. If the runs lie side by side, pass `"stack"`. If each run has a file, pass '
           '`"files"`.',
           Flag("COL", "The run or seed of each row; or stack, or files.", str), "runs.md"),
    Option("model", "If one table holds the rows of several models, give the model of each row. Each `id` must occur "
           "once for each model.",
           Flag("COL", "The model of each row, in a long table.", str), "comparing.md#long-tables"),
    Option("judge", "Give the label that a cheap judge chose for each row. `y_true` may then be missing on most "
           "rows.",
           Flag("COL", "A cheap judge's labels, where the truth has few.", str), "judges.md"),
    Option("sample_weight", "Give each row a weight, which says how much it counts. Only the ratios of the weights "
           "matter, and a weight of 0 leaves a row out.",
           Flag("COL", "Sampling weights.", str)),
    Option("counts", "Give the number of times that each row occurred. The metrics are the same as with weights, but "
           "the intervals are those of that many rows.",
           Flag("COL", "How many rows each row stands for.", str)),
    Option("show", "Give the columns that you want to see wherever single rows are listed, such as the text.",
           Flag("COL", "Show this column with the rows behind a cell."), "html.md#the-rows-behind-a-cell"),
    Option("data", "Give a path, a data frame, or a source from Spark, Dask, Polars or DuckDB. The options that have "
           "a value for each row then take the names of columns. You need not name columns that have the usual "
           "names.",
           page="engines.md"),
)

SETTINGS = (
    Option("labels", "List the classes, in the order that you want. Any other label in the data is then an error.",
           Flag("A,B", "The classes, in order, or a file of them.")),
    Option("names", "Give the names to display for the classes, as a mapping from each label. A list works too if "
           "you give `labels`, or if the classes are 0, 1, 2 and so on.",
           Flag("FILE", "Display names: a file, or 0=cat,1=dog.")),
    Option("positive", "Name the positive class of a binary task. The default is 1 or `True`, if the other class is "
           "0, `False` or -1.",
           Flag("CLASS", "The class that one column of scores speaks for.", str)),
    Option("threshold", "A score at or above this number is predicted as positive. In a multilabel task, you can "
           "give one for each label. In a comparison, a mapping can give each model its own.",
           Flag("X", "Predict where score >= X. For multilabel, a=0.2,b=0.5.")),
    Option("ignore", "Rows with these true labels are left out. If the model predicts such a label for another row, "
           "that counts as a mistake, but the label is in no average. In a multilabel task, give the values that "
           "mark unknown cells of the truth, such as -1 or NaN.",
           Flag("CLASS", "Drop the rows, or cells, with this truth.")),
    Option("exclude", "These classes are left out of the averages, but their rows are kept.",
           Flag("CLASS", "Keep the rows, but leave it out of averages.")),
    Option("missing", 'With `"error"`, a missing value is refused. With `"drop"`, its row is left out. With '
           '`"wrong"`, a missing prediction counts as a mistake, in a last class called `None`.',
           Flag("HOW", "Missing values: error (default), drop or wrong.", str), default="error"),
    Option("unknown", 'With `"wrong"`, a prediction that is not one of the classes counts as a mistake, in a last '
           "class called `None`. The classes are those in `labels`, or else those in the truth.",
           Flag("HOW", "wrong: a prediction that is no class is a miss.", str), "answers.md"),
    Option("extract", 'Pass `"words"` or `True` to find the class among the words of a longer answer, or pass a '
           "regular expression that finds it. An answer that names two classes, or none, is invalid.",
           Flag("HOW", "Find the class in an answer: words, or a pattern.", str), "answers.md#wordy-answers"),
    Option("task", 'If the data does not show the task, pass `"binary"`, `"multiclass"`, `"multilabel"` or '
           '`"spans"`.',
           Flag("TASK", "binary, multiclass, multilabel or spans.", str)),
    Option("scheme", 'If the tags do not show how they mark spans, pass `"IOB1"`, `"IOB2"`, `"IOE1"`, `"IOE2"`, '
           '`"IOBES"` or `"BILOU"`.',
           Flag("NAME", "The scheme of the tags, such as IOB2.", str), "spans.md"),
    Option("strict", "With `True`, a span counts only if its tags are well formed. Otherwise tags are read as the "
           "conlleval script reads them.",
           Flag(None, "Count only spans with well-formed tags.", bool), "spans.md", default=False),
    Option("class_axis", "If masks are given as scores or are one-hot, say which axis holds the classes.",
           Flag("N", "The classes' axis, in masks of scores or one-hot.", int), "masks.md"),
    Option("class_weight", "Give a mapping that says how much each class matters in the `_custom` average. A class "
           "that you leave out has the weight 1.",
           Flag("A=X", "How much each class matters."), "imbalance.md#class-weights"),
    Option("prevalence", "Give a mapping from each class to its share, to get the results for that mix of true "
           'classes. `"balanced"` makes the shares equal. In a binary task, the share of one class is enough.',
           Flag("A=X", "Results under this mix of classes, or balanced."), "imbalance.md#prevalence"),
    Option("costs", "Give the cost of each kind of mistake, to get the metric `cost`. Pass `{(true, predicted): "
           'cost}`, or a matrix with the true classes in its rows. Binary and multilabel tasks also take `{"fp": 1, '
           '"fn": 5}`.',
           Flag("A=X", "fp=1,fn=5, or 'true>predicted=5', or a JSON file.")),
    Option("metrics", "List the metrics to show, by name or as your own functions. A report still computes any other "
           "metric when you ask for it.",
           Flag("A,B", "The metrics to show. `offdiag metrics` lists them."), "metrics.md"),
    Option("interval", 'Choose how intervals are made: `"auto"`, `"classic"` or `"bootstrap"`. With `None`, there '
           "are no intervals.",
           Flag("HOW", "auto (default), classic, bootstrap or none.", str), "intervals.md", default="auto"),
    Option("level", "Set the confidence level of the intervals. A higher level gives wider intervals.",
           Flag("X", "The intervals' level, 0.95 by default.", float), default=0.95),
    Option("bins", "To limit the memory that scores use, give the number of ranges to count them in, or the edges of "
           "those ranges.",
           Flag("N", "Bin the scores to bound memory: N, or LOW:HIGH:N.", str), "scores.md#bounded-memory"),
    Option("by_bins", 'Pass `"hour"`, `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"` to cut the dates in `by` '
           "into periods. A number cuts `by` into that many quantiles, and a list cuts it at those edges. For "
           "several columns, give a mapping from each column.",
           Flag("HOW", "Cut --by: day, week, month..., N quantiles, or edges."), "periods.md"),
    Option("date_order", "If the dates that `by_bins` cuts do not show the order of day, month and year, pass "
           '`"dmy"`, `"mdy"` or `"ymd"`.',
           Flag("ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024.", str), "periods.md#dates"),
)

READING = (
    Option("truth_file", "If the true labels are not in `data`, give the file that holds them.",
           Flag("FILE", "The truth, if it is in another file.", str), "files.md#truth-in-another-file"),
    Option("row_order", "With `True`, the rows of two files are paired by position, even if they have ids.",
           Flag(None, "Pair files by position, not id.", bool), default=False),
    Option("encoding", 'If a text file is not in UTF-8, give its encoding, such as `"gbk"`.',
           Flag("NAME", "The encoding of text that is not UTF-8.", str)),
    Option("separator", 'Give the character between the fields of a text file, or `"tab"`, `"space"` or `"none"`.',
           Flag("CHAR", "Between fields: a character, tab, space or none.", str)),
    Option("header", "Pass `True` if the first row of a text file or a sheet names the columns, and `False` if it "
           "does not.",
           Flag(None, "Whether the first row names the columns.", bool | None)),
    Option("sheet", "Name the sheet of a workbook to read.",
           Flag("NAME", "The sheet of a workbook.", str)),
    Option("records", "If a JSON file has several lists, give the key of the one that holds the rows. Write a nested "
           "key as `outer.inner`.",
           Flag("KEY", "The list of rows in a JSON file.", str)),
    Option("skip_lines", "Give the number of lines to skip at the top of each text file or sheet.",
           Flag("N", "Lines to skip above the table.", int)),
    Option("matrix", "If the headings of a saved confusion matrix do not say where the true classes are, pass "
           '`"rows"` or `"columns"`.',
           Flag("AXIS", "A confusion matrix, with the truth in rows or columns.", str), "files.md#confusion-matrices"),
    Option("log_score", "If a log of lm-evaluation-harness or Inspect has several metrics or scorers, name the one "
           "to read.",
           Flag("NAME", "The metric or scorer of a log, such as acc_norm.", str), "logs.md"),
    Option("log_filter", "If a log of lm-evaluation-harness has several filters, name the one to read.",
           Flag("NAME", "The filter of a log, such as strict-match.", str), "logs.md"),
    Option("label_separator", 'Give the character between the labels in one cell, or `"none"` to keep each cell '
           "whole. It also works on arrays and frames.",
           Flag("CHAR", "Between the labels in one cell, or none.", str)),
    Option("ignore_case", "With `True`, `Cat` and `cat` are one class. It also works on arrays and frames.",
           Flag(None, "Take Cat and cat for one class.", bool)),
)

FITTING = (
    Option("estimator", "Give any classifier that scikit-learn can clone. Only copies of it are fitted."),
    Option("X", "Give the features, in any form that the estimator takes."),
    Option("y", "Give the true labels. In a multilabel task, give a matrix of 0s and 1s."),
    Option("cv", "Give a number of folds, a scikit-learn splitter, or pairs of training and validation row numbers. "
           "With a number, the folds are stratified and not shuffled.",
           default=5),
    Option("groups", "Give the same value to rows that belong together. A group is never split between folds, and "
           "the intervals treat it as a `cluster`."),
    Option("resample", 'Pass `"over"`, `"under"` or an imbalanced-learn sampler to change the mix of classes in the '
           "training rows only.",
           page="imbalance.md#resampling"),
    Option("params", "Give the arguments for the estimator's `fit`. If one has a value for each row, each fit gets "
           "the values of its own rows."),
    Option("n_jobs", "Give the number of fits to run at once. The results do not depend on it."),
    Option("random_state", 'Give the seed for `"over"`, `"under"` and the subsets of a learning curve.',
           default=0),
    Option("progress", "Pass `True` or `False` to show or hide a progress bar. By default, it is shown only in a "
           "terminal."),
)
# fmt: on

OPTIONS = {option.name: option for option in (*COLUMNS, *SETTINGS, *READING, *FITTING)}
