"""Prints the median seconds of `torch.export.load`, without Python's start-up and imports. Usage: torch_load.py FILE"""

import statistics
import sys
import time

import torch


def seconds_to_load(path):
    start = time.perf_counter()
    torch.export.load(path)
    return time.perf_counter() - start


# The first call imports more of PyTorch; the median leaves it out.
print(statistics.median(seconds_to_load(sys.argv[1]) for _ in range(3)))
