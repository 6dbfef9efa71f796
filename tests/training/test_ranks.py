"""Run as a script, this file is one of the two ranks."""

import json
import os
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import offdiag as od

torch = pytest.importorskip("torch")
data = torch.utils.data
METRICS = ["accuracy", "log_loss", "roc_auc_macro"]


def rows():
    logits = torch.randn(41, 3, generator=torch.Generator().manual_seed(0))
    return data.TensorDataset(torch.arange(41) % 3, logits, torch.arange(41))


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
@pytest.mark.parametrize("size", [1, 2, 7, 12, 25])
@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("drops", [None, "DistributedSampler", "DataLoader"])
def test_every_row_is_kept_once_or_the_loader_is_refused(ranks, size, batch_size, drops):
    loaders = []
    for rank in range(ranks):
        sampler = data.DistributedSampler(range(size), ranks, rank, drop_last=drops == "DistributedSampler")
        loaders.append(data.DataLoader(range(size), batch_size, sampler=sampler, drop_last=drops == "DataLoader"))
    if len({row for loader in loaders for batch in loader for row in batch.tolist()}) == size:
        kept = [row for loader in loaders for batch, keep in od.unpadded(loader) for row in batch[keep].tolist()]
        assert sorted(kept) == list(range(size))
    else:
        for loader in loaders:
            with pytest.raises(od.InputError, match=f"{drops}.* Give it drop_last=False"):
                od.unpadded(loader)


@pytest.mark.parametrize("options", [{"replacement": True}, {"num_samples": 3}])
def test_a_random_sampler_must_give_each_row_once(options):
    with pytest.raises(od.InputError, match="each row once"):
        od.unpadded(data.DataLoader(range(5), sampler=data.RandomSampler(range(5), **options)))
    shuffled = data.DataLoader(range(5), sampler=data.RandomSampler(range(5)))
    assert sorted(batch[keep].item() for batch, keep in od.unpadded(shuffled)) == list(range(5))


def test_one_process_needs_no_sampler_and_an_unknown_one_is_refused():
    assert [keep for _, keep in od.unpadded(data.DataLoader(range(5), 3))] == [slice(None)] * 2
    assert od.merge_ranks(od.Tally().update([0, 1], [0, 1])).n == 2
    with pytest.raises(od.InputError, match="WeightedRandomSampler"):
        od.unpadded(data.DataLoader(range(2), sampler=data.WeightedRandomSampler([1, 1], 4)))


def refuse_on_one_rank(rank):
    """Rank 1 has a bad batch on its GPU. Both ranks must hear of it, or one would wait for the other."""

    class OnDevice(torch.Tensor):
        is_cuda = True

    evaluator, tally = od.Evaluator("accuracy", labels=[0, 1], distributed=True), od.Tally(labels=[0, 1])
    endings = [(evaluator, lambda: evaluator.end_epoch()["validation"]), (tally, lambda: od.merge_ranks(tally))]
    for counter, finish in endings:
        for last in (1, 1 + rank):
            labels = torch.tensor([0, last]).as_subclass(OnDevice)
            counter.update(labels, labels)
        with pytest.raises(od.InputError, match=r"^On rank 1: .*Batch 2,"):
            finish()
        assert finish().n == 6


def one_rank(rank, port, folder):
    store = torch.distributed.TCPStore("127.0.0.1", port, timeout=timedelta(seconds=90))
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    with pytest.raises(od.InputError, match="distributed=True"):
        od.Evaluator()
    with pytest.raises(od.InputError, match="SequentialSampler"):
        od.unpadded(data.DataLoader(rows(), 5))
    # The repeated row is a batch of its own, so one rank updates with no rows.
    loader = data.DataLoader(rows(), 5, sampler=data.DistributedSampler(rows()))
    evaluator, tally = od.Evaluator(METRICS, log=folder / "run.jsonl", distributed=True), od.Tally(metrics=METRICS)
    for (y, logits, ids), keep in od.unpadded(loader):
        evaluator.update(y[keep], logits=logits[keep])
        tally.update(y[keep], logits=logits[keep], id=ids[keep])
    y, logits, _ = rows()[rank::2]
    reports = [
        od.merge_ranks(tally).report(),
        evaluator.end_epoch()["validation"],
        evaluator.evaluate(y, logits=logits),
    ]
    (folder / f"{rank}.json").write_text(json.dumps([[x.n, x.flatten(intervals=True)] for x in reports]))
    # Only rank 0 writes, but both must hear that it could not.
    if rank == 0:
        with (folder / "run.jsonl").open("a") as log:
            log.write("\n")
    with pytest.raises(od.InputError, match="its own log="):
        evaluator.evaluate(y, logits=logits)
    refuse_on_one_rank(rank)
    torch.distributed.destroy_process_group()


def test_two_processes_equal_one(tmp_path):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    # Left to itself, the store would listen on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__, str(rank), str(store.port), tmp_path],
            env=os.environ | {"GLOO_SOCKET_IFNAME": loopback},
        )
        for rank in range(2)
    ]
    try:
        assert [process.wait(120) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()
            process.wait()
    y, logits, _ = rows().tensors
    expected = od.evaluate(y, logits=logits, metrics=METRICS).flatten(intervals=True)
    for rank in range(2):
        assert json.loads((tmp_path / f"{rank}.json").read_text()) == [[41, pytest.approx(expected)]] * 3
    assert (tmp_path / "run.jsonl").read_text().count("offdiag_history") == 2


if __name__ == "__main__":
    one_rank(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
