"""The programs of each release still run, and together they use all of today's API.

A member counts as used when it is taken from a variable that is named after its type, as in
`kernel.name`.
"""

import ast
import dataclasses
import importlib.util
import inspect
import re
import shutil
from pathlib import Path

import public_headers
import pytest

import gpuprof
import pytest_gpuprof
from gpuprof import cli
from gpuprof._options import option_table

HERE = Path(__file__).parent
C_PROGRAMS = sorted(HERE.glob("*/*.c"))
SCRIPTS = sorted(HERE.glob("[0-9]*/*.py"))
BUILT_BY_USERS = gpuprof.Profiler, gpuprof.Monitor


def short_name(path):
    return str(path.relative_to(HERE))


def text_of(paths):
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@pytest.mark.counters
@pytest.mark.stand_in
@pytest.mark.parametrize("path", C_PROGRAMS + SCRIPTS, ids=short_name)
def test_a_program_runs_unchanged(gpu, build_c, path):
    package = path.stem.partition("with_")[2]
    if package and not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")
    shutil.copytree(path.parent, gpu.folder, dirs_exist_ok=True)

    if path.suffix == ".c":
        process = gpu.command(build_c(path))
    else:
        process = gpu.python(path.name, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}, timeout=180)

    assert process.returncode == 0, process.stdout + process.stderr
    if short_name(path) == "1.0/api.c":
        assert [row.name for row in gpuprof.load(gpu.folder / "at-exit.json").kernels] == ["last"]


def test_all_of_the_c_api_is_used():
    source = re.sub(r"/\*.*?\*/", "", text_of(C_PROGRAMS), flags=re.DOTALL)
    source = re.sub(r"NAMED\((\w+),", r"gpuprof_\1_name(", source)
    api = [*public_headers.FUNCTIONS, *public_headers.CONSTANTS]
    api += [f'"{option}"' for option in option_table()]
    for struct, fields in public_headers.STRUCTS.items():
        variable = struct.removeprefix("gpuprof_")
        api += [struct, *(f"{variable}.{f}" for f in fields if not re.match("size|reserved", f))]
    assert [name for name in api if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source)] == []


def with_parameters(name, member):
    """Such as "report.save" and "report.save(path)"."""
    yield name
    if callable(member) and (not inspect.isclass(member) or member in BUILT_BY_USERS):
        for parameter in inspect.signature(member).parameters.values():
            if parameter.name != "self" and parameter.kind != parameter.VAR_KEYWORD:
                yield f"{name}({parameter.name})"


def python_api():
    modules = [gpuprof, gpuprof.torch] if importlib.util.find_spec("torch") else [gpuprof]
    classes = [pytest_gpuprof.Baseline]
    for module in modules:
        for name in module.__all__:
            member = getattr(module, name)
            yield from with_parameters(f"{module.__name__}.{name}", member)
            classes += [member] if inspect.isclass(member) else []
    for kind in classes:
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        for name in {*vars(kind), *(field.name for field in fields)}:
            if not name.startswith("_"):
                member = getattr(kind, name, None)
                yield from with_parameters(f"{kind.__name__.lower()}.{name}", member)


def test_all_of_the_python_api_is_used():
    used = set()
    for node in ast.walk(ast.parse(text_of(SCRIPTS))):
        if isinstance(node, ast.Attribute):
            used.add(ast.unparse(node))
        elif isinstance(node, ast.Call):
            used.update(f"{ast.unparse(node.func)}({keyword.arg})" for keyword in node.keywords)
    used |= {name.replace("gpuprof.Profiler.", "profiler.") for name in used}
    assert sorted(set(python_api()) - used) == []


def flags_of(gpu, command):
    usage = gpu.python("-m", "gpuprof", command, "--help", env={"NO_COLOR": 1}).stdout
    spellings = " ".join(re.findall(r"^  (-.*?)(?:  |$)", usage, re.MULTILINE))
    return set(re.findall(r"(?<!\S)--?[a-z][\w-]*", spellings))


def test_attach_has_the_flags_of_run(gpu):
    only_of_one = flags_of(gpu, "attach") ^ flags_of(gpu, "run")
    assert only_of_one == {"-m", "--attachable", "--no-progress"}


@pytest.mark.parametrize(
    "command", [each.__name__.split(".")[-1] for each in cli.COMMANDS if each is not cli.attach]
)
def test_all_flags_are_used(gpu, command):
    nodes = ast.walk(ast.parse(text_of(HERE.glob("*/cli*.py"))))
    lines = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
    used = {word for line in lines if line.startswith(f"{command} ") for word in line.split()}
    assert flags_of(gpu, command) - used == {"-h", "--help"}
