"""The ABI never breaks, and the headers, the exports and the ctypes binding agree on it."""

import ctypes
import os
import re
import runpy
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from public_headers import (
    CC,
    CONSTANTS,
    ENUMS,
    FUNCTIONS,
    HEADERS,
    INCLUDE,
    ROOT,
    STRUCTS,
    evaluate,
    facts,
    frozen,
    not_yet_frozen,
    place,
)

LIBRARY = os.environ.get("GPUPROF_LIBRARY", ROOT / "build/lib/libgpuprof.so.1")
EXPORTS = {
    *FUNCTIONS,
    "InitializeInjectionNvtx2",
    "InitializeInjectionNvtxExtension",
    "GpuprofMeetCopy",
}
GLIBC = r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux.*"

# Not imported, so that these tests still speak when the package cannot load the library.
binding = SimpleNamespace(**runpy.run_path(str(ROOT / "bindings/python/gpuprof/_ffi/abi.py")))


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.check_output(command, text=True)


def ctype(declared):
    """The ctypes type that the binding must use for a C type."""
    name = declared.removeprefix("const ")
    special = {
        "void": None,
        "char *": ctypes.c_char_p if name != declared else ctypes.c_void_p,
        "char *const *": ctypes.POINTER(ctypes.c_char_p),
        "gpuprof_status": binding.gpuprof_status,
        "int (*)(void *data)": binding.WORK_FUNCTION,
        "void (*)(void)": binding.ACTION,
        "size_t": ctypes.c_size_t,
    }
    if name in special:
        return special[name]
    if array := re.fullmatch(r"(\w+) \[(\d+)\]", name):
        return ctype(array[1]) * int(array[2])
    if name.endswith("**"):
        return ctypes.POINTER(ctypes.c_void_p)
    if name.endswith(" *"):
        target = name.removesuffix(" *")
        return ctypes.POINTER(getattr(binding, target)) if target in STRUCTS else ctypes.c_void_p
    if name in ENUMS:
        return ctypes.c_int
    return getattr(ctypes, "c_" + name.removesuffix("_t"))


def test_nothing_frozen_has_changed():
    current = set(facts())
    assert [line for line in frozen() if line not in current] == []


def test_everything_is_frozen():
    assert not_yet_frozen() == [], "Record these additions with `make abi-baseline`."


def test_abidiff_finds_no_break():
    output_of("abidiff", "--version")
    if ".debug_info" not in output_of("readelf", "--section-headers", LIBRARY):
        pytest.skip("the library was built without debug information")
    result = subprocess.run([ROOT / "tools/abi.sh", "check", LIBRARY], capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


@pytest.mark.parametrize(
    "compiler",
    [[*CC, "-xc", "-std=c99", "-Wstrict-prototypes"], ["c++", "-xc++", "-std=c++11"]],
    ids=["c99", "c++11"],
)
def test_each_header_compiles_alone_without_padding(compiler, tmp_path):
    sources = [tmp_path / f"{header.stem}.c" for header in HEADERS]
    for header, source in zip(HEADERS, sources):
        source.write_text(f"#include <gpuprof/{header.name}>\n" * 2)
    warnings = ["-Wall", "-Wextra", "-Wpadded", "-pedantic-errors", "-Werror"]
    assert output_of(*compiler, *warnings, "-fsyntax-only", "-I", INCLUDE, *sources) == ""


def test_every_struct_starts_with_its_size():
    assert {next(iter(fields.items())) for fields in STRUCTS.values()} == {("size", "uint64_t")}


def test_the_version_script_lists_the_headers_functions():
    listed = re.findall(r"^\s+(\w+);", (ROOT / "lib/gpuprof.map").read_text(), re.M)
    assert sorted(listed) == sorted(EXPORTS)


def test_the_library_exports_those_and_nothing_else():
    lines = output_of("nm", "--dynamic", "--defined-only", LIBRARY).splitlines()
    symbols = [line.split()[1:] for line in lines]
    assert {name.partition("@")[0] for kind, name in symbols if kind != "A"} == EXPORTS


def test_the_library_needs_glibc_alone():
    dynamic = output_of("readelf", "--dynamic", LIBRARY)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert needed
    assert [name for name in needed if not re.fullmatch(GLIBC, name)] == []
    assert re.findall(r"\(SONAME\).*\[(.*)\]", dynamic) == [binding.SONAME]
    assert "NODELETE" in dynamic

    undefined = output_of("nm", "--dynamic", "--undefined-only", LIBRARY).splitlines()
    assert [line for line in undefined if line.split()[0] == "U" and "@GLIBC" not in line] == []


def test_the_binding_has_every_prototype():
    expected = {
        name: (ctype(result), [ctype(parameter) for parameter in parameters])
        for name, (result, parameters) in FUNCTIONS.items()
    }
    assert expected == binding.PROTOTYPES


def test_the_binding_has_every_struct():
    for name, fields in STRUCTS.items():
        struct = getattr(binding, name)
        assert list(struct._fields_) == [(f, ctype(t)) for f, t in fields.items()]
        assert ctypes.sizeof(struct) == evaluate()[f"sizeof({name})"], name
        for field in fields:
            descriptor = getattr(struct, field)
            assert (descriptor.offset, descriptor.size) == place(name, field), (name, field)


def test_the_bindings_constants_are_the_headers():
    constants = {name: value for name, value in vars(binding).items() if name[:8] == "GPUPROF_"}
    assert constants
    assert constants.items() <= {name: evaluate()[name] for name in CONSTANTS}.items()
