"""An update does not wait for the device, and what waits there is never lost."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy

import numpy as np
import pytest

import offdiag as od
from offdiag.api import backlog
from offdiag.read.device import held
from offdiag.tally import state
from tests.read.device.pretend import (
    OnDevice,
    crossed,
    label_batch,
    mask_batch,
    on_device,
    one_hot,
    operations,
    tally_of,
    torch,
)

# Views, element-wise operations and reductions. The size of what they give does not depend on the values.
NEVER_WAIT = {
    *("alias", "detach", "clone", "_to_copy", "view", "_unsafe_view", "permute", "expand", "select", "unsqueeze"),
    *("slice", "stack", "gather", "max", "argmax", "argmin", "sum", "any", "all", "masked_fill_", "isnan", "isinf"),
    *("eq", "ne", "ge", "gt", "lt", "abs", "sub", "frac", "bitwise_or", "bitwise_not", "promote_types"),
}


def forms(seed):
    y, x = mask_batch(seed)
    return {
        "labels": (label_batch(seed), {}),
        "masks": ({"y_true": y, "y_pred": x.argmax(1)}, {"task": "multiclass"}),
        "mask logits": ({"y_true": y, "logits": x.bfloat16()}, {"ignore": 255}),
        "mask proba": ({"y_true": y, "proba": x.softmax(1).movedim(1, -1)}, {"class_axis": -1}),
        "one channel": ({"y_true": y % 2, "logits": x[:, :1].half()}, {}),
        "one-hot": ({"y_true": one_hot(y), "y_pred": one_hot(x.argmax(1))}, {"class_axis": 1}),
        "rows": ({"y_true": y.flatten(), "logits": x.movedim(1, -1).flatten(0, 2), "by": np.arange(297) % 2}, {}),
    }


@pytest.mark.parametrize("counter", [od.Tally, od.Evaluator])
@pytest.mark.parametrize("form", forms(0))
def test_an_update_never_reads_a_value(form, counter):
    """A meta tensor has no values, so any call that would wait for one raises."""
    columns, options = forms(0)[form]
    tally = counter(**options).update(**columns)
    empty = {name: x.to("meta").as_subclass(OnDevice) if torch.is_tensor(x) else x for name, x in columns.items()}
    crossed.clear()
    with operations() as names:
        for _ in range(10):
            tally.update(**empty)
    assert names
    assert names <= NEVER_WAIT
    assert not crossed


@pytest.mark.parametrize("form", forms(0))
def test_the_caller_may_overwrite_its_columns(form):
    batches, options = [forms(seed)[form][0] for seed in range(3)], forms(0)[form][1]
    tally = od.Tally(**options)
    for batch in on_device(deepcopy(batches)):
        with torch.inference_mode():
            tally.update(**batch)
        for column in batch.values():
            column[...] = 0
    assert tally.report().to_dict() == tally_of(batches, **options).report().to_dict()


@pytest.mark.parametrize("form", ["mask logits", "rows"])
def test_host_batches_keep_their_place(form):
    batches, options = [forms(seed)[form][0] for seed in range(5)], forms(0)[form][1]
    mixed = [batch if at == 3 else on_device(batch) for at, batch in enumerate(batches)]
    assert tally_of(mixed, **options).report().to_dict() == tally_of(batches, **options).report().to_dict()


@pytest.mark.parametrize(("limit", "value"), [("MOST_BATCHES", 5), ("MOST_BYTES", 5 * 297 * (8 + 4 * 4))])
def test_the_backlog_is_bounded(monkeypatch, limit, value):
    monkeypatch.setattr(backlog, limit, value)
    batch, tally, waited = on_device(forms(0)["rows"][0]), od.Tally(), []
    for number in range(1, 14):
        crossed.clear()
        tally.update(**batch)
        waited += [number] * bool(crossed)
    assert waited == [1, 7, 12]


def test_large_batches_of_labels_are_not_joined(monkeypatch):
    batches = on_device([label_batch(seed) for seed in range(3)])
    for most, joins in ((40, True), (39, False)):
        monkeypatch.setattr(backlog, "MOST_ROWS_TO_JOIN", most)
        tally = tally_of(batches)
        with operations() as names:
            assert tally.n == 120
        assert ("cat" in names) == joins


def pending():
    return tally_of(on_device([label_batch(seed) for seed in range(4)]))


def test_waiting_batches_are_saved_merged_and_pickled(tmp_path):
    pending().save(tmp_path / "tally")
    copies = [od.Tally.load(tmp_path / "tally"), pickle.loads(pickle.dumps(pending())), od.Tally() + pending()]
    expected = tally_of(map(label_batch, range(4))).report().to_dict()
    for tally in [*copies, sum([pending()])]:
        assert tally.report().to_dict() == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_needs_no_device():
    tally = pending()
    if (child := os.fork()) == 0:
        status = 1
        try:
            crossed.clear()
            status = int(tally.n != 160 or bool(crossed))
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert tally.n == 160


def test_threads_share_a_tally(monkeypatch):
    monkeypatch.setattr(backlog, "MOST_BATCHES", 7)
    batches, tally = [label_batch(seed) for seed in range(60)], od.Tally()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: tally.update(**batch), on_device(batches)))
    assert tally.report().to_dict() == tally_of(batches).report().to_dict()


def test_every_refused_batch_is_named_and_repr_hides_none(monkeypatch):
    monkeypatch.setattr(backlog, "MOST_BATCHES", 3)
    good, bad = label_batch(0, 2), label_batch(0, 3)
    tally = tally_of([good, good, *on_device([good, bad, good, bad, good])], task="binary")
    assert repr(tally) == "Tally(200 rows)"
    with pytest.raises(od.InputError, match=r"Batch 4, .* suits two classes.* Also refused: 6\."):
        tally.report()
    assert tally.n == 200


def test_a_batch_of_the_wrong_type_holds_up_no_other():
    good = on_device(forms(0)["rows"][0])
    tally = tally_of([good, good | {"by": torch.ones(297).to_sparse()}, good])
    with pytest.raises(od.InputError, match="Batch 2,"):
        tally.report()
    assert tally.n == 2 * 297


def interrupt(monkeypatch, owner, name, event):
    """The next call of this function starts with `event`."""
    function = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, function)
        event()
        return function(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def fill_memory():
    raise MemoryError


def test_an_update_that_fails_can_be_repeated(monkeypatch):
    monkeypatch.setattr(backlog, "MOST_BATCHES", 2)
    batch, tally, failures = on_device(label_batch(0)), od.Tally().update(**label_batch(0)), 0
    interrupt(monkeypatch, held, "count_cells", fill_memory)
    for _ in range(4):
        try:
            tally.update(**batch)
        except MemoryError:
            failures += 1
            tally.update(**batch)
    assert (failures, tally.n) == (1, 5 * 40)


def test_a_read_that_fails_in_a_merge_counts_no_batch_twice(monkeypatch):
    tally = tally_of([on_device(forms(0)["rows"][0])] * 20)
    interrupt(monkeypatch, state, "_in_tiers", fill_memory)
    with pytest.raises(MemoryError):
        tally.report()
    assert tally.n == 20 * 297


def test_a_signal_handler_saves_every_batch_or_fails(monkeypatch, tmp_path):
    tally = pending()
    interrupt(monkeypatch, backlog, "wait_for", lambda: tally.save(tmp_path / "tally"))
    assert tally.n == od.Tally.load(tmp_path / "tally").n == 160
    tally.update(**on_device(label_batch(0)))
    interrupt(monkeypatch, held, "count_cells", lambda: tally.save(tmp_path / "tally"))
    with pytest.raises(RuntimeError, match="A signal came"):
        tally.report()
    assert tally.n == 200


def test_a_swallowed_refusal_still_shows_in_the_report():
    tally = tally_of(on_device([label_batch(0), label_batch(0, 5)]), labels=[0, 1, 2, 3])
    # As a debugger does, to show the tally.
    with suppress(od.InputError):
        _ = tally.n
    assert "These batches on a GPU were refused, and are left out: 2." in tally.report().notes


def test_wrong_options_show_in_the_first_call():
    with pytest.raises(od.InputError, match=r"^y_true has shape"):
        od.Tally().update(**on_device(forms(0)["masks"][0]))


def test_an_epoch_can_end_after_a_refusal():
    evaluator = od.Evaluator("accuracy", labels=[0, 1, 2, 3])
    for classes in (4, 5, 4):
        for split in ("train", "validation"):
            evaluator.update(**on_device(label_batch(0, classes)), split=split)
    with pytest.raises(od.InputError, match=r"^In 'train': Batch 2,.*\nIn 'validation': Batch 2,"):
        evaluator.end_epoch()
    assert evaluator.end_epoch()["validation"].n == 80


@pytest.mark.filterwarnings("ignore:::lightning", "ignore:::pytorch_lightning")
def test_lightning_sends_only_counts():
    lightning = pytest.importorskip("lightning.pytorch")
    from offdiag.lightning import EvaluatorCallback

    class Model(lightning.LightningModule):
        def validation_step(self, batch, batch_idx):
            return on_device({"y_true": batch[0], "logits": batch[1]})

    truth, logits = mask_batch(0, shape=(12, 9, 11))
    callback = EvaluatorCallback(od.Evaluator("iou"))
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(truth, logits), 3)
    crossed.clear()
    lightning.Trainer(accelerator="cpu", callbacks=[callback], **quiet).validate(Model(), loader, verbose=False)
    assert 0 < max(crossed) < truth[0].numel()
    expected = od.Tally(metrics="iou").update(truth, logits=logits).report()
    assert callback.reports["validation"].to_dict() == expected.to_dict()


def test_the_benchmark_agrees_with_its_peer():
    pytest.importorskip("torchmetrics")
    from benchmarks import device

    cases = list(device.cases_on(on_device, "cpu", 0.01))
    assert len(cases) == 3
    for case in cases:
        (peer,) = case.peers
        assert peer.agrees(case.ours(), peer.run())
