"""Runs scenarios in fresh processes, since the driver and CUPTI load once for a process's life."""

import inspect
import os
import pickle
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GPUPROF_BUILD", "build")
LIBRARY = os.environ.get("GPUPROF_LIBRARY") or str(BUILD / "lib" / "libgpuprof.so.1")
SIM = BUILD / "tests" / "sim"

# What the library would take for evidence about the machine or the job.
_FOREIGN = ("GPUPROF_", "NVTX_", "NSYS_", "CUDA_INJECTION", "OMPI_", "PMI_", "SLURM_")
_FOREIGN += ("RANK", "WORLD_SIZE", "LOCAL_RANK", "NODE_RANK")

_MAIN = """
_pid = _os.getpid()
_result = {name}(*_pickle.loads({arguments!r}))
if _os.getpid() == _pid:
    with open({path!r}, "wb") as _file:
        _pickle.dump(_result, _file)
"""


def _names_in(code):
    nested = (item for item in code.co_consts if isinstance(item, types.CodeType))
    return set(code.co_names).union(*map(_names_in, nested))


def _source_of(function, defined):
    """Source that defines ``function`` and the modules, functions and values that it names."""
    used = set(filter(str.isidentifier, _names_in(function.__code__)))  # pytest adds others
    outer = {name: value for name, value in function.__globals__.items() if name in used}
    outer.update(inspect.getclosurevars(function).nonlocals)
    defined.add(function.__name__)
    lines = []
    for name, value in outer.items():
        if name in defined:
            continue
        defined.add(name)
        if inspect.ismodule(value):
            lines.append(f"import {value.__name__} as {name}")
        elif inspect.isfunction(value) and value.__module__ == function.__module__:
            lines += [_source_of(value, defined), f"{name} = {value.__name__}"]
        else:
            lines.append(f"{name} = _pickle.loads({pickle.dumps(value)!r})")
    return "\n".join([*lines, textwrap.dedent(inspect.getsource(function))])


class Gpu:
    """The machine that a test's processes run on: the stand-ins, or the real one.

    Each method takes these keywords:

    - ``sim``: GPUPROF_SIM_* settings, such as ``{"cupti": "12.8"}``.
    - ``sysroot``: the files under GPUPROF_SYSROOT, as ``{"proc/version": "text"}``; else none.
    - ``env``: more variables. None removes one.
    - ``timeout``: in seconds.

    On the real machine, ``sim`` or ``sysroot`` skips the test. Processes start in ``folder``.
    """

    def __init__(self, folder, real):
        self.folder = folder
        self.real = real
        self._processes = 0

    def run(self, scenario, *arguments, **settings):
        """Calls a function in a new process, and returns its result, which must pickle.

        The function may use the modules, functions and constants around it. Its assertions hold
        there, but those on its result explain themselves better.
        """
        path = self.folder / f"scenario-{self._processes}.py"
        result = path.with_suffix(".pickle")
        main = _MAIN.format(
            name=scenario.__name__, arguments=pickle.dumps(arguments), path=str(result)
        )
        path.write_text(f"import os as _os, pickle as _pickle\n{_source_of(scenario, set())}{main}")
        process = self.python(path, **settings)
        sys.stdout.write(process.stdout)
        if process.returncode:
            message = f"{scenario.__name__} ended with {process.returncode}:\n{process.stderr}"
            pytest.fail(message, pytrace=False)
        sys.stderr.write(process.stderr)
        return pickle.loads(result.read_bytes())

    def script(self, source, *arguments, **settings):
        """Runs Python source as a script. Returns the CompletedProcess, whatever its status."""
        path = self.folder / f"script-{self._processes}.py"
        path.write_text(textwrap.dedent(source))
        return self.python(path, *arguments, **settings)

    def python(self, *arguments, **settings):
        """The same for any arguments of Python's, such as ``"-m", "gpuprof", "doctor"``."""
        return self.command(sys.executable, *arguments, **settings)

    def command(self, *arguments, timeout=60, **settings):
        """The same for any program."""
        return subprocess.run(
            [str(argument) for argument in arguments],
            env=self.environment(**settings),
            cwd=self.folder,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def environment(self, sim=None, sysroot=None, env=None):
        """The variables of a new process, for a test that starts one itself."""
        self._processes += 1
        variables = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN)}
        variables["GPUPROF_LIBRARY"] = LIBRARY
        variables["PYTHONPATH"] = os.pathsep.join(
            [str(ROOT / "bindings/python"), str(ROOT / "tests/python")]
        )
        variables["PYTHONDONTWRITEBYTECODE"] = None
        variables["PYTHONPYCACHEPREFIX"] = BUILD / "pycache"
        if not self.real:
            variables.update(self._stand_ins(sim or {}, sysroot or {}))
        elif sim or sysroot:
            pytest.skip("sets up the stand-in machine")
        else:
            variables["GPUPROF_LIBCUPTI"] = os.environ.get("GPUPROF_LIBCUPTI")
        variables.update(env or {})
        return {name: str(value) for name, value in variables.items() if value is not None}

    def _stand_ins(self, sim, files):
        sysroot = self.folder / f"sysroot-{self._processes}"
        sysroot.mkdir()
        for name, text in files.items():
            path = sysroot / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        # PyTorch loads the driver by name, and the stand-in CUPTI would then bind to a real one.
        search_path = filter(None, [str(SIM), os.environ.get("LD_LIBRARY_PATH")])
        return {
            "LD_LIBRARY_PATH": os.pathsep.join(search_path),
            "GPUPROF_LIBCUDA": SIM / "libcuda.so.1",
            "GPUPROF_LIBCUPTI": SIM / "libcupti.so",
            "GPUPROF_SYSROOT": sysroot,
            "CUDA_VISIBLE_DEVICES": None,
            **{f"GPUPROF_SIM_{name.upper()}": value for name, value in sim.items()},
        }
