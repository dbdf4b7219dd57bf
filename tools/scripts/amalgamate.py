#!/usr/bin/env python3
"""Writes single_include/exportserde.hpp from include/. With --check, fails if that file is out of date."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / "single_include" / "exportserde.hpp"
OWN_INCLUDE = re.compile(r'#include "(exportserde/.+)"')


def expand(name: str, seen: set[str]) -> Iterator[str]:
    """The lines of a header, with each header of ours in the place of its first inclusion."""
    depth = 0
    for line in (ROOT / "include" / name).read_text(encoding="utf-8").splitlines():
        depth += line.startswith("#if") - line.startswith("#endif")
        if line == "#pragma once" or line in seen:
            continue
        if line.startswith("#include") and depth == 0:
            seen.add(line)
        if own := OWN_INCLUDE.match(line):
            yield from ("", f"// ---- {own[1]}")
            # What a header includes under a condition does not count as included for the rest.
            yield from expand(own[1], seen if depth == 0 else set(seen))
        else:
            yield line


def guard() -> list[str]:
    """Opens the condition around the header. `#pragma once` would not know a copy at another path."""
    version = (ROOT / "include/exportserde/core/version.hpp").read_text(encoding="utf-8")
    parts = dict(re.findall(r"#define (EXPORTSERDE_VERSION_[A-Z]+) (\d+)", version))
    differs = " || ".join(f"{name} != {number}" for name, number in parts.items())
    return [
        f"#if defined(EXPORTSERDE_VERSION) && \\\n    ({differs})",
        f'#error "exportserde: this file includes both {".".join(parts.values())} and another release; '
        'use each in files of its own"',
        "#elif !defined(EXPORTSERDE_SINGLE_HEADER)",
        "#define EXPORTSERDE_SINGLE_HEADER",
    ]


def single_header() -> str:
    licence = [f"// {line}".rstrip() for line in (ROOT / "LICENSE").read_text(encoding="utf-8").splitlines()]
    head = [
        "// Generated from include/ by tools/scripts/amalgamate.py. Do not edit.",
        "//",
        *licence,
        *guard(),
        "",
    ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*head, *expand("exportserde.hpp", set()), "", "#endif"])) + "\n"


def main() -> None:
    text = single_header()
    if sys.argv[1:] == ["--check"]:
        if TARGET.read_text(encoding="utf-8") != text:
            sys.exit("single_include/exportserde.hpp is out of date; run tools/scripts/amalgamate.py")
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        TARGET.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
