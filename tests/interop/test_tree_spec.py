"""Leaf paths against PyTorch's, and files that load without the classes of their inputs and outputs."""

import collections
import dataclasses
import enum
import json
import sys

import pytest
import torch
from harness import cli, run
from torch.utils import _pytree as pytree

Span = collections.namedtuple("Span", ["start", "stop"])
pytree._register_namedtuple(Span, serialized_type_name="tests.Span")


@dataclasses.dataclass
class Sample:
    values: torch.Tensor
    span: Span
    mask: torch.Tensor = None


torch.export.register_dataclass(Sample, serialized_type_name="tests.Sample")


class Side(enum.Enum):
    LEFT = "l"


class Output(collections.OrderedDict):
    """Flattens as the outputs of Hugging Face's models do."""


pytree.register_pytree_node(
    Output,
    lambda output: (list(output.values()), list(output)),
    lambda values, keys: Output(zip(keys, values, strict=True)),
    serialized_type_name="tests.Output",
)


def ones():
    return torch.ones(4)


class Doubler(torch.nn.Module):
    def forward(self, value, **keywords):
        return pytree.tree_map(lambda tensor: 2 * tensor, (value, keywords))


@pytest.mark.parametrize(
    "value",
    [
        {"a": [ones(), (ones(), {7: ones()})], "b": ones()},
        Span(ones(), [ones()]),
        Sample(ones(), Span(ones(), ones())),
        collections.OrderedDict(z=ones(), a=ones()),
    ],
    ids=["nested", "namedtuple", "dataclass", "ordered-dict"],
)
def test_leaf_paths_agree_with_pytree(tmp_path, value):
    def paths(prefix, tree):
        return [prefix + pytree.keystr(path).replace("'", '"') for path, _ in pytree.tree_flatten_with_path(tree)[0]]

    keywords = {"mask": ones()}
    torch.export.save(torch.export.export(Doubler(), (value,), keywords), tmp_path / "model.pt2")
    model = json.loads(cli("info", tmp_path / "model.pt2", "--json"))["models"]["model"]
    assert [leaf["path"] for leaf in model["inputs"]] == paths("args", (value,)) + paths("kwargs", keywords)
    assert [leaf["path"] for leaf in model["outputs"]] == paths("", (value, keywords))


class Mixer(torch.nn.Module):
    def forward(self, sample, table, *, extra):
        torch._check(sample.values.shape[0] % 2 == 0)
        torch._check(sample.span.stop.shape[0] != 5)
        pairs = sample.values.reshape(-1, 2).sum(0) + sample.span.start.sum() + sample.span.stop.sum()
        return Output(logits=pairs * table[Side.LEFT], span=Span(extra["k"] + 1, extra["k"]))


WITHOUT_THE_CLASSES = """
import sys, torch
try:
    torch.export.load(sys.argv[1])
    sys.exit("the original loads too")
except ModuleNotFoundError:
    pass
program = torch.export.load(sys.argv[2])
args, kwargs = program.example_inputs
module = program.module()
result = module(*args, **kwargs)
print(type(result).__name__, result["logits"].tolist(), type(result["span"]).__name__, list(args[1]))
try:
    module({"values": torch.ones(4), "span": (torch.ones(4), torch.ones(5))}, args[1], **kwargs)
except AssertionError as error:
    print(error)
"""


def test_plain_containers_load_in_a_process_without_the_classes(tmp_path):
    sample = Sample(torch.ones(6), Span(ones(), ones()))
    args, kwargs = (sample, {Side.LEFT: torch.tensor(2.0)}), {"extra": collections.defaultdict(list, k=ones())}
    shapes = torch.export.ShapesCollection()
    shapes[sample.values] = shapes[sample.span.stop] = {0: torch.export.Dim.AUTO}
    program = torch.export.export(Mixer(), args, kwargs, dynamic_shapes=shapes)
    assert any(".span.stop" in guard for guard in program._guards_code)
    torch.export.save(program, tmp_path / "classes.pt2")

    cli("convert", tmp_path / "classes.pt2", "-o", tmp_path / "plain.pt2", "--plain-containers")
    lines = run(
        sys.executable, "-c", WITHOUT_THE_CLASSES, tmp_path / "classes.pt2", tmp_path / "plain.pt2"
    ).splitlines()
    assert lines == ["dict [22.0, 22.0] tuple ['LEFT']", "Guard failed: sample['span'][1].size()[0] != 5"]
