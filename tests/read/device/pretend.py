"""A pretended GPU: CPU tensors that claim to be on one, and a watch on what is done with them."""

from contextlib import contextmanager

import pytest

import offdiag as od

torch = pytest.importorskip("torch")
TorchDispatchMode = pytest.importorskip("torch.utils._python_dispatch").TorchDispatchMode

# The number of elements in each tensor that has gone to the host.
crossed = []


class OnDevice(torch.Tensor):
    """What is computed from one is one too. As with a GPU, NumPy can read it only after `cpu()`."""

    is_cuda = True

    def numpy(self, *, force=False):
        if not force:
            raise TypeError("can't convert a tensor on a device to numpy")
        return self.cpu().numpy()

    def cpu(self):
        crossed.append(self.numel())
        return self.detach().as_subclass(torch.Tensor).clone()


def on_device(value):
    if isinstance(value, dict):
        return {name: on_device(part) for name, part in value.items()}
    if isinstance(value, list):
        return [on_device(part) for part in value]
    return value.clone().as_subclass(OnDevice) if isinstance(value, torch.Tensor) else value


class _Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        self.names.add(function.overloadpacket.__name__)
        return function(*arguments, **(keywords or {}))


@contextmanager
def operations():
    """The names of the operations that PyTorch runs within this."""
    with _Operations() as watch:
        yield watch.names


def outcome(work):
    """A result in full, or the words of its refusal."""
    try:
        return work().to_dict()
    except od.InputError as error:
        return str(error)


def tally_of(batches, kind=od.Tally, **options):
    tally = kind(**options)
    for batch in batches:
        tally.update(**batch)
    return tally


def mask_batch(seed, classes=4, shape=(3, 9, 11), void=None):
    """True masks, and logits that are mostly right and often tie."""
    random = torch.Generator().manual_seed(seed)
    truth = torch.randint(classes, shape, generator=random)
    hot = one_hot(truth, classes)
    logits = (2 * hot + 1.5 * torch.randn(hot.shape, generator=random)).round()
    if void is not None:
        truth[torch.rand(shape, generator=random) < 0.1] = void
    return truth, logits


def one_hot(masks, classes=4):
    return torch.nn.functional.one_hot(masks, classes).movedim(-1, 1)


def label_batch(seed, classes=4):
    truth, logits = mask_batch(seed, classes, (40,))
    return {"y_true": truth, "y_pred": logits.argmax(1)}
