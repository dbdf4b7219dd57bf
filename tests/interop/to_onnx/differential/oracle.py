"""What PyTorch gives for a drawn program, and how far a result may be from that."""

import copy
import functools

import torch


def two_runs(module, inputs):
    """Both results, since state shows only in the second."""
    module = copy.deepcopy(module) if any("cache" in name for name, _ in module.named_buffers()) else module
    return torch.stack([module(*(each.clone() for each in inputs)).float() for _ in range(2)])


class Oracle:
    def __init__(self, draw, program, sizes):
        self.draw, self.inputs, self.eager = draw, draw.inputs(*sizes), draw.module()
        self.refuses, self.expected = False, None
        try:
            self.expected = two_runs(program, self.inputs)
        except (AssertionError, RuntimeError, IndexError, ZeroDivisionError) as error:
            is_assumed = min(sizes) < 2 and ">=" in str(error)
            self.refuses = str(error).startswith(("Guard failed", "Runtime assertion")) and not is_assumed

    def error_of(self, found):
        """The largest one where PyTorch's result is finite."""
        if found.shape != self.expected.shape:
            return torch.inf
        gaps = (found - self.expected).abs().nan_to_num(torch.inf, torch.inf)[self.expected.isfinite()]
        return float(gaps.max()) if gaps.numel() else 0

    @functools.cache  # noqa: B019
    def noise(self, share):
        """What moving each input and weight by this share of itself does to the result."""
        errors, generator = [], torch.Generator().manual_seed(0)
        for _ in range(4):
            module, x = self.draw.module(), self.inputs[0].clone()
            for each in (x, *module.parameters()):
                each.mul_(1 + share * torch.randn(each.shape, generator=generator))
            errors.append(self.error_of(two_runs(module, (x, *self.inputs[1:]))))
        return max(errors)

    @functools.cache  # noqa: B019
    def autocast_error(self, dtype):
        module = self.draw.module(for_autocast=dtype)
        for each in module.modules():
            if isinstance(each, torch.nn.Embedding):
                each.weight.copy_(each.weight.to(dtype))
        with torch.autocast("cpu", dtype):
            return self.error_of(two_runs(module, self.inputs))

    def fault(self, found, dtype=None):
        """What is wrong with the results of two runs, or None. `dtype` is that of `--dtype`."""
        if found.shape != self.expected.shape:
            return f"the shape {tuple(found.shape)}, not {tuple(self.expected.shape)}"
        is_finite = self.expected.isfinite()
        if not dtype and self.inputs[0].isfinite().all() and (found.isfinite() & ~is_finite).any():
            return "a number where PyTorch has none"
        scale = float(self.expected[is_finite].abs().max()) if is_finite.any() else 0
        has_halves = any(piece.has_halves for piece in self.draw.pieces)
        error, allowed = self.error_of(found), scale * (0.01 if dtype or has_halves else 5e-4) + 1e-6
        allowed += 1e-3 * has_halves  # The last digit of a half near 1, which a later difference may be all made of.
        if error <= allowed:
            return None
        # Autocast's error is one draw of the rounding, so it gets a margin, and the noise of such a rounding beside it.
        step = max(torch.finfo(dtype).eps / 2 if dtype else 0, 5e-4 * has_halves)
        allowed += 10 * self.noise(1e-7) + (4 * self.autocast_error(dtype) if dtype else 0)
        if error > allowed and step and error < torch.inf:
            allowed += min(2 * self.noise(step), 0.25 * scale) if self.draw.values != "far_mean" else 0
        share = float((~((found - self.expected).abs() <= allowed))[is_finite].float().mean())
        if error <= allowed or (
            any(piece.has_steps for piece in self.draw.pieces) and share < 0.25 and error < torch.inf
        ):
            return None
        return f"off by {error:.3g} where {allowed:.3g} is allowed, of {scale:.3g}"
