"""From a seed to a small program, its inputs, and the ways to send it through the command."""

import random
import re
import textwrap
from dataclasses import dataclass

import torch
from differential.pieces import PIECES
from torch import nn

PRELUDE = """\
import torch
import torch.nn.functional as F
from torch import nn

LOWEST = torch.finfo(torch.float32).min

def fake(x, scale):
    return torch.fake_quantize_per_tensor_affine(x, scale, 0, -128, 127)

def branched(condition, first, second, operands):
    return (first if condition else second)(*operands)

def trained(norm):
    for each in (*norm.parameters(), norm.running_mean, norm.running_var):
        each.data.uniform_(0.5, 1.5)
    return norm
"""
VALUES = ["plain", "plain", "far_mean", "outliers", "tiny", "nan_under_the_mask"]


class Chain(nn.Module):
    def __init__(self, blocks):
        super().__init__()
        self.blocks = nn.ModuleList(blocks)

    def forward(self, x, keep, ids):
        for block in self.blocks:
            x = block(x, keep, ids)
        return x


@dataclass(frozen=True)
class Draw:
    seed: int
    pieces: tuple
    values: str
    sizes: tuple  # Pairs of a batch and a length. The first is the example's, and with more the axes are dynamic.
    is_decomposed: bool
    ways: tuple  # Each is a command and a tuple of options.
    weights: tuple = ()  # Pairs of a name and the tensor that takes the place of that parameter.

    def source(self, for_autocast=None):
        return "\n".join(
            block_source(i, piece, for_autocast, self.is_decomposed) for i, piece in enumerate(self.pieces)
        )

    def module(self, for_autocast=None):
        torch.manual_seed(self.seed)
        names = {}
        exec(PRELUDE + self.source(for_autocast), names)
        chain = Chain([names[f"Block{i}"]() for i in range(len(self.pieces))]).eval().requires_grad_(False)
        chain.load_state_dict(dict(self.weights), strict=False)
        return chain

    def inputs(self, batch, length):
        generator = torch.Generator().manual_seed(self.seed)
        x = torch.randn(batch, length, 8, generator=generator)
        padding = torch.arange(batch)[:, None] % 3
        keep = torch.arange(length) >= padding if self.seed % 2 else torch.arange(length) < length - padding
        hard = {
            "plain": x,
            "far_mean": x + 1013,
            "outliers": x.index_fill(2, torch.tensor([5]), 900),
            "tiny": x * 1e-3,
            "nan_under_the_mask": x.masked_fill(~keep[..., None], torch.nan),
        }
        return hard[self.values], keep, torch.randint(4096, (batch, length), generator=generator)

    def __str__(self):
        ways = "; ".join(" ".join([command, *options]) for command, options in self.ways)
        form = "decomposed" if self.is_decomposed else "default"
        return (
            f"seed {self.seed}: {ways}, of a {form} export with {self.values} values at {self.sizes}\n{self.source()}"
        )


def block_source(index, piece, for_autocast, is_decomposed):
    members = "".join(
        f"        self.{name} = {text if text.startswith(('nn.', 'trained')) else f'nn.Buffer({text})'}\n"
        for name, text in piece.members.items()
        if re.search(rf"self\.{name}\b", piece.lines)
    )
    """`for_autocast` is the dtype in which autocast is to run the block, if it is."""
    lines = piece.lines
    if for_autocast:  # It refuses branches of different dtypes, and fills beyond 16 bits.
        lines = lines.replace("torch.cond", "branched").replace(".masked_fill", ".float().masked_fill")
    # A decomposed program has no trace of a block that switches autocast off, or of a cast that changes nothing.
    if for_autocast and is_decomposed and "* 1e5" in lines:
        lines = lines.replace("with torch.autocast('cpu', enabled=False):", "if True:")
    elif for_autocast and piece.is_precise and not (for_autocast == torch.bfloat16 and "self.large" in lines):
        lines = "with torch.autocast('cpu', enabled=False):\n" + textwrap.indent(lines, "    ")
    start = f"class Block{index}(nn.Module):\n    def __init__(self):\n        super().__init__()\n{members}"
    widening = "        x = x.float()\n" * bool(for_autocast)
    return (
        f"{start}    def forward(self, x, keep, ids):\n{widening}{textwrap.indent(lines, ' ' * 8)}\n        return x\n"
    )


def way(chance, blocks):
    def some(**shares):
        return [f"--{name.replace('_', '-')}" for name, share in shares.items() if chance.random() < share]

    command = chance.choices(["onnx", "transform", "run", "extract"], [9, 6, 1, 1])[0]
    options = {
        "onnx": [*some(optimize=0.6, size=0.15), f"--opset={chance.choice([18, 20, 21, 23, 23, 24])}"],
        "transform": some(fuse=0.6, lower=0.25, fold_constants=0.25, size=0.15),
        "run": [],
        "extract": [f"--module=blocks.{chance.randrange(blocks)}"],
    }[command]
    if command in ("onnx", "transform") and chance.random() < 0.35:
        options.append("--dtype=" + ("float16" if command == "onnx" or chance.random() < 0.7 else "bfloat16"))
    return command, tuple(options)


def compact_way(chance):
    kind = f"--quantize={chance.choice(['int8', 'int4'])}"
    return chance.choice(
        [
            ("transform", (kind, *chance.sample(["--fuse", "--lower", "--fold-constants"], 2))),
            ("onnx", (kind, *chance.sample(["--optimize", "--opset=23", "--for=onnxruntime"], 2))),
            ("onnx", ("--weights-in-place", *chance.sample(["--optimize", "--opset=23", "--external-data"], 1))),
        ]
    )


def draw(seed):
    chance = random.Random(seed)
    pieces = tuple(chance.choice(PIECES)(lambda *options: chance.choice(options)) for _ in range(chance.randint(1, 3)))
    sizes = [chance.choice([(3, 5), (2, 4), (4, 4), (3, 8)])]
    if chance.random() < 0.35:
        sizes += chance.sample([(1, 5), (2, 1), (1, 1), (0, 3), (2, 0), (2, 2), (3, 3), (8, 8), (4, 7), (2, 6)], 3)
    ways = (
        *(way(chance, len(pieces)) for _ in range(3)),
        ("libtorch", ()),
        compact_way(random.Random(f"compact {seed}")),
    )
    return Draw(seed, pieces, chance.choice(VALUES), tuple(sizes), chance.random() < 0.1, ways)
