"""Sizes of 0 and 1 that the example did not have, and values at the edges of their dtype."""

import math

import pytest
import torch
import torch.nn.functional as F
from converting import RUNTIME, Function, arrays, assert_same, check, convert, feeds, run, sessions
from onnxruntime.capi.onnxruntime_pybind11_state import RuntimeException
from torch import nn, ones, randn, tensor

INF, NAN = math.inf, math.nan


def written(x, index, value):
    y = x.clone()
    y[index] = value
    return y


# Each takes a matrix of `n` rows and 4 columns.
OF_ANY_LENGTH = {
    "part_by_strides": lambda x: x.as_strided((x.shape[0] // 4 * 4,), (1,)),
    "write_to_the_last_two": lambda x: written(x, slice(-2, None), 0),
    "write_to_the_first_three": lambda x: written(x, slice(3), x[:3] * 2),
    "write_to_every_other": lambda x: written(x, slice(1, None, 2), 7),
    "first_two": lambda x: (x[:2].flatten() + 1, x[-2:].mean(0), torch.ones_like(x[:2])),
    "first_one": lambda x: (x[:1].flatten() + 1, x[-1:].mean(0), torch.ones_like(x[:1]), torch.cat([x[:1], x]).exp()),
    "pooled_slice": lambda x: F.avg_pool1d(F.conv1d(x[:2, None], ones(1, 1, 2)), 2).flatten() + 1,
    "convolved_slice": lambda x: F.conv1d(F.pad(x[:2].T, (1, 1)), ones(2, 4, 2)).mean(1),
    "normalized_slice": lambda x: F.group_norm(x[:2].T[None], 1),
    "tenths": lambda x: (torch.arange(0, x.shape[0], 0.1) * 10).long(),
    "logarithms_of_sums": lambda x: (x.logsumexp(0), x.double().log_softmax(0)),
    "integer_totals": lambda x: (
        (x * 1e18).long().sum(0),
        (x * 1e9).long().prod(0),
        (x * 1e9).int().sum(0, dtype=torch.int32),
    ),
    "floor_of_a_size": lambda x: x + (x.shape[0] - 2) // 3 + (x.shape[0] - 2) % 3,
    "flattened": lambda x: (x.T.flatten(), x[:, None].flatten(1), x.unflatten(1, (2, 2)).flatten(0, 1)),
    "rolled": lambda x: x.roll(3, 0),
    "differences": lambda x: x.diff(dim=0),
    "moments": lambda x: (x.mean(), x.mean(0), x.var(0), F.mse_loss(x, x * 2)),
    "best_of_each_row": lambda x: (*x.topk(2, 1), *x.sort(1), x.argmax(1), *x.median(1)),
    "running": lambda x: (x.cumprod(0), *x.cummax(0), x.logcumsumexp(0), x.cumsum(0)),
    "evenly_spaced": lambda x: torch.linspace(0, x.shape[0] * 7 - 1, 8, dtype=torch.long),
    "searched": lambda x: (torch.searchsorted(x[:, 0].sort().values, x), torch.isin(x.round(), x[:, 0].round())),
    "distances": lambda x: torch.cdist(x, x + 1, p=1),
    "trace": lambda x: (x @ x.T).diagonal(1),
}


@pytest.mark.parametrize("name", OF_ANY_LENGTH)
def test_every_accepted_length(tmp_path, name):
    function = OF_ANY_LENGTH[name]
    program = torch.export.export(Function(function), (randn(8, 4),), dynamic_shapes=(({0: torch.export.Dim.AUTO},),))
    path, module, accepted = convert(program, tmp_path), program.module(), []
    for x in (randn(length, 4) for length in (0, 1, 2, 3, 9, 62)):
        try:
            expected = arrays(module(x))
        except (AssertionError, RuntimeError):
            continue
        assert_same(run(path, (x,)), expected)
        accepted.append(len(x))
    assert len(accepted) > 1


OF_DETECTIONS = {
    "mean": lambda found: (found.mean(), found.mean(0), found.std(0)),
    "best": lambda found: (*found.topk(2, 1), *found.sort(1), found.softmax(1)),
    "running": lambda found: (found.cumprod(0), found.cumprod(1), found.logcumsumexp(0)),
    "product": lambda found: (found @ found.T, found.T @ found, found.prod(0), found.norm()),
    "attention": lambda found: torch.bmm(
        found.view(-1, 2, 2).transpose(0, 1) * 0.5, found.view(-1, 2, 2).permute(1, 2, 0)
    ),
    "counted": lambda found: (found.long().unique(), found.flatten().abs().long().bincount()),
}


@pytest.mark.parametrize("name", OF_DETECTIONS)
def test_no_detections(tmp_path, name):
    check(lambda x: OF_DETECTIONS[name](x[x[:, 0] > 0]), tmp_path, (randn(9, 4).abs(),), (-ones(3, 4),))


def test_one_value_for_all_that_a_mask_picks(tmp_path):
    x = tensor([1.0, 2, -1])
    check(lambda x, values: written(x, x > 0, values), tmp_path, (x, randn(2)), (x, randn(1)))


def test_a_query_that_broadcasts_is_not_grouped(tmp_path):
    query = randn(1, 3, 4)
    inputs = [(query, randn(batch, 5, 4)) for batch in (2, 3)]
    check(lambda q, k: F.scaled_dot_product_attention(q, k, k), tmp_path, *inputs)


@pytest.mark.parametrize("equation", ["bhid,bhjd->bhij", "bihd,bjhd->bhij", "bhid,bhid->bh", "bhid,bkjd->bhikj"])
def test_an_empty_operand_of_einsum(tmp_path, equation):
    shapes = [(2, 3, 5, 4), (0, 3, 5, 4), (2, 3, 5, 0), (2, 3, 0, 4), (1, 3, 1, 1)]
    check(lambda x: torch.einsum(equation, x, x.cos()), tmp_path, *[(randn(each),) for each in shapes])
    check(lambda x: torch.einsum(equation, x, x.cos()), tmp_path, (randn(0, 3, 5, 4),))


# Each takes a batch of matrices, and sums over their rows.
OVER_ROWS = {
    "left": lambda x: x.mT @ x.cos(),
    "right": lambda x: x.mT.contiguous().cos() @ x.mT.sin().mT,
    "scaled": lambda x: (x.mT * 0.5) @ x,
    "scaled_from_the_left": lambda x: (torch.tensor(0.5) * x.mT) @ x,
    "cast": lambda x: x.mT.double() @ x.double(),
    "function_between": lambda x: x.mT.cos() @ x,
    "one_matrix": lambda x: x[0].T @ x,
    "batch_of_one": lambda x: x[:1].mT.cos() @ x,
    "more_batch_axes": lambda x: x.mT.cos() @ torch.stack([x, x * 2]),
    "both_broadcast": lambda x: (x.mT.cos()[:, None] @ x[None]).sin() + 1,
    "by_one_matrix": lambda x: x.mT @ x[0],
    "two_steps": lambda x: x.permute(1, 0, 2).permute(1, 2, 0) @ x,
    "batch_moved": lambda x: x.permute(2, 0, 1).contiguous().cos().transpose(0, 1) @ x,
    "added": lambda x: torch.baddbmm(ones(4), x.mT, x),
}


@pytest.mark.parametrize("name", OVER_ROWS)
def test_a_batch_of_empty_sums(tmp_path, name):
    """The runs share a session, so that a result which is not written shows the one before."""
    function, inputs = OVER_ROWS[name], [randn(3, rows, 4) for rows in (5, 0) * 3]
    program = torch.export.export(Function(function), (inputs[0],), dynamic_shapes=(({1: torch.export.Dim.AUTO},),))
    for running in sessions(convert(program, tmp_path)):
        for x in inputs:
            try:
                found = running.run(None, feeds(running, x))[0].copy()
            except RuntimeException:
                assert (RUNTIME, name, x.numel()) == ("1.26", "both_broadcast", 0)  # The manual admits this.
            else:
                assert_same([found], arrays(function(x)))


def with_a_nan(*shape):
    return written(randn(shape), (0,) * len(shape), NAN)


WIDE = tensor([-(2**31) - 5, -3, 0, 2**31 + 1, 2**31 + 7, 3 * 2**30, 2**32 + 1, 2**62 + 1])
AT_THE_EDGES = {
    "wide_clamps": (lambda x: (x.clamp(min=0), x.clamp(5, 2**31 + 3), x.relu(), x.sign(), x.maximum(x.flip(0))), WIDE),
    "wide_extremes": (lambda x: (x[1:6].max(), x[2:].amin(), *x.cummax(0), *x.sort(), x.abs().argmin()), WIDE),
    "wide_sums": (lambda x: (x.sum(), x.cumsum(0), x[-2:].prod(), x @ x, x.fmod(7), x % -7), WIDE),
    "wide_pools": (lambda x: F.max_pool2d(x.outer(x)[None], 3, 2, 1, (2, 1), True, True), WIDE),
    "one_bound": (lambda x: (x.clamp(min=0), x.clamp(max=0), F.hardtanh(x, 0, INF)), tensor([-INF, 1, INF, NAN])),
    "nan_in_a_window": (lambda x: (F.adaptive_avg_pool2d(x, 3), F.adaptive_max_pool2d(x, 3)), with_a_nan(1, 1, 7, 7)),
    "floor_of_bytes": (lambda x: (x // -3, x % -3, x // 3), tensor([127, -128], dtype=torch.int8)),
    "floor_of_words": (lambda x: (x // -3, x // 3), tensor([2**31 - 1, -(2**31)], dtype=torch.int32)),
    "integer_powers": (lambda x: (x**39, x ** (x * 13), 3 ** (x * 13)), tensor([3, 2, 0])),
    "huge_sides": (lambda x: (torch.hypot(x, x.flip(0)), torch.complex(x, x).abs()), tensor([1e30, 3, 1e-30, 1e30])),
    "tails": (
        lambda x: (x.erfc().log(), torch.special.ndtr(-x).log(), (-x * x).exp().log1p().log()),
        tensor([1.0, 4, 8]),
    ),
    "far_exponents": (lambda x: torch.ldexp(x, tensor([140, -170, 400, -400])).log(), tensor([1e-10, 1e30, 0, INF])),
    "hundredths": (lambda x: (torch.arange(0, 1, 0.01) * x).long(), tensor(100)),
    "shifts": (lambda x: (x << 3, x >> 1, x.clone().__ilshift__(2), x.clone().__irshift__(2)), WIDE),
    "capital_labels": (lambda x: (torch.einsum("Ij,jA", x, x), torch.einsum("aA->A", x)), randn(3, 3)),
    "broadcast_label": (lambda x: torch.einsum("bij,bjk->bik", x[:1], x), randn(5, 3, 3)),
    "float8_moves": (lambda x: torch.cat([x.to(torch.float8_e4m3fn)[1:].t()] * 2).float(), randn(4, 2)),
}


@pytest.mark.parametrize("opset", [18, 23])
@pytest.mark.parametrize("name", AT_THE_EDGES)
def test_values_at_the_edges(tmp_path, name, opset):
    function, x = AT_THE_EDGES[name]
    check(function, tmp_path, (x,), flags=["--opset", str(max(opset, 19 * ("float8" in name)))])


def test_a_factor_that_may_change_no_size(tmp_path):
    shapes = [(1, 1, 30, 30), (1, 1, 5, 30), (1, 1, 5, 6)]
    for mode in "bilinear", "bicubic":
        check(
            lambda x, mode=mode: F.interpolate(x, scale_factor=1.1, mode=mode),
            tmp_path,
            *[(randn(each),) for each in shapes],
        )


def test_random_integers_have_low_bits(tmp_path):
    program = torch.export.export(Function(lambda x: torch.randint_like(x, 2**40) % 8), (ones(4000).long(),))
    for running in sessions(convert(program, tmp_path)):
        counts = torch.from_numpy(running.run(None, feeds(running, ones(4000).long()))[0]).bincount()
        assert len(counts) == 8 and counts.min() > 350


def test_a_training_batch_norm_gives_the_same_on_each_call(tmp_path):
    module, x = nn.BatchNorm1d(3).train(), randn(4, 3)
    found = run(convert(torch.export.export(module, (x,)), tmp_path, "--freeze-state"), (x,))
    assert_same(found, arrays([module(x), module.running_mean, module.running_var, module.num_batches_tracked]))


SUMS = {
    "index_put": lambda i, v: torch.zeros(4, 64).index_put((i,), v, accumulate=True),
    "index_put_of_pairs": lambda i, v: torch.zeros(4, 4, 64).index_put((i, i - 4), v, accumulate=True),
    "index_add": lambda i, v: torch.zeros(4, 64).index_add(0, i, v),
    "embedding_bag": lambda i, v: F.embedding_bag(i, v, tensor([0, 2])),
}


@pytest.mark.parametrize("name", SUMS)
def test_threads_lose_no_update(tmp_path, name):
    check(SUMS[name], tmp_path, *[(torch.randint(4, (n,)), ones(n, 64)) for n in (8, 50_000)], threads=4)


def test_the_first_row_of_none_is_not_declared_to_be_one(tmp_path):
    def shifted(x):
        gaps = x.exp() - x.exp()[:, :1]
        return F.pad(gaps, (0, 0, 0, 2)).sum(1, keepdim=True) + gaps

    check(shifted, tmp_path, (torch.randn(2, 4, 8),), (torch.randn(2, 0, 8),))
