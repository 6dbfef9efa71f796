"""The callback inside the real Lightning. Run as a script, this file is one of two ranks."""

import json
import os
import socket
import subprocess
import sys
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import pytest

import offdiag as od

L = pytest.importorskip("lightning.pytorch")
torch = pytest.importorskip("torch")
EvaluatorCallback = import_module("offdiag.lightning").EvaluatorCallback

# Lightning advises on workers and loggers, and uses parts of torch that are deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:::lightning", "ignore:::pytorch_lightning")

X = torch.randn(41, 4, generator=torch.Generator().manual_seed(0))
Y = X[:, :3].argmax(1)


def loader(rows=41, **settings):
    return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(X[:rows], Y[:rows]), 8, **settings)


def model_of(package=L):
    class Model(package.LightningModule):
        def __init__(self):
            super().__init__()
            torch.manual_seed(0)
            self.layer = torch.nn.Linear(4, 3)

        def training_step(self, batch):
            return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])

        def validation_step(self, batch, batch_idx, dataloader_idx=0):
            return {"y_true": batch[1], "logits": self.layer(batch[0])}

        test_step = validation_step

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.3)

    return Model()


def trainer_of(evaluator, *callbacks, package=L, **settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    saves = any(isinstance(callback, L.callbacks.ModelCheckpoint) for callback in callbacks)
    callbacks = [EvaluatorCallback(evaluator), *callbacks]
    return package.Trainer(accelerator="cpu", callbacks=callbacks, enable_checkpointing=saves, **quiet, **settings)


def loss_of(model):
    return torch.nn.functional.cross_entropy(model.layer(X), Y).item()


def places(history):
    return [(record["epoch"], record["split"], record["n"]) for record in history]


@pytest.mark.parametrize("name", ["lightning.pytorch", "pytorch_lightning"])
def test_the_sanity_check_is_no_epoch(name):
    package, evaluator = import_module(name), od.Evaluator("log_loss")
    model, trainer = model_of(package), trainer_of(evaluator, package=package, max_epochs=2)
    trainer.fit(model, loader(), loader())
    assert places(evaluator.history) == [(0, "validation", 41), (1, "validation", 41)]
    assert evaluator.history[-1]["log_loss"] == pytest.approx(loss_of(model))
    assert trainer.callback_metrics["validation/log_loss"].item() == pytest.approx(loss_of(model))


def test_validate_test_and_a_trial_run_are_scored_but_leave_the_history_alone(tmp_path):
    evaluator, model = od.Evaluator("log_loss", log=tmp_path / "run.jsonl"), model_of()
    trainer = trainer_of(evaluator, max_epochs=2)
    assert trainer.validate(model, loader(), verbose=False) == [{"validation/log_loss": pytest.approx(loss_of(model))}]
    trainer.fit(model, loader(), loader())
    assert trainer.test(model, loader(), verbose=False) == [{"test/log_loss": pytest.approx(loss_of(model))}]
    assert trainer.callbacks[0].reports["test"].n == 41
    trainer_of(evaluator, fast_dev_run=True).fit(model, loader(), loader())
    assert places(od.read_history(tmp_path / "run.jsonl")) == [(0, "validation", 41), (1, "validation", 41)]


@pytest.mark.parametrize(("accumulated", "steps"), [(1, [2, 4, 6]), (4, [0, 1, 2])])
def test_validation_within_an_epoch_goes_by_step_and_each_loader_is_a_split(accumulated, steps):
    evaluator = od.Evaluator("accuracy")
    trainer = trainer_of(evaluator, max_epochs=1, val_check_interval=2, accumulate_grad_batches=accumulated)
    trainer.fit(model_of(), loader(), [loader(), loader(9)])
    assert places(evaluator.history) == [(x, *y) for x in steps for y in [("validation", 41), ("validation_1", 9)]]


def test_a_resumed_fit_leaves_out_what_followed_its_checkpoint(tmp_path):
    log, saver = tmp_path / "run.jsonl", L.callbacks.ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)
    trainer_of(od.Evaluator("log_loss", log=log), saver, max_epochs=4).fit(model_of(), loader(), loader())
    whole = od.read_history(log)
    resumed = trainer_of(od.Evaluator("log_loss", log=log), max_epochs=3)
    resumed.fit(model_of(), loader(), loader(), ckpt_path=tmp_path / "epoch=1.ckpt")
    assert od.read_history(log) == whole[:3]


def test_a_monitor_that_would_keep_the_worst_epoch_is_refused(tmp_path):
    def fit(**mode):
        evaluator = od.Evaluator("accuracy")
        saver = L.callbacks.ModelCheckpoint(tmp_path, monitor="validation/accuracy", **mode)
        trainer_of(evaluator, saver, max_epochs=3).fit(model_of(), loader(), loader())
        return saver.best_model_score.item(), evaluator.best().estimate.value

    with pytest.raises(od.InputError, match="Give it mode='max'"):
        fit()
    kept, best = fit(mode="max")
    assert kept == pytest.approx(best)


@pytest.mark.parametrize(
    ("outputs", "settings", "message"),
    [
        (None, {}, "must return the rows"),
        ({"y_true": Y, "y_pred": Y, "weights": Y}, {}, "returns 'weights'"),
        ({"y_true": Y, "y_pred": Y}, {"drop_last": True}, "drop_last=False"),
    ],
)
def test_a_mistake_shows_in_the_sanity_check(outputs, settings, message):
    model, trainer = model_of(), trainer_of(od.Evaluator(), max_epochs=1)
    type(model).validation_step = lambda self, batch, batch_idx: outputs
    with pytest.raises(od.InputError, match=message):
        trainer.fit(model, loader(), loader(**settings))
    assert trainer.global_step == 0


def one_rank(rank, port, folder):
    # As in a user's script, the evaluator is made before the ranks know of each other.
    evaluator, model = od.Evaluator("log_loss", log=folder / "run.jsonl"), model_of()
    store = torch.distributed.TCPStore("127.0.0.1", port, timeout=timedelta(seconds=120))
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    trainer = trainer_of(evaluator, max_epochs=1, devices=2, strategy="ddp")
    trainer.fit(model, loader(), [loader(), loader(sampler=range(9))])
    found = [places(evaluator.history), evaluator.history[0]["log_loss"] - loss_of(model)]
    (folder / f"{rank}.json").write_text(json.dumps(found))


def test_two_ranks_count_each_row_once(tmp_path):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    # Left to itself, the store would listen on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    shared = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port)}
    ranks = [
        subprocess.Popen([sys.executable, __file__, rank, str(port), tmp_path], env=shared | {"LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [process.wait(180) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()
            process.wait()
    expected = [[[0, "validation", 41], [0, "validation_1", 9]], pytest.approx(0, abs=1e-6)]
    assert [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)] == [expected] * 2
    assert len(od.read_history(tmp_path / "run.jsonl")) == 2


if __name__ == "__main__":
    one_rank(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))


@pytest.mark.parametrize("settings", [{}, {"val_check_interval": 2}], ids=str)
def test_the_batches_that_training_counts_outlast_a_validation(settings):
    evaluator, model = od.Evaluator("accuracy"), model_of()

    class CountTraining(L.Callback):
        def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
            evaluator.update(batch[1], logits=module.layer(batch[0]), split="train")

        def on_train_epoch_end(self, trainer, module):
            evaluator.end_epoch(trainer.current_epoch)

    trainer_of(evaluator, CountTraining(), max_epochs=2, **settings).fit(model, loader(), loader(9))
    assert [place for place in places(evaluator.history) if place[1] == "train"] == [(0, "train", 41), (1, "train", 41)]
