"""ExecuTorch 1.6 and 1.5 load what we write from the files of 1.6. These tests run with 1.6 on the PYTHONPATH."""

import json
import sys
import zipfile

import pytest
import torch
from executorch import exir
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir.backend.backend_details import DelegateScratchSpec
from executorch.exir.lowered_backend_module import get_lowered_submodules
from executorch.runtime import Runtime
from harness import cli, run
from repacking import errors

MODEL = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh(), torch.nn.Linear(3, 2)).requires_grad_(False)
X = torch.arange(8.0).reshape(2, 4)
IN_1_5 = """
import sys, torch
from executorch import exir
assert exir.serde.schema.SCHEMA_VERSION == (5, 4)
print(exir.load(sys.argv[1]).module()(torch.arange(8.0).reshape(2, 4)).tolist())
"""


def delegates(program):
    return [module for _, module, _ in get_lowered_submodules(program.graph_module)]


def lowered():
    edge = exir.to_edge_transform_and_lower(torch.export.export(MODEL, (X,)), partitioner=[XnnpackPartitioner()])
    return edge.exported_program()


def saved(program, folder):
    exir.save(program, str(folder / "original.pt2"))
    assert zipfile.ZipFile(folder / "original.pt2").read("version") == b"5.6"
    return folder / "original.pt2"


@pytest.mark.parametrize("command", [["convert"], ["convert", "--to", "executorch-1.6"], ["sanitize"]])
def test_a_copy_keeps_what_1_6_added(command, tmp_path):
    program = lowered()
    delegates(program)[0]._scratch_specs = [DelegateScratchSpec(64, "workspace"), DelegateScratchSpec(8)]
    delegates(program)[0]._share_handle_across_calls = True
    path = saved(program, tmp_path)
    assert not errors(path, "--untrusted")
    cli(*command, path, "-o", tmp_path / "copy.pt2")
    loaded = exir.load(tmp_path / "copy.pt2")
    torch.testing.assert_close(loaded.module()(X), MODEL(X))
    assert delegates(loaded)[0]._scratch_specs == delegates(program)[0]._scratch_specs
    assert delegates(loaded)[0]._share_handle_across_calls
    assert "executorch-1.6" in cli("convert", path, "-o", tmp_path / "old.pt2", "--to", "executorch", status=1)


def test_1_5_loads_what_is_written_for_it(tmp_path, monkeypatch):
    path = saved(lowered(), tmp_path)
    cli("convert", path, "-o", tmp_path / "old.pt2", "--to", "executorch")
    torch.testing.assert_close(exir.load(tmp_path / "old.pt2").module()(X), MODEL(X))
    monkeypatch.delenv("PYTHONPATH")
    result = run(sys.executable, "-c", IN_1_5, tmp_path / "old.pt2")
    torch.testing.assert_close(torch.tensor(json.loads(result.splitlines()[-1])), MODEL(X))
    assert "scratch_specs" in run(sys.executable, "-c", IN_1_5, path, status=1)


def test_the_runtime_runs_a_file_of_pytorch_that_is_written_for_1_6(tmp_path):
    torch.export.save(torch.export.export(MODEL, (X,)), tmp_path / "torch.pt2")
    cli("convert", tmp_path / "torch.pt2", "-o", tmp_path / "new.pt2", "--to", "executorch-1.6")
    assert zipfile.ZipFile(tmp_path / "new.pt2").read("version") == b"5.6"
    compiled = exir.to_edge(exir.load(tmp_path / "new.pt2")).to_executorch()
    [result] = Runtime.get().load_program(compiled.buffer).load_method("forward").execute([X])
    torch.testing.assert_close(result, MODEL(X))
