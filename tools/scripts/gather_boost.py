#!/usr/bin/env python3
"""Fills a folder with the single header and just the headers of Boost that it needs, with Boost's licence.

Conditions are not evaluated, so the result serves every compiler and system. Example: gather_boost.py third_party
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SINGLE_HEADER = HERE.parents[1] / "single_include" / "exportserde.hpp"
OLDEST_BOOST = 108100
# Boost.Config names the header of each compiler in a macro, and includes that.
NAMED_HEADER = re.compile(rb'^[ \t]*#[ \t]*(?:include|define[ \t]+\w+)[ \t]*[<"](boost/[\w/.]+)[>"]', re.MULTILINE)


def needed_headers(boost: Path) -> set[str]:
    found: set[str] = set()
    unread = [SINGLE_HEADER]
    while unread:
        names = {name.decode() for name in NAMED_HEADER.findall(unread.pop().read_bytes())} - found
        found |= names
        unread += [boost / name for name in names]
    return found


def boost_version(boost: Path) -> int:
    header = boost / "boost" / "version.hpp"
    match = re.search(rb"#define BOOST_VERSION (\d+)", header.read_bytes()) if header.is_file() else None
    return int(match[1]) if match else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets exportserde.hpp and boost/")
    parser.add_argument("--boost", type=Path, default=Path("/usr/include"), help="holds boost/ (default: %(default)s)")
    arguments = parser.parse_args()
    folder, boost = arguments.folder, arguments.boost

    version = boost_version(boost)
    if version < OLDEST_BOOST:
        sys.exit(f"{boost} does not hold Boost 1.81 or later; name the folder above boost/ with --boost")
    if (folder / "boost").exists():
        sys.exit(f"{folder / 'boost'} exists; remove it first, so that two releases of Boost are not mixed")

    names = needed_headers(boost)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(boost / name, folder / name)
    shutil.copyfile(HERE / "gather_boost_license.txt", folder / "boost" / "LICENSE_1_0.txt")
    (folder / SINGLE_HEADER.name).write_bytes(SINGLE_HEADER.read_bytes())
    size = sum((folder / name).stat().st_size for name in names)
    print(f"{folder}: exportserde.hpp and {len(names)} headers of Boost 1.{version // 100 % 1000} ({size // 1024} KiB)")


if __name__ == "__main__":
    main()
