import re

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("example", sorted((ROOT / "tests" / "examples").glob("*.cpp")), ids=lambda path: path.stem)
def test_the_manual_shows_each_example_as_it_is_compiled(example):
    block = f"```cpp\n{example.read_text()}```\n"
    (rest,) = (page.read_text().split(block)[1] for page in PAGES if block in page.read_text())
    if rest.startswith("\n```\n"):
        assert rest.startswith(f"\n```\n{example.with_suffix('.out').read_text()}```")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", prose) if not (page.parent / link).exists()] == []
