"""Exports a module, sends it through the command line, and has PyTorch load the result."""

import copy
import json
import subprocess

import torch
from harness import BUILD, cli
from programs import targets
from torch.utils import _pytree as pytree

ANY = torch.export.Dim.DYNAMIC


class Function(torch.nn.Module):
    """`function(self, *inputs)`, with parameters and modules by keyword."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, torch.nn.Parameter(member) if torch.is_tensor(member) else member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def cloned(inputs):
    return pytree.tree_map_only(torch.Tensor, torch.clone, tuple(inputs))


def stems(program):
    return [name.split(".")[1] for name in targets(program) if name.startswith("aten.")]


class Exported:
    def __init__(self, folder, module, *inputs, shapes=None, core=False, **options):
        self.module, self.inputs = module.eval(), inputs
        self.source, self.output = folder / "model.pt2", folder / "out.pt2"
        if shapes is not None and isinstance(module, Function):
            shapes = (tuple(shapes),)
        program = torch.export.export(copy.deepcopy(module), cloned(inputs), dynamic_shapes=shapes, **options)
        torch.export.save(program.run_decompositions() if core else program, self.source)

    def after(self, command, *flags):
        """The program that a command writes. Its warnings are then in `warnings`."""
        words = [BUILD / "exportserde", command, self.source, "-o", self.output, *flags]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.warnings = done.stderr
        assert not json.loads(cli("verify", self.output, "--json"))["findings"]
        return torch.export.load(self.output)

    def refusal(self, command, *flags):
        message = cli(command, self.source, "-o", self.output, *flags, status=1)
        assert not self.output.exists()
        return message

    def transformed(self, *flags, inputs=None, **tolerances):
        """The same for `transform`. In two runs, its results and what it does to the inputs must be the module's."""
        program = self.after("transform", *flags)
        runnable, eager = torch.export.load(self.output).module(), copy.deepcopy(self.module)
        for _ in range(2):
            ours, theirs = (cloned(self.inputs if inputs is None else inputs) for _ in range(2))
            with torch.no_grad():
                results = runnable(*ours), eager(*theirs)
            torch.testing.assert_close((results[0], ours), (results[1], theirs), equal_nan=True, **tolerances)
        return program
