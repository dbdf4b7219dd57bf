"""Operator signatures, expressions, guards and metadata, against PyTorch and sympy."""

import json
import random
import sys

import pytest
import sympy
import torch
import torch.ao.quantization.fx._decomposed
import torch.utils._sympy.functions as functions
from harness import FIXTURES, ROOT, drive, run
from programs import default_of, python_value

TABLE = (ROOT / "include/exportserde/ops/op_table.hpp").read_text()


@pytest.mark.skipif(
    "PyTorch {}.{}.".format(*torch.__version__.split(".")) not in TABLE, reason="the table is of a later release"
)
def test_the_table_is_up_to_date(tmp_path):
    run(sys.executable, ROOT / "tools/scripts/write_op_table.py", tmp_path / "table.hpp")
    assert (tmp_path / "table.hpp").read_text() == TABLE


def test_every_signature_equals_its_schema():
    def facts(argument):
        marks = argument.alias_info
        default = [repr(default_of(argument))] if argument.has_default_value() else []
        alias = "".join(marks.before_set) if marks else ""
        return [argument.name, argument.kwarg_only, bool(marks and marks.is_write), alias, *default]

    def ours(row, argument):
        name, is_keyword, is_written, alias, default = row
        if str(argument.real_type).startswith("List"):
            alias = facts(argument)[3]  # Python does not show the mark of a list's items.
        return [name, is_keyword, is_written, alias, *([] if default is None else [repr(python_value(default))])]

    names = [n for n in torch._C._dispatch_get_all_op_names() if n.startswith(("aten::", "quantized_decomposed::"))]
    schemas = [torch._C._get_schema(*name.partition(".")[::2]) for name in names]
    targets = [f"{s.name.replace('::', '.')}.{s.overload_name or 'default'}\n" for s in schemas]
    lines = drive("signatures", text="".join(targets)).splitlines()
    assert len(lines) > 3000
    for schema, line in zip(schemas, lines, strict=True):
        for rows, declared in zip(json.loads(line), (schema.arguments, schema.returns), strict=True):
            added_later = rows[len(declared) :]
            assert all(default is not None for *_, default in added_later), schema
            assert [ours(*pair) for pair in zip(rows, declared, strict=False)] == [facts(a) for a in declared], schema


def random_expression(choose, symbols, depth):
    if depth == 0:
        return choose.choice([*symbols, sympy.Integer(choose.randint(-9, 9))])
    a, b = (random_expression(choose, symbols, choose.randrange(depth)) for _ in range(2))
    divisor = choose.choice([-3, 2, 7, symbols[0], -symbols[0]])
    return choose.choice(
        [
            lambda: a + b,
            lambda: a - b,
            lambda: a * b,
            lambda: a**2,
            lambda: abs(a),
            lambda: functions.FloorDiv(a, divisor),
            lambda: functions.PythonMod(a, divisor),
            lambda: functions.Max(a, b),
            lambda: functions.Min(a, b),
            lambda: sympy.floor(a / divisor),
            lambda: functions.CeilToInt(functions.IntTrueDiv(a, divisor)),
            lambda: functions.TruncToInt(1.5 * functions.ToFloat(a)),
            lambda: sympy.Piecewise((a, sympy.Ne(symbols[1], 2) & (symbols[0] > 3)), (b, True)),
        ]
    )()


def test_expressions_agree_with_sympy():
    choose = random.Random(0)
    symbols = [sympy.Symbol("s0", positive=True, integer=True), sympy.Symbol("u0", integer=True)]
    names = {**vars(functions), "s0": symbols[0], "u0": symbols[1]}
    cases = []
    for _ in range(200):
        expr, point = random_expression(choose, symbols, 3), {"s0": choose.randint(1, 9), "u0": choose.randint(-9, 9)}
        cases += [(text, point, expr) for text in (sympy.srepr(expr), str(expr))]

    def evaluate(pairs):
        lines = drive("expressions", text="".join(f"{text}\t{json.dumps(point)}\n" for text, point in pairs))
        return [json.loads(line) for line in lines.splitlines()]

    results = evaluate((text, point) for text, point, _ in cases)
    reread = evaluate((result[0], case[1]) for result, case in zip(results, cases, strict=True))
    for (text, point, expr), (_, constructors, value), again in zip(cases, results, reread, strict=True):
        at = {names[name]: sympy.Integer(number) for name, number in point.items()}
        assert value == again[2] == {"as_int": expr.xreplace(at)}, text
        assert sympy.sympify(constructors, locals=names).xreplace(at) == expr.xreplace(at), text


@pytest.mark.parametrize("strict", [False, True])
def test_odd_module_names_and_nested_guards(strict, tmp_path):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.parts = torch.nn.ModuleDict({"a,b": torch.nn.Sequential(torch.nn.Tanh()), "c;d,": torch.nn.ReLU()})

        def forward(self, x, *rest, **options):
            x = self.parts["c;d,"](self.parts["c;d,"](self.parts["a,b"](x)))
            return x + rest[0]["k"] if options["m"].shape[0] % 3 == 1 else x

    free = {0: torch.export.Dim.DYNAMIC}
    shapes = {"x": free, "rest": ({"k": free},), "m": free}
    inputs = (torch.ones(3), {"k": torch.ones(3)}), {"m": torch.ones(4)}
    torch.export.save(torch.export.export(Model(), *inputs, dynamic_shapes=shapes, strict=strict), tmp_path / "m.pt2")
    with pytest.raises(RuntimeError):
        torch.export.load(tmp_path / "m.pt2")

    resolved = json.loads(drive("resolve", tmp_path / "m.pt2", json.dumps({"x": [5], "rest_0_k": [5], "m": [7]})))
    assert resolved["unchecked_guards"] == []
    tensors = [call for call in resolved["calls"] if call["shapes"]]
    assert [call["module"] for call in tensors] == ["parts.a,b.0", "parts.c;d,", "parts.c;d,", ""]
    assert tensors[-1]["code"].startswith("return x + rest[0]")
    wrong = json.dumps({"x": [5], "rest_0_k": [5], "m": [8]})
    assert "break the guard" in drive("resolve", tmp_path / "m.pt2", wrong, status=1)


def test_the_same_shapes_are_refused():
    path = FIXTURES / "torch-2.14" / "derived_dim.pt2"
    program = torch.export.load(path)
    module, examples, verdicts = program.module(), program.example_inputs[0], set()
    for n in 1, 2, 5, 1000:
        for sizes in (n, n + 1, 2 * n), (n, n, 2 * n), (n, n + 1, 2 * n + 1):
            inputs = [x.new_zeros(size, *x.shape[1:]) for x, size in zip(examples, sizes, strict=True)]
            try:
                module(*inputs)
                status = 0
            except (AssertionError, RuntimeError):
                status = 1
            names = program.graph_signature.user_inputs
            drive("resolve", path, json.dumps({k: x.shape for k, x in zip(names, inputs, strict=True)}), status=status)
            verdicts.add(status)
    assert verdicts == {0, 1}
