"""`verify --untrusted` and `sanitize` against the real PyTorch. A marker only creates an empty folder."""

import contextlib
import io
import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from harness import FIXTURES, ROOT, cli
from repacking import EXAMPLES, PROGRAM, errors, pack, unpack

MLP = FIXTURES / "torch-2.14" / "mlp.pt2"
MARK = "__import__(bytes([111,115]).decode()).mkdir(bytes([109]))"  # Without quotes: os.mkdir("m")


class Marker:
    def __reduce__(self):
        return os.mkdir, ("m",)


class Branches(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(2))

    def forward(self, x, mode):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * self.scale,))


ARGUMENTS = (torch.ones(3, 2), "fast")


@pytest.fixture(scope="module")
def sound():
    file = io.BytesIO()
    torch.export.save(
        torch.export.export(Branches(), ARGUMENTS, dynamic_shapes=({0: torch.export.Dim("n")}, None)), file
    )
    return unpack(file)


def torch_saved(value):
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


def root_call(program):
    return program["graph_module"]["module_call_graph"][0]["signature"]


def graph(program):
    return program["graph_module"]["graph"]


def in_examples(entries, program):
    entries[EXAMPLES] = torch_saved(((Marker(),), {}))


def in_weights_beside_the_index(entries, program):
    entries["data/weights/model.pt"] = torch_saved({"scale": Marker()})


def in_a_model_named_like_litter(entries, program):
    changed = json.loads(entries[PROGRAM])
    in_size(entries, changed)
    entries["models/Thumbs.db"] = json.dumps(changed)
    for name in [name for name in entries if name.startswith("data/") and "/model" in name]:
        entries[name.replace("/model", "/Thum")] = entries[name]


def in_size(entries, program):
    graph(program)["tensor_values"]["x"]["sizes"][0]["as_expr"]["expr_str"] = "__import__('os').mkdir('m')"


def in_guard(entries, program):
    program["guards_code"] = [MARK]


def in_fixed_string(entries, program):
    graph(program)["inputs"][-1]["as_string"] = f"fast'+str({MARK})+'"


def in_argument_name(entries, program):
    root_call(program)["forward_arg_names"].append(f"other={MARK}")


def in_keyword(entries, program):
    graph(program)["nodes"][-1]["inputs"].append({"name": f"a={MARK}, b", "arg": {"as_int": 1}, "kind": 2})


def in_weight_name(entries, program):
    name = 'w"+str(__import__("os")and getattr(__import__("os"),"mkdir")("m"))+"'
    program["graph_module"]["signature"]["input_specs"][0]["parameter"]["parameter_name"] = name
    index = "data/weights/model_weights_config.json"
    entries[index] = json.dumps({"config": {name: json.loads(entries[index])["config"]["scale"]}})


def in_tree_spec(entries, program):
    Path("marker_module.py").write_text(MARK)
    context = json.dumps([{"__enum__": True, "fqn": "marker_module:E", "name": "A"}])
    root_call(program)["out_spec"] = json.dumps(
        [
            1,
            {
                "type": "builtins.dict",
                "context": context,
                "children_spec": [{"type": None, "context": None, "children_spec": []}],
            },
        ]
    )


def in_operator(entries, program):
    arguments = {"filename": {"as_string": "m"}, "shared": {"as_bool": True}, "size": {"as_int": 1}}
    inputs = [{"name": name, "arg": value} for name, value in arguments.items()]
    graph(program)["tensor_values"]["file"] = graph(program)["tensor_values"]["p_scale"]
    graph(program)["nodes"].insert(
        0,
        {
            "target": "torch.ops.aten.from_file.default",
            "inputs": inputs,
            "outputs": [{"as_tensor": {"name": "file"}}],
            "metadata": {},
        },
    )


@pytest.mark.parametrize(
    ("plant", "code"),
    [
        (in_examples, "untrusted-pickle"),
        (in_weights_beside_the_index, "untrusted-entry"),
        (in_a_model_named_like_litter, "untrusted-entry"),
        (in_size, "untrusted-expression"),
        (in_guard, "untrusted-guard"),
        (in_fixed_string, "untrusted-name"),
        (in_argument_name, "untrusted-name"),
        (in_keyword, "untrusted-name"),
        (in_weight_name, "untrusted-name"),
        (in_tree_spec, "untrusted-tree-spec"),
        (in_operator, "untrusted-operator"),
    ],
)
def test_what_pytorch_executes_is_refused(plant, code, sound, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    entries, program = dict(sound), json.loads(sound[PROGRAM])
    plant(entries, program)
    path = pack({**entries, PROGRAM: json.dumps(program)}, tmp_path / "marked.pt2")
    assert code in errors(path, "--untrusted")
    assert not Path("m").exists()
    with contextlib.suppress(Exception):
        torch.export.load(path).module()(*ARGUMENTS)
    assert Path("m").exists(), "PyTorch no longer executes this"


def test_ordinary_files_pass(sound, tmp_path):
    zoo = Path(os.environ.get("EXPORTSERDE_ZOO", FIXTURES / "zoo"))
    deflated = pack(sound, tmp_path / "deflated.zip", zipfile.ZIP_DEFLATED)
    shutil.unpack_archive(deflated, tmp_path / "folder")
    with_folders = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "folder", "archive")
    for path in [deflated, tmp_path / "folder", with_folders, *zoo.glob("*.pt2")]:
        assert not errors(path, "--untrusted"), path
    assert errors(FIXTURES / "torch-2.14" / "tensor_subclass.pt2", "--untrusted") == {"untrusted-pickle"}


