"""`extract` and `transform --add-output`, against what forward hooks see."""

import math

import pytest
import torch
from harness import cli
from torch import nn
from transforming import ANY, Function, cloned


def seen_by_hook(module, path, *inputs):
    """For each call of a submodule, its tensors in and its result."""
    calls, part = [], module.get_submodule(path)
    before = part.register_forward_pre_hook(lambda _, args: calls.append([cloned(args)]))
    after = part.register_forward_hook(lambda _, args, result: calls[-1].append(cloned([result])[0]))
    module(*inputs)
    before.remove()
    after.remove()
    return calls


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.relu = nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(inplace=True)

    def forward(self, x):
        y = self.norm(self.relu(self.conv(x)))
        y += x
        return self.relu(y)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.body = nn.Conv2d(3, 4, 3, stride=2), nn.Sequential(Residual(), Residual())
        self.pool, self.head = nn.AdaptiveAvgPool2d(1), nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.pool(self.body(self.stem(x))).flatten(1))


@pytest.mark.parametrize("core", [False, True])
def test_a_module_gives_what_its_hook_sees(export, core):
    exported = export(Classifier(), torch.randn(2, 3, 11, 11), shapes=({0: ANY, 2: ANY, 3: ANY},), core=core)
    for name in ["stem", "body", "body.1", "body.0.norm", "body.0.relu@1", "head"]:
        path, _, number = name.partition("@")
        program = exported.after("extract", "--module", name)
        inputs, result = seen_by_hook(exported.module, path, torch.randn(3, 3, 15, 9))[int(number or 0)]
        torch.testing.assert_close(program.module()(*inputs), result)
        own = {f"{path}.{key}" for key in exported.module.get_submodule(path).state_dict()}
        assert {key for key in own if "num_batches" not in key} <= set(program.state_dict) <= own


@pytest.mark.parametrize("core", [False, True])
def test_an_encoder_layer(export, core):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    module = nn.Sequential(nn.Embedding(9, 8), nn.TransformerEncoder(layer, 2, enable_nested_tensor=False))
    exported = export(module, torch.randint(9, (2, 5)), shapes=({0: ANY, 1: ANY},), core=core)
    [(inputs, result)] = seen_by_hook(module, "1.layers.1", torch.randint(9, (3, 7)))
    torch.testing.assert_close(exported.after("extract", "--module", "1.layers.1").module()(*inputs), result)


def test_the_part_between_values(export):
    exported = export(Classifier(), x := torch.randn(2, 3, 11, 11))
    [((features,), _)] = seen_by_hook(exported.module, "head", x)
    headless = exported.after("extract", "--to", "flatten")
    torch.testing.assert_close(headless.module()(*headless.example_inputs[0]), features)
    assert not [name for name in headless.state_dict if "head" in name]
    head = exported.after("extract", "--from", "flatten")
    torch.testing.assert_close(head.module()(features), exported.module(x))
    assert set(head.state_dict) == {"head.weight", "head.bias"}


def test_what_cannot_be_cut_is_refused(export):
    exported = export(Classifier(), torch.randn(2, 3, 11, 11))
    assert "body.0.relu@1" in exported.refusal("extract", "--module", "body.0.relu")
    assert "--module" in cli("extract", exported.source, "-o", exported.output, status=2)
    assert "tail" in exported.refusal("extract", "--module", "tail")
    assert "nothing" in exported.refusal("extract", "--to", "nothing")
    assert 'depends on the input "x"' in exported.refusal("extract", "--from", "batch_norm")


def test_a_part_keeps_its_state(export):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(2))

        def forward(self, x):
            return self.total.add_(x) * 2

    part = export(nn.Sequential(nn.Tanh(), Counter()), torch.ones(2)).after("extract", "--module", "1").module()
    assert [part(torch.ones(2))[0].item() for _ in range(2)] == [2, 4]


