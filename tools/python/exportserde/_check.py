"""Running a converted model in ONNX Runtime on its test data."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ._process import Error

# By the numbers of ONNX's `TensorProto.DataType`.
DTYPES = dict(enumerate(["", "f4", "u1", "i1", "u2", "i2", "i4", "i8", "", "?", "f2", "f8", "u4", "u8"]))


def varint_at(data: bytes, start: int) -> tuple[int, int]:
    """A number of Protocol Buffers, and where it ends."""
    end = next(i for i in range(start, len(data)) if data[i] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[start:end])), end


def read_tensor(path: Path) -> tuple[str, Any]:
    """The name and the elements of a `TensorProto` that the command has written. ONNX Runtime has no reader for one."""
    data, position = path.read_bytes(), 0
    fields: dict[int, list[Any]] = {1: []}
    while position < len(data):
        key, position = varint_at(data, position)
        number, position = varint_at(data, position)
        has_length = key & 7 == 2
        fields.setdefault(key >> 3, []).append(data[position : position + number] if has_length else number)
        position += number if has_length else 0
    name, dtype = fields[8][0].decode(), DTYPES.get(fields[2][0])
    if not dtype:
        raise Error(f"cannot check the model, since NumPy lacks the dtype of {name!r}; for bfloat16, set dtype")
    return name, np.frombuffer(fields[9][0], dtype).reshape(fields[1])


def difference(found: Any, expected: Any) -> float:
    """As a share of the largest expected magnitude. It is infinite for a shape, an integer, or what is not finite."""
    if found.shape != expected.shape or found.dtype != expected.dtype:
        return float("inf")
    if expected.dtype.kind != "f":
        return 0 if np.array_equal(found, expected) else float("inf")
    is_finite = np.isfinite(expected)
    if not np.array_equal(found[~is_finite], expected[~is_finite], equal_nan=True):
        return float("inf")
    wanted = expected[is_finite].astype(float)
    return float(np.abs(found[is_finite] - wanted).max(initial=0) / (np.abs(wanted).max(initial=0) or 1))


def compare(folder: Path, tolerance: float | None, *, is_in_halves: bool) -> None:
    """`folder` has `model.onnx` and its test data."""
    inputs, outputs = (dict(map(read_tensor, folder.glob(f"{side}_*.pb"))) for side in ("input", "output"))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")  # It would round activations.
    try:
        session = onnxruntime.InferenceSession(str(folder / "model.onnx"), options, ["CPUExecutionProvider"])
        results = session.run(list(outputs), inputs)
    except Exception as error:  # The runtime's exceptions have no other common base.
        raise Error(f"ONNX Runtime cannot run the model: {error}") from error
    if tolerance is None:
        tolerance = 0.05 if is_in_halves or any(each.dtype == "f2" for each in outputs.values()) else 0.001
    for i, (name, expected) in enumerate(outputs.items()):
        share = difference(results[i], expected)
        if not share <= tolerance:
            raise Error(
                f"in ONNX Runtime, the output {name!r} differs by {share:.3g} of its largest value; "
                f"that is above the tolerance of {tolerance}, so nothing is written"
            )
