"""A failed check names the value at which two computations part."""

import json

import onnxruntime
import pytest
import torch
from harness import cli, warnings_of
from safetensors.torch import load_file, save_file
from torch import nn


class Overflowing(nn.Module):
    """The mask and the merged convolution also differ after the passes, and neither is at fault."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4)
        self.norm.running_var.fill_(9)
        self.up, self.down = nn.Linear(4, 4), nn.Linear(4, 4)
        self.up.weight.data.fill_(3000)

    def forward(self, x):
        mask = torch.full((4, 4), torch.finfo(torch.float32).min).triu(1)
        h = self.up(self.norm(self.conv(x)).abs())
        return {"logits": (self.down(h) * 1e-5 + mask).softmax(-1)}


@pytest.fixture
def model(tmp_path):
    torch.manual_seed(0)
    torch.export.save(torch.export.export(Overflowing().eval(), (100 * torch.randn(2, 4, 4),)), tmp_path / "m.pt2")
    return tmp_path / "m.pt2"


def test_a_pass_that_fails_on_one_set_of_inputs(model, tmp_path):
    sets = []
    for name, scale in ("small", 0.01), ("large", 100):
        save_file({"x": scale * torch.randn(2, 4, 4)}, tmp_path / name)
        sets += ["--inputs", tmp_path / name]
    output, report = tmp_path / "half.pt2", tmp_path / "found.json"
    error = cli("transform", model, "-o", output, "--fuse", "--dtype=float16", *sets, "--differences", report, status=1)
    assert "first difference: linear, by inf of its largest value, from aten.linear.default in up" in error
    assert "in logits (softmax)" in error and "h = self.up(" in error and not output.exists()
    small, large = json.loads(report.read_text())
    assert small["passes"] and small["first"] is None and not large["passes"]
    assert (large["first"]["module"], large["first"]["relative"]) == ("up", "Infinity")
    assert large["first"]["source"].startswith(__file__)


class Accumulating(nn.Module):
    def __init__(self):
        super().__init__()
        self.tiny, self.huge = nn.Linear(4, 4, bias=False), nn.Linear(4, 4, bias=False)
        self.tiny.weight.data.fill_(1e-4)
        self.huge.weight.data.fill_(3e4)
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x):
        self.total.add_(self.tiny(x * 1e-5) + self.huge(x))
        return {"mean": x.mean().exp()}


def test_an_overflow_in_an_update_is_not_blamed_on_an_underflow(tmp_path):
    torch.export.save(torch.export.export(Accumulating(), (torch.ones(4),)), path := tmp_path / "m.pt2")
    assert "aten.linear.default in huge" in cli("transform", path, "-o", "-", "--dtype=float16", status=1)


def test_a_key_that_could_mean_two_values_is_not_judged(tmp_path):
    torch.export.save(torch.export.export(Accumulating(), (torch.ones(4),)), path := tmp_path / "m.pt2")
    save_file({"mean": torch.tensor(1.0).exp(), "exp": torch.tensor(1.0).exp()}, tmp_path / "values")
    assert '"mean" is not judged' in warnings_of("compare", path, tmp_path / "values", "--all-values")


def test_the_values_of_an_engine(model, tmp_path):
    cli("run", model, "--all-values", "-o", path := tmp_path / "values")
    values = {name: each.clone() for name, each in load_file(path).items()}
    cli("compare", model, path, "--all-values")
    save_file({"linear_1": values["linear_1"] * 2, "conv1d": values["conv1d"], "abs_1": -values["abs_1"]}, path)
    assert "first difference: abs_1, by 2 of" in cli("compare", model, path, "--all-values", status=1)
    assert "pass --all-values" in cli("compare", model, path, status=1)
    save_file({"logits": values["softmax"], "typo": values["abs_1"]}, path)
    cli("compare", model, path)
    assert 'no value "typo"' in warnings_of("compare", model, path, "--all-values")
    save_file({"typo": values["abs_1"]}, path)
    assert "none of the results" in cli("compare", model, path, "--all-values", status=1)


def test_an_onnx_model_gives_all_values_by_their_names(model, tmp_path):
    cli("onnx", model, "-o", tmp_path / "m.onnx", "--all-values", "--optimize")
    cli("run", model, "--all-values", "-o", tmp_path / "values")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    names = [each.name for each in session.get_outputs()]
    assert names[0] == "logits" and set(names[1:]) == set(load_file(tmp_path / "values"))
    results = session.run(None, {"x": torch.export.load(model).example_inputs[0][0].numpy()})
    save_file(dict(zip(names, map(torch.tensor, results), strict=True)), tmp_path / "results")
    cli("compare", model, tmp_path / "results", "--all-values")


def test_an_output_can_be_cut_at_by_its_alias(model, tmp_path):
    cli("extract", model, "--to", "logits", "-o", tmp_path / "part.pt2")
    assert torch.export.load(tmp_path / "part.pt2").graph_signature.user_outputs == ("softmax",)


def test_bad_values_of_options_get_short_messages(model, tmp_path):
    error = cli("compare", model, model, "--tolerance", "x", status=2)
    assert "such as 0.01" in error and len(error) < 200
    assert "is not UTF-8" in cli("onnx", model, "-o", tmp_path / "m.onnx", "--rename", "x=\udcff", status=1)
