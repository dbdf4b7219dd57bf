"""Trials from PyTorch's own samples of each operator, its OpInfo."""

import functools
import itertools
import re

import torch
from converting import arrays
from samples.trials import Call, Trial, dynamic_trial, saved
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, ReductionOpInfo, UnaryUfuncInfo
from torch.utils import _pytree as pytree

# Their values are random or undefined, or they are no operators of a dense graph.
LEFT_OUT = (
    "empty new_empty rand normal uniform bernoulli multinomial exponential cauchy geometric log_normal resize "
    "nn.functional.dropout nn.functional.alpha_dropout nn.functional.feature_alpha_dropout.with_train "
    "nn.functional.rrelu nn.functional.fractional sparse to_sparse jiterator torch.ops.aten._flash "
    "torch.ops.aten._efficient pca_lowrank svd_lowrank"
)
SCATTERS_OR_REDUCES = re.compile(
    "scatter|index_|put|embedding|bincount|histc|unpool|cum|norm|loss|entropy|softmax|logsumexp|mean|median|m(in|ax)|"
    "unique|topk|sort|nonzero|repeat_interleave|dist$"
)

# The number of samples to take of each dtype.
CONSTANT = {torch.float32: 12, torch.int64: 3, torch.bool: 2, torch.uint8: 2, torch.float16: 2, torch.complex64: 2}
DYNAMIC = {torch.float32: 6, torch.int64: 3} | dict.fromkeys(
    [torch.int32, torch.int8, torch.uint8, torch.bool, torch.float16, torch.float64], 1
)


def call(op, leaves, spec):
    first, args, kwargs = pytree.tree_unflatten(leaves, spec)
    return op.op(first, *args, **kwargs)


def flat(sample):
    return pytree.tree_flatten((sample.input, sample.args, sample.kwargs))


def usable_samples(op, dtype, most):
    """Pairs of a sample and its result, spread evenly over all that PyTorch has. Those with more axes come first."""
    torch.manual_seed(0)
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 500))
    samples.sort(key=lambda sample: -sum(size > 1 for x in flat(sample)[0] if torch.is_tensor(x) for size in x.shape))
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
    """Computes all the samples from its buffers."""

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


def constant_trial(op, dtype):
    """As the inputs are weights, one file tests both the lowering, and with `--fold-weights` the constant folder."""
    program, samples = exported(op, usable_samples(op, dtype, CONSTANT[dtype]))
    calls = [Call("example", [], arrays([result for _, result in samples]))]
    return Trial(saved(program), calls, flags=((), ("--fold-weights",)))


def sample_trial(op, sample):
    is_elementwise = isinstance(op, UnaryUfuncInfo | BinaryUfuncInfo)
    wants_large = not is_elementwise and (isinstance(op, ReductionOpInfo) or bool(SCATTERS_OR_REDUCES.search(op.name)))
    return dynamic_trial(op.op, (sample.input, *sample.args), sample.kwargs, is_elementwise, wants_large)


def constant_trials(op, dtype):
    return [functools.partial(constant_trial, op, dtype)]


def dynamic_trials(op, dtype):
    return [functools.partial(sample_trial, op, sample) for sample, _ in usable_samples(op, dtype, DYNAMIC[dtype])]


def subjects():
    """By name and then by dtype, a function that lists the functions that each make a trial."""
    return {
        f"{suite}/{op.full_name}": {
            str(dtype).removeprefix("torch."): functools.partial(trials, op, dtype)
            for dtype in dtypes
            if dtype in op.dtypes
        }
        for suite, trials, dtypes in [("constant", constant_trials, CONSTANT), ("dynamic", dynamic_trials, DYNAMIC)]
        for op in op_db
        if not op.full_name.startswith(tuple(LEFT_OUT.split()))
    }
