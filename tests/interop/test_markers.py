"""Whenever a file with a marker passes `verify --untrusted`, PyTorch evaluates, imports and calls nothing of it."""

import collections
import copy
import io

import markers
import pytest
import torch
from torch.utils import _pytree as pytree

Pair = collections.namedtuple("Pair", "low high")
pytree._register_namedtuple(Pair, serialized_type_name="test_markers.Pair")


class Branches(torch.nn.Module):
    """A subgraph, a parameter, a dynamic size with a guard, a fixed string and a keyword."""

    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(2))

    def forward(self, x, mode, *, flag):
        return {"y": torch.cond(flag, torch.sin, torch.cos, (x[1:] * self.scale,))}


class Counter(torch.nn.Module):
    """Mutations, a constant, a device, a namedtuple, and a submodule whose call signature is kept."""

    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2))
        self.offset = torch.ones(2)
        self.inner = torch.nn.ReLU()

    def forward(self, x):
        self.total.add_(self.offset)
        return Pair(self.inner(x.add_(torch.ones(2))), 3)


class Numbers(torch.nn.Module):
    """An operator as an argument, symbolic numbers, and the stacks of the strict tracer."""

    def forward(self, x, y):
        product = torch.ops.higher_order.out_dtype(torch.ops.aten.mul.Tensor, torch.float32, x, x)
        return product * y.item(), x.shape[0] + 1


def branches():
    arguments = (torch.ones(4, 2), "fast"), {"flag": torch.tensor(True)}
    shapes = {"x": {0: torch.export.Dim.AUTO}, "mode": None, "flag": None}
    return torch.export.export(Branches(), *arguments, dynamic_shapes=shapes)


def counter():
    program = torch.export.export(Counter(), (torch.ones(2),), preserve_module_call_signature=("inner",))
    return program.run_decompositions({})


def numbers():
    shapes = {0: torch.export.Dim("n")}, None
    return torch.export.export(Numbers(), (torch.ones(3), torch.tensor(0.5)), dynamic_shapes=shapes, strict=True)


def subject(export, folder):
    program, file = export(), io.BytesIO()
    torch.export.save(program, file)

    def use(path):
        args, kwargs = copy.deepcopy(program.example_inputs)
        torch.export.load(path).module()(*args, **kwargs)

    return markers.Subject(file, use, folder)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("export", [branches, counter, numbers])
def test_a_file_that_passes_does_nothing_with_its_marker(export, tmp_path):
    subject(export, tmp_path).assert_verdicts_hold()


@pytest.mark.filterwarnings("ignore")
def test_each_marker_would_be_noticed(tmp_path):
    """A marker that acts nowhere, or an effect that is not watched, would make the test above pass for nothing."""
    first, second = subject(branches, tmp_path), subject(numbers, tmp_path)
    every = [*markers.TEXTS, *markers.NAMES, *markers.ARGUMENTS]
    assert [marker for marker in every if not first.has_effect(marker) and not second.has_effect(marker)] == []
