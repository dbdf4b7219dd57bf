"""Compares converted fixtures with their eager models, in any PyTorch. Usage: release_results.py FILE..."""

import sys
from pathlib import Path

import torch
from harness import FIXTURES

sys.path.insert(0, str(FIXTURES))
import make_releases  # noqa: E402


def compare(path):
    """`path` is named as the fixture that it was converted from."""
    name, release = path.stem.split("-")
    case = make_releases.CASES[name]
    model, converted = case(), torch.export.load(path).module()
    for other in (0, 1):
        args, kwargs = case.inputs(other)
        if case is make_releases.Literals and release in ("2.2", "2.3"):
            args = (*args[:2], 1)
        torch.testing.assert_close(converted(*args, **kwargs), model(*args, **kwargs))
    assert sorted(converted.state_dict()) == sorted(model.state_dict())


if __name__ == "__main__":
    make_releases.register_containers("Span")
    for argument in sys.argv[1:]:
        print(argument, flush=True)
        compare(Path(argument))
