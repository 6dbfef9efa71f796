"""Each option, declared once. The flags, the docstrings' entries and the tables in the manual follow from this."""

from typing import Any, NamedTuple


class Flag(NamedTuple):
    metavar: str | None
    help: str
    # list[str] if the flag may be repeated. bool is a switch, and `bool | None` also has a --no- form.
    takes: Any = list[str]


class Option(NamedTuple):
    name: str
    meaning: str
    flag: Flag | None = None
    # The page of the manual that says more.
    page: str | None = None
    default: Any = None


# fmt: off
COLUMNS = (
    Option("y_true", "The true labels: one for each row, or if multilabel a set or a 0/1 row.",
           Flag("COL", "The true labels. For multilabel, several or '*_true'.")),
    Option("y_pred", "The predicted labels. Without them, predictions follow from the scores.",
           Flag("COL", "The predicted labels.")),
    Option("correct", "Whether each row is right, where nothing else is known. It replaces `y_true` and `y_pred`.",
           Flag("COL", "Only whether each row is right."), "answers.md#only-right-or-wrong"),
    Option("proba", "Probabilities: of the positive class, or a column for each class.",
           Flag("COL", "Probabilities: one column, one a class, or 'prob_*'."), "scores.md"),
    Option("logits", "Raw outputs, before softmax or sigmoid. A model has at most one kind of score.",
           Flag("COL", "Raw logits."), "scores.md"),
    Option("scores", "Scores that only rank, such as distances.",
           Flag("COL", "Scores that only rank."), "scores.md"),
    Option("confidence", "The probability of the predicted class.",
           Flag("COL", "The probability of the predicted class."), "scores.md"),
    Option("id", "Row identifiers, which also pair files. A repeat is an error, also across batches and shards.",
           Flag("COL", "Row ids. They must not repeat, and they pair the files.", str)),
    Option("by", "One column to slice the results by, or several as a mapping or a frame.",
           Flag("COL", "Slice the results by this column."), "comparing.md#slices"),
    Option("cluster", "Rows that belong together, such as one patient's. The intervals allow for that.",
           Flag("COL", "Rows that belong together, such as one patient's.", str), "comparing.md#clusters"),
    Option("run", 'The run or seed of each row, where each `id` comes once in each run; or `"stack"` or `"files"`. '
           "The intervals then cover retraining too.",
           Flag("COL", "The run or seed of each row; or stack, or files.", str), "runs.md"),
    Option("model", "The model of each row, in a long table where each `id` comes once for each model.",
           Flag("COL", "The model of each row, in a long table.", str), "comparing.md#long-tables"),
    Option("judge", "A cheap judge's label for every row. `y_true` may then be missing on most rows.",
           Flag("COL", "A cheap judge's labels, where the truth has few.", str), "judges.md"),
    Option("sample_weight", "Sampling weights. Their scale does not matter, and 0 leaves a row out.",
           Flag("COL", "Sampling weights.", str)),
    Option("counts", "How many times each row occurred. It gives the same values as weights, and narrower intervals.",
           Flag("COL", "How many rows each row stands for.", str)),
    Option("show", "Columns to show beside the rows behind a cell.",
           Flag("COL", "Show this column with the rows behind a cell."), "html.md#the-rows-behind-a-cell"),
    Option("data", "A path, a data frame, or a Spark, Dask, Polars or DuckDB source. "
           "The options with a value for each row then take column names. Columns with the usual names need none.",
           page="engines.md"),
)