def test_a_part_after_a_size_that_depends_on_data(export):
    module = Function(lambda m, x: m.tail(x[x[:, 0] > 0]).sum(), tail=nn.Sequential(nn.Linear(2, 4), nn.Flatten(0)))
    part = export(module, torch.randn(9, 2)).after("extract", "--module", "tail").module()
    torch.testing.assert_close(part(x := torch.randn(4, 2)), module.tail(x))


def test_an_added_output_is_as_its_call_left_it(export):
    exported = export(Classifier(), x := torch.randn(2, 3, 11, 11))
    program = exported.after("transform", "--add-output", "conv2d_1", "--add-output", "batch_norm", "--fuse", "--check")
    result, added = program.module()(x)
    torch.testing.assert_close(result, exported.module(x))
    for name, path in [("conv2d_1", "body.0.conv"), ("batch_norm", "body.0.norm")]:
        torch.testing.assert_close(added[name], seen_by_hook(exported.module, path, x)[0][1])


def test_a_dict_of_outputs_gains_keys(export):
    exported = export(Function(lambda m, x: {"y": x.sin().cos()}), x := torch.randn(2))
    found = exported.after("transform", "--add-output", "sin").module()(x)
    torch.testing.assert_close(found, {"y": x.sin().cos(), "sin": x.sin()})


def test_an_input_whose_size_is_a_formula_of_a_later_one(export):
    up = Function(lambda _, low, skip: torch.cat((nn.functional.interpolate(low, skip.shape[2:]), skip), 1))
    module = Function(lambda m, x: m.up(m.down(x), x), down=nn.Conv1d(2, 3, 3, 2), up=up)
    part = export(module, torch.randn(1, 2, 9), shapes=[{2: ANY}]).after("extract", "--module", "up").module()
    x = torch.randn(1, 2, 12)
    torch.testing.assert_close(part(module.down(x), x), module(x))


@pytest.mark.parametrize(
    "holds",
    [lambda n: int(n * 0.7) == 3, lambda n: math.ceil(n / 3) == 2, lambda n: n & 1, lambda n: round(n / 4) == 1],
)
def test_pytorch_can_run_the_guards_of_a_part(export, holds):
    module = Function(lambda m, x: m.part(x).exp(), part=Function(lambda _, x: x + 1 if holds(x.shape[0]) else x))
    exported = export(module, torch.randn(5), shapes=[{0: torch.export.Dim.AUTO}])
    part = exported.after("extract", "--module", "part").module()
    assert part(torch.ones(5)).tolist() == [2] * 5
    with pytest.raises(AssertionError, match="Guard failed"):
        part(torch.ones(8))
    cli("verify", "--untrusted", exported.output)


def test_a_part_takes_the_sizes_that_the_whole_passes_on(export):
    module = Function(lambda m, x: m.part(x.flatten(0, 1)), part=nn.Linear(8, 4))
    part = export(module, torch.randn(3, 6, 8), shapes=[{0: ANY, 1: ANY}]).after("extract", "--module", "part").module()
    assert [len(part(torch.randn(count, 8))) for count in (1, 2, 3)] == [1, 2, 3]


def test_a_size_after_a_convolution_gets_its_own_symbol(export):
    tail = Function(lambda m, x: m.conv(nn.functional.interpolate(x, scale_factor=1.5)), conv=nn.Conv2d(4, 2, 3))
    module = Function(lambda m, x: m.tail(m.head(x)), head=nn.Conv2d(3, 4, 3), tail=tail)
    exported = export(module, torch.randn(2, 3, 16, 20), shapes=[dict.fromkeys((2, 3), torch.export.Dim.AUTO)])
    x = torch.randn(2, 4, 10, 12)
    torch.testing.assert_close(exported.after("extract", "--module", "tail").module()(x), tail(x))
    assert not exported.warnings


def test_an_added_view_of_the_state_is_as_its_call_left_it(export):
    def counting(m, x):
        old = m.count[:2] * 1
        m.count.add_(x)
        return old

    module = Function(counting)
    module.count = nn.Buffer(torch.zeros(4))
    program = export(module, torch.ones(4)).after("transform", "--add-output", "slice_1")
    assert program.module()(torch.ones(4))[1]["slice_1"].tolist() == [0, 0]
