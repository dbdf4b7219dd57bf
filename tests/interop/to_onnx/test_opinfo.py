"""Each lowering against PyTorch, over PyTorch's own samples of its operator.

With EXPORTSERDE_THOROUGH set it takes more samples, and five more dtypes.
"""

import os
import re
import subprocess
from pathlib import Path

import onnx
import pytest
import torch
from converting import arrays, assert_same, run
from harness import BUILD, ROOT, cli, drive
from opinfo import exported, is_left_out, op_db, usable_samples

THOROUGH = os.environ.get("EXPORTSERDE_THOROUGH")
REFUSED = Path(__file__).with_name("refused.txt").read_text().split()
SAMPLES = {torch.float32: 6}
if THOROUGH:
    SAMPLES = {torch.float32: 24, torch.int64: 4, torch.bool: 2, torch.uint8: 2, torch.float16: 2, torch.complex64: 2}

# PyTorch leaves the order of equal elements open, and narrow dtypes have many.
TIES = {"sort", "argsort", "topk", "kthvalue", "median"}
# Rounding in float16 moves a value into the next bin, or adds up; and squaring 1e30 overflows.
IMPRECISE = {("histc", torch.float16), ("nn.functional.conv_transpose3d", torch.float16), ("abs", torch.complex64)}


def results(path):
    """Without the running statistics that a sample of a normalization updates."""
    names = [each.name for each in onnx.load(path).graph.output]
    return [array for name, array in zip(names, run(path, ()), strict=True) if not name.endswith("_updated")]


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        pytest.param(op, dtype, id=f"{op.full_name}-{dtype}")
        for op in op_db
        for dtype in SAMPLES
        if dtype in op.dtypes and not is_left_out(op)
    ],
)
def test_operator(tmp_path, op, dtype):
    samples = usable_samples(op, dtype, SAMPLES[dtype])
    try:
        program, samples = exported(op, samples)
        torch.export.save(program, tmp_path / "model.pt2")
    except (RuntimeError, ValueError, AssertionError):
        pytest.skip("PyTorch cannot export it")
    command = [BUILD / "exportserde", "onnx", tmp_path / "model.pt2", "-o", tmp_path / "model.onnx"]
    done = subprocess.run(command, capture_output=True, text=True)
    is_refused = done.returncode == 1 and "the result would be" not in done.stderr or op.name == "unique_consecutive"
    if dtype == torch.float32 and not THOROUGH:
        assert is_refused == (op.full_name in REFUSED), done.stderr
    if is_refused:
        pytest.skip("refused")
    assert done.returncode == 0, done.stderr
    if (op.name in TIES and dtype != torch.float32) or (op.name, dtype) in IMPRECISE:
        pytest.xfail("differs for a known reason")

    expected = arrays([result for _, result in samples])
    slack = 5 if op.name.startswith("fft") or dtype == torch.float16 else 1
    assert_same(results(str(tmp_path / "model.onnx")), expected, slack)
    cli(*command[1:], "--fold-weights")
    assert_same(results(str(tmp_path / "model.onnx")), expected, slack)


def test_every_core_aten_operator_has_a_lowering():
    packets = {name[6:].split(".")[0] for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")}
    packets = [getattr(torch.ops.aten, name) for name in packets if hasattr(torch.ops.aten, name)]
    overloads = [getattr(packet, overload) for packet in packets for overload in packet.overloads()]
    core = {str(overload) for overload in overloads if torch.Tag.core in overload.tags}
    about_sizes = {name for name in core if name.startswith("aten.sym_")}
    made_functional = {"aten.atan2.out", "aten.resize_.default"}
    assert len(core) == 193
    assert core - set(drive("onnx-operators").split()) == about_sizes | made_functional


def test_the_manual_lists_the_operators_of_the_code():
    assert (
        drive("onnx-operator-table")
        == re.search(r"\| Operator .*", (ROOT / "docs" / "onnx-operators.md").read_text(), re.DOTALL)[0]
    )
