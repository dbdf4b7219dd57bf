"""Prints the seconds of `torch.export.load`, without Python's start-up and imports. Usage: torch_load.py FILE"""

import sys
import time

import torch


def seconds_to_load(path):
    start = time.perf_counter()
    torch.export.load(path)
    return time.perf_counter() - start


seconds_to_load(sys.argv[1])  # The first call imports more of PyTorch.
print(seconds_to_load(sys.argv[1]))
