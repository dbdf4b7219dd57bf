"""Runs a trial in ONNX Runtime."""

import subprocess

import onnx
from converting import feeds, sessions
from harness import BUILD
from samples.trials import difference


def call_difference(running, call, is_elementwise):
    try:
        names = [each.name for each in running.get_outputs()]
        found = dict(zip(names, running.run(None, feeds(running, call.inputs)), strict=True))
    except Exception as error:  # ONNX Runtime's errors share no other base.
        return str(error)
    expected = dict(zip([name for name in names if not name.endswith("_updated")], call.outputs, strict=True))
    for name, theirs in (expected | call.updates).items():
        if text := difference(found[name], theirs, call, is_elementwise) if name in found else "it is missing":
            return f"{name}: {text}"
    return None


def findings(trial, folder, begin):
    """Yields a kind and a text for each difference. `begin` learns of each call before it runs."""
    archive, path = folder / "model.pt2", str(folder / "model.onnx")
    archive.write_bytes(trial.archive)
    for flags in trial.flags:
        command = [BUILD / "exportserde", "onnx", archive, "-o", path, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            is_refusal = done.returncode == 1 and "the result would be" not in done.stderr
            yield "refused" if is_refusal else "failed", done.stderr
            return
        try:
            plain = sessions(path)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            yield "invalid", str(error)
            return
        except Exception as error:
            yield "kernel" if "NOT_IMPLEMENTED" in str(error) else "invalid", str(error)
            return
        threaded = sessions(path, threads=4) if any(call.kind == "large" for call in trial.calls) else []
        for call in trial.calls:
            begin(call)
            runs = (plain + threaded * (call.kind == "large")) * 2
            if text := next(filter(None, (call_difference(each, call, trial.is_elementwise) for each in runs)), None):
                yield call.kind, f"{[tuple(x.shape) for x in call.inputs]} {text}"
