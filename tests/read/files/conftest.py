from collections import Counter
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

from offdiag.errors import options_as_flags
from offdiag.inputs.batch import ONLY_MODEL, SCORE_KINDS, Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.read import Counted, Reading, count_rows
from offdiag.read.formats.paths import PathsByModel
from offdiag.tally.misreadings import check_classes


@dataclass
class Read:
    counted: Counted

    @property
    def origin(self):
        return self.counted.origin

    @property
    def notes(self):
        return " ".join(self.counted.notes)

    @property
    def model(self):
        return self.counted.state.layout.models[0]

    @property
    def cells(self):
        """{(truth, prediction): rows}, with a set for each side if multilabel."""
        state = self.counted.state
        table, classes = state.table("cells", 0), state.vocab["class"].tolist()
        sides = dict(enumerate(classes)) | {-1: None, -2: "not positive"}
        if state.sets is not None:
            members = np.split(state.sets.members, state.sets.offsets[1:-1])
            sides = [frozenset(classes[code] for code in each) for each in members]
        found = Counter()
        counts = table.values.get("count", np.ones(len(table), int))
        for truth, pred, rows in zip(table.keys["truth"], table.keys["pred@0"], counts, strict=True):
            found[sides[truth], sides[pred]] += int(rows)
        return dict(found)

    @property
    def scores(self):
        return self.counted.state.tables["rows"].values["scores@0"].tolist()


@pytest.fixture
def write(tmp_path):
    def write(content, name="p.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """Counts a path, or text saved as one, with column names, reading flags and options as the command would."""

    def read(data, *, truth=None, pred=None, streaming=False, **given):
        def saved(content, name):
            return write(content, name) if isinstance(content, str | bytes) else content

        def taken(kind):
            return {field.name: given.pop(field.name) for field in fields(kind) if field.name in given}

        given["truth_file"] = saved(given.get("truth_file"), "truth.csv")
        kind = next((kind for kind in SCORE_KINDS if kind in given), None)
        outputs = Outputs(pred, given.pop(kind, None), kind)
        several = data if isinstance(data, dict) else {ONLY_MODEL: data}
        files = {name: saved(each, f"{name}.csv") for name, each in several.items()}
        columns, reading = (
            Batch(truth, dict.fromkeys(files, outputs), **taken(Batch)),
            Reading(**taken(Reading)),
        )
        options = Options.of(**given)
        with options_as_flags():
            counted = count_rows(
                columns, PathsByModel(files), options, reading, streaming=streaming, options_are_text=True
            )
            doubts = check_classes(counted.state, counted.options)
        return Read(replace(counted, notes=[*counted.notes, *doubts]))

    return read
