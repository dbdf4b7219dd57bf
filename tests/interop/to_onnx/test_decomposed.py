"""What converts through a decomposition and has no sample of PyTorch's, and the advice where there is none."""

import pytest
import torch
from converting import Function, check
from harness import cli


def causal_mask(padding):
    def allows(batch, query, key):
        return (key <= query) & torch.ops.aten.index(padding, [batch, key])

    for dims in [(None, None, 0), (None, 0, None), (0, None, None)]:
        allows = torch.vmap(allows, in_dims=dims)
    places = torch.arange(padding.shape[1])
    return allows(torch.arange(padding.shape[0]), places, places)


def test_a_mask_that_is_built_with_vmap(tmp_path):
    check(causal_mask, tmp_path, (torch.tensor([[True, True, False], [False, True, True]]),))


@pytest.mark.parametrize("function", [torch.gradient, lambda x: torch.tensor_split(x, torch.tensor([1, 3]))])
def test_an_error_advises_run_decompositions_where_that_helps(function, tmp_path):
    x = torch.randn(5)
    torch.export.save(torch.export.export(Function(function), (x,)), tmp_path / "refused.pt2")
    assert "run_decompositions()" in cli("onnx", tmp_path / "refused.pt2", "-o", tmp_path / "refused.onnx", status=1)
    check(function, tmp_path, (x,), decompose=True)


def test_an_error_does_not_advise_it_elsewhere(tmp_path):
    torch.export.save(torch.export.export(Function(torch.lgamma), (torch.rand(5),)), tmp_path / "refused.pt2")
    message = cli("onnx", tmp_path / "refused.pt2", "-o", tmp_path / "refused.onnx", status=1)
    assert "aten.lgamma" in message and "run_decompositions" not in message
