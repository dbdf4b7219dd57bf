"""Files of every release, converted for PyTorch 2.14, 2.8 and 2.6, compute what their eager models do."""

import dataclasses
import io
import zipfile

import pytest
import torch
from harness import FIXTURES, ROOT, cli, drive, python_with, run
from release_results import compare, make_releases
from torch._export.serde import serialize
from torch.utils import _pytree as pytree

RELEASES = FIXTURES / "releases"
CASES = sorted(path for path in RELEASES.glob("*.pt2") if path.stem.split("-")[0] in make_releases.CASES)
# The namedtuple of this one is registered under another name than those of 2.1 and 2.2, whose name is their class's.
CASES.remove(RELEASES / "containers-2.7.pt2")
CASES.remove(RELEASES / "bools-2.16.pt2")  # No earlier release has a place for those.


@pytest.fixture(scope="module", autouse=True)
def containers():
    make_releases.register_containers("Span")


def convert(path, folder, to="torch-2.14"):
    cli("convert", path, "-o", folder / path.name, "--to", to)
    return folder / path.name


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_newest_release_computes_the_same(path, tmp_path):
    compare(convert(path, tmp_path))


@pytest.mark.parametrize("release", ["2.6", "2.8"])
def test_an_earlier_release_computes_the_same(release, tmp_path):
    """The files go by way of 2.14, so that they have all that it adds."""
    for name in ("weights", "sizes", "branches", "literals", "loop"):
        torch.export.save(make_releases.export(make_releases.CASES[name]), tmp_path / f"{name}-2.14.pt2")
    for path in CASES:
        convert(path, tmp_path)
    # 2.6 cannot run any while_loop that it has loaded, its own included.
    lacking = ("loop", "resultless") if release == "2.6" else ()
    runnable = [path for path in tmp_path.glob("*.pt2") if not path.name.startswith(lacking)]
    files = [convert(path, tmp_path, f"torch-{release}") for path in sorted(runnable)]
    done = run(python_with(release), ROOT / "tests" / "interop" / "release_results.py", *files)
    assert len(done.splitlines()) == len(files)


def test_a_call_without_results_is_refused_for_2_6(tmp_path):
    words = "convert", RELEASES / "resultless-2.16.pt2", "-o", tmp_path / "out.pt2", "--to", "torch-2.6"
    assert "has a subgraph and no result" in cli(*words, status=1)


def test_files_from_between_releases_compute_the_same(tmp_path):
    record = RELEASES / "between.etrecord"
    for name in ("aten_dialect_output/forward", "edge_dialect_exported_program"):
        cli("convert", record, "--model", name, "-o", tmp_path / "weights-2.2.pt2", "--to", "torch-2.14")
        compare(tmp_path / "weights-2.2.pt2")
    cli("convert", RELEASES / "between-2.8-and-2.9.pt2", "-o", tmp_path / "weights-2.9.pt2")
    compare(tmp_path / "weights-2.9.pt2")


def test_an_equality_constraint_is_enforced(tmp_path):
    module = torch.export.load(convert(RELEASES / "sizes-2.1.pt2", tmp_path)).module()
    with pytest.raises(Exception, match="to be equal to 4, but got 5"):
        module(torch.ones(4, 3), torch.ones(5, 2))


def test_the_module_stacks_of_2_1_are_read(tmp_path):
    program = torch.export.load(convert(RELEASES / "weights-2.1.pt2", tmp_path))
    [addmm] = program.graph.find_nodes(op="call_function", target=torch.ops.aten.addmm.default)
    assert list(addmm.meta["nn_module_stack"].values())[-1] == ("layers.0", "torch.nn.modules.linear.Linear")


def test_a_dataclass_of_2_1_keeps_its_name(tmp_path):
    sample = dataclasses.make_dataclass("Sample", ["values", "weights", ("mask", object, None)])
    torch.export.register_dataclass(sample, serialized_type_name="__main__.Sample")
    module = torch.export.load(convert(RELEASES / "dataclass_io-2.1.pt2", tmp_path)).module()
    inputs = [torch.full(node.meta["val"].shape, 3.0) for node in module.graph.find_nodes(op="placeholder")]
    assert module(sample(*inputs)).unique().tolist() == [9]
    pytree._deregister_pytree_node(sample)


@pytest.mark.parametrize("to", ["torch-2.7", "torch-2.8", "torch-2.14"])
def test_a_tensor_subclass_passes_between_pickled_and_raw_weights(to, tmp_path):
    from torch.testing._internal.two_tensor import TwoTensor

    model = torch.nn.Linear(2, 2, bias=False)
    model.weight = torch.nn.Parameter(TwoTensor(torch.eye(2), torch.eye(2) * 2))
    torch.export.save(torch.export.export(model, (torch.ones(2),)), tmp_path / "model.pt2")
    path = convert(convert(tmp_path / "model.pt2", tmp_path, "torch-2.8"), tmp_path, to)
    with torch.serialization.safe_globals([TwoTensor]):
        weight = torch.export.load(path).state_dict["weight"]
    torch.testing.assert_close((weight.a, weight.b), (torch.eye(2), torch.eye(2) * 2))


def test_the_four_byte_strings_of_serialize(tmp_path):
    artifact = serialize.serialize(make_releases.export(make_releases.Weights))
    for name, data in vars(artifact).items():
        (tmp_path / name).write_bytes(data)
    drive("rewrite-artifact", tmp_path)
    copy = serialize.SerializedArtifact(**{name: (tmp_path / name).read_bytes() for name in vars(artifact)})
    assert copy.exported_program == artifact.exported_program
    args, kwargs = make_releases.Weights.inputs(0)
    expected = make_releases.Weights()(*args, **kwargs)
    torch.testing.assert_close(serialize.deserialize(copy).module()(*args, **kwargs), expected)


def test_pickled_weights_load_as_plain_data_with_their_ties(tmp_path):
    with zipfile.ZipFile(convert(FIXTURES / "torch-2.14" / "tied_weights.pt2", tmp_path, "torch-2.6")) as archive:
        weights = torch.load(io.BytesIO(archive.read("serialized_state_dict.pt")), weights_only=True)
    assert weights["embed.weight"] is weights["head.weight"]
