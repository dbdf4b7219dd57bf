"""Programs that C++ has built or edited, and the commands that move weights, against PyTorch and safetensors."""

import json
import math

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from harness import FIXTURES, cli, drive

FILES = FIXTURES / "torch-2.14"


def wave(*sizes):
    return torch.arange(float(math.prod(sizes))).sin().view(sizes)


def tail(x, extra):
    first, second = torch.cat([x, extra]).split([2, 3], 1)
    return first, *second.max(-1)


def test_a_network_built_from_nothing_runs(tmp_path):
    drive("build", tmp_path / "net.pt2")
    cli("verify", tmp_path / "net.pt2")
    program = torch.export.load(tmp_path / "net.pt2")
    assert set(program.state_dict) == {"conv.weight", "fc.weight", "fc.bias"}
    module = program.module()
    for batch in 1, 7:
        image, extra = torch.randn(batch, 1, 4, 4), torch.randn(2 * batch, 5)
        x = F.gelu(F.conv2d(image, wave(2, 1, 3, 3), padding=1), approximate="tanh")
        x = wave(5) + 0.5 * F.linear(x.flatten(1), wave(5, 32), wave(5)) * wave(5)
        torch.testing.assert_close(module(image, extra), tail(x, extra))
    for batch, rows in (65, 130), (3, 5):
        with pytest.raises(RuntimeError, match="Expected input"):
            module(torch.randn(batch, 1, 4, 4), torch.randn(rows, 5))


def test_an_edited_network_runs(tmp_path):
    drive("build", tmp_path / "net.pt2")
    drive("edit", tmp_path / "net.pt2", tmp_path / "edited.pt2")
    program = torch.export.load(tmp_path / "edited.pt2")
    assert program.constants == {}
    image, extra, gain = torch.randn(3, 1, 4, 4), torch.randn(6, 5), torch.randn(5)
    logits = F.linear(F.conv2d(image, wave(2, 1, 3, 3), padding=1).relu().flatten(1), wave(5, 32), torch.arange(1.0, 6))
    torch.testing.assert_close(program.module()(image, extra, gain), (*tail(logits * gain, extra), logits))
    torch.testing.assert_close(
        torch.export.unflatten(program)(image, extra, gain), program.module()(image, extra, gain)
    )


def raw(tensor):
    return (
        tensor.dtype,
        tensor.shape,
        tensor.detach().clone(memory_format=torch.contiguous_format).view(-1).view(torch.uint8).tolist(),
    )


@pytest.mark.parametrize("name", ["mlp", "tied_weights", "strided_views", "partial_views", "buffer_mutation"])
def test_safetensors_reads_the_weights(name, tmp_path):
    cli("weights", FILES / f"{name}.pt2", "-o", tmp_path / "w.safetensors")
    program = torch.export.load(FILES / f"{name}.pt2")
    read = safetensors.torch.load_file(tmp_path / "w.safetensors")
    assert {k: raw(v) for k, v in read.items()} == {
        k: raw(v) for k, v in (program.state_dict | program.constants).items()
    }


def test_every_dtype_goes_both_ways(tmp_path):
    names = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 half bfloat16 float double complex64"
    model = torch.nn.Identity()
    for name in [*names.split(), "float8_e4m3fn", "float8_e5m2"]:
        model.register_buffer(f"of_{name}", torch.arange(3).to(getattr(torch, name)))
    torch.export.save(torch.export.export(model, (torch.ones(1),)), tmp_path / "m.pt2")
    cli("weights", tmp_path / "m.pt2", "-o", tmp_path / "w.safetensors")
    read = safetensors.torch.load_file(tmp_path / "w.safetensors")
    assert {k: raw(v) for k, v in read.items()} == {k: raw(v) for k, v in model.state_dict().items()}
    safetensors.torch.save_file(read, tmp_path / "theirs.safetensors")
    cli("convert", tmp_path / "m.pt2", "-o", tmp_path / "out.pt2", "--weights", tmp_path / "theirs.safetensors")
    assert cli("diff", tmp_path / "m.pt2", tmp_path / "out.pt2") == ""
    assert "no dtype complex" in cli("weights", FILES / "dtypes.pt2", "-o", tmp_path / "x", status=1)


