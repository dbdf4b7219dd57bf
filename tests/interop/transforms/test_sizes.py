"""`transform --size`."""

import pytest
import torch
import torch.nn.functional as F
from programs import targets
from torch.export import Dim
from transforming import ANY, Function

FUNCTIONS = {
    "views": lambda m, x: x.reshape(x.shape[0] * 2, -1).t().contiguous().view(-1)[:: x.shape[0]],
    "slices": lambda m, x: torch.cat([x[:2], x[-2:] * 2, x[1:]]).sum(0),
    "squeeze": lambda m, x: x.unsqueeze(0).squeeze(0) + torch.arange(x.shape[0])[:, None],
    "floats": lambda m, x: x * (x.shape[0] ** 0.5) + x.shape[0] / 3,
    "returned": lambda m, x: (x + 1, x.shape[0] * 2),
    "padding": lambda m, x: F.pad(x, (0, 0, 0, x.shape[0] % 3)).flip(0),
    "data": lambda m, x: x[x[:, 0] > 0].sum(0) + x.shape[0],
    "branches": lambda m, x: torch.cond(
        x.sum() > 0, lambda y: y.view(y.shape[0] * 2, 2) + 1, lambda y: y.new_ones(x.shape[0] * 2, 2), (x,)
    ),
    "branch_on_size": lambda m, x: torch.cond(x.shape[0] > 4, torch.sin, torch.cos, (x,)),
    "loop": lambda m, x: torch.while_loop(
        lambda i, y: i < x.shape[0], lambda i, y: (i + 1, y + y.shape[0]), (torch.tensor(0), x)
    )[1],
    "no_grad": lambda m, x: torch.no_grad()(lambda y: y.view(y.shape[0], 2, 2) * y.shape[0])(x) + 1,
    "written": lambda m, x: x.view(x.shape[0] * 2, 2)[1:].mul_(2).sum(),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_symbol_of_an_input_is_left(export, name):
    exported = export(Function(FUNCTIONS[name]), torch.randn(5, 4), shapes=[{0: ANY}])
    for size, flags in [(5, ["--check"]), (8, []), (8, ["--fold-constants"]), (8, ["--lower"])]:
        program = exported.transformed(f"--size=inputs_0:0={size}", *flags, inputs=[torch.randn(size, 4)])
        assert not [symbol for symbol in program.range_constraints if "s" in str(symbol)]
        assert (program.example_inputs is None) == (size != 5) == ("dropped" in exported.warnings)


@pytest.mark.parametrize("size", [0, 1])
@pytest.mark.parametrize("core", [False, True])
def test_sizes_of_0_and_1_get_their_true_shapes(export, size, core):
    module = Function(lambda m, x: (m.linear(x[:2]).t().contiguous(), x.sum(0)), linear=torch.nn.Linear(4, 3))
    exported = export(module, torch.randn(5, 4), shapes=[{0: ANY}], core=core)
    program = exported.transformed(f"--size=inputs_0:0={size}", inputs=[torch.randn(size, 4)])
    assert program.graph.output_node().args[0][0].meta["val"].shape == (3, size)


def test_some_sizes_stay_dynamic(export):
    module = Function(lambda m, x, y: torch.cat([x.flatten(), y]) * x.shape[0])
    batch = Dim("batch", max=10)
    exported = export(module, torch.randn(3, 4), torch.randn(7), shapes=[{0: batch, 1: Dim("n")}, {0: 2 * batch + 1}])
    program = exported.transformed("--size=inputs_1:0=11", inputs=[torch.randn(5, 9), torch.randn(11)])
    assert len([symbol for symbol in program.range_constraints if symbol.is_Symbol]) == 1
    exported.output.unlink()
    assert "inputs_1" in exported.refusal("transform", "--size=inputs_1:0=8")
    assert "10" in exported.refusal("transform", "--size=inputs_0:0=11")
    assert "inputs_1" in exported.refusal("transform", "--size=inputs_0:0=2", "--size=inputs_1:0=7")
    assert "inputs_0, inputs_1" in exported.refusal("transform", "--size=z:0=2")
    assert "axis 2" in exported.refusal("transform", "--size=inputs_0:2=2")


def test_a_guard_is_checked(export):
    exported = export(Function(lambda m, x: x + 1 if x.shape[0] % 4 == 0 else x), torch.randn(8), shapes=[{0: ANY}])
    assert "guard" in exported.refusal("transform", "--size=inputs_0:0=6")
    exported.transformed("--size=inputs_0:0=12", inputs=[torch.randn(12)])


def test_an_integer_input_becomes_a_fixed_argument(export):
    exported = export(Function(lambda m, x, n: x.repeat(n) + n), torch.randn(3), 4, shapes=[None, ANY])
    program = exported.transformed("--size=inputs_1:0=6", inputs=[torch.randn(3), 6])
    assert not program.range_constraints and not [name for name in targets(program) if "sym_" in name]
