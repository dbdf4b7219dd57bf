"""Writes the benchmark's inputs, with random weights: an archive of each model, and its program as JSON.

Usage: make_inputs.py FOLDER. Needs PyTorch, torchvision and transformers, and 1 GB.
"""

import collections
import json
import re
import sys
import zipfile
from pathlib import Path

import torch
import torchvision
import transformers


class Field(torch.nn.Module):
    def __init__(self, model, name):
        super().__init__()
        self.model, self.name = model, name

    def forward(self, ids):
        return getattr(self.model(input_ids=ids), self.name)


def programs():
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=512,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=32,
        num_attention_heads=4,
        num_key_value_heads=2,
        use_cache=False,
    )
    llama = torch.export.export(
        Field(transformers.LlamaForCausalLM(config), "logits").eval(),
        (torch.randint(512, (1, 16)),),
        dynamic_shapes=({1: torch.export.Dim("seq", min=2, max=1024)},),
    )
    yield "llama", llama
    yield "llama_core", llama.run_decompositions()
    yield "resnet50", torch.export.export(torchvision.models.resnet50().eval(), (torch.randn(1, 3, 224, 224),))
    bert = Field(transformers.BertModel(transformers.BertConfig()), "last_hidden_state").eval()
    yield "bert", torch.export.export(bert, (torch.randint(512, (1, 128)),))


class Experts(torch.nn.Module):
    """Each expert sees every token, so that no size depends on the data."""

    def __init__(self, count, width=64):
        super().__init__()
        self.router = torch.nn.Linear(width, count, bias=False)
        self.experts = torch.nn.ModuleList(
            torch.nn.ModuleList(torch.nn.Linear(width, width, bias=False) for _ in range(3)) for _ in range(count)
        )

    def forward(self, x):
        shares, chosen = self.router(x).softmax(-1).topk(2)
        total = x
        for number, (gate, up, down) in enumerate(self.experts):
            share = (shares * (chosen == number).to(x.dtype)).sum(-1).unsqueeze(-1)
            total = total + down(torch.nn.functional.silu(gate(x)) * up(x)) * share
        return total


class Stacked(torch.nn.Module):
    def __init__(self, count):
        super().__init__()
        self.experts = torch.nn.Parameter(torch.randn(count, 256, 256))

    def forward(self, x):
        for number in range(len(self.experts)):
            x = torch.nn.functional.linear(x, self.experts[number])
        return x


def one_layer(layer, x):
    return torch.export.export(torch.nn.Sequential(collections.OrderedDict(layer0=layer)), (x,))


def write_repeated(exported, layers, path):
    """Repeats the one layer of a program in its JSON, since exporting so many would take an hour. All the layers
    share the data of their weights."""
    torch.export.save(exported, path)
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    program_entry, index_entry = f"{path.stem}/models/model.json", f"{path.stem}/data/weights/model_weights_config.json"
    program, index = json.loads(entries[program_entry]), json.loads(entries[index_entry])
    module = program["graph_module"]
    graph, specs = module["graph"], module["signature"]["input_specs"]
    (user_input, user_spec), first_output = (
        (graph["inputs"].pop(), specs.pop()),
        graph["outputs"][0]["as_tensor"]["name"],
    )
    values = {name for name in graph["tensor_values"] if not name.startswith("p_")}
    values |= {node["name"] for node in graph["nodes"]}
    lists = graph["inputs"], graph["nodes"], specs, module["module_call_graph"]
    first = json.dumps([*lists[:3], lists[3][1:], graph["tensor_values"], index["config"]])
    last_output = first_output
    for layer in range(1, layers):
        names = {name: f"{name}_in_{layer}" for name in values} | {user_input["as_tensor"]["name"]: last_output}
        text = first.replace("layer0", f"layer{layer}")
        # An argument's name is followed by "arg", and is no value.
        text = re.sub(r'"(\w+)"(?!, "arg")(?=[,}]|: \{"dtype")', lambda m, new=names: f'"{new.get(m[1], m[1])}"', text)
        *items, metas, weights = json.loads(text)
        for whole, more in zip(lists, items, strict=True):
            whole += more
        graph["tensor_values"] |= metas
        index["config"] |= weights
        last_output = names[first_output]
    graph["inputs"].append(user_input)
    specs.append(user_spec)
    for output in graph["outputs"][0], module["signature"]["output_specs"][0]["user_output"]["arg"]:
        output["as_tensor"]["name"] = last_output
    entries |= {program_entry: json.dumps(program), index_entry: json.dumps(index)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    path.with_suffix(".json").write_text(entries[program_entry])


def write_large_programs(folder):
    """Each with a twin of a tenth of its size."""
    with torch.device("meta"):
        experts = one_layer(Experts(250), torch.empty(1, 16, 64))
    tied = one_layer(torch.nn.Linear(4, 4, bias=False), torch.randn(2, 4))
    for ending, share in (("_tenth", 1), ("", 10)):
        torch.export.save(one_layer(Stacked(20 * share), torch.randn(2, 256)), folder / f"stacked{ending}.pt2")
        write_repeated(tied, 2500 * share, folder / f"tied{ending}.pt2")
        write_repeated(experts, 6 * share, folder / f"experts{ending}.pt2")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, program in programs():
        torch.export.save(program, folder / f"{name}.pt2")
        with zipfile.ZipFile(folder / f"{name}.pt2") as archive:
            text = archive.read(f"{name}/models/model.json").decode()
        # With relative paths in stack traces, the text is the same wherever the packages are installed.
        for prefix in (Path(torch.__file__).parents[1], Path(__file__).resolve().parent):
            text = text.replace(f"{prefix}/", "")
        (folder / f"{name}.json").write_text(text)
    write_large_programs(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
