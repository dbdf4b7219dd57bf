"""`convert --weights` with checkpoints in the forms that Hugging Face has. PyTorch runs the results."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import safetensors.torch
import torch
from harness import BUILD, cli
from safetensors.torch import save_file

IDS = torch.tensor([[1, 4, 2]])
INDEX = "model.safetensors.index.json"


class Body(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(5, 4)
        self.layers = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4))

    def forward(self, ids):
        return self.layers(self.embed(ids) + torch.arange(3, device=ids.device)[:, None])


class Language(torch.nn.Module):
    def __init__(self, is_tied=True):
        super().__init__()
        self.body, self.head = Body(), torch.nn.Linear(4, 5, bias=False)
        if is_tied:
            self.head.weight = self.body.embed.weight

    def forward(self, ids):
        return self.head(self.body(ids))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(make, device="cpu"):
    with torch.device(device):
        torch.export.save(torch.export.export(make(), (IDS.to(device),)), "in.pt2")


def without(weights, *names):
    return {name: tensor.clone() for name, tensor in weights.items() if name not in names}


def convert(*options, status=0):
    """Returns the warnings or the error."""
    words = [BUILD / "exportserde", "convert", "in.pt2", "-o", "out.pt2", *options]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == status and Path("out.pt2").exists() == (status == 0), done.stderr
    return done.stderr


def advice_in(error):
    return shlex.split(" ".join(re.findall(r"pass (--\S+(?: (?!and\b)\S+)?)", error)))


def assert_computes_as(model):
    program = torch.export.load("out.pt2")
    torch.testing.assert_close(program.module()(IDS), model(IDS), rtol=0, atol=0)
    assert program.module()(*program.example_inputs[0]).device.type == "cpu"


def save_shards(weights):
    """As in Hugging Face's cache, each file in `snapshot` is a link."""
    os.makedirs("snapshot")
    os.makedirs("blobs")
    shard_of = {name: f"model-0000{1 + i % 2}-of-00002.safetensors" for i, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        save_file({name: weights[name] for name in weights if shard_of[name] == shard}, f"blobs/{shard[:11]}")
        os.symlink(f"../blobs/{shard[:11]}", f"snapshot/{shard}")
    Path("blobs/index").write_text(json.dumps({"metadata": {"total_size": 1}, "weight_map": shard_of}))
    os.symlink("../blobs/index", f"snapshot/{INDEX}")
    return [f"snapshot/{shard}" for shard in sorted(set(shard_of.values()))]


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("form", ["index", "folder", "folder without index", "each"])
def test_shards_without_the_tied_head_and_with_a_spare_key(form, device):
    export(Language, device)
    trained = Language()
    shards = save_shards(without(trained.state_dict(), "head.weight") | {"body.mask": torch.ones(2)})
    if form == "folder without index":
        os.remove(f"snapshot/{INDEX}")
    paths = {"index": [f"snapshot/{INDEX}"], "each": shards}.get(form, ["snapshot"])
    assert '"body.mask"' in convert(*(f"--weights={path}" for path in paths))
    assert_computes_as(trained)
    state = torch.export.load("out.pt2").state_dict
    assert state["head.weight"].data_ptr() == state["body.embed.weight"].data_ptr()


def test_a_head_that_is_not_tied_is_not_guessed():
    export(lambda: Language(is_tied=False), "meta")
    trained = Language()
    save_file(without(trained.state_dict(), "head.weight"), "w")
    assert 'has data for "head.weight"' in convert("--weights", "w", status=1)
    convert("--weights", "w", "--tie", "head.weight=body.embed.weight")
    assert_computes_as(trained)


def test_a_tie_that_only_the_checkpoint_notes():
    export(lambda: Language(is_tied=False), "meta")
    trained = Language()
    safetensors.torch.save_model(trained, "w")
    assert "the checkpoint shows them to be tied" in convert("--weights", "w")
    assert_computes_as(trained)


def test_a_tie_to_a_module_that_is_never_called_is_offered():
    def make():
        model = Language()
        model.shared = torch.nn.Embedding(5, 4)
        model.shared.weight = model.head.weight
        model.head = model._modules.pop("head")  # Last, as in T5.
        return model

    export(make, "meta")
    trained = make()
    save_file(without(trained.state_dict(), "head.weight", "body.embed.weight"), "w")
    convert("--weights", "w", *advice_in(convert("--weights", "w", status=1)))
    assert_computes_as(trained)


def test_different_tensors_for_weights_that_the_graph_ties_are_not_taken_in_silence():
    export(Language, "meta")
    save_file(Language(is_tied=False).state_dict(), "w")
    assert "different elements" in convert("--weights", "w")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("ours", "theirs"), [("body.", ""), ("", "module."), ("body.", "base.model.")])
