"""The package's imports form no circle, and each part imports only the parts below it.

Every import statement counts, also inside a function or under TYPE_CHECKING.
"""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "bindings/python/gpuprof"

# Each subpackage or top-level module, and the others that it may import.
MAY_IMPORT = {
    "_imports": "",
    "_ffi": "",
    "_options": "_ffi",
    "_render": "_ffi",
    "_report": "_ffi _options _render",
    "_capture": "_imports _ffi _options _report",
    "_compare": "_ffi _options _render _report",
    "_job": "_ffi _render _report",
    "_live": "_ffi _options _report _capture",
    "_hidden_modules": "_imports",
    "_site": "",
    "_pickles": "_ffi _capture _compare",
    "_module_calls": "",
    "torch": "_capture _module_calls",
    "__init__": "_imports _ffi _report _capture _compare _job _live _pickles torch",
    "cli": "__init__ _imports _hidden_modules _ffi _options _render _report _capture _compare _job"
    " _live",
    "__main__": "cli",
}


def imports_of(package):
    """Each module of the package, and the modules of the package that it imports."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts): file
        for file in package.rglob("*.py")
    }

    def module_named(name):
        return next((each for each in (name, f"{name}.__init__") if each in files), None)

    graph = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                graph[module].update(module_named(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                base = resolve_name(relative, module.rpartition(".")[0])
                names = (f"{base}.{alias.name}" for alias in node.names)
                graph[module].update(module_named(name) or module_named(base) for name in names)
        graph[module].discard(None)
    return graph


def circle_in(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def part_of(module):
    return module.split(".")[1]


def test_no_modules_form_a_circle():
    assert circle_in(imports_of(PACKAGE)) is None


def test_the_table_names_every_part_and_allows_no_circle():
    assert set(MAY_IMPORT) == set(map(part_of, imports_of(PACKAGE)))
    assert circle_in({part: others.split() for part, others in MAY_IMPORT.items()}) is None


def test_each_part_imports_only_what_the_table_allows():
    forbidden = [
        f"{module} imports {other}"
        for module, others in imports_of(PACKAGE).items()
        for other in others
        if part_of(other) not in (part_of(module), *MAY_IMPORT[part_of(module)].split())
    ]
    assert forbidden == []


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    from . import a",
        "if TYPE_CHECKING:\n    from .a import A",
        "import package.a",
    ],
)
def test_a_hidden_import_counts(tmp_path, source):
    package = tmp_path / "package"
    package.mkdir()
    (package / "a.py").write_text("from .b import f")
    (package / "b.py").write_text(source)
    assert set(circle_in(imports_of(package))) == {"package.a", "package.b"}
