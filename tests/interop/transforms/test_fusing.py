"""`transform --fuse`: many spellings of each pattern, and things that only look like one."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from transforming import ANY, Function, stems


def centred(x, dim=-1):
    return x - x.mean(dim, keepdim=True)


def square_mean(x, dim=-1):
    return x.pow(2).mean(dim, keepdim=True)


ROOT = math.sqrt(2 / math.pi)
SPELLINGS = {
    "rms_norm": [
        lambda m, x: m.w * (x * torch.rsqrt(square_mean(x) + 1e-6)),
        lambda m, x: x / torch.sqrt((x * x).mean(2, keepdim=True) + 1e-6) * m.w,
        lambda m, x: x * (1e-5 + x.square().sum(-1, keepdim=True) / 8).pow(-0.5),
        lambda m, x: (1 + m.w) * x * (square_mean(x) + 1e-6).sqrt().reciprocal(),
        lambda m, x: (x.double() * torch.rsqrt(square_mean(x.double()) + 1e-6)).float() * m.w,
        lambda m, x: x * torch.rsqrt(square_mean(x, (1, 2)) + 1e-6) * m.w,
        lambda m, x: x * torch.rsqrt(square_mean(x, 1) + 1e-6),
    ],
    "layer_norm": [
        lambda m, x: centred(x) / torch.sqrt(square_mean(centred(x)) + 1e-5) * m.w + m.b,
        lambda m, x: m.b + m.w * centred(x) * torch.rsqrt(x.var(-1, unbiased=False, keepdim=True) + 1e-5),
        lambda m, x: centred(x, 1) / (square_mean(centred(x, 1), 1) + 1e-6).sqrt() * m.w[:3, None] + m.b[:3, None],
        lambda m, x: (lambda v, u: (x - u) / (v + 1e-5).sqrt())(*torch.var_mean(x, -1, correction=0, keepdim=True)),
    ],
    "gelu": [
        lambda m, x: x * 0.5 * (1.0 + torch.erf(x / math.sqrt(2.0))),
        lambda m, x: (torch.erf(0.7071067811865476 * x) + 1) / 2 * x,
        lambda m, x: 0.5 * x * (1 + torch.tanh(ROOT * (x + 0.044715 * x**3))),
        lambda m, x: 0.5 * x * (1 + torch.tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))),
        lambda m, x: (0.5 * x.double() * (1 + torch.erf(x.double() * 2**-0.5))).float(),
    ],
    "silu": [
        lambda m, x: x * torch.sigmoid(x),
        lambda m, x: x.sigmoid().mul_(x) * m.w,
        lambda m, x: x / (1 + torch.exp(-x)),
    ],
}
LOOKALIKES = [
    lambda m, x: (x * torch.rsqrt(square_mean(x) + 1e-6)).bfloat16().float() * m.w,
    lambda m, x: x * torch.rsqrt(square_mean(x.bfloat16()).float() + 1e-6),
    lambda m, x: x * torch.sigmoid(x.bfloat16()),
    lambda m, x: (lambda y: y * torch.rsqrt(square_mean(y) + 1e-6))(centred(x.bfloat16()).float()),
    lambda m, x: (lambda y: y * torch.rsqrt(square_mean(y) + 1e-6))(centred(x.double() + 1e9)).float(),
    lambda m, x: x * torch.rsqrt(square_mean(x + 1) + 1e-6),
    lambda m, x: x / (square_mean(x).sqrt() + 1e-2),
    lambda m, x: x * torch.rsqrt(square_mean(x, 0) + 1e-6),
    lambda m, x: x[:, :, :3] * torch.rsqrt(x[:, :, :3].pow(2).mean(-1)[:, None] + 1e-6),
    lambda m, x: centred(x) * torch.rsqrt(x.var(-1, keepdim=True) + 1e-5),
    lambda m, x: centred(x, 1) * torch.rsqrt(x.var(-1, unbiased=False, keepdim=True) + 1e-5),
    lambda m, x: (lambda r: (x * r, r))(torch.rsqrt(square_mean(x) + 1e-6)),
    lambda m, x: x * 0.5 * (1 + torch.erf(x / 1.4)),
    lambda m, x: 0.5 * x * (1 + torch.tanh(ROOT * (x + 0.05 * x**3))),
    lambda m, x: x * torch.sigmoid(1.702 * x),
    lambda m, x: x * torch.sigmoid(x * m.w),
    lambda m, x: x.long() * torch.sigmoid(x.long()),
    lambda m, x: (lambda y, s: y.add_(1) * s)(*(lambda y: (y, y.sigmoid()))(x.clone())),
]


def with_weights(export, function, core):
    module = Function(function, w=torch.randn(8), b=torch.randn(8))
    exported = export(module, torch.randn(2, 3, 8), shapes=[{0: ANY}], core=core)
    return exported.transformed("--fuse", "--check", inputs=[torch.randn(4, 3, 8)])


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize(("op", "index"), [(op, i) for op, all in SPELLINGS.items() for i in range(len(all))])
def test_each_spelling_is_fused(export, op, index, core):
    left = stems(with_weights(export, SPELLINGS[op][index], core))
    assert left.count(op) == 1
    assert not {"mean", "sum", "var", "var_mean", "erf", "tanh", "sigmoid", "exp"} & set(left)


@pytest.mark.parametrize("function", LOOKALIKES)
def test_a_lookalike_keeps_its_results(export, function):
    with_weights(export, function, core=False)


def weighed(scores, v):
    return scores.softmax(-1) @ v


ATTENTION = [
    lambda m, q, k, v, keep: weighed(q @ k.transpose(-2, -1) / 2, v),
    lambda m, q, k, v, keep: weighed((q * 0.3) @ k.permute(0, 1, 3, 2) + m.bias, v),
    lambda m, q, k, v, keep: weighed((q @ k.mT).masked_fill(~keep[:, :, 1:2], -1e9), v),
    lambda m, q, k, v, keep: weighed(torch.where(keep, q @ m.key(k).mT * 0.5, torch.finfo().min), m.value(k)),
    lambda m, q, k, v, keep: weighed((q @ m.key(v).mT).masked_fill_(~keep, -torch.inf), m.value(v)),
    lambda m, q, k, v, keep: weighed(q @ k.mT + torch.where(keep, 0, -torch.inf), v),
    lambda m, q, k, v, keep: weighed(q @ k.mT + (~keep) * torch.finfo(q.dtype).min, v),
    lambda m, q, k, v, keep: F.dropout(F.softmax(q @ k.mT, 3, dtype=torch.float), training=False) @ v,
    lambda m, q, k, v, keep: torch.bmm(torch.bmm(q[0], k[0].mT).softmax(2), v[0]),
    lambda m, q, k, v, keep: weighed(torch.baddbmm(m.bias, q[0], k[0].mT, beta=2, alpha=0.5), v[0]),
    lambda m, q, k, v, keep: weighed(q @ k[:, :1].mT, v[:, :1]).transpose(1, 2).reshape(q.shape[0], 5, -1),
    lambda m, q, k, v, keep: weighed(q[0, 0] @ k[0, 0].t(), v[0, 0]).view(-1),
]
NO_ATTENTION = [
    lambda m, q, k, v, keep: weighed((q @ k.mT).masked_fill(~keep, -1e9), v),
    lambda m, q, k, v, keep: F.softmax(q @ k.mT, 3, dtype=torch.double).float() @ v,
    lambda m, q, k, v, keep: (q.bfloat16() @ k.bfloat16().mT).float().softmax(-1) @ v,
    lambda m, q, k, v, keep: (q @ k.mT).bfloat16().float().softmax(-1) @ v,
    lambda m, q, k, v, keep: (q @ k.mT).softmax(-2) @ v,
    lambda m, q, k, v, keep: weighed((q @ k.mT).masked_fill(~keep, -3), v),
    lambda m, q, k, v, keep: weighed((q @ k.mT).tanh(), v),
    lambda m, q, k, v, keep: (lambda weights: (weights @ v, weights))((q @ k.mT).softmax(-1)),
    lambda m, q, k, v, keep: v.mT @ (q @ k.mT).softmax(-1),
]


def with_heads(export, function, core=False):
    def inputs(batch):
        keep = torch.rand(batch, 1, 5, 5) > 0.4
        keep[0, 0, 1] = False  # A row with nothing left.
        return *torch.randn(3, batch, 3, 5, 4).unbind(), keep

    module = Function(function, bias=torch.randn(5, 5), key=nn.Linear(4, 4), value=nn.Linear(4, 4))
    exported = export(module, *inputs(2), shapes=[{0: ANY}] * 4, core=core)
    return stems(exported.transformed("--fuse", "--check", inputs=inputs(4)))


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize("function", ATTENTION)
def test_attention_is_fused(export, function, core):
    left = with_heads(export, function, core)
    assert "scaled_dot_product_attention" in left and not {"softmax", "_softmax", "bmm", "matmul"} & set(left)


def test_attention_with_einsum_and_as_pytorch_decomposes_it(export):
    def with_einsum(m, q, k, v, keep):
        return torch.einsum("bhij,bhjd->bhid", torch.einsum("bhid,bhjd->bhij", q, k).softmax(-1), v)

    assert "einsum" not in with_heads(export, with_einsum)
    assert "bmm" not in with_heads(export, lambda m, *inputs: F.scaled_dot_product_attention(*inputs), core=True)


@pytest.mark.parametrize("function", NO_ATTENTION)
def test_other_products_stay(export, function):
    assert "scaled_dot_product_attention" not in with_heads(export, function)


@pytest.mark.parametrize("fill", [-torch.inf, -1e9, torch.finfo(torch.float32).min])
def test_a_fill_goes_on_hiding_what_it_hid(export, fill):
    q, k, v = torch.randn(3, 2, 1, 5, 4)
    hidden = (torch.arange(5) >= torch.tensor([[3], [0]]))[:, None, None]
    k[0, :, 3], k[0, :, 4], q[1] = torch.nan, torch.inf, torch.nan
    module = Function(lambda _, q, k, v, hidden: weighed((q @ k.mT).masked_fill(hidden, fill), v))
    assert "scaled_dot_product_attention" in stems(export(module, q, k, v, hidden).transformed("--fuse"))


@pytest.mark.parametrize("length", [1, 15, 16])
def test_a_query_of_nans_gives_nans_without_a_mask(export, length):
    q, k, v = torch.randn(3, 2, 1, length, 4)
    q[0, :, 0], k[1] = torch.nan, torch.nan
    exported = export(Function(lambda _, q, k, v: weighed(q @ k.mT, v)), q, k, v)
    program = exported.after("transform", "--fuse")
    assert "scaled_dot_product_attention" in stems(program) and ("new_zeros" in stems(program)) == (length < 16)
    torch.testing.assert_close(program.module()(q, k, v), exported.module(q, k, v), equal_nan=True)


def test_scores_that_are_cast_up_stay_in_float32(export):
    module = Function(lambda _, q, k, v: (q.float() @ k.float().mT).softmax(-1).half() @ v)
    program = export(module, *(torch.randn(3, 1, 2, 5, 8) * 200).half()).transformed("--fuse", rtol=0.01, atol=0.3)
    (node,) = program.graph.find_nodes(op="call_function", target=torch.ops.aten.scaled_dot_product_attention.default)
    assert node.meta["val"].dtype == torch.float32


def test_a_kernel_that_would_overflow_is_not_merged(export):
    module = nn.Sequential(nn.Conv1d(2, 3, 1, bias=False), nn.BatchNorm1d(3, eps=1e-14)).half()
    module[1].running_var.zero_()
    assert "batch_norm" in stems(export(module, torch.zeros(2, 2, 5).half()).transformed("--fuse"))


@pytest.mark.parametrize("kind", [nn.Conv1d, nn.ConvTranspose1d])
def test_a_kernel_that_would_vanish_is_not_merged(export, kind):
    module = nn.Sequential(kind(2, 4, 1, groups=2, bias=False).half(), nn.BatchNorm1d(4))
    module[1].running_var[2] = 1e13
    assert "batch_norm" in stems(export(module, torch.rand(2, 2, 5).half() * 6e4).transformed("--fuse"))


@pytest.mark.parametrize("core", [False, True])
def test_views_after_an_rms_norm_still_fit(export, core):
    def rms(x, dim=-1):
        return x * (square_mean(x, dim) + 1e-6).rsqrt()

    def viewed(_, x):
        swapped = rms(x.transpose(0, 1))
        return rms(x, 1).view(2, -1), swapped.transpose(0, 1).view(-1), swapped.as_strided((4, 4), (16, 1))

    assert (
        stems(export(Function(viewed), torch.randn(2, 5, 16), core=core).transformed("--fuse")).count("rms_norm") == 2
    )


def trained_norm(kind=nn.BatchNorm2d, **options):
    norm = kind(4, **options)
    for tensor in norm.state_dict().values():
        tensor.copy_(torch.rand(tensor.shape) + 0.5)
    return norm


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Conv2d(4, 4, 3), trained_norm()),
        lambda: nn.Sequential(nn.Conv2d(4, 4, 3, groups=2, bias=False), trained_norm(affine=False, eps=0.1)),
        lambda: nn.Sequential(nn.ConvTranspose2d(4, 4, 3, stride=2, groups=2), trained_norm()),
        lambda: nn.Sequential(nn.Flatten(2), nn.Conv1d(4, 4, 3, padding="same"), trained_norm(nn.BatchNorm1d)),
        lambda: nn.Sequential(*[nn.Conv2d(4, 4, 1), trained_norm()] * 2).to(memory_format=torch.channels_last),
    ],
)
def test_a_batch_norm_goes_into_its_convolution(export, make, core):
    exported = export(make(), torch.randn(2, 4, 5, 5), core=core)
    program = exported.transformed("--fuse", "--check", rtol=1e-4, atol=1e-5)
    assert not [name for name in stems(program) if "norm" in name]
    assert len(program.constants) == 2 and not set(program.constants) & set(exported.module.state_dict())
    assert all(name.removesuffix("_fused") in exported.module.state_dict() for name in program.constants)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: (lambda y: m.norm(y) + y)(m.conv(x)),
        lambda m, x: F.batch_norm(m.conv(x), m.norm.running_mean, m.norm.running_var, training=True),
        lambda m, x: m.norm(m.conv(x).relu_()),
        lambda m, x: (m.norm.running_mean.add_(1) * 1, m.norm(m.conv(x))),
    ],
)
def test_other_batch_norms_stay(export, function):
    exported = export(Function(function, conv=nn.Conv2d(4, 4, 3), norm=trained_norm()), torch.randn(2, 4, 5, 5))
    assert [name for name in stems(exported.transformed("--fuse")) if "norm" in name]
