"""Runs a script or a module in this process, as the python command would."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
import types
from collections.abc import Callable
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import find_spec
from typing import Any, cast

from .._ffi.escape import visible
from .._hidden_modules import hide_imports

# What `python -m` itself calls. The public run_module() puts __main__ back when it returns, and
# the program's threads and exit handlers would then find their globals gone.
_run_module_as_main = cast(Any, runpy)._run_module_as_main


def prepare(target: str, arguments: list[str], is_module: bool) -> Callable[[], object]:
    """Gives the program, with its ``sys.argv``, ``sys.path`` and ``__main__``, and runs none of it.

    Raises what shows that it cannot start.
    """
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__dict__["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.argv = [target, *arguments]
    if is_module:
        _search_first(os.getcwd())
        package = target.partition(".")[0]  # looking further would import it
        if not package or (package not in sys.modules and not find_spec(package)):
            sys.exit(f"{sys.executable}: No module named {visible(target)}")
        hide_imports(but="runpy")
        sys.argv[0] = "-m"  # until the module has been found
        return lambda: _run_module_as_main(target)
    if pkgutil.get_importer(target) is not None:  # a folder, or a zip file
        _search_first(os.path.abspath(target), always=True)
        hide_imports(but="runpy")
        return lambda: _run_module_as_main("__main__", False)
    _search_first(os.path.dirname(os.path.realpath(target)))
    hide_imports()
    # With a __file__ and no __spec__, multiprocessing's spawn runs this file again.
    main.__file__ = os.path.abspath(target)
    main.__dict__["__cached__"] = None
    main.__loader__ = SourceFileLoader("__main__", main.__file__)
    with open(target, "rb") as file:
        code = compile(file.read(), main.__file__, "exec", dont_inherit=True)
    return lambda: exec(code, main.__dict__)


def files_of(target: str, is_module: bool) -> list[str]:
    """The files that the program starts from. It imports nothing."""
    if not is_module:
        return [target, os.path.join(target, "__main__.py")]
    files, folders = [], [os.getcwd(), *sys.path]
    for name in (*target.split("."), "__main__"):
        spec = PathFinder.find_spec(name, folders)
        if spec is None:
            break
        files += [spec.origin] if spec.origin else []
        folders = list(spec.submodule_search_locations or ())
    return files


def print_traceback(error: BaseException) -> None:
    """Reports an exception as Python would have, without the frames that led to the program."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def _search_first(folder: str, always: bool = False) -> None:
    """Replaces the entry that Python put first in the path for gpuprof's own sake, if any."""
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder
    elif always:
        sys.path.insert(0, folder)
