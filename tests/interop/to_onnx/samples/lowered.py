"""Runs a trial in PyTorch after `transform --lower`."""

import subprocess

import torch
from harness import BUILD
from samples.trials import difference, recorded


def call_difference(module, call, is_elementwise):
    try:
        found = recorded(module, call.kind, call.inputs)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    if len(found.outputs) != len(call.outputs) or not set(call.updates) <= set(found.updates):
        return "it has other results, or writes to less"
    pairs = [*zip(found.outputs, call.outputs, strict=True), *((found.updates[k], x) for k, x in call.updates.items())]
    return next(filter(None, (difference(ours, theirs, call, is_elementwise) for ours, theirs in pairs)), None)


def findings(trial, folder, begin):
    """Yields a kind and a text for each difference. A program that keeps a call outside the core counts as refused."""
    archive, lowered = folder / "model.pt2", folder / "lowered.pt2"
    archive.write_bytes(trial.archive)
    command = [BUILD / "exportserde", "transform", archive, "--lower", "-o", lowered]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        is_refusal = done.returncode == 1 and "the result would be" not in done.stderr
        yield "refused" if is_refusal else "failed", done.stderr
        return
    if "is not lowered" in done.stderr:
        yield "refused", done.stderr
        return
    try:
        module = torch.export.load(lowered).module()
    except Exception as error:
        yield "invalid", str(error.__cause__ or error)
        return
    for call in trial.calls:
        begin(call)
        if text := call_difference(module, call, trial.is_elementwise):
            yield call.kind, f"{[tuple(x.shape) for x in call.inputs]} {text}"
