"""The reference, and the comments that it is made from. After a change to those, run reference.py."""

import re
import subprocess
from pathlib import Path

from reference import PAGE, entries, page, summary
from surface import INCLUDE


def functions():
    return [each.first for entry in entries() for each in [entry, *entry.members] if each.first.is_function]


def test_the_reference_is_current():
    assert PAGE.read_text().splitlines() == page().splitlines()


def test_each_function_has_a_line():
    """A constructor may rely on the comment of its class."""
    bare = [each for each in functions() if not summary(each)]
    assert [str(each) for each in bare if not each.scope.endswith("::" + each.name.partition("<")[0])] == []


def test_each_free_function_has_an_example():
    free = [each for each in functions() if each.scope.islower()]
    assert {each.name for each in free} == {each.name for each in free if each.example()}


def test_the_examples_compile():
    shown = [each.example() for each in functions() if each.example() and each.name != "defaulted"]  # That is a member.
    assert len(shown) > 120
    statements = (re.sub(r"  // .*", "", each) for each in shown)
    source = Path(__file__).with_name("example_names.hpp").read_text()
    source += "".join(f"void example_{i}() {{\n{each};}}\n" for i, each in enumerate(statements))
    command = ["clang++-19", "-std=c++20", "-fsyntax-only", "-w", "-DEXPORTSERDE_SEPARATE_COMPILATION", f"-I{INCLUDE}"]
    done = subprocess.run([*command, "-xc++", "-"], input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
