"""`--quantize`: the program in PyTorch and the model in ONNX Runtime, beside the dequantized weights."""

import collections
import copy
import re

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from converting import feeds, session
from dequantizing import dequantized_weights
from harness import cli, warnings_of
from torch import nn


class Spellings(nn.Module):
    """A tied embedding, an untied one, and a matrix product in each spelling."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(50, 64), nn.Embedding(9, 64)
        self.first, self.head = nn.Linear(64, 96), nn.Linear(64, 50, bias=False)
        self.head.weight = self.words.weight
        self.columns, self.rows = nn.Parameter(torch.randn(96, 40) / 9), nn.Parameter(torch.randn(32, 40) / 6)
        self.strided, self.stacked = nn.Parameter(torch.randn(32, 64).T / 6), nn.Parameter(torch.randn(2, 64, 64) / 8)
        self.norm = nn.LayerNorm(64)

    def forward(self, ids):
        x = self.first(self.words(ids) + self.places.weight[torch.arange(ids.shape[1])]).relu()
        x = torch.addmm(x.new_ones(40), x.flatten(0, 1), self.columns).view(*ids.shape, 40)
        x = torch.einsum("bli,oi->blo", x, self.rows) @ self.strided.T
        return self.head(self.norm(x @ self.stacked[1]))


def saved(model, folder, *inputs, decompose=False, **options):
    program = torch.export.export(model.eval(), inputs, **options)
    torch.export.save(program.run_decompositions() if decompose else program, folder / "model.pt2")
    return folder / "model.pt2"


def quantized(source, kind, *flags):
    """The program, its dequantized weights, and what the command has said."""
    said = warnings_of("transform", source, "-o", path := source.with_name("small.pt2"), "--quantize", kind, *flags)
    return torch.export.load(path), dequantized_weights(path), said


def with_weights(model, weights):
    model = copy.deepcopy(model).requires_grad_(False)
    model.load_state_dict(weights, strict=False)
    return model


@pytest.fixture
def spellings():
    torch.manual_seed(0)
    return Spellings(), torch.randint(50, (3, 7))


@pytest.mark.parametrize("decompose", [False, True])
@pytest.mark.parametrize(("kind", "most_error"), [("int8", 0.007), ("int4", 0.085)])
def test_each_spelling_is_quantized(kind, most_error, decompose, spellings, tmp_path):
    model, ids = spellings
    program, weights, _ = quantized(saved(model, tmp_path, ids, decompose=decompose), kind)
    assert set(weights) == {name for name, each in model.state_dict().items() if each.ndim > 1}
    for name, found in weights.items():
        assert (found - model.state_dict()[name]).norm() < most_error * found.norm(), name
    state = program.state_dict
    assert state["head.weight.qdata"].data_ptr() == state["words.weight.qdata"].data_ptr()
    assert state["head.weight.qdata"].max() == 127 and state["first.weight.qdata"].max() == (
        127 if kind == "int8" else 7
    )
    assert state["columns.scale"].shape == (3, 40) and state["rows.scale"].shape == (32, 1)
    torch.testing.assert_close(program.module()(ids), with_weights(model, weights)(ids))
    cli("verify", "--untrusted", tmp_path / "small.pt2")
    assert "warning" not in cli("verify", tmp_path / "small.pt2")


@pytest.mark.parametrize(
    "flags", ["", "--optimize --opset 23", "--for onnxruntime", "--for onnxruntime --optimize --opset 18"]
)
@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_the_onnx_model_computes_with_the_integers(kind, flags, spellings, tmp_path):
    model, ids = spellings
    source = saved(model, tmp_path, ids, dynamic_shapes=({0: torch.export.Dim.AUTO},))
    expected = with_weights(model, quantized(source, kind)[1])
    cli("onnx", source, "-o", path := tmp_path / "model.onnx", "--quantize", kind, *flags.split())
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.load(path).graph
    kinds = collections.Counter(node.op_type for node in graph.node)
    assert (kinds["MatMulNBits"] >= 4) if "--for" in flags else {node.domain for node in graph.node} == {""}
    assert sum(np.prod(each.dims) == 50 * 64 for each in graph.initializer) == 1
    for level in "DISABLE_ALL", "ENABLE_ALL":
        running = session(path, level, rounds_activations=False)
        for given in ids, ids[:1]:
            (found,) = running.run(None, feeds(running, [given]))
            wanted = expected(given).numpy()
            assert np.abs(found - wanted).max() < (0.03 if "--for" in flags else 1e-5) * np.abs(wanted).max()


class BetweenQuantizers(nn.Linear):
    def forward(self, x):
        result = super().forward(torch.fake_quantize_per_tensor_affine(x, 0.01, 0, -128, 127))
        return result, torch.fake_quantize_per_tensor_affine(result, 0.5, 0, -128, 127)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("flags", [[], ["--optimize"]])
def test_activations_that_the_author_has_quantized(bias, flags, tmp_path):
    model, x = BetweenQuantizers(8, 8, bias), torch.full((3, 8), 1.27)
    model.weight.data.fill_(1)  # Two such products overflow 16 bits.
    cli("onnx", saved(model, tmp_path, x), "-o", path := tmp_path / "model.onnx", "--quantize", "int8", *flags)
    found = session(path).run(None, {"x": x.numpy()})
    for ours, theirs in zip(found, model(x), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_hard_values_keep_their_size(kind, dtype, tmp_path):
    layer = nn.Linear(32, 6, bias=False).to(dtype)
    tiny, huge = torch.finfo(dtype).tiny * 64, torch.finfo(dtype).max / 5
    rows = torch.rand(6, 32) * torch.tensor([0, tiny, huge, -huge, 1, 1])[:, None]
    rows[4], rows[5] = rows[4] + 100, 3
    layer.weight.data = rows.to(dtype)
    _, weights, _ = quantized(saved(layer, tmp_path, torch.ones(1, 32, dtype=dtype)), kind, "--no-check")
    errors = (weights["weight"].double() - layer.weight.double()).abs().amax(1)
    assert (errors <= (0.016 if kind == "int8" else 0.16) * layer.weight.double().abs().amax(1)).all()


def test_what_is_left_alone(tmp_path):
    class Some(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(nn.Linear(32, 32) for _ in range(4))
            self.layers[0].weight.data[3, 3] = torch.inf
            self.table = nn.Buffer(torch.randn(32, 32))

        def forward(self, x):
            return [layer(x) for layer in self.layers], self.layers[1].weight.sum(), x @ self.table

    source = saved(Some(), tmp_path, torch.randn(2, 32))
    program, weights, said = quantized(source, "int8", "--skip", "*.2", "--block-size", "16")
    assert list(weights) == ["layers.3.weight"] and program.state_dict["layers.3.weight.scale"].shape == (32, 2)
    assert re.search("layers.0.weight.*an infinity", said) and re.search("layers.1.weight.*more than products", said)
    assert said.count("loss in") == 6
    assert "no weight to skip" in cli("transform", source, "-o", source, "--quantize=int8", "--skip=x", status=1)


def test_a_loss_beyond_the_tolerance_writes_nothing(tmp_path):
    layer, x = nn.Linear(64, 8, bias=False), torch.randn(4, 64)
    layer.weight.data[:, 0], x[:, 0] = 1000, 0
    source = saved(layer, tmp_path, x)
    for command in "transform", "onnx":
        assert "above the tolerance" in cli(command, source, "-o", tmp_path / "out", "--quantize", "int8", status=1)
    assert not (tmp_path / "out").exists()


def test_examples_that_magnify_any_rounding_are_no_test(tmp_path):
    class Chaotic(nn.Linear):
        def forward(self, x):
            return (super().forward(x) * 1000).sin()

    source = saved(Chaotic(64, 8), tmp_path, torch.randn(4, 64))
    assert "no fair test" in quantized(source, "int8")[2]
    for flag in "--check", "--tolerance=0.15":
        cli("transform", source, "-o", tmp_path / "out", "--quantize", "int8", flag, status=1)


class Grouped(nn.Module):
    def forward(self, query, key, value, mask):
        key = key[:, :, None].expand(-1, -1, 3, -1, -1).flatten(1, 2)
        return nn.functional.scaled_dot_product_attention(query, key, value.repeat_interleave(3, 1), mask)


def test_grouped_heads_are_not_repeated(tmp_path):
    def inputs(new, old):
        mask = (torch.rand(2, 1, new, old) < 0.7).index_fill(2, torch.tensor([0]), new > 2)
        return torch.randn(2, 6, new, 8), torch.randn(2, 2, old, 8), torch.randn(2, 2, old, 8), mask

    any_size = torch.export.Dim.AUTO
    source = saved(
        Grouped(), tmp_path, *inputs(3, 5), dynamic_shapes=(*[{2: any_size}] * 3, {2: any_size, 3: any_size})
    )
    cli("transform", source, "-o", fused := tmp_path / "fused.pt2", "--fuse", "--check")
    assert "enable_gqa=True" in (text := cli("print", fused)) and not re.search("aten.(expand|repeat)", text)
    cli("onnx", fused, "-o", path := tmp_path / "model.onnx", "--opset", "23", "--for", "onnxruntime")
    assert "Tile" in {node.op_type for node in onnx.load(path).graph.node}
    running = session(path)
    for given in inputs(3, 5), inputs(2, 7), inputs(1, 4):
        expected = Grouped()(*given)
        torch.testing.assert_close(torch.from_numpy(running.run(None, feeds(running, given))[0]), expected)
        if given[0].shape[2] > 1:
            torch.testing.assert_close(torch.export.load(fused).module()(*given), expected)


@pytest.mark.parametrize("decompose", [False, True])
def test_the_loss_includes_what_the_runtime_rounds_beside_an_outlier(tmp_path, decompose):
    torch.manual_seed(0)
    model, x = nn.Linear(128, 64), torch.randn(2, 4, 128)
    model.weight.data[:, 0], x[..., 0] = 0, 1000
    source = saved(model, tmp_path, x, decompose=decompose)
    command = ("onnx", source, "-o", path := tmp_path / "m.onnx", "--optimize", "--quantize", "int8")
    assert "above the tolerance" in cli(*command, status=1)
    loss = float(re.search(r"loss in .*: (\S+) of", warnings_of(*command, "--tolerance", "9"))[1])
    running = onnxruntime.InferenceSession(path)
    (found,), expected = running.run(None, {running.get_inputs()[0].name: x.numpy()}), model(x).detach().numpy()
    assert loss == pytest.approx(abs(found - expected).max() / abs(expected).max(), rel=0.05)


def test_a_sensitive_output_does_not_excuse_another(tmp_path):
    class Two(nn.Module):
        def __init__(self):
            super().__init__()
            self.coarse, self.fine = nn.Linear(64, 8, bias=False), nn.Linear(64, 64)
            self.coarse.weight.data[:, 0] = 1000

        def forward(self, x):
            return self.coarse(x), self.fine(x) > 0

    x = torch.randn(2000, 64).index_fill(1, torch.tensor(0), 0)
    command = ("transform", saved(Two(), tmp_path, x), "-o", tmp_path / "small.pt2", "--quantize", "int8")
    assert "above the tolerance" in cli(*command, status=1)
    assert "no fair test" in warnings_of(*command, "--skip", "coarse")