def test_the_advice_on_prefixes_and_dtypes_gets_through(ours, theirs, dtype):
    export(lambda: Language(is_tied=False))
    trained = Language(is_tied=False).to(dtype)
    state = trained.state_dict()
    save_file({name.replace(ours, theirs, 1): tensor for name, tensor in state.items()}, "w")
    error = convert("--weights", "w", status=1)
    assert "prefix" in error and ("dtype" in error) == (dtype != torch.float32)
    convert("--weights", "w", *advice_in(error))
    assert_computes_as(trained.float())


@pytest.mark.parametrize("source", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("target", [torch.float64, torch.float16, torch.bfloat16], ids=str)
def test_a_cast_gives_the_bits_that_pytorch_gives(source, target):
    """Every 16-bit pattern; as float32, each is also put halfway between two neighbours and just beside that."""
    values = torch.arange(-(2**15), 2**15, dtype=torch.int32)
    if source == torch.float32:
        values = torch.cat([(values << 16) + low for low in (0, 0x1000, 0x3000, 0x7FFF, 0x8000, 0x8001)])
    values = values.to(torch.int32 if source == torch.float32 else torch.int16).view(source)
    model = torch.nn.Identity()
    model.register_buffer("all", torch.zeros(len(values), dtype=target))
    export(lambda: model)
    save_file({"all": values}, "w")
    options = advice_in(convert("--weights", "w", status=1)) if source != target else []
    warnings = convert("--weights", "w", *options)
    result, expected = torch.export.load("out.pt2").state_dict["all"], values.to(target)
    torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)
    assert ("become infinite" in warnings) == bool((expected.isinf() != values.isinf()).any())


def test_every_buffer_that_no_checkpoint_holds_is_named():
    names = [f"frequencies_of_a_rather_long_name_{number}" for number in range(200)]

    def make():
        model = Language()
        for name in names:
            model.register_buffer(name, torch.ones(2), persistent=False)
        return model

    export(make, "meta")
    trained = make()
    save_file(without(trained.state_dict(), "head.weight"), "w")
    error = convert("--weights", "w", status=1)
    assert [name for name in names if f'"{name}"' not in error] == []
    save_file(dict(trained.named_buffers()), "buffers")
    convert("--weights", "w", "--weights", "buffers")
    assert_computes_as(trained)


def test_a_partial_checkpoint_is_taken_with_a_warning():
    export(Language)
    save_file({"body.layers.0.bias": torch.ones(4)}, "w")
    assert "stay" in convert("--weights", "w")
    assert torch.export.load("out.pt2").state_dict["body.layers.0.bias"].tolist() == [1] * 4


def test_faulty_checkpoints():
    export(Language)
    first, second = save_shards(without(Language().state_dict()))
    assert "is also in" in convert("--weights", "snapshot", "--weights", first, status=1)
    assert "would destroy" in cli("convert", "in.pt2", "--weights", "snapshot", "-o", "blobs/model-00001", status=2)
    cli("convert", "in.pt2", "--weights", "snapshot", "-o", "snapshot/beside.pt2")
    for name in ("../blobs/model-00001", os.path.abspath(first)):
        Path("snapshot/other.json").write_text(json.dumps({"weight_map": {"body.embed.weight": name}}))
        assert "not a file in the folder" in convert("--weights", "snapshot/other.json", status=1)
    Path("snapshot/other.json").write_text(json.dumps({"weight_map": {"ghost": Path(first).name}}))
    assert "which lacks it" in convert("--weights", "snapshot/other.json", status=1)
    os.remove(second)
    assert f'"{Path(second).name}" is missing' in convert("--weights", "snapshot", status=2)
    os.remove(f"snapshot/{INDEX}")
    assert "a shard is missing" in convert("--weights", "snapshot", status=1)
    os.makedirs("old")
    torch.save(Language().state_dict(), "old/pytorch_model.bin")
    for path in ("old", "old/pytorch_model.bin"):
        assert ".bin checkpoint" in convert("--weights", path, status=1)
