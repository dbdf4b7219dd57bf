"""Sending a drawn program through each command, and comparing what comes out with the oracle."""

import copy
import dataclasses
import functools
import json
import re
import subprocess

import on_libtorch
import torch
from converting import session
from dequantizing import dequantized_weights
from differential.oracle import Oracle, two_runs
from harness import BUILD, cli
from safetensors.torch import load_file, save_file

# The manual says that a run fails for these, though PyTorch gives a result.
ADMITTED = "ranks are fixed|length of this slice|view in the place of a copy"


class Refusal(Exception):
    """The command has written nothing, and has said why."""


@functools.cache
def skips_checks():
    """The tester wants the results that a check would stop. An older build has no such check."""
    return ["--no-check"] * ("--no-check" in cli("transform", "--help"))


def command(*words):
    done = subprocess.run([BUILD / "exportserde", *words], capture_output=True, text=True)
    if done.returncode == 1:
        raise Refusal(done.stderr)
    assert done.returncode == 0, f"status {done.returncode}: {done.stderr}"


class Trial:
    def __init__(self, draw, folder):
        self.draw, self.folder, self.source = draw, folder, folder / "model.pt2"
        axes = dict.fromkeys((0, 1), torch.export.Dim.AUTO) if len(draw.sizes) > 1 else None
        program = torch.export.export(draw.module(), draw.inputs(*draw.sizes[0]), dynamic_shapes=(axes,) * 3)
        self.program = program.run_decompositions() if draw.is_decomposed else program
        torch.export.save(self.program, self.source)
        self.module = self.program.module()
        self.oracles = [Oracle(draw, self.module, sizes) for sizes in draw.sizes]

    def fault(self, name, options):
        """What is wrong after one way, or None."""
        dtype = next((getattr(torch, each.partition("=")[2]) for each in options if each.startswith("--dtype")), None)
        oracles, words = self.oracles, [each for each in options if each != "--size"] + skips_checks() * bool(dtype)
        if kind := next((each for each in options if each.startswith("--quantize")), None):
            oracles, words = self.dequantized_oracles(kind), words + skips_checks()
        if "--size" in options:
            oracles = [each for each in oracles if each.expected is not None][-1:]
            sizes = oracles[0].inputs[1].shape if oracles else ()
            words += [
                f"--size={port}:{axis}={size}" for port in ("x", "keep", "ids") for axis, size in enumerate(sizes)
            ]
        if name == "extract":
            return self.fault_of_part(words)
        for run in getattr(self, name)(words):
            for oracle in oracles:
                if text := self.fault_at(oracle, run, dtype):
                    return f"at {tuple(oracle.inputs[1].shape)}: {text}"
        return None

    def dequantized_oracles(self, kind):
        command("transform", self.source, "-o", path := self.folder / "small.pt2", kind, "--no-check")
        weights, module = dequantized_weights(path), copy.deepcopy(self.module)
        module.load_state_dict(weights, strict=False)
        draw = dataclasses.replace(self.draw, weights=tuple(weights.items()))
        return [Oracle(draw, module, sizes) for sizes in draw.sizes]

    def fault_at(self, oracle, run, dtype):
        if oracle.expected is None and not oracle.refuses:
            return None
        try:
            found = run(oracle.inputs)
        except Exception as error:
            is_empty = not oracle.inputs[0].numel() and re.search("Attention|MatMul|Reshape|Conv", str(error))
            return None if oracle.refuses or is_empty or re.search(ADMITTED, str(error)) else f"it fails: {error}"
        return "a result for inputs that PyTorch refuses" if oracle.refuses else oracle.fault(found, dtype)

    def onnx(self, words):
        command("onnx", self.source, "-o", path := str(self.folder / "model.onnx"), *words)
        for level in "DISABLE_ALL", "ENABLE_ALL":
            try:
                running = session(path, level, rounds_activations=False)
            except Exception as error:
                if "NOT_IMPLEMENTED" in str(error) and "bfloat16" in self.draw.source():
                    raise Refusal(error) from error
                raise
            yield functools.partial(self.run_onnx, running)

    def run_onnx(self, running, inputs):
        if not inputs[0].numel() and b"\x22\x09Attention" in (self.folder / "model.onnx").read_bytes():
            raise RuntimeError("Attention is not tried on empty inputs, at which ONNX Runtime 1.32 stops the process")
        given = dict(zip(("x", "keep", "ids"), inputs, strict=True)) | dict(self.draw.module().named_buffers())
        fed, results = {each.name: given[each.name].numpy() for each in running.get_inputs()}, []
        for _ in range(2):
            found = dict(zip([each.name for each in running.get_outputs()], running.run(None, fed), strict=True))
            fed |= {name: found[f"{name}_updated"] for name in fed if f"{name}_updated" in found}
            results.append(torch.from_numpy(found["output"]))
        return torch.stack(results)

    def transform(self, words):
        command("transform", self.source, "-o", output := self.folder / "out.pt2", *words)
        yield functools.partial(two_runs, torch.export.load(output).module())

    def run(self, _):
        (port,) = json.loads(cli("info", "--json", self.source))["models"]["model"]["outputs"]

        def evaluated(inputs):
            given, results = dict(zip(("x", "keep", "ids"), inputs, strict=True)), []
            for _ in range(2):
                save_file({name: x.contiguous() for name, x in given.items()}, path := self.folder / "in.safetensors")
                command("run", self.source, "--inputs", path, "-o", self.folder / "out.safetensors")
                found = {name: x.clone() for name, x in load_file(self.folder / "out.safetensors").items()}
                given |= {name.removesuffix("_updated"): x for name, x in found.items() if name.endswith("_updated")}
                results.append(found[port["name"]])
            return torch.stack(results)

        yield evaluated

    def libtorch(self, _):
        def two_results(inputs):
            calls = [(tuple(x.clone() for x in inputs), {}) for _ in range(2)]
            found = on_libtorch.run(self.source.read_bytes(), calls)
            assert not isinstance(found[0], str), found[0]
            return torch.stack([each.result.float() for each in found])

        yield two_results

    def fault_of_part(self, words):
        """The part gets, and must give, the values that the whole has under the same names."""
        command("extract", self.source, "-o", output := self.folder / "out.pt2", *words)
        part = torch.export.load(output)
        for oracle in (each for each in self.oracles if each.expected is not None and min(each.inputs[1].shape) > 1):
            values = values_of(torch.export.load(self.source).module(), oracle.inputs)
            names = part.graph_signature
            if not {*names.user_inputs, *names.user_outputs} <= set(values):
                return None  # Making the graph functional has named them anew.
            found = torch.export.load(output).module()(*(values[name] for name in names.user_inputs))
            for ours, name in zip(found if isinstance(found, tuple) else [found], names.user_outputs, strict=True):
                if not torch.allclose(ours, values[name], 1e-3, 1e-4, equal_nan=True):
                    return f"the part gives another {name}"
        return None


def values_of(module, inputs):
    """As each call leaves them, but without those that a later call writes to."""
    values, kept = {}, {}

    class Recorder(torch.fx.Interpreter):
        def run_node(self, node):
            kept[node.name] = result = super().run_node(node)
            values[node.name] = result.clone() if torch.is_tensor(result) else result
            return result

    Recorder(module).run(*(each.clone() for each in inputs))
    return {
        name: x for name, x in values.items() if not torch.is_tensor(x) or torch.allclose(x, kept[name], 0, 0, True)
    }
