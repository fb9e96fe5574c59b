"""Python runs this at start-up in the processes of `gpuprof run`, which puts it on PYTHONPATH.

That may be any interpreter, with or without gpuprof installed, and it must run as it would have.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _run_the_hidden_one() -> None:
    """The environment may have a sitecustomize of its own."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def _profile() -> None:
    start_up = list(sys.modules)
    sys.path.insert(0, os.path.dirname(os.path.dirname(_FOLDER)))
    try:
        __import__("gpuprof._hidden_modules")
        __import__("gpuprof._live.worker")
    finally:
        del sys.path[0]
    sys.modules["gpuprof._live.worker"].begin()
    sys.modules["gpuprof._hidden_modules"].hide_imports(start_up=start_up)


try:
    _run_the_hidden_one()
finally:
    try:
        _profile()
    except Exception as failure:
        sys.stderr.write(f"gpuprof: {sys.executable} is not profiled: {failure}\n")
        # The command itself does not run without its capture: see lib/session/workers.h.
        if os.path.exists(f"{os.environ.get('GPUPROF_RUN')}/{os.getppid()}.waits"):
            os._exit(2)
