"""The resolved view and the passes on real architectures, against PyTorch and its recorded outputs."""

import functools
import gc
import json
import os
import typing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from harness import FIXTURES, drive
from programs import default_of, modules, mutating_calls, python_value, targets
from sympy.parsing import sympy_parser
from torch._export.serde import schema, serialize

ZOO = Path(os.environ.get("EXPORTSERDE_ZOO", FIXTURES / "zoo"))
PASSES = ["dead_code", "no_ops", "grad_mode", "functional", "canonical"]
over_the_zoo = pytest.mark.parametrize("path", sorted(ZOO.glob("*.pt2")), ids=lambda path: path.stem)


@pytest.fixture(autouse=True, scope="module")
def faster_loading():
    """PyTorch spends over half of a load on the collector, and on parsing the same annotations and sizes again."""
    thresholds, parse, parsed = gc.get_threshold(), sympy_parser.parse_expr, {}

    def parse_once(text, **options):
        if text not in parsed:
            parsed[text] = parse(text, **options)
        return parsed[text]

    hints = functools.cache(lambda cls, hints=typing.get_type_hints: hints(cls, vars(schema)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sympy_parser, "parse_expr", parse_once)
        patch.setattr(
            serialize, "typing", SimpleNamespace(**vars(typing) | {"get_type_hints": lambda c, **_: hints(c)})
        )
        gc.set_threshold(200_000)
        yield
        gc.set_threshold(*thresholds)


def recorded(path, prefix):
    arrays = np.load(path.with_name(path.name.split(".")[0] + ".npz"))
    count = sum(name.startswith(prefix) for name in arrays)
    return [torch.from_numpy(arrays[f"{prefix}_{i}"]) for i in range(count)]


def bound_by_pytorch(node):
    bound = []
    for i, argument in enumerate(node.target._schema.arguments):
        value = node.args[i] if i < len(node.args) else node.kwargs.get(argument.name, default_of(argument))
        bound.append([argument.name, torch.fx.node.map_arg(value, lambda used: "%" + used.name)])
    return bound


class ShapeRecorder(torch.fx.Interpreter):
    """Notes the shape of each tensor by its graph and name. It runs both branches of a `cond`."""

    def __init__(self, module, shapes):
        super().__init__(module)
        self.shapes = shapes

    def run_node(self, node):
        if node.op == "get_attr":
            return ShapeRecorder(self.fetch_attr(node.target), self.shapes).run
        if node.target is torch.ops.higher_order.cond:
            (condition, first, second, operands), _ = self.fetch_args_kwargs_from_env(node)
            return (second(*operands), first(*operands))[bool(condition)]
        value = super().run_node(node)
        if isinstance(value, torch.Tensor):
            self.shapes[node.graph, node.name] = list(value.shape)
        return value


def in_order(module):
    """The calls, each followed by those of its subgraphs."""
    for node in module.graph.nodes:
        if node.op == "call_function" and node.target.__name__ != "getitem":
            yield node
            for used in node.all_input_nodes:
                if used.op == "get_attr":
                    yield from in_order(getattr(module, used.target))


@over_the_zoo
def test_arguments_and_shapes(path):
    program, inputs = torch.export.load(path), recorded(path, "in1")
    given = {name: list(x.shape) for name, x in zip(program.graph_signature.user_inputs, inputs, strict=True)}
    resolved = json.loads(drive("resolve", path, json.dumps(given)))
    assert resolved["unchecked_guards"] == []
    real = {}
    with torch.no_grad():
        ShapeRecorder(program.graph_module, real).run(*program._graph_module_flat_inputs(tuple(inputs), {}))

    for call, node in zip(resolved["calls"], in_order(program.graph_module), strict=True):
        assert call["has_signature"] == isinstance(node.target, torch._ops.OpOverload)
        if call["has_signature"]:
            assert call["op"] == str(node.target)
            assert [[name, python_value(value)] for name, value in call["arguments"]] == bound_by_pytorch(node)
        assert call["module"] == (modules(node)[-1][0] if modules(node) else "")
        for name, shape in call["shapes"].items():
            assert shape == real[node.graph, name], node.format_node()


@over_the_zoo
def test_passes_keep_the_outputs(path, tmp_path):
    """A file that a pass leaves as it is, or that an earlier pass has given, is not run again."""
    drive("passes", "", path, tmp_path / "out.pt2")
    seen = {(tmp_path / "out.pt2").read_bytes()}
    for passes in [*PASSES, ",".join(PASSES)]:
        drive("passes", passes, path, tmp_path / "out.pt2")
        if "functional" in passes:
            assert drive("passes", "functional", tmp_path / "out.pt2", tmp_path / "again.pt2") == ""
        if (tmp_path / "out.pt2").read_bytes() in seen:
            continue
        seen.add((tmp_path / "out.pt2").read_bytes())
        program = torch.export.load(tmp_path / "out.pt2")
        if "functional" in passes:
            assert mutating_calls(program) == []
        if "no_ops" in passes:
            assert "aten.dropout.default" not in targets(program)
        if "grad_mode" in passes:
            assert "wrap_with_set_grad_enabled" not in targets(program)
        module = program.module()
        for inputs, outputs in ("in0", "out0"), ("in1", "out1"):
            with torch.no_grad():
                results = torch.utils._pytree.tree_leaves(module(*recorded(path, inputs)))
            torch.testing.assert_close(results, recorded(path, outputs), rtol=1e-4, atol=1e-4)
