"""Writes include/exportserde/ops/op_table.hpp from the installed PyTorch.

usage: python write_op_table.py [OUTPUT]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.ao.quantization.fx._decomposed  # registers quantized_decomposed

NAMESPACES = ("aten", "prims", "quantized_decomposed")
MARKS = {torch.Tag.nondeterministic_seeded: " #random", torch.Tag.pointwise: " #pointwise"}
TABLE = Path(__file__).resolve().parents[2] / "include/exportserde/ops/op_table.hpp"

# Every edge program has these, and PyTorch alone does not know them.
PLACEMENT = "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"
ORDER = "int[]? dim_order=None"
COPY = f"bool non_blocking=False, {ORDER}"
EXECUTORCH = {
    "_to_dim_order_copy": f"(Tensor self, *, {PLACEMENT}, {COPY}) -> Tensor",
    "_to_dim_order_copy.out": f"(Tensor self, *, {COPY}, Tensor(a!) out) -> Tensor(a!)",
    "_clone_dim_order": f"(Tensor self, *, {COPY}) -> Tensor",
    "_clone_dim_order.out": f"(Tensor self, *, {COPY}, Tensor(a!) out) -> Tensor(a!)",
    "_empty_dim_order": f"(int[] size, *, {PLACEMENT}, {ORDER}) -> Tensor",
    "_empty_dim_order.out": f"(int[] size, *, {ORDER}, Tensor(a!) out) -> Tensor(a!)",
}

HEADER = """\
// The operator signatures of PyTorch {version}. tools/scripts/write_op_table.py writes this file.
#pragma once

#include <array>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {{

/// A row has the operators that share a signature, and then that signature. A name with no namespace is ATen's.
/// Words such as `#random` at its end are tags.
// clang-format off
inline constexpr std::array<const char*, {count}> op_table{{
{rows}
}};
// clang-format on

}}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
"""


def signatures() -> Iterator[tuple[str, str]]:
    """The operators that the dispatcher has. The others belong to TorchScript, and export never records them."""
    for qualified in sorted(torch._C._dispatch_get_all_op_names()):
        namespace, _, name = qualified.partition("::")
        if namespace in NAMESPACES:
            base, _, overload = name.partition(".")
            op = getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")
            mark = "".join(text for tag, text in MARKS.items() if tag in op.tags)
            yield qualified.removeprefix("aten::"), str(op._schema).removeprefix(qualified) + mark
    for name, signature in EXECUTORCH.items():
        yield f"dim_order_ops::{name}", signature


def main() -> None:
    names = defaultdict(list)
    for name, signature in signatures():
        names[signature].append(name)
    rows = [" ".join(sharing) + signature for signature, sharing in names.items()]
    literals = ['"' + row.replace("\\", "\\\\").replace('"', '\\"') + '",' for row in rows]
    version = ".".join(torch.__version__.split(".")[:2])
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else TABLE
    output.write_text(HEADER.format(version=version, count=len(rows), rows="\n".join(literals)))


if __name__ == "__main__":
    main()
