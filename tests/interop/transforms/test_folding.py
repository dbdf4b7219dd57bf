"""`transform --fold-constants`."""

import pytest
import torch
from transforming import ANY, Function, stems


class Tables(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale, self.unused = torch.nn.Parameter(torch.randn(4)), torch.nn.Parameter(torch.randn(4))
        self.register_buffer("saved", torch.randn(4))
        self.register_buffer("rates", torch.rand(4), persistent=False)
        self.register_buffer("count", torch.zeros(4), persistent=False)

    def forward(self, x):
        angles = torch.arange(3)[:, None] * self.rates
        self.count.add_(1)
        return x * angles.cos() + self.scale.exp() + self.saved.log1p().abs().nan_to_num() + self.count.sqrt() + 0


@pytest.mark.parametrize("core", [False, True])
def test_only_what_no_checkpoint_and_no_run_changes_is_folded(export, core):
    program = export(Tables(), torch.randn(3, 4), core=core).transformed("--fold-constants", "--check")
    assert {"exp", "log1p", "sqrt"} <= set(stems(program)) and not {"arange", "cos"} & set(stems(program))
    assert set(program.state_dict) == {"scale", "saved"} and "rates" not in program.constants
    assert stems(program).count("add") == 4


def test_random_draws_are_neither_folded_nor_merged(export):
    program = export(Function(lambda m, x: x + torch.rand(4) - torch.rand(4)), torch.zeros(4)).after(
        "transform", "--fold-constants"
    )
    assert stems(program).count("rand") == 2 and program.module()(torch.zeros(4)).abs().min() > 0


def test_equal_calls_are_merged_but_outputs_stay_apart(export):
    module = Function(lambda m, x: (x.sin() * x.sin(), x.cos(), x.cos(), x + 0, torch.ones(2), torch.ones(2)))
    program = export(module, x := torch.randn(4)).transformed("--fold-constants")
    assert stems(program).count("sin") == 1
    runnable = program.module()
    results = runnable(x)
    assert len({each.data_ptr() for each in (x, *results)}) == 7
    results[4].zero_()
    assert runnable(x)[4].sum() == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: (x > 0) + 0,
        lambda m, x: x.long() + 0.0,
        lambda m, x: x[0] + torch.zeros(3, 4),
        lambda m, x: x.half() + torch.zeros(3, 4),
        lambda m, x: (x + 0).mul_(2) + x,
        lambda m, x: torch.zeros(3, 4).add_(x),
        lambda m, x: x.masked_fill(torch.ones(3, 4).triu(1).bool(), -torch.inf),
        lambda m, x: x @ torch.arange(12.0).view(3, 4).t() + torch.arange(9.0).view(3, 3).t().t().view(9)[:3],
        lambda m, x: torch.cond(x.sum() > 0, lambda y: y + torch.ones(4), lambda y: y * torch.arange(4), (x,)),
        lambda m, x: x[: torch.tensor(2).item()] * torch.tensor([1, 0, 1]).nonzero().sum(),
    ],
)
def test_the_results_stay(export, function):
    export(Function(function), torch.randn(3, 4)).transformed("--fold-constants", "--check")


def test_growth_is_bounded(export):
    exported = export(Function(lambda m, x: x + torch.arange(1000.0).sin() + torch.ones(1).cos()), torch.randn(1000))
    program = exported.transformed("--fold-constants", "--max-folded-bytes", "1K")
    assert "sin" in stems(program) and "cos" not in stems(program) and "--max-folded-bytes" in exported.warnings


def test_what_depends_on_a_dynamic_size_stays(export):
    module = Function(lambda m, x: x + torch.arange(x.shape[0])[:, None] + torch.arange(4).square())
    exported = export(module, torch.randn(3, 4), shapes=[{0: ANY}])
    assert stems(exported.transformed("--fold-constants", inputs=[torch.randn(6, 4)])).count("arange") == 1
