"""Patterns that ONNX Runtime's optimizer rewrites, and near misses of them that it must leave right."""

import pytest
import torch
import torch.nn.functional as F
from converting import check

torch.manual_seed(0)
KERNEL, MATRIX, VECTOR = torch.randn(16, 16, 3, 3) / 8, torch.randn(8, 8), torch.randn(8)
CASTS = torch.Tensor.double, lambda x: x.sign().half(), lambda x: (x > 0).byte()


def padded(x, value=0.0):
    return F.pad(x, (1, 1, 0, 1), value=value)


def centered(x):
    return x - x.mean(-1, keepdim=True)


def normalized(x, axis=-1, power=2, keepdim=True, scale=VECTOR):
    gaps = x - x.mean(axis, keepdim=keepdim)
    return gaps / torch.sqrt(gaps.pow(power).mean(axis, keepdim=keepdim) + 1e-5) * scale + scale


def root_of(x):
    return torch.sqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5)


def root_mean(x, axis=-1, power=2.0, epsilon=1e-5):
    return x / torch.sqrt(x.pow(power).mean(axis, keepdim=True) + epsilon) * VECTOR


def batch_norm(x):
    return F.batch_norm(x, VECTOR, MATRIX[0].exp(), MATRIX[1], MATRIX[2])


def fake(x, scale):
    return torch.fake_quantize_per_tensor_affine(x, scale, 0, -128, 127)


OF_IMAGES = {
    "pad_max_pool": lambda x: F.max_pool2d(padded(x - 3), 2, 1),
    "pad_twice_max_pool": lambda x: F.max_pool2d(padded(padded(x - 3)), 3, 1),
    "pad_cast_max_pool": lambda x: F.max_pool2d(padded(x.double() - 3).float(), 2, 1),
    "pad_max_pool_of_bytes": lambda x: F.max_pool2d(padded((x * 4 - 20).to(torch.int8)), 2, 1),
    "pad_max_pool_indices": lambda x: F.max_pool2d(padded(x + 9), 2, 1, return_indices=True),
    "pad_max_pool1d": lambda x: F.max_pool1d(F.pad(x[0] - 3, (1, 1)), 2, 1),
    "pad_average": lambda x: F.avg_pool2d(padded(x), 3, 1, 1, count_include_pad=False),
    "pad_wide_average": lambda x: F.avg_pool2d(F.pad(x, (3, 3, 3, 3)), 2),
    "pad_adaptive_average": lambda x: F.adaptive_avg_pool2d(F.pad(x, (1, 1, 1, 1)), 5),
    "pad_convolution": lambda x: F.conv2d(padded(x), KERNEL, stride=2, padding=1),
    "pad_ones_convolution": lambda x: F.conv2d(padded(x, 1.0), KERNEL),
    "convolution_plus_row": lambda x: F.conv2d(x, KERNEL, padding=1) * VECTOR + VECTOR,
    "convolution_plus_more_axes": lambda x: F.conv2d(x, KERNEL) + KERNEL[0, :, :1, :1][None, None],
    "convolution_plus_smaller": lambda x: (F.conv2d(x, KERNEL) + F.conv2d(x, KERNEL).mean((2, 3), True)).relu(),
    "convolution_clamped": lambda x: F.conv2d(x, KERNEL).relu().clamp(-2, -1),
    "convolution_average": lambda x: F.avg_pool2d(F.conv2d(x, KERNEL), 3, 2, 1, ceil_mode=True),
    "convolution_dilated_pool": lambda x: F.max_pool2d(F.conv2d(x, KERNEL), 2, 2, 1, 2, ceil_mode=True),
    "output_padding_beyond_the_stride": lambda x: F.conv_transpose2d(x, KERNEL, KERNEL[0, :, 0, 0], 1, (0, 1), 2, 1, 3),
    "convolution_upsampled": lambda x: F.interpolate(F.conv2d(x, KERNEL), scale_factor=3, mode="bilinear"),
    "transposed_reductions": lambda x: (x.permute(0, 2, 3, 1).sum((1, 3)), x.permute(3, 0, 1, 2).argmax(0)),
    "transposed_pad_pool": lambda x: F.max_pool2d(padded(x.mT - 3).mT, 2, 1),
    "transposed_resize": lambda x: F.interpolate(x.permute(0, 3, 1, 2), (5, 7), mode="bilinear").permute(0, 2, 3, 1),
}

