"""Builds small programs from seeds, sends them through the command, and compares what comes out with PyTorch.

It prints each wrong result, shrunk to the fewest pieces and options that show it. EXPORTSERDE_BUILD names the build.
"""

import argparse
import collections
import concurrent.futures
import contextlib
import dataclasses
import functools
import gc
import io
import logging
import multiprocessing
import sys
import tempfile
import time
import typing
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import torch
from differential.drawing import draw
from differential.ways import Refusal, Trial

BATCH = 20
IS_EXPORTING = multiprocessing.Value("b", False)


def outcomes(drawn):
    """For each way, `matches`, `refused`, or what is wrong. Nothing if PyTorch cannot export the program."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        IS_EXPORTING.value = True
        try:
            trial = Trial(drawn, Path(folder))
        except Exception:
            return []
        IS_EXPORTING.value = False
        return [outcome(trial, way) for way in drawn.ways]


def outcome(trial, way):
    try:
        return trial.fault(*way) or "matches"
    except Refusal:
        return "refused"
    except Exception as error:
        return f"it fails: {type(error).__name__}: {error}"


def smaller(drawn):
    ((command, options),) = drawn.ways
    for i in range(len(drawn.pieces)) if len(drawn.pieces) > 1 and command != "extract" else ():
        yield dataclasses.replace(drawn, pieces=drawn.pieces[:i] + drawn.pieces[i + 1 :])
    for i in range(len(options)) if command != "extract" else ():
        yield dataclasses.replace(drawn, ways=((command, options[:i] + options[i + 1 :]),))
    for name, plain in {"sizes": drawn.sizes[:1], "values": "plain", "is_decomposed": False}.items():
        if getattr(drawn, name) != plain:
            yield dataclasses.replace(drawn, **{name: plain})


def shrunk(drawn, text):
    for candidate in smaller(drawn):
        for found in set(outcomes(candidate)) - {"matches", "refused"}:
            return shrunk(candidate, found)
    return f"{' '.join(text.split())[:300]}\n{drawn}"


def tried(seeds):
    counts = collections.Counter()
    for drawn in map(draw, seeds):
        found = outcomes(drawn)
        counts["programs" if found else "not exported"] += 1
        counts.update(each if each in ("matches", "refused") else "wrong" for each in found)
        wrong = [
            (way, text) for way, text in zip(drawn.ways, found, strict=False) if text not in ("matches", "refused")
        ]
        for way, text in wrong[:1]:
            print("WRONG", shrunk(dataclasses.replace(drawn, ways=(way,)), text), flush=True)
    return counts


def in_a_child(seeds):
    """A runtime may stop its process, and so may export."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(tried, seeds).result()
        except concurrent.futures.BrokenExecutor:
            if len(seeds) > 1:
                return sum((in_a_child([seed]) for seed in seeds), collections.Counter())
            if IS_EXPORTING.value:
                return collections.Counter(["not exported"])
            print("WRONG the process has ended\n", draw(seeds[0]), flush=True)
            return collections.Counter(programs=1, wrong=1)


def type_hints(find, known, owner, *args, **options):
    """`torch.export.load` asks for those of a class anew for each object, which takes a third of its time."""
    if not isinstance(owner, type):
        return find(owner, *args, **options)
    if owner not in known:
        known[owner] = find(owner, *args, **options)
    return known[owner]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="the number of seeds")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="after which no further batch starts")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    typing.get_type_hints = functools.partial(type_hints, typing.get_type_hints, {})
    outcomes(draw(0))  # The first export imports a great deal, which each child then need not.
    gc.freeze()
    counts, start, seeds = collections.Counter(), time.monotonic(), range(options.first, options.first + options.count)
    for i in range(0, len(seeds), BATCH):
        if time.monotonic() - start < options.seconds:
            counts += in_a_child(seeds[i : i + BATCH])
    print(", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    return counts["wrong"] != 0 or counts["matches"] == 0


if __name__ == "__main__":
    sys.exit(main())
