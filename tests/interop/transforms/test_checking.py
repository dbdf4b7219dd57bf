"""The check of results: when it runs, what it lets pass, and that it can fail."""

import pytest
import torch
from harness import cli, warnings_of
from safetensors.torch import save_file
from torch import nn
from transforming import Function

HALF = "--dtype", "float16"


def fragile():
    """What reaches its norm is 0 in float16."""
    model = nn.Sequential(*(nn.Linear(16, 16, bias=False) for _ in range(3)), nn.LayerNorm(16, eps=1e-30))
    for layer in model[:3]:
        nn.init.normal_(layer.weight, std=1e-4)
    return model


RESULTS = {
    "plain": lambda m, x: m.net(x),
    "filled": lambda m, x: m.net(x).masked_fill(x > 0, -1e9),
    "added_mask": lambda m, x: m.net(x) - 1e4 * (x > 0),
    "best": lambda m, x: m.net(x).argmax(-1),
    "best_three": lambda m, x: m.net(x).topk(3, 0).indices.int(),
    "class_of_the_best": lambda m, x: m.net(x).argmax(-1) % 5,
}


@pytest.mark.parametrize("command", ["transform", "onnx"])
@pytest.mark.parametrize("name", RESULTS)
def test_a_loss_stops_the_command_by_default(export, name, command):
    exported = export(Function(RESULTS[name], net=fragile()), torch.randn(9, 16))
    assert "above the tolerance" in exported.refusal(command, *HALF)
    assert warnings_of(command, exported.source, "-o", exported.output, *HALF, "--no-check") == ""


def test_an_input_that_overflows_in_its_new_dtype_fails_the_check(export):
    module = nn.Sequential(nn.RMSNorm(16), nn.Linear(16, 4)).bfloat16()
    assert "above the tolerance" in export(module, torch.full((2, 16), 1e5).bfloat16()).refusal("onnx", *HALF)


def test_a_tolerance_of_ones_own(export):
    message = export(nn.Linear(8, 8), torch.randn(3, 8)).refusal(
        "transform", "--dtype", "bfloat16", "--tolerance", "1e-6"
    )
    assert "largest difference: 0.00" in message and "above the tolerance of 1e-06" in message


@pytest.mark.parametrize(
    ("example", "flags", "cause"),
    [
        *((torch.full((2, 16), number), [], "all zeros or not finite") for number in (0.0, -0.0, torch.nan)),
        (torch.ones(2, 16), ["--max-steps", "9"], "--max-steps"),
    ],
)
def test_where_nothing_can_be_checked_only_an_explicit_check_fails(export, tmp_path, example, flags, cause):
    exported = export(fragile(), example)
    message = exported.refusal("transform", *HALF, *flags, "--check")
    assert "error: nothing was checked" in message and cause in message
    save_file({"input": torch.randn(2, 16)}, given := tmp_path / "inputs.safetensors")
    assert "above the tolerance" in exported.refusal("transform", *HALF, "--inputs", given)
    exported.after("transform", *HALF, *flags)
    assert "warning: nothing was checked" in exported.warnings and cause in exported.warnings


@pytest.mark.parametrize("choose", [lambda y: y.argmax(0), lambda y: y.topk(2, 0)[1], lambda y: y.sort(0)[1].flatten()])
def test_indices_of_nearly_equal_scores_may_change_places(export, choose):
    x = 1 + torch.rand(30, 4) * 1e-4
    exported = export(Function(lambda m, x: choose(m.a(x)), a=nn.Linear(4, 3)), x)
    exported.after("transform", *HALF)
    assert "changed places" in exported.warnings


def test_the_results_of_a_runtime_are_judged_by_name_or_by_position(export, tmp_path):
    exported, path = (
        export(Function(lambda _, x: (x.exp(), 3, x.long())), x := torch.randn(4)),
        tmp_path / "r.safetensors",
    )
    for results in {"exp": x.exp(), "to": x.long()}, {"0": x.exp().half(), "1": torch.tensor(3), "2": x.int()}:
        save_file(results, path)
        assert "largest difference" in warnings_of("compare", exported.source, path)
    save_file({"exp": x.exp() * 1.01, "to": x.long()}, path)
    assert "in output_0 (exp)" in cli("compare", exported.source, path, status=1)
    cli("compare", exported.source, path, "--in-16-bits")
    save_file({"exp": x.exp()}, path)
    assert 'lack "to"' in cli("compare", exported.source, path, status=1)
