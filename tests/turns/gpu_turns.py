"""Tests run side by side, and take turns on the GPU through file locks.

A test that compares durations or traffic needs the GPU alone. The others can share it, though its
counters serve one process at a time. Compiling and importing need no turn.
"""

import ast
import contextlib
import enum
import fcntl
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

LOCK = Path(tempfile.gettempdir(), f"gpuprof-tests-gpu-{os.getuid()}.lock")

# As text, since the child may be a user who cannot read the checkout.
_CHILD = f"exec({Path(__file__).with_name('import_then_wait.py').read_text()!r}, {{}})"


class Need(enum.Enum):
    ALONE = enum.auto()
    SHARE_AND_COUNTERS = enum.auto()
    SHARE = enum.auto()


need = Need.ALONE  # of the running test
held = []  # the test and the seconds of each turn in which this process kept others waiting


@contextlib.contextmanager
def locked(path, operation=fcntl.LOCK_EX):
    """Waits until no other process, or block, has a lock on this file that excludes this one."""
    with open(path, "a") as file:
        fcntl.flock(file, operation)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # a forked child may still have the file open


def counters():
    """The counters, for a process that has a share of the GPU."""
    return locked(LOCK.with_suffix(".counters"))


def _begin_turn(ending, name):
    ending.enter_context(locked(LOCK, fcntl.LOCK_EX if need is Need.ALONE else fcntl.LOCK_SH))
    if need is Need.SHARE_AND_COUNTERS:
        ending.enter_context(counters())
    if need is not Need.SHARE:
        began = time.monotonic()
        ending.callback(lambda: held.append((name, time.monotonic() - began)))


class _Turn:
    def __init__(self):
        self.guard = threading.Lock()
        self.users = 0
        self.ending = contextlib.ExitStack()


_turn = _Turn()


@contextlib.contextmanager
def turn(name=None):
    """Has the GPU for this process and its children. Blocks nest, and threads share a turn."""
    with _turn.guard:
        if not _turn.users:
            name = name or os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
            _begin_turn(_turn.ending, name)
        _turn.users += 1
    try:
        yield
    finally:
        with _turn.guard:
            _turn.users -= 1
            if not _turn.users:
                _turn.ending.close()


def _only_imports(statement):
    if isinstance(statement, ast.If):
        is_main = ast.unparse(statement.test) == "__name__ == '__main__'"
        return is_main and all(map(_only_imports, statement.body + statement.orelse))
    return isinstance(statement, (ast.Import, ast.ImportFrom))


def leading_imports(source):
    """The imports before a script's first other statement, in their order."""
    module = ast.parse(source)
    imports = []
    for statement in module.body[ast.get_docstring(module) is not None :]:
        if not _only_imports(statement):
            break
        imports.append(ast.unparse(statement))
    return "\n".join(imports)


def _imports_of(command, folder):
    """Those of `python SCRIPT` or `python -c SOURCE`; None for any other command."""
    if command[0] != sys.executable or len(command) < 2:
        return None
    try:
        if command[1] == "-c":
            return leading_imports(command[2])
        return leading_imports(Path(folder or ".", command[1]).read_bytes())
    except (OSError, SyntaxError):
        return None  # an option such as -m, or a fault for Python to report


def run(command, *, timeout, launcher=(), **options):
    """subprocess.run in a turn, with the output captured as text. The wait is not in `timeout`.

    A Python script or `-c` makes its leading imports before the turn, so those must not use the
    GPU. `launcher` is a program such as setpriv that replaces itself with the command.
    """
    launcher, command = [*map(str, launcher)], [*map(str, command)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    imports = _imports_of(command, options.get("cwd"))
    if not imports:
        with turn():
            return subprocess.run([*launcher, *command], timeout=timeout, check=False, **options)

    given = options.pop("input", None)
    if given is not None:
        options["stdin"] = subprocess.PIPE
    ours, theirs = socket.socketpair()
    options["pass_fds"] = [theirs.fileno(), *options.get("pass_fds", ())]
    waiting = [*launcher, command[0], "-c", _CHILD, str(theirs.fileno()), imports, *command[1:]]
    with ours, theirs, contextlib.ExitStack() as stack:
        with subprocess.Popen(waiting, **options) as process:
            try:
                theirs.close()
                ours.settimeout(timeout)
                if ours.recv(1):  # or else it has ended, and its output says why
                    stack.enter_context(turn())
                    ours.send(b"!")
                output = process.communicate(given, timeout)
            except (socket.timeout, subprocess.TimeoutExpired) as error:
                seen = getattr(error, "stdout", None), getattr(error, "stderr", None)
                raise subprocess.TimeoutExpired(command, timeout, *seen) from None
            finally:
                process.kill()
                process.wait()
        return subprocess.CompletedProcess(command, process.returncode, *output)
