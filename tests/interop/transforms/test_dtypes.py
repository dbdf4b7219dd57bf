"""`transform --dtype`."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils import _pytree as pytree
from transforming import ANY, Function

ROUGH = {"rtol": 0.05, "atol": 0.05}
FUNCTIONS = {
    "norm_of_large_values": lambda m, x: (lambda y: y * y.pow(2).mean(-1, keepdim=True).rsqrt())(m.a(x) * 300),
    "long_sum": lambda m, x: m.a(x).abs().repeat(1, 20_000).sum() / 1e5,
    "mask_of_a_whole_row": lambda m, x: (m.a(x) + torch.finfo(torch.float32).min * (x[:, :1] > 0)).softmax(-1),
    "filled": lambda m, x: m.a(x).masked_fill(x > -9, torch.finfo(torch.float32).min).softmax(-1),
    "attention": lambda m, x: F.scaled_dot_product_attention(
        m.a(x)[None], x[None], x[None], torch.finfo(torch.float32).min * (x[:, :1] > 0)
    ),
    "positions": lambda m, x: m.a(x) * ((torch.arange(3000.0, 3008)[:, None] @ torch.ones(1, 1) / 3).sin().t()),
    "norms": lambda m, x: m.batch(m.layer(m.a(x))),
    "recurrent": lambda m, x: m.lstm(m.a(x))[0],
    "branches": lambda m, x: torch.cond(x.sum() > 0, m.a, lambda y: m.a(y).exp(), (x,)),
    "loop": lambda m, x: torch.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, m.a(y)), (torch.tensor(0), x))[1],
    "written": lambda m, x: x.add_(m.a(x)) + m.batch.running_mean.add_(m.a(x).mean(0)),
    "other_dtypes": lambda m, x: (m.a(x).double(), m.a(x).half(), torch.fft.fft(m.a(x)), x),
    "autocast": lambda m, x: torch.autocast("cpu", torch.bfloat16)(m.a)(x) + m.a(x),
    "scattered": lambda m, x: torch.zeros_like(x).index_add(0, x[:, 0].gt(0).long(), m.a(x)).t().contiguous().view(-1),
}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_results_are_close_and_keep_their_dtypes(export, name, dtype):
    members = {"a": nn.Linear(8, 8), "layer": nn.LayerNorm(8), "batch": nn.BatchNorm1d(8), "lstm": nn.LSTM(8, 4)}
    shapes = None if name == "recurrent" else [{0: ANY}]
    exported = export(Function(FUNCTIONS[name], **members), torch.randn(5, 8), shapes=shapes)
    program = exported.transformed("--dtype", dtype, "--check", **ROUGH)
    assert set(program.state_dict) == set(exported.module.state_dict())
    assert program.state_dict["a.weight"].dtype == getattr(torch, dtype)
    assert name != "norms" or program.state_dict["layer.weight"].dtype == torch.float32


def test_bits_are_read_in_the_old_dtype(export):
    export(Function(lambda m, x: m.w.view(torch.int32) + x, w=torch.eye(2)), torch.tensor(1)).transformed(
        "--dtype", "float16"
    )


def test_ties_stay(export):
    module = nn.Sequential(nn.Embedding(9, 4), nn.Linear(4, 9))
    module[1].weight = module[0].weight
    weights = export(module, torch.tensor([1, 8])).transformed("--dtype", "float16", **ROUGH).state_dict
    assert weights["0.weight"].data_ptr() == weights["1.weight"].data_ptr()
    assert torch.equal(weights["0.weight"], module[0].weight.half())


def test_a_weight_that_would_overflow_stays_with_its_product(export):
    exported = export(Function(lambda m, x: x @ m.w, w=torch.full((2, 2), 1e6)), torch.randn(2))
    assert exported.transformed("--dtype", "float16").state_dict["w"].dtype == torch.float32
    assert '"w" is left in float32' in exported.warnings


def without_autocast(function):
    return torch.autocast("cpu", enabled=False)(function)


# Each gives its old results, to the digits of float32.
KEPT = {
    "autocast_off": without_autocast(lambda m, x: (x * 1e5) @ m.w),
    "cast_factors": lambda m, x: (x * 1e5).float() @ m.w.float().T,
    "cast_up": lambda m, x: (x * 9).long().float() @ m.w,
    "cast_up_and_scaled": lambda m, x: (0.3 * x.half().float() / torch.tensor(7.0)) @ m.w,
    "integer_weights": lambda m, x: x @ ((m.w * 40).char().float() - 3),
    "linear_of_one": lambda m, x: F.linear(x[:, :1] * 3000, m.w[:, :1]).sin(),
    "einsum_of_one": lambda m, x: (
        torch.einsum("...i,ij->...j", x[:, :1], m.w[:1]) + torch.einsum("i,j", x[:, 0], m.w[0])
    ),
    "tensordot_of_none": lambda m, x: torch.tensordot(x, m.w, 0),
    "convolution_of_one": lambda m, x: F.conv1d(x.T, m.w[:, :1, None], groups=8),
    "addend": lambda m, x: torch.addmm(x * 1e5, x, m.w),
    "lowest_mask": lambda m, x: torch.addmm(torch.where(x > -9, torch.finfo(x.dtype).min, 0), x, m.w).softmax(-1),
    "there_and_back": lambda m, x: (x.bfloat16().float() - x) * 256 + m.w[0],
    "double": lambda m, x: (x.double() + 1.7e9 - 1.7e9) @ m.w.double(),
    "matrix_that_is_added": lambda m, x: x - m.w[:1] + m.w[x.argmax(1)],
}


EARLIER = ["--fuse"], ["--lower"], ["--add-output", "inputs_0"]


@pytest.mark.parametrize(
    ("name", "before"), [*((name, []) for name in KEPT), *(("autocast_off", each) for each in EARLIER)]
)
def test_what_is_not_proved_to_be_harmless_keeps_its_precision(export, name, before):
    exported = export(Function(KEPT[name], w=torch.randn(8, 8)), torch.randn(5, 8))
    if before:
        exported.after("transform", *before)
        exported.output.replace(exported.source)
    program = exported.after("transform", "--dtype", "float16")
    assert program.state_dict["w"].dtype == torch.float32
    torch.testing.assert_close(
        pytree.tree_leaves(program.module()(*exported.inputs))[0], exported.module(*exported.inputs)
    )


@pytest.mark.parametrize("is_causal", [False, True])
def test_the_scores_of_decomposed_attention_do_not_overflow(export, is_causal):
    module = Function(lambda _, q, k, v: F.scaled_dot_product_attention(q * 500, k * 500, v, is_causal=is_causal))
    export(module, *torch.randn(3, 2, 2, 5, 8), core=True).transformed("--dtype", "float16", **ROUGH)


def test_a_matrix_that_would_vanish_stays_with_its_product(export):
    exported = export(Function(lambda m, x: x @ m.w * 1e7, w=torch.randn(8, 8) * 1e-7), torch.randn(5, 8))
    assert exported.transformed("--dtype", "float16").state_dict["w"].dtype == torch.float32
    assert "vanish" in exported.warnings


def test_a_large_bias_of_fused_attention_keeps_its_digits(export):
    module = Function(lambda m, q: (q @ q.mT + m.bias[-6:]).softmax(-1) @ q, bias=torch.arange(512) * 0.7071)
    export(module, torch.randn(2, 2, 6, 8) * 0.3).transformed("--fuse", "--dtype", "float16", rtol=0, atol=2e-3)


@pytest.mark.parametrize("source", [torch.float16, torch.bfloat16])
def test_nan_to_num_gives_the_extremes_of_the_old_dtype(export, source):
    module = Function(lambda _, x: (x.nan_to_num(), x.nan_to_num(3, neginf=-5)))
    export(module, torch.tensor([1, torch.inf, -torch.inf, torch.nan], dtype=source)).transformed("--dtype", "float32")


def test_the_residual_stream_and_the_state_stay_as_they_are(export):
    def step(m, ids):
        m.total.add_(m.words(ids) + m.a(m.words(ids)) + 70000)
        return m.total - 70000 + m.a(m.words(ids)).new_zeros(8).add(ids[:, None] * 2049)

    module = Function(step, words=nn.Embedding(9, 8), a=nn.Linear(8, 8))
    module.register_buffer("total", torch.zeros(2, 8))
    weights = export(module, torch.tensor([1, 8])).transformed("--dtype", "float16", rtol=0, atol=0.02).state_dict
    assert {name for name, each in weights.items() if each.dtype == torch.float32} == {"total"}


def test_the_matrices_of_a_flat_vector_of_parameters_are_narrowed(export):
    module = nn.Sequential(nn.Linear(64, 64), nn.LayerNorm(64))
    nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(module.parameters()).detach(), module.parameters())
    exported = export(module, torch.randn(2, 64))
    torch.export.save(torch.export.export(module, exported.inputs), exported.source)
    weights = exported.transformed("--dtype", "float16", **ROUGH).state_dict
    assert [weights[name].dtype for name in ("0.weight", "1.weight")] == [torch.float16, torch.float32]
    assert weights["1.weight"].untyped_storage().nbytes() == 2 * 64 * 4


@pytest.mark.parametrize("source", [torch.bfloat16, torch.float16, torch.float64])
def test_any_float_becomes_float32(export, source):
    module = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4)).to(source)
    program = export(module, torch.randn(3, 4, dtype=source)).transformed("--dtype", "float32", **ROUGH)
    assert {each.dtype for each in program.state_dict.values()} == {torch.float32}
