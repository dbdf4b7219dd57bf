"""What a model stores, and what it takes while it runs."""

import math
import multiprocessing
import resource

import pytest
import torch
from converting import Function, arrays, assert_same, check, convert, feeds, sessions
from torch import nn, randn

OF_ALL_PAIRS = {
    "cdist": (lambda a, b: torch.cdist(a, b).amin(1), (1024, 256)),
    "cdist_of_order_one": (lambda a, b: torch.cdist(a, b, p=1).amin(1), (1024, 256)),
    "pdist": (lambda a, b: torch.pdist(a + b), (1024, 256)),
    "searchsorted": (lambda a, b: torch.searchsorted(a.sort().values, b), (30_000,)),
    "bucketize": (lambda a, b: torch.bucketize(a, b.sort().values), (30_000,)),
    "isin": (lambda a, b: torch.isin((a * 9999).long(), (b * 9999).long()), (30_000,)),
}


def growth_while_running(path, inputs, expected, report):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for running in sessions(path):
        assert_same(running.run(None, feeds(running, inputs)), expected)
    report.put((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024)


@pytest.mark.parametrize("name", OF_ALL_PAIRS)
def test_no_tensor_of_all_pairs(tmp_path, name):
    """Such a tensor would take 900 MB or more."""
    function, shape = OF_ALL_PAIRS[name]
    inputs = randn(shape), randn(shape)
    path = convert(torch.export.export(Function(function), inputs), tmp_path)
    context = multiprocessing.get_context("fork")
    report = context.SimpleQueue()
    child = context.Process(target=growth_while_running, args=(path, inputs, arrays(function(*inputs)), report))
    child.start()
    child.join()
    assert child.exitcode == 0 and report.get() < 200e6


def stored(model):
    return {each.name: math.prod(each.dims) for each in model.graph.initializer if "constant" not in each.name}


class Tied(nn.Module):
    def __init__(self, rows):
        super().__init__()
        self.embedding, self.other, self.rows = nn.Embedding(100, 16), nn.Linear(16, 16, bias=False), rows

    def forward(self, ids):
        return self.other(self.embedding(ids)) @ self.embedding.weight[: self.rows].T


@pytest.mark.parametrize("rows", [100, 30])
def test_a_tied_weight_is_stored_once_unless_two_are_allowed(tmp_path, rows):
    inputs = (torch.randint(100, (2, 5)),)
    once = {"embedding.weight": 1600, "other.weight_folded": 256}
    assert stored(check(Tied(rows), tmp_path, inputs, flags=["--optimize"])) == once
    twice = check(Tied(rows), tmp_path, inputs, flags=["--optimize", "--duplicate-weights"])
    assert stored(twice) == once | {"embedding.weight_folded": 16 * rows}


class SharedKernel(nn.Module):
    def __init__(self, second):
        super().__init__()
        self.conv, self.norms, self.second = nn.Conv1d(4, 4, 3), nn.ModuleList(nn.BatchNorm1d(4) for _ in "ab"), second
        nn.init.normal_(self.norms[1].weight)

    def forward(self, x):
        return self.norms[self.second](self.conv(self.norms[0](self.conv(x))))


@pytest.mark.parametrize(
    ("second", "flags", "kernels", "norms"), [(0, [], 1, 0), (1, [], 1, 2), (1, ["--duplicate-weights"], 2, 0)]
)
def test_a_shared_kernel_is_fused_only_into_one_copy(tmp_path, second, flags, kernels, norms):
    model = check(SharedKernel(second).eval(), tmp_path, (randn(2, 4, 9),), flags=["--optimize", *flags])
    assert list(stored(model).values()).count(48) == kernels
    assert [node.op_type for node in model.graph.node].count("BatchNormalization") == norms


def test_weights_that_are_folded_together_are_no_copies(tmp_path):
    class Frozen(nn.BatchNorm1d):
        def forward(self, x):
            scale = self.weight * self.running_var.rsqrt()
            return x * scale + (self.bias - self.running_mean * scale)

    model = check(Frozen(64), tmp_path, (randn(2, 64),), flags=["--optimize"])
    assert [node.op_type for node in model.graph.node] == ["Mul", "Add"]