SETTINGS = (
    Option("labels", "The classes and their order. A value outside them is an error.",
           Flag("A,B", "The classes, in order, or a file of them.")),
    Option("names", "Display names: a mapping, or a sequence where `labels` or the integers from 0 fix the order.",
           Flag("FILE", "Display names: a file, or 0=cat,1=dog.")),
    Option("positive", "The positive class of a binary task. "
           "It defaults to 1 or `True` where the other class is 0, `False` or -1.",
           Flag("CLASS", "The class that one column of scores speaks for.", str)),
    Option("threshold", "The cut: a score at or above it is positive. One for each label if multilabel. "
           "In a comparison, a mapping may give each model its own.",
           Flag("X", "Predict where score >= X. For multilabel, a=0.2,b=0.5.")),
    Option("ignore", "Drop the rows with these true labels. "
           "Predicting one stays an error, but it is left out of the averages. "
           "If multilabel, the marks of the truth's unknown cells, such as -1 or NaN.",
           Flag("CLASS", "Drop the rows, or cells, with this truth.")),
    Option("exclude", "Keep the rows, and only leave these classes out of the averages.",
           Flag("CLASS", "Keep the rows, but leave it out of averages.")),
    Option("missing", 'What a missing value does: `"error"`, `"drop"` or `"wrong"`. '
           "The last counts a missing prediction as a miss, in a last class `None`.",
           Flag("HOW", "Missing values: error (default), drop or wrong.", str), default="error"),
    Option("unknown", '`"wrong"` counts a prediction that is no class as a miss, in the last class `None`. '
           "The classes are `labels`, or else those of the truth.",
           Flag("HOW", "wrong: a prediction that is no class is a miss.", str), "answers.md"),
    Option("extract", 'Finds the class in a wordy answer: `True` or `"words"` by whole words, or else a pattern. '
           "An answer that names two classes, or none, is invalid.",
           Flag("HOW", "Find the class in an answer: words, or a pattern.", str), "answers.md#wordy-answers"),
    Option("task", '`"binary"`, `"multiclass"`, `"multilabel"` or `"spans"`, where the data does not show which.',
           Flag("TASK", "binary, multiclass, multilabel or spans.", str)),
    Option("scheme", 'How tags mark spans, if they do not show it: `"IOB1"`, `"IOB2"`, `"IOE1"`, `"IOE2"`, `"IOBES"` '
           'or `"BILOU"`.',
           Flag("NAME", "The scheme of the tags, such as IOB2.", str), "spans.md"),
    Option("strict", "Whether only spans with well-formed tags count. Otherwise tags are read as conlleval does.",
           Flag(None, "Count only spans with well-formed tags.", bool), "spans.md", default=False),
    Option("class_axis", "The axis that runs over the classes, in masks given as scores or one-hot.",
           Flag("N", "The classes' axis, in masks of scores or one-hot.", int), "masks.md"),
    Option("class_weight", "How much each class matters, as a mapping; 1 where not given. Adds the `_custom` average.",
           Flag("A=X", "How much each class matters."), "imbalance.md#class-weights"),
    Option("prevalence", '`"balanced"` or a mapping of shares: the results under that mix of true classes. '
           "In a binary task, one class's share is enough.",
           Flag("A=X", "Results under this mix of classes, or balanced."), "imbalance.md#prevalence"),
    Option("costs", "Adds `cost`. A matrix with the truth in rows, or `{(true, predicted): cost}`. "
           'Binary and multilabel tasks also take `{"fp": 1, "fn": 5}`.',
           Flag("A=X", "fp=1,fn=5, or 'true>predicted=5', or a JSON file.")),
    Option("metrics", "The metrics to show: names, or your own functions. A report computes any other when asked.",
           Flag("A,B", "The metrics to show. `offdiag metrics` lists them."), "metrics.md"),
    Option("interval", 'How intervals are made: `"auto"`, `"classic"`, `"bootstrap"`, or `None` for none.',
           Flag("HOW", "auto (default), classic, bootstrap or none.", str), "intervals.md", default="auto"),
    Option("level", "The intervals' level.",
           Flag("X", "The intervals' level, 0.95 by default.", float), default=0.95),
    Option("bins", "Count scores in bounded memory, in this many bins or between these edges.",
           Flag("N", "Bin the scores to bound memory: N, or LOW:HIGH:N.", str), "scores.md#bounded-memory"),
    Option("by_bins", 'Cuts `by` into periods (`"hour"`, `"day"`, `"week"`, `"month"`, `"quarter"`, `"year"`), '
           "a number of quantiles, or bins between edges. With several columns, a mapping by column.",
           Flag("HOW", "Cut --by: day, week, month..., N quantiles, or edges."), "periods.md"),
    Option("date_order", '`"dmy"`, `"mdy"` or `"ymd"`, where the dates that `by_bins` cuts do not show which.',
           Flag("ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024.", str), "periods.md#dates"),
)

