"""What a conversion records of guards and of the names of axes, and what it keeps quiet about."""

import json

import onnx
import pytest
import torch
from converting import Function, arrays, assert_same, run
from harness import FIXTURES, cli, drive, warnings_of
from onnx import TensorProto, helper


def export(function, *inputs, **options):
    shapes = torch.export.ShapesCollection()
    for tensor in inputs:
        shapes[tensor] = {0: torch.export.Dim.AUTO}
    return torch.export.export(Function(function), inputs, dynamic_shapes=shapes, **options)


def convert(program, folder, *flags):
    """The warnings, the model, and what `info` says of the program."""
    torch.export.save(program, folder / "model.pt2")
    warnings = warnings_of("onnx", folder / "model.pt2", "-o", folder / "model.onnx", *flags).splitlines()
    facts = json.loads(cli("info", "--json", folder / "model.pt2"))["models"]["model"]
    return warnings, onnx.load(folder / "model.onnx"), facts


def recorded(model):
    return json.loads({entry.key: entry.value for entry in model.metadata_props}.get("guards", "[]"))


def first_axes(values):
    return [value.type.tensor_type.shape.dim[0].dim_param for value in values]


def with_guards(*guards):
    """Three vectors of unrelated lengths, which only the guards connect."""
    program = export(lambda x, y, z: (x + 1, torch.cat([y, z]).relu(), z * 2), *map(torch.rand, (4, 5, 6)))
    program._guards_code = [guard.format(*(f"L['args'][{i}].size()[0]" for i in range(3))) for guard in guards]
    return program


def test_a_guard_that_fixes_a_count_is_recorded_and_shown(tmp_path):
    program = export(lambda x: x.topk(int(x.size(0) * 0.7)).values, torch.rand(11))
    (guard,) = (text for text in program._guards_code if "trunc" in text)
    assert len(program._guards_code) > 1, "the other guard only repeats the range"
    warnings, model, facts = convert(program, tmp_path)
    assert warnings == []
    assert recorded(model) == [each["text"] for each in facts["guards"]] == [guard]
    assert first_axes(model.graph.input)[0] in facts["guards"][0]["condition"]
    assert guard in cli("info", tmp_path / "model.pt2")


def test_an_assertion_on_input_sizes_is_a_guard_and_one_on_data_is_not(tmp_path):
    def checked(x, y):
        torch._check(x.shape[0] <= y.shape[0])
        return x.nonzero(), y + 1

    program = export(checked, torch.rand(3), torch.rand(5), prefer_deferred_runtime_asserts_over_guards=True)
    _, model, _ = convert(program, tmp_path)
    assert recorded(model) == ["{} <= {}".format(*first_axes(model.graph.input))]


def test_equal_axes_share_one_name(tmp_path):
    program = with_guards("{2} == {1}", "1 + {1} == {0} + 1", "{0} // 2 == {2} // 2")
    warnings, model, facts = convert(program, tmp_path, "--dim", "args_2:0=n")
    assert warnings == recorded(model) == facts["guards"] == []
    assert first_axes(model.graph.input) == ["n", "n", "n"]
    assert first_axes(model.graph.output) == ["n", "2*n", "n"]
    assert first_axes(model.graph.value_info) == ["2*n"]
    x, y, z = (each["shape"][0] for each in facts["inputs"])
    assert facts["equal_symbols"] == {y: x, z: x}
    inputs = tuple(torch.rand(3, 7))
    assert_same(run(str(tmp_path / "model.onnx"), inputs), arrays(program.module()(*inputs)))
    names = "--dim", "args_0:0=a", "--dim", "args_1:0=b"
    assert "already named" in cli("onnx", tmp_path / "model.pt2", "-o", tmp_path / "other.onnx", *names, status=1)


@pytest.mark.parametrize(
    ("guard", "is_reported"),
    [
        ("{0} != 1 and {0} * {1} >= 2", False),
        ("({0} * {1}) % {1} == 0", False),
        ("L['args'][0].stride()[0] == 1", False),
        ("L['mode'] == 'fast'", False),
        ("{0} - 1 != 1", True),
        ("{0} == {1} or {0} == 2", True),
        ("{0} == 2 * {1}", True),
        ("is_prime({0})\x1b", True),
        ("L['elsewhere'].size()[0] < 9", True),
    ],
)
def test_only_guards_that_may_narrow_a_size_are_reported(tmp_path, guard, is_reported):
    program = with_guards(guard)
    warnings, model, _ = convert(program, tmp_path, "--no-runtime-checks")
    assert recorded(model) == (program._guards_code if is_reported else [])
    assert warnings == [] and len(set(first_axes(model.graph.input))) == 3
    assert "\x1b" not in cli("info", tmp_path / "model.pt2")


@pytest.mark.parametrize("name", ["zoo/transformer_encoder", "torch-2.14/derived_dim", "releases/sizes-2.5"])
def test_the_guards_of_ordinary_models_follow_from_their_shapes(name):
    assert json.loads(cli("info", "--json", FIXTURES / f"{name}.pt2"))["models"]["model"]["guards"] == []


def test_a_number_as_the_name_of_an_axis_is_a_warning(tmp_path):
    (warning,), model, _ = convert(export(torch.relu, torch.rand(3)), tmp_path, "--dim", "args_0:0=1")
    assert "stays dynamic" in warning and first_axes(model.graph.input) == ["1"]


def test_what_only_matters_to_pytorch_is_no_warning(tmp_path):
    module = torch.nn.Linear(2, 2)
    example = torch.rand(3, 2)
    example.origin = "camera"
    torch.export.save(torch.export.export(module, (example,)), tmp_path / "attribute.pt2")
    for path in tmp_path / "attribute.pt2", FIXTURES / "releases" / "dataclass_io-2.1.pt2":
        assert warnings_of("convert", path, "-o", tmp_path / "again.pt2") != ""
        assert warnings_of("onnx", path, "-o", tmp_path / "model.onnx") == ""


def test_every_kind_of_type_survives_reading_and_writing(tmp_path):
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n", 3], shape_denotation=["DATA_BATCH", "DATA_CHANNEL"])
    tensor.denotation = "IMAGE"
    sequence = helper.make_sequence_type_proto(tensor)
    types = [
        sequence,
        helper.make_optional_type_proto(sequence),
        helper.make_map_type_proto(TensorProto.STRING, sequence),
        helper.make_sparse_tensor_type_proto(TensorProto.INT64, [4]),
        onnx.TypeProto(opaque_type={"domain": "tests", "name": "Handle"}),
    ]
    inputs = [helper.make_value_info(f"input_{i}", each) for i, each in enumerate(types)]
    node = helper.make_node("Optional", [], ["output"], type=sequence)
    model = helper.make_model(helper.make_graph([node], "types", inputs, [helper.make_value_info("output", types[1])]))
    onnx.save(model, tmp_path / "in.onnx")
    drive("onnx-rewrite", tmp_path / "in.onnx", tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx").graph == model.graph


def test_an_assertion_on_the_inputs_fails_with_its_message(tmp_path):
    def doubled(x, y):
        grid = x[:, None] * y
        return grid.T.contiguous().add_(1).T + grid

    convert(export(doubled, torch.rand(3), torch.rand(4)), tmp_path)
    with pytest.raises(Exception, match="view in the place of a copy"):
        run(str(tmp_path / "model.onnx"), (torch.rand(1), torch.rand(4)))
