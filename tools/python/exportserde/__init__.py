"""Reads, verifies and converts PyTorch exported programs, without PyTorch.

Each function runs the `exportserde` command as a child process, so a stranger's file is never opened in yours.

    import exportserde

    if exportserde.verify("model.pt2", untrusted=True).ok:
        exportserde.to_onnx("model.pt2", "model.onnx", optimize=True)
"""

from ._commands import Finding, Report, convert, get_include, info, to_onnx, transform, verify
from ._process import Error, ExportserdeWarning

__all__ = [
    "Error",
    "ExportserdeWarning",
    "Finding",
    "Report",
    "convert",
    "get_include",
    "info",
    "to_onnx",
    "transform",
    "verify",
]
