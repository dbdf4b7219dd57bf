"""Runs a trial with `exportserde run`."""

import json
import subprocess

from converting import arrays
from harness import BUILD, cli
from safetensors.torch import load_file, save_file
from samples.trials import difference


def call_difference(found, names, call, is_elementwise):
    if len(names) != len(call.outputs) or not set(call.updates) <= set(found):
        return "it has other results, or writes to less"
    pairs = [*zip(names, call.outputs, strict=True), *call.updates.items()]
    texts = (difference(arrays(found[name])[0], theirs, call, is_elementwise) for name, theirs in pairs if name)
    return next(filter(None, texts), None)


def findings(trial, folder, begin):
    """Yields a kind and a text for each difference."""
    archive, given, taken = folder / "model.pt2", folder / "in.safetensors", folder / "out.safetensors"
    archive.write_bytes(trial.archive)
    ports = json.loads(cli("info", archive, "--json"))["models"]["model"]
    outputs = [port["name"] for port in ports["outputs"] if port["name"] or isinstance(port["value"], int | float)]
    for call in trial.calls:
        begin(call)
        inputs = {port["name"]: x.clone().contiguous() for port, x in zip(ports["inputs"], call.inputs, strict=True)}
        save_file(inputs, given)
        command = [BUILD / "exportserde", "run", archive, "-o", taken, *(["--inputs", given] if inputs else [])]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == 1 and any(words in done.stderr for words in ("cannot evaluate", "safetensors")):
            yield "refused", done.stderr
            return
        text = done.stderr or "failed" if done.returncode != 0 else None
        if text := text or call_difference(load_file(taken), outputs, call, trial.is_elementwise):
            yield call.kind, f"{[tuple(x.shape) for x in call.inputs]} {text}"
