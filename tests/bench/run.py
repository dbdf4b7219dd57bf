"""Runs the whole benchmark beside the peers, and rewrites the tables and the chart of docs/performance.md.

It needs a Python with PyTorch, torchvision and transformers; tools/scripts/bench.sh installs one and calls this.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from report import Compilation, Figure, Footprint, Row, write_report

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TORCH = Path(importlib.util.find_spec("torch").origin).parent
TYPES = "torch/csrc/utils/generated_serialization_types.h"
TORCH_INCLUDE = next(path for path in (TORCH / "include", Path(sys.prefix, "include")) if (path / TYPES).exists())
CXX = os.environ.get("CXX", "c++")
COMPILE = (CXX, "-std=c++20", "-O2")
ROUNDS = 11
SLOW_ROUNDS = 3

PROGRAMS = {"llama": "Llama", "llama_core": "Llama, decomposed", "resnet50": "ResNet-50"}
PEERS = {"simdjson": "simdjson", "pytorch": "PyTorch's header", "apache-thrift": "Apache Thrift"}
# For each work: its title and its peers.
CODECS = {
    "json-decode": ("JSON to structs", ["simdjson", "pytorch"]),
    "json-encode": ("Structs to JSON", ["pytorch"]),
    "thrift-decode": ("Thrift decode", ["apache-thrift"]),
    "thrift-encode": ("Thrift encode", ["apache-thrift"]),
}
COMPILED = {
    "The README's example": ROOT / "tests" / "examples" / "first_look.cpp",
    "`load` and `resolve`": HERE / "load_and_resolve.cpp",
    "The importer example": ROOT / "tests" / "examples" / "importer.cpp",
    "The editing example": ROOT / "tests" / "examples" / "editing.cpp",
    "The header alone": ROOT / "include" / "exportserde.hpp",
}
NLOHMANN = HERE / "peers" / "nlohmann.cpp"
MODES = {"separate": "-DEXPORTSERDE_SEPARATE_COMPILATION", "header-only": "-UEXPORTSERDE_SEPARATE_COMPILATION"}


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    if done.returncode != 0:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done


def usage(*command, **options):
    """The seconds of processor time and the peak of resident bytes."""
    user, system, kib = run("/usr/bin/time", "-f", "%U %S %M", *command, **options).stderr.split()[-3:]
    return float(user) + float(system), int(kib) * 1024


def peak_heap(*command):
    summary = run(*command, env=os.environ | {"LD_PRELOAD": "libmemusage.so"}).stderr
    return int(re.search(r"heap peak: (\d+)", summary)[1])


def wall_rounds(*commands, before=lambda: None):
    """The time of each command in each round. They take turns, after a round that warms the page cache."""

    def seconds(command):
        before()
        start = time.perf_counter()
        run(*command)
        return Figure(time.perf_counter() - start)

    return [[seconds(command) for command in commands] for _ in range(1 + ROUNDS)][1:]


def median_row(work, subject, peer, pairs):
    """The round with the median speed-up. The speed of a shared machine drifts, but little within a round."""
    rows = sorted((Row(work, subject, ours, peer, theirs) for ours, theirs in pairs), key=lambda r: r.speedup)
    return rows[len(rows) // 2]


class Benchmark:
    def __init__(self, folder, cli):
        self.folder, self.build, self.inputs = folder, folder / "build", folder / "inputs"
        self.cli = cli or self.build / "exportserde" / "exportserde"
        self.targets = ["codecs", "open-model", *PEERS] + ([] if cli else ["exportserde-cli"])
        self.footprints = []

    def prepare(self):
        settings = [f"-DCMAKE_CXX_COMPILER={CXX}", f"-DTORCH={TORCH}", f"-DTORCH_INCLUDE={TORCH_INCLUDE}"]
        run("cmake", "-S", HERE, "-B", self.build, *settings)
        run("cmake", "--build", self.build, "-j", os.environ.get("JOBS", os.cpu_count()), "--target", *self.targets)
        if not (self.inputs / "bert.json").exists():
            run(sys.executable, HERE / "make_inputs.py", self.inputs)
        for name in PROGRAMS:
            run(
                self.cli,
                "convert",
                self.inputs / f"{name}.json",
                "-o",
                self.inputs / f"{name}.thrift",
                "--to",
                "thrift",
            )

    def codecs(self):
        for work, (title, peers) in CODECS.items():
            rounds = {name: self.codec_rounds(work, name, ["codecs", *peers]) for name in PROGRAMS}
            for peer in peers:
                for name, title_of_input in PROGRAMS.items():
                    pairs = [(each["codecs"], each[peer]) for each in rounds[name]]
                    yield median_row(title, title_of_input, PEERS[peer], pairs)

    def codec_rounds(self, work, name, programs):
        file = self.inputs / f"{name}.{work.split('-')[0]}"
        return [
            {program: Figure(**json.loads(run(self.build / program, work, file).stdout)) for program in programs}
            for _ in range(ROUNDS)
        ]

    def commands(self):
        bert, copy = self.inputs / "bert.pt2", self.folder / "copy.pt2"
        for command in ("info", "verify"):
            pairs = wall_rounds((self.cli, command, bert), ("cksum", bert))
            yield median_row(f"`{command}`", "BERT", "`cksum`", pairs)
        self.footprints.append(Footprint("`info` on BERT, resident", usage(self.cli, "info", bert)[1]))

        convert = (self.cli, "convert", bert, "-o", copy)
        cp = ("sh", "-c", 'cp --reflink=never "$0" "$1" && sync "$1"', bert, copy)
        pairs = wall_rounds(convert, cp, before=lambda: copy.unlink(missing_ok=True))
        yield median_row("`convert`", "BERT", "`cp` and `sync`", pairs)
        self.footprints.append(Footprint("`convert` on BERT, heap", peak_heap(*convert)))
        copy.unlink()

    def opening(self):
        def both():
            theirs = float(run(sys.executable, HERE / "peers" / "torch_load.py", llama).stdout)
            return Figure(median(ours.warm for (ours,) in wall_rounds((self.build / "open-model", llama)))), Figure(
                theirs
            )

        llama = self.inputs / "llama.pt2"
        pairs = [both() for _ in range(SLOW_ROUNDS)]
        yield median_row("Load, resolve, verify", "Llama", "`torch.export.load`", pairs)


def compilations():
    def compiled(source, *flags):
        return usage(*COMPILE, *flags, f"-I{ROOT / 'include'}", "-xc++", "-c", source, "-o", os.devnull)

    for title, source in COMPILED.items():
        for mode, flag in MODES.items():
            rounds = []
            for _ in range(SLOW_ROUNDS):
                before, (seconds, memory), after = (
                    compiled(*arguments) for arguments in ([NLOHMANN], [source, flag], [NLOHMANN])
                )
                rounds.append(Compilation(title, mode, seconds, memory, (before[0] + after[0]) / 2))
            yield sorted(rounds, key=lambda each: each.ratio)[SLOW_ROUNDS // 2]


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    simdjson = run(CXX, "-E", "-dM", "-xc++", "-", input="#include <simdjson.h>").stdout
    return [
        f"{processor[1] if processor else platform.machine()} with {os.cpu_count()} cores",
        f"{platform.system()} with {' '.join(platform.libc_ver())}",
        run(CXX, "--version").stdout.splitlines()[0],
        f"PyTorch {importlib.metadata.version('torch')}",
        "simdjson " + re.search(r'define SIMDJSON_VERSION "?([\d.]+)', simdjson)[1],
        f"Apache Thrift {run('thrift', '--version').stdout.split()[-1]}",
        f"a load average of {os.getloadavg()[1]:.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "build" / "bench", help="keeps inputs and one compiler's builds"
    )
    parser.add_argument("--cli", type=Path, help="a command-line program built with -O2, instead of building one")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "performance.md", help="the page to rewrite")
    arguments = parser.parse_args()

    benchmark = Benchmark(arguments.folder.resolve(), arguments.cli and arguments.cli.resolve())
    print(f"Building and making inputs in {benchmark.folder}; the first time, this takes minutes.", flush=True)
    benchmark.prepare()
    rows = []
    for part in (benchmark.codecs, benchmark.commands, benchmark.opening):
        for row in part():
            print(" | ".join(row.cells()), flush=True)
            rows.append(row)
    for footprint in benchmark.footprints:
        print(" | ".join(footprint.cells()))
    compiled = []
    for each in compilations():
        print(" | ".join(each.cells()), flush=True)
        compiled.append(each)
    write_report(arguments.page, rows, compiled, benchmark.footprints, machine())


if __name__ == "__main__":
    main()
