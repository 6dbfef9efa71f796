"""Batches on a GPU, beside torchmetrics. Without a GPU, this group has no cases."""

import torch
from torchmetrics.classification import MulticlassConfusionMatrix

import offdiag as od
from benchmarks.harness import Case, Peer, same_matrix

CLASSES, VOID = 19, 255


def cases(scale):
    if torch.cuda.is_available():
        yield from cases_on(torch.Tensor.cuda, "cuda", scale)


def cases_on(move, device, scale):
    """`move` puts a tensor on the device."""
    random, side = torch.Generator().manual_seed(0), int(512 * scale**0.5)

    def batch(*shape):
        truth = torch.randint(CLASSES, shape, generator=random)
        logits = torch.randn(shape[0], CLASSES, *shape[1:], generator=random)
        logits.scatter_add_(1, truth[:, None], torch.full(truth[:, None].shape, 3.0))
        truth[torch.rand(shape, generator=random) < 0.05] = VOID
        return move(truth), move(logits)

    truth, logits = batch(256)
    yield _case("256 labels", truth, "y_pred", logits.argmax(1), int(2000 * scale), device)
    truth, logits = batch(8, side, side)
    updates = max(3, int(50 * scale))
    yield _case(f"8 masks of {side} by {side}", truth, "y_pred", logits.argmax(1), updates, device)
    yield _case(f"logits of 8 masks of {side} by {side}", truth, "logits", logits, updates, device)


def _case(name, truth, kind, outputs, updates, device):
    # Each side ends with its counts on the host, so each time includes all of the device's work.
    def ours():
        tally = od.Tally(task="multiclass", labels=range(CLASSES), ignore=VOID)
        for _ in range(updates):
            tally.update(truth, **{kind: outputs})
        return tally.report()

    def theirs():
        matrix = MulticlassConfusionMatrix(CLASSES, ignore_index=VOID, validate_args=False).to(device)
        for _ in range(updates):
            matrix.update(outputs, truth)
        return matrix.compute().cpu().numpy()

    peer = Peer("torchmetrics update, unvalidated", theirs, same_matrix)
    return Case(f"Tally.update on a GPU, {name}", ours, [peer], calls=updates)
