"""Trials from PyTorch's own samples of each module of `torch.nn`, in inference and in training mode."""

import functools

import torch
from samples.trials import dynamic_trial
from torch.testing._internal.common_modules import module_db

MOST_SAMPLES = 5


def sample_trial(info, sample, is_training):
    module = info.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs).train(is_training)
    given = sample.forward_input
    if isinstance(module, torch.nn.modules.lazy.LazyModuleMixin):
        module(*given.args, **given.kwargs)
    wants_large = any(word in info.name for word in ("Norm", "Loss", "Embedding", "Softmax"))
    return dynamic_trial(module, given.args, given.kwargs, wants_large=wants_large)


def trials(info, is_training):
    torch.manual_seed(0)
    given = info.module_inputs_func(info, device="cpu", dtype=torch.float32, requires_grad=False, training=is_training)
    samples = [sample for sample in given if sample.forward_input is not None]
    chosen = samples[:: -(-len(samples) // MOST_SAMPLES) or 1]
    return [functools.partial(sample_trial, info, sample, is_training) for sample in chosen]


def subjects():
    """By name and then by mode, a function that lists the functions that each make a trial."""
    return {
        f"module/{info.name}": {mode: functools.partial(trials, info, mode == "train") for mode in ("eval", "train")}
        for info in module_db
    }