class Tied(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)
        self.second.weight = self.first.weight
        self.register_buffer("columns", torch.rand(3, 2).t())

    def forward(self, x):
        return self.second(self.first(x)) + self.columns.t().view(6)[:3] + torch.ones(3, device=x.device)


@pytest.mark.parametrize("form", ["archive", "json", "meta"])
def test_other_weights_are_taken(form, tmp_path):
    with torch.device("meta" if form == "meta" else "cpu"):
        torch.export.save(torch.export.export(Tied(), (torch.ones(2, 3),)), tmp_path / "in")
    if form == "json":
        cli("convert", tmp_path / "in", "-o", tmp_path / "bare", "--to", "json")
        (tmp_path / "bare").replace(tmp_path / "in")
    trained = Tied()
    weights = {name: tensor.contiguous().clone() for name, tensor in trained.state_dict().items()}
    if form == "archive":
        del weights["second.weight"]
    safetensors.torch.save_file(weights, tmp_path / "w.safetensors")
    cli("convert", tmp_path / "in", "-o", tmp_path / "out.pt2", "--weights", tmp_path / "w.safetensors")
    x = torch.randn(2, 3)
    torch.testing.assert_close(torch.export.load(tmp_path / "out.pt2").module()(x), trained(x))


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ({"third.bias": torch.ones(3)}, 'no weight "third.bias"'),
        ({"first.bias": torch.ones(4)}, "is float32[3], not float32[4]"),
        ({"first.weight": torch.ones(3, 3), "second.weight": torch.zeros(3, 3)}, "is tied"),
    ],
)
def test_weights_that_do_not_fit_are_refused(weights, words, tmp_path):
    torch.export.save(torch.export.export(Tied(), (torch.ones(2, 3),)), tmp_path / "m.pt2")
    safetensors.torch.save_file(weights, tmp_path / "w")
    assert words in cli("convert", tmp_path / "m.pt2", "-o", tmp_path / "o", "--weights", tmp_path / "w", status=1)


def test_a_model_moves_to_a_gpu_and_back(tmp_path):
    class Model(Tied):
        def forward(self, x):
            return super().forward(x).to("cpu", torch.float64) + torch.ops.aten.arange.default(3)

    model, x = Model(), torch.randn(2, 3)
    torch.export.save(torch.export.export(model, (x,)), tmp_path / "cpu.pt2")
    cli("convert", tmp_path / "cpu.pt2", "-o", tmp_path / "gpu.pt2", "--device", "cuda:1")
    cli("convert", tmp_path / "gpu.pt2", "-o", tmp_path / "gpu.json", "--to", "json")
    assert '"cpu"' not in (tmp_path / "gpu.json").read_text()
    facts = json.loads(cli("info", tmp_path / "gpu.pt2", "--json"))["models"]["model"]
    assert {t["device"] for t in [*facts["state_dict"].values(), *facts["example_inputs"]]} == {"cuda:1"}

    cli("convert", tmp_path / "gpu.pt2", "-o", tmp_path / "back.pt2", "--device", "cpu")
    program = torch.export.load(tmp_path / "back.pt2")
    torch.testing.assert_close(program.module()(*program.example_inputs[0]), model(x))

    cli("convert", tmp_path / "cpu.pt2", "-o", tmp_path / "meta.pt2", "--device", "meta")
    assert torch.export.load(tmp_path / "meta.pt2").module()(x.to("meta")).is_meta
    assert "no data" in cli("convert", tmp_path / "meta.pt2", "-o", tmp_path / "o", "--device", "cpu", status=1)
    cli("convert", tmp_path / "cpu.pt2", "-o", tmp_path / "o", "--device", "cuda:x", status=2)