OF_MATRICES = {
    "reciprocal_of_integers": lambda x: torch.div(1, (x.abs() * 3).long() + 1, rounding_mode="trunc") * (x * 9).long(),
    "reciprocal_of_bytes": lambda x: (1 // ((x.abs() * 3).byte() + 1)) * (x.abs() * 9).byte(),
    "ones_that_broadcast": lambda x: (x[0, 0] * torch.ones(1, 1, 1)).exp() + (torch.zeros(1) - x).exp(),
    "scalar_over_product": lambda x: 2 / (x.abs() @ MATRIX.abs()),
    "scaled_integer_product": lambda x: torch.div((x * 9).long(), 4, rounding_mode="trunc") @ (MATRIX * 9).long(),
    "scale_with_more_axes": lambda x: ((x[0] @ MATRIX) * torch.full((1, 1, 1), 2.0)).exp(),
    "product_plus_larger": lambda x: x[0, :1] @ MATRIX + x[0],
    "transposed_products": lambda x: (x.mT @ x.permute(0, 2, 1), x.transpose(0, 1) @ MATRIX.T, x[0].T @ VECTOR),
    "negative_range": lambda x: x[:, torch.arange(-x.shape[1] // 2, x.shape[1] // 2)],
    "range_to_the_end": lambda x: x[:, torch.arange(-x.shape[1], 0)],
    "falling_range": lambda x: x.index_select(1, torch.arange(x.shape[1] - 1, -1, -1)),
    "range_down_from_zero": lambda x: x[:, torch.arange(0, -x.shape[1], -2)],
    "items_as_a_split": lambda x: (x[0], x[-1] * 2, x[:, :3], x[:, 3:] + x[:, -5:]),
    "every_other": lambda x: x[:, ::2].exp(),
    "half_and_back": lambda x: (x * 1000).half().float() - x * 1000,
    "bfloat_and_back": lambda x: (x * 100).bfloat16().float() - x * 100,
    "float8_and_back": lambda x: x.to(torch.float8_e5m2).float().exp(),
    "byte_and_back": lambda x: (x * 300).long().to(torch.int8).long() + 1,
    "truth_and_back": lambda x: x.long().bool().float() + 1,
    "float_and_back": lambda x: (x.double() / 3).float().double() * 3e9 - x.double() * 1e9,
    "norm_of_another_axis": lambda x: normalized(x, 1),
    "norm_of_another_power": lambda x: normalized(x, power=4),
    "norm_without_its_axis": lambda x: normalized(x[0], keepdim=False),
    "root_mean_of_another_axis": lambda x: root_mean(x, 1, 4.0),
    "root_mean_of_another_power": lambda x: root_mean(x, power=4.0),
    "root_mean_of_a_tensor_power": lambda x: root_mean(x, power=torch.tensor(2.0), epsilon=VECTOR.abs()),
    "root_mean_of_doubles": lambda x: root_mean(x.double(), power=torch.tensor(2.0), epsilon=0.5),
    "norm_with_epsilon_first": lambda x: (
        centered(x) / (torch.tensor(0.5) + centered(x).square().mean(-1, True)).sqrt() * VECTOR + VECTOR
    ),
    "norm_with_the_mean_first": lambda x: (lambda y: y / root_of(y) * VECTOR + VECTOR)(x.mean(-1, True) - x),
    "norm_with_another_mean": lambda x: (lambda y: y / root_of(y) * VECTOR + VECTOR)(x - x.mean(1, True)),
    "norm_upside_down": lambda x: (lambda y: root_of(y) / y * VECTOR + VECTOR)(x.exp()),
    "norm_of_another_tensor": lambda x: (x.exp() / root_of(x) * VECTOR, x / root_of(centered(x)) * VECTOR + VECTOR),
    "norm_with_the_bias_first": lambda x: (lambda y: VECTOR + VECTOR.exp() * (y / root_of(y)))(centered(x)),
    "norm_with_a_scale_of_data": lambda x: (normalized(x, scale=x[0, 0]), x / root_of(x) * x[:, :1]),
    "norm_with_a_wider_scale": lambda x: normalized(x, scale=MATRIX),
    "norm_with_one_scale": lambda x: normalized(x, scale=VECTOR[:1]),
    "norm_after_a_cast": lambda x: [normalized(cast(x @ MATRIX).float()) for cast in CASTS],
    "norm_with_a_cast_inside": lambda x: (lambda y: y / root_of(y) * VECTOR + VECTOR)(
        centered((x @ MATRIX).double()).float()
    ),
    "norm_before_a_cast": lambda x: (lambda y: (y / root_of(y)).double() * VECTOR.double() + VECTOR.double())(
        centered(x @ MATRIX)
    ),
    "skip_that_broadcasts": lambda x: F.layer_norm(x + x[:, :1], (8,), VECTOR, VECTOR),
    "skip_over_two_axes": lambda x: F.layer_norm(x + x.exp(), (8, 8), MATRIX, MATRIX),
    "skip_far_from_zero": lambda x: F.layer_norm(x + x.exp() + VECTOR, (8,), VECTOR),
    "almost_gelu": lambda x: x * 0.5 * (1 + torch.erf(x / 1.5)),
    "gelu_of_a_column": lambda x: F.gelu(x + VECTOR[:, None]) + F.gelu(x[..., :1] + VECTOR),
    "almost_quick_gelu": lambda x: x * torch.sigmoid(x * VECTOR) + x * torch.sigmoid(x * -2),
    "two_zeros": lambda x: (1 / (x.abs() * 0.0), 1 / (x.abs() * -0.0)),
    "relu_then_clamp_in_double": lambda x: x.double().relu().clamp(max=1),
    "one_with_more_axes": lambda x: torch.ones(1, 1, 1, 1) / x[0, 0].exp() * x,
    "reciprocal_of_small_integers": lambda x: (
        torch.div(1, (x.abs() * 2).char() + 1, rounding_mode="trunc") * (x * 9).char()
    ),
    "root_mean_of_one_feature": lambda x: root_mean(x[..., :1]),
    "channels_are_the_rows": lambda x: batch_norm((x[0] @ MATRIX).T),
    "channels_are_the_tokens": lambda x: (batch_norm((x.flatten(0, 1) @ MATRIX).view(2, 8, 8)), batch_norm(x @ MATRIX)),
    "quantized_twice": lambda x: fake(fake(x, 0.5), 0.05) + fake(fake(x, 0.3).mT.mT * 1, 0.07),
    "quantized_then_reshaped": lambda x: fake(x, 0.1).view(4, -1).T.exp(),
    "quantized_into_a_branch": lambda x: torch.cond(
        x.sum() > 0, torch.sin, torch.cos, (fake(x.flatten(1), 0.1).view(2, 8, 8).mT.contiguous(),)
    ),
    "float_weight_between_quantizers": lambda x: fake(F.linear(fake(x, 0.1), MATRIX.pow(7), VECTOR), 0.05),
    "bias_beyond_int32": lambda x: fake(F.linear(fake(x * 1e-4, 1e-5), fake(MATRIX * 1e-4, 1e-6), VECTOR), 0.05),
    "quantized_interpolation": lambda x: fake(F.interpolate(fake(x[None], 0.5), (11, 11), mode="bilinear") + 0.0, 0.5),
    "norm_of_raw_data": lambda x: (normalized(x.round() + 1013), F.layer_norm(x.round() + 1013, (8,))),
    "norm_of_averaged_raw_data": lambda x: normalized((x[..., :4] * 0).softmax(-1) @ (x[:, :4].round() + 1013)),
    "relu_then_clamp": lambda x: (x.relu().clamp(max=-1), x.exp().relu().clamp(min=-1), (x * 9).int().relu().clamp(2)),
}


@pytest.mark.parametrize("name", OF_IMAGES)
def test_images(tmp_path, name):
    check(OF_IMAGES[name], tmp_path, (torch.randn(2, 16, 8, 8),), flags=["--optimize"])


@pytest.mark.parametrize("name", OF_MATRICES)
def test_matrices(tmp_path, name):
    lengths = (8, 6) if "range" in name else (8,)
    inputs = [(torch.randn(2, length, 8),) for length in lengths]
    for flag in ("--optimize", "--fold-weights") if "norm" in name or "root" in name else ("--optimize",):
        check(OF_MATRICES[name], tmp_path, *inputs, flags=[flag])


class Switched(torch.nn.Module):
    def __init__(self, condition):
        super().__init__()
        self.condition, self.layer, self.flag = condition, torch.nn.Linear(8, 8), torch.nn.Buffer(torch.ones(1))

    def forward(self, x):
        return torch.cond(self.condition(self, x), self.layer, torch.neg, (x,))


@pytest.mark.parametrize(
    ("condition", "flags"),
    [
        (lambda m, x: x.shape[1] > 3, ["--size", "x:1=6"]),
        (lambda m, x: m.flag.sum() > 0, []),
        (lambda m, x: m.flag.sum() > 0, ["--optimize"]),
    ],
)
def test_a_branch_that_is_decided_before_the_run(tmp_path, condition, flags):
    check(Switched(condition), tmp_path, (torch.randn(2, 6, 8),), flags=flags, dynamic=({1: torch.export.Dim.AUTO},))
