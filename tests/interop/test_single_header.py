import torch
from harness import BUILD, FIXTURES, run


def test_pytorch_shows_what_two_units_of_the_single_header_changed(tmp_path):
    source, edited = FIXTURES / "torch-2.14" / "mlp.pt2", tmp_path / "edited.pt2"
    run(BUILD / "tests" / "single-header", source, edited)
    original, program = torch.export.load(source), torch.export.load(edited)

    bias = torch.tensor([1.0, 2.0, 3.0])
    assert torch.equal(program.state_dict["layers.2.bias"], bias)
    assert isinstance(program.state_dict["layers.2.bias"], torch.nn.Parameter)
    reference = original.module()
    reference.get_parameter("layers.2.bias").data.copy_(bias)
    (x,), _ = program.example_inputs
    torch.testing.assert_close(program.module()(x), reference(x).log())
