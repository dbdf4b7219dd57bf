"""Prints the seconds of `torch.export.load` and of `run_decompositions`, without Python's start-up and imports.

Usage: torch_load.py FILE
"""

import sys
import time

import torch


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


# The first call of each imports more of PyTorch.
program = torch.export.load(sys.argv[1])
torch.export.export(torch.nn.Linear(2, 2), (torch.ones(2),)).run_decompositions()
print(seconds_of(lambda: torch.export.load(sys.argv[1])), seconds_of(program.run_decompositions))
