"""Hostile sizes under a memory cap of 1 GB, the cost of large graphs, and faults while saving."""

import io
import json
import resource
import shutil
import signal
import subprocess
import zipfile

import pytest
from harness import BUILD, FIXTURES, cli
from repacking import EXAMPLES, PROGRAM, errors, pack, unpack

MLP = FIXTURES / "torch-2.14" / "mlp.pt2"


def capped(*arguments, limits="-v 1000000"):
    """Runs the program under `ulimit`, and returns its status, its output and its CPU seconds."""
    script = f'ulimit -c 0; ulimit {limits}; exec "$@"'
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["bash", "-c", script, "-", BUILD / "exportserde", *arguments], capture_output=True, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.returncode, done.stdout + done.stderr, sum(after[:2]) - sum(before[:2])


def doubling_pickle(levels):
    """Example inputs in which each tuple holds the one before it twice."""
    return pack({"data.pkl": b"Nq\0" + b"h\0\x86q\0" * levels + b"\x85}\x86."}, io.BytesIO()).getvalue()


def shared_objects(entries):
    entries[EXAMPLES] = doubling_pickle(100)


def shared_objects_in_many_models(entries):
    entries[EXAMPLES] = doubling_pickle(19)
    for name in [name for name in entries if "/model" in name]:
        entries |= {name.replace("/model", f"/m{number}"): entries[name] for number in range(50)}


def deep_json(entries):
    entries[PROGRAM] = b'{"later": ' + b"[" * 1_000_000


def deep_expression(entries):
    size = json.dumps({"as_expr": {"expr_str": "(" * 100_000 + "s0" + ")" * 100_000}})
    entries[PROGRAM] = entries[PROGRAM].replace(b'"sizes": [', b'"sizes": [' + size.encode() + b", ", 1)


def repeated_field_names(entries):
    program = json.loads(entries[PROGRAM])
    module, leaf = program["graph_module"], {"type": None, "context": None, "children_spec": []}
    pair = {"type": "collections.namedtuple", "context": "T", "children_spec": [leaf]}
    tree = {"type": "builtins.list", "context": "null", "children_spec": [pair] * 20_000}
    module["module_call_graph"][0]["signature"]["out_spec"] = json.dumps([1, tree])
    module["treespec_namedtuple_fields"] = {"T": {"field_names": ["x" * 1_000_000]}}
    entries[PROGRAM] = json.dumps(program)


def many_small_values(entries):
    entries[PROGRAM] = entries[PROGRAM].replace(b'"inputs": [', b'"inputs": [' + b'{"as_int":1},' * 8_000_000, 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (shared_objects, "max_decoded_bytes"),
        (shared_objects_in_many_models, "max_decoded_bytes"),
        (deep_json, "max_depth"),
        (deep_expression, "nested too deeply"),
        (repeated_field_names, "field names"),
        (many_small_values, "max_decoded_bytes"),
    ],
)
def test_hostile_input_is_refused_quickly(change, words, tmp_path):
    entries = unpack(MLP)
    change(entries)
    status, output, seconds = capped("verify", pack(entries, tmp_path / "m.pt2", zipfile.ZIP_DEFLATED), "--untrusted")
    assert status == 1 and words in output, output[:500]
    assert seconds < 5


def test_a_zip_bomb_is_refused_before_it_is_inflated(tmp_path):
    path = pack(unpack(MLP), tmp_path / "bomb.pt2")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/extra/zeros", bytes(1000))
        archive.filelist[-1].file_size = 2_000_000_000
    status, output, seconds = capped("verify", path)
    assert status == 1 and "max_inflated_bytes" in output and seconds < 1


def test_zero_strides_cost_nothing(tmp_path):
    entries = unpack(MLP)
    index = json.loads(entries["data/weights/model_weights_config.json"])
    spread = json.loads(json.dumps(next(iter(index["config"].values()))))
    spread["tensor_meta"] |= {"sizes": [{"as_int": 2**30}] * 2, "strides": [{"as_int": 0}] * 2}
    index["config"]["spread"] = spread
    path = pack({**entries, "data/weights/model_weights_config.json": json.dumps(index)}, tmp_path / "m.pt2")
    for command, expected in (["verify"], 0), (["sanitize", "-o", tmp_path / "out"], 0), (["info", "--hashes"], 1):
        status, output, seconds = capped(*command, path)
        assert status == expected and seconds < 1, output


def test_the_limits_are_adjustable():
    for option in ("--max-depth", "--max-entries", "--max-decoded-bytes"):
        assert option[2:].replace("-", "_") in cli("info", MLP, option, "3", status=1)


def chain(length, path):
    """`mlp` with further calls of `gelu`, each with all the metadata of a real one."""
    entries = unpack(MLP)
    program = json.loads(entries[PROGRAM])
    graph = program["graph_module"]["graph"]
    gelu = next(node for node in graph["nodes"] if "gelu" in node["target"])
    last = first = gelu["outputs"][0]["as_tensor"]["name"]
    for name in (f"more_{number}" for number in range(length)):
        inputs = [{"name": "self", "arg": {"as_tensor": {"name": last}}, "kind": 1}]
        graph["nodes"].append(gelu | {"name": name, "inputs": inputs, "outputs": [{"as_tensor": {"name": name}}]})
        graph["tensor_values"][name] = graph["tensor_values"][first]
        last = name
    return pack({**entries, PROGRAM: json.dumps(program)}, path)


def test_time_is_linear_and_a_large_graph_fits_the_cap(tmp_path):
    seconds = {}
    for length in (4_000, 40_000):
        path, other = chain(length, tmp_path / "chain.pt2"), tmp_path / "executorch.pt2"
        runs = [
            capped("verify", path, "--untrusted"),
            capped("sanitize", path, "-o", tmp_path / "clean.pt2"),
            capped("convert", path, "-o", other, "--to", "executorch"),
            capped("verify", other, "--untrusted"),
            capped("convert", other, "-o", other),
        ]
        assert [run[0] for run in runs] == [0] * len(runs), runs
        seconds[length] = [run[2] for run in runs]
    print(seconds)
    assert all(large < 30 * small + 0.1 for small, large in zip(*seconds.values(), strict=True)), seconds


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_failed_save_leaves_its_mapped_source_whole(is_killed, tmp_path):
    """Past `ulimit -f`, a process is killed in the middle of a write, or is refused as on a full disk."""
    path = shutil.copy(MLP, tmp_path)
    status, output, _ = capped("convert", path, "-o", path, limits="-f 4" if is_killed else "-f 4; trap '' XFSZ")
    assert status == (-signal.SIGXFSZ if is_killed else 2), output
    assert (tmp_path / MLP.name).read_bytes() == MLP.read_bytes()
    assert len(list(tmp_path.iterdir())) == 1
    cli("convert", path, "-o", path)
    assert not errors(path)
