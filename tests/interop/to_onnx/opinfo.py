"""PyTorch's own samples of each operator, as a module that computes all of them from its buffers.

As the inputs are weights, one file tests both the lowering, and with `--fold-weights` the constant folder.
"""

import itertools

import torch
from converting import arrays
from torch.testing._internal.common_methods_invocations import op_db  # noqa: F401
from torch.utils import _pytree as pytree

# Their values are random or undefined, or they are no operators of a dense graph.
LEFT_OUT = (
    "empty new_empty rand normal uniform bernoulli multinomial exponential cauchy geometric log_normal resize "
    "nn.functional.dropout nn.functional.alpha_dropout nn.functional.feature_alpha_dropout.with_train "
    "nn.functional.rrelu nn.functional.fractional sparse to_sparse jiterator torch.ops.aten._flash "
    "torch.ops.aten._efficient pca_lowrank svd_lowrank"
)


def is_left_out(op):
    return op.full_name.startswith(tuple(LEFT_OUT.split()))


def call(op, leaves, spec):
    first, args, kwargs = pytree.tree_unflatten(leaves, spec)
    return op.op(first, *args, **kwargs)


def flat(sample):
    return pytree.tree_flatten((sample.input, sample.args, sample.kwargs))


def usable_samples(op, dtype, most):
    """Pairs of a sample and its result, spread evenly over all that PyTorch has."""
    torch.manual_seed(0)
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 500))
    usable = []
    for sample in samples[:: -(-len(samples) // most) or 1]:
        leaves, spec = flat(sample)
        if sample.kwargs.get("dropout_p") or any(torch.is_tensor(x) and x.numel() > 100_000 for x in leaves):
            continue
        try:
            result = call(op, [x.clone() if torch.is_tensor(x) else x for x in leaves], spec)
            arrays(result)
        except (RuntimeError, TypeError, ValueError):
            continue
        usable.append((sample, result))
    return usable


class Samples(torch.nn.Module):
    def __init__(self, op, samples):
        super().__init__()
        self.op, self.calls = op, [flat(sample) for sample, _ in samples]
        for i, (leaves, _) in enumerate(self.calls):
            for k, leaf in enumerate(leaves):
                if torch.is_tensor(leaf):
                    self.register_buffer(f"sample_{i}_{k}", leaf.clone())

    def forward(self):
        results = [
            call(self.op, [getattr(self, f"sample_{i}_{k}", leaf) for k, leaf in enumerate(leaves)], spec)
            for i, (leaves, spec) in enumerate(self.calls)
        ]
        return pytree.tree_leaves(results)


def exported(op, samples):
    """The program, and the samples that are in it: those that PyTorch can export."""
    try:
        return torch.export.export(Samples(op, samples), ()), samples
    except Exception:
        if len(samples) == 1:
            raise
    good = []
    for sample in samples[:8]:
        try:
            good += exported(op, [sample])[1]
        except Exception:
            continue
    return torch.export.export(Samples(op, good), ()), good
