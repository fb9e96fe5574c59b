"""lib includes only what the table of folders in docs/architecture.md allows.

A cell of "may use" names whole folders, which bring along all that they may use, or single headers
such as `collect/*.h`, which bring nothing. What a header includes counts for its includers too.
"""

import functools
import graphlib
import re
from pathlib import PurePosixPath

import pytest
from harness import ROOT
from manual import table

LIB = ROOT / "lib"
FOLDERS = sorted(path.name for path in LIB.iterdir() if any(path.glob("**/*.[ch]")))
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
OWNERS_OF_NVIDIA_HEADERS = {"nvtx": "nvtx", "cu": "cuda", "nv": "cuda"}  # by the name's beginning


@functools.cache
def rules():
    """For each folder, the folders and the patterns of headers that its row names."""
    rows = {row[0].strip("`"): row[2] for row in table("docs/architecture.md", "folder of `lib`")}
    return {
        folder: set(rows) - {folder} if cell == "all" else set(re.findall("`([^`]+)`", cell))
        for folder, cell in rows.items()
    }


def grants(folder):
    found, pending = set(), [folder]
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += rules().get(name, ())
    return found


def folder_of(name):
    return name.partition("/")[0]


def find_in_lib(includer, name):
    for path in (LIB / includer).parent / name, LIB / name:
        if path.is_file() and path.resolve().is_relative_to(LIB):
            return path.resolve().relative_to(LIB).as_posix()
    return None


@functools.cache
def includes(file):
    """Paths from lib, and <name> for a header from elsewhere."""
    names = INCLUDE.findall((LIB / file).read_text(encoding="utf-8"))
    return [find_in_lib(file, name) or f"<{name}>" for name in names]


def may_include(folder, granted, header):
    if header.startswith("<"):
        owners = (
            o for start, o in OWNERS_OF_NVIDIA_HEADERS.items() if header[1:].startswith(start)
        )
        return next(owners, folder) == folder
    return folder_of(header) in granted or any(
        PurePosixPath("/", header).match(f"/{pattern}") for pattern in granted
    )


def violations(file):
    """The chains of includes that lead from `file` to a forbidden header."""
    folder = folder_of(file)
    granted = grants(folder)
    seen, chains = {file}, [[file]]
    while chains:
        chain = chains.pop(0)
        for header in includes(chain[-1]):
            if header in seen:
                continue
            seen.add(header)
            if not may_include(folder, granted, header):
                yield " -> ".join([*chain, header])
            elif not header.startswith("<") and folder_of(header) != folder:
                chains.append([*chain, header])


def test_the_table_has_a_row_for_each_folder():
    assert sorted(rules()) == FOLDERS
    assert [path.name for path in LIB.glob("*.[ch]")] == []


def test_the_table_names_only_what_exists():
    assert [name for row in rules().values() for name in row if not any(LIB.glob(name))] == []


def test_the_table_has_no_circle():
    uses = {folder: set(map(folder_of, row)) for folder, row in rules().items()}
    graphlib.TopologicalSorter(uses).prepare()  # raises CycleError, which names the circle


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_may_use(folder):
    files = sorted(path.relative_to(LIB).as_posix() for path in (LIB / folder).rglob("*.[ch]"))
    found = [violation for file in files for violation in violations(file)]
    assert not found, "\n".join(["docs/architecture.md does not allow:", *found])