READING = (
    Option("truth_file", "The file that holds the truth, if `data` does not.",
           Flag("FILE", "The truth, if it is in another file.", str), "files.md#truth-in-another-file"),
    Option("row_order", "Pair files by position, even if they have ids.",
           Flag(None, "Pair files by position, not id.", bool), default=False),
    Option("encoding", 'The encoding of a text file that is not UTF-8, such as `"gbk"`.',
           Flag("NAME", "The encoding of text that is not UTF-8.", str)),
    Option("separator", 'What parts the fields of a text file: a character, `"tab"`, `"space"` or `"none"`.',
           Flag("CHAR", "Between fields: a character, tab, space or none.", str)),
    Option("header", "Whether the first row of a text file or a sheet names the columns.",
           Flag(None, "Whether the first row names the columns.", bool | None)),
    Option("sheet", "The sheet of a workbook.",
           Flag("NAME", "The sheet of a workbook.", str)),
    Option("records", "The key that holds the rows, in a JSON file with several lists. A nested one is `outer.inner`.",
           Flag("KEY", "The list of rows in a JSON file.", str)),
    Option("skip_lines", "How many lines at the top of each text file or sheet are no part of the table.",
           Flag("N", "Lines to skip above the table.", int)),
    Option("matrix", 'Where a saved confusion matrix has the true classes, if its headings do not say: '
           '`"rows"` or `"columns"`.',
           Flag("AXIS", "A confusion matrix, with the truth in rows or columns.", str),
           "files.md#confusion-matrices"),
    Option("log_score", "The metric or scorer to read, in a log of lm-evaluation-harness or Inspect that has several.",
           Flag("NAME", "The metric or scorer of a log, such as acc_norm.", str), "logs.md"),
    Option("log_filter", "The filter to read, in a log of lm-evaluation-harness that has several.",
           Flag("NAME", "The filter of a log, such as strict-match.", str), "logs.md"),
    Option("label_separator", 'What parts the labels in one cell, or `"none"`. Also for arrays and frames.',
           Flag("CHAR", "Between the labels in one cell, or none.", str)),
    Option("ignore_case", "Take `Cat` and `cat` for one class. Also for arrays and frames.",
           Flag(None, "Take Cat and cat for one class.", bool)),
)

FITTING = (
    Option("estimator", "Any classifier that scikit-learn can clone. It is left unfitted."),
    Option("X", "The features, in any form that the estimator takes."),
    Option("y", "The true labels, or a 0/1 matrix if multilabel."),
    Option("cv", "A number of folds (stratified, not shuffled), a splitter, or pairs of row numbers.", default=5),
    Option("groups", "Rows that belong together. Folds keep each group whole, and the intervals take it as `cluster`."),
    Option("resample", '`"over"`, `"under"` or an imbalanced-learn sampler, applied to training rows only.',
           page="imbalance.md#resampling"),
    Option("params", "Arguments for `fit`. Those with a value for each row are cut to the fold."),
    Option("n_jobs", "Fits to run at once. The results do not depend on it."),
    Option("random_state", 'Seeds `"over"`, `"under"` and the subsets of a learning curve.', default=0),
    Option("progress", "Whether to show a bar. By default, only on a terminal."),
)
# fmt: on

OPTIONS = {option.name: option for option in (*COLUMNS, *SETTINGS, *READING, *FITTING)}