def test_a_custom_operator_can_be_trusted(tmp_path):
    entries = unpack(MLP)
    entries[PROGRAM] = entries[PROGRAM].replace(b"aten.linear", b"mine.dense")
    path = pack(entries, tmp_path / "custom.pt2")
    assert errors(path, "--untrusted") == {"untrusted-operator"}
    assert not errors(
        path, "--untrusted", "--operator", "mine::dense(Tensor input, Tensor weight, Tensor bias) -> Tensor"
    )
    cli("verify", path, "--operator", "nonsense", status=2)


@pytest.mark.filterwarnings("ignore")
def test_a_wrong_file_is_named(tmp_path):
    script = io.BytesIO()
    torch.jit.save(torch.jit.trace(torch.nn.ReLU(), torch.ones(1)), script)
    markers = {"archive_format": "pt2", "archive_version": "0"}
    files = {
        "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
        "HTML": b"\n<!DOCTYPE html><html>",
        "torch.save": torch_saved({"weight": torch.ones(1)}),
        "TorchScript": script.getvalue(),
        ".pte": b"\x1c\0\0\0ET12" + bytes(32),
        "compiled code only": pack({**markers, "data/aotinductor/model/m.so": ""}, io.BytesIO()).getvalue(),
        "big-endian": pack({**unpack(MLP), "byteorder": "big"}, io.BytesIO()).getvalue(),
    }
    path = tmp_path / "model.pt2"
    for words, data in files.items():
        path.write_bytes(data)
        assert words in cli("info", path, status=1)
        assert errors(path) == {"unreadable"}


def test_each_code_is_in_the_manual_and_in_a_test():
    def text(*patterns):
        return "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))

    source = text("include/exportserde/verify/*.hpp", "tools/cli/verify.cpp")
    calls = re.findall(r"(?:\b(?:error|warning|passes)\(|\.code = )([^,]*),", source)
    codes = {code for call in calls for code in re.findall(r'"([a-z-]+)"', call)}
    assert codes == set(re.findall(r"^\| `([a-z-]+)` \| (?:error|warning) ", text("docs/untrusted.md"), re.MULTILINE))
    tests = text("tests/unit/verify/*.cpp", "tests/interop/test_untrusted.py")
    assert [code for code in codes if not re.search(f'[" ]{code}[?" ]', tests)] == []


class Sliced(torch.nn.Module):
    def __init__(self, secrets):
        super().__init__()
        self.weight = torch.nn.Parameter(secrets[:4, :3])
        self.register_buffer("counts", secrets.clone()[100, :3])

    def forward(self, x, steps):
        self.counts.add_(steps)
        return x @ self.weight + self.counts


@pytest.mark.filterwarnings("ignore:No complete tensor")
def test_a_sanitized_file_hides_its_sources_and_computes_the_same(tmp_path):
    weights, data = torch.full((1000, 1000), 1234.5), torch.full((1000, 1000), 1234.5)
    weights[:4, :3], weights[100, :3] = torch.randn(4, 3), torch.randn(3)
    program = torch.export.export(Sliced(weights), (data[:2, :4], 2), dynamic_shapes=({0: torch.export.Dim("n")}, None))
    before, after = tmp_path / "before.pt2", tmp_path / "after.pt2"
    torch.export.save(program, before)
    cli("sanitize", before, "-o", after)
    for secret in (torch.tensor(1234.5).numpy().tobytes(), Path(__file__).name.encode()):
        assert secret in before.read_bytes() and secret not in after.read_bytes()
    assert after.stat().st_size < 30_000 and not errors(after, "--untrusted")

    original, cleaned = (torch.export.load(path).module() for path in (before, after))
    for x in (torch.randn(5, 4), torch.randn(2, 4)):
        assert torch.equal(original(x, 2), cleaned(x, 2))
    with pytest.raises(AssertionError, match="Guard failed"):
        cleaned(torch.ones(2, 4), 3)


@pytest.mark.filterwarnings("ignore:No complete tensor")
def test_sanitize_keeps_a_storage_that_the_graph_reaches_into(tmp_path):
    class Reaching(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("part", torch.arange(8.0)[2:4])

        def forward(self, x):
            return x + self.part.view(2).as_strided((2,), (1,), 5)

    torch.export.save(torch.export.export(Reaching(), (torch.zeros(2),)), tmp_path / "in.pt2")
    cli("sanitize", tmp_path / "in.pt2", "-o", tmp_path / "out.pt2")
    assert torch.export.load(tmp_path / "out.pt2").module()(torch.zeros(2)).tolist() == [5, 6]
