"""The manual's links lead somewhere, and its table of options is the library's."""

import re

import pytest
from harness import ROOT
from manual import FENCED, PAGES, table

from gpuprof._ffi import abi
from gpuprof._options import option_table

TAKES = {
    abi.GPUPROF_OPTION_FLAG: "on, off",
    abi.GPUPROF_OPTION_NUMBER: "number",
    abi.GPUPROF_OPTION_TEXT: "text",
    abi.GPUPROF_OPTION_LIST: "list",
    abi.GPUPROF_OPTION_PATTERNS: "patterns",
}


def anchors(path):
    """As GitHub makes them from the headings."""
    prose = FENCED.sub("", path.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = (ROOT / page).parent / name if name else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    prose = re.sub("`[^`\n]*`", "", FENCED.sub("", PAGES[page]))
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose)
    assert [link for link in links if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]


def test_the_options_are_those_of_the_library():
    rows = [[cell.replace("`", "") for cell in row] for row in table("docs/options.md", "option")]
    assert rows == [
        [o.name, TAKES.get(o.type) or o.choices.replace(",", ", "), o.default_value, o.help]
        for o in option_table().values()
    ]
