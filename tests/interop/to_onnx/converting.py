"""Exports a module, converts it, and compares ONNX Runtime's results with PyTorch's."""

import numpy as np
import onnx
import onnxruntime
import torch
from harness import cli
from torch.utils import _pytree as pytree

TOLERANCES = {np.dtype("float16"): (2e-2, 2e-2), np.dtype("float32"): (1e-4, 1e-4), np.dtype("float64"): (1e-6, 1e-6)}


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def arrays(tree):
    """The tensors and numbers of a tree as ONNX has them: a complex one with a last axis of its two parts."""
    leaves = [leaf for leaf in pytree.tree_leaves(tree) if leaf is not None and not isinstance(leaf, str)]
    tensors = [torch.from_numpy(np.array(leaf)) if not torch.is_tensor(leaf) else leaf.detach() for leaf in leaves]
    return [
        (torch.view_as_real(t.resolve_conj()) if t.is_complex() else t).resolve_neg().numpy().copy() for t in tensors
    ]


def session(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run(path, inputs, **more):
    running = session(path)
    tensors = arrays([leaf for leaf in pytree.tree_leaves(inputs) if torch.is_tensor(leaf)])
    names = [each.name for each in running.get_inputs() if each.name not in more]
    return running.run(None, dict(zip(names, tensors, strict=True)) | more)


def assert_same(found, expected, slack=1):
    assert len(found) == len(expected), f"{len(found)} outputs, not {len(expected)}"
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (
            f"{ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
        )
        relative, absolute = TOLERANCES.get(theirs.dtype, (0, 0))
        np.testing.assert_allclose(ours, theirs, rtol=slack * relative, atol=slack * absolute)


def convert(program, folder, *flags):
    torch.export.save(program, folder / "model.pt2")
    cli("onnx", folder / "model.pt2", "-o", folder / "model.onnx", *flags)
    return str(folder / "model.onnx")


def check(module, folder, *input_sets, flags=(), dynamic=None, decompose=False):
    """Exports for the first inputs and compares for all. With several, every axis that differs is dynamic."""
    if not isinstance(module, torch.nn.Module):
        module = Function(module)
    if dynamic is None and len(input_sets) > 1:
        dynamic = torch.export.ShapesCollection()
        for first, last in zip(input_sets[0], input_sets[-1], strict=True):
            dynamic[first] = {
                axis: torch.export.Dim.AUTO for axis in range(first.ndim) if first.shape[axis] != last.shape[axis]
            }
    program = torch.export.export(module, input_sets[0], dynamic_shapes=dynamic)
    path = convert(program.run_decompositions() if decompose else program, folder, *flags)
    for inputs in input_sets:
        assert_same(run(path, inputs), arrays(module(*inputs)))
    return onnx.load(path)
