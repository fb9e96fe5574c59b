"""A program has the same threads, signal masks and imports under gpuprof as under python."""

import ast
import io
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest
from generated import kernel, save

import gpuprof

# gpuprof imports all of these, itself or through the standard library.
NAMES = ["html", "json", "argparse", "gzip", "signal", "token", "glob", "difflib", "hashlib"]
# No script can have its own of a module that Python imports as it starts, as for a .pth file.
AT_START = subprocess.check_output(
    [sys.executable, "-c", "import sys; print(*sys.modules)"]
).split()
NAMES = [name for name in NAMES if name.encode() not in AT_START]
WAYS = ["app/main.py", "-m main", "app"]


def write(gpu, name, source):
    (gpu.folder / name).parent.mkdir(exist_ok=True)
    (gpu.folder / name).write_text(textwrap.dedent(source))


def same_output(gpu, program, flags=(), **settings):
    plain = gpu.python(*program.split(), timeout=20, **settings)
    assert plain.returncode == 0, plain.stderr
    process = gpu.python("-m", "gpuprof", "run", *flags, *program.split(), timeout=20, **settings)
    assert (process.returncode, process.stdout) == (0, plain.stdout), process.stderr
    return process


def test_a_script_that_joins_every_thread_ends(gpu):
    source = """
        import threading
        print([thread.name for thread in threading.enumerate()])
        for thread in threading.enumerate()[1:]:
            thread.join()
    """
    write(gpu, "app.py", source)
    same_output(gpu, "app.py")


@pytest.mark.parametrize(
    "flags", ["", pytest.param("--mode sampled --metrics overview", marks=pytest.mark.counters)]
)
def test_a_blocked_signal_waits_for_the_script(gpu, flags):
    source = """
        import os, signal, time, cuda_driver
        print(signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM]))
        cuda_driver.launch("k")  # the driver's threads inherit that mask
        for number in signal.SIGUSR1, signal.SIGTERM:
            os.kill(os.getpid(), number)
            time.sleep(0.1)
            print(signal.sigwait([number]), signal.getsignal(number))
    """
    write(gpu, "app.py", source)
    same_output(gpu, "app.py", flags.split())


def test_the_bar_is_not_listed_and_blocks_every_signal(gpu):
    def scenario():
        masks = []

        class Stream(io.StringIO):
            def write(self, text):
                threading.current_thread()  # as Jupyter's stderr does
                masks.append(signal.pthread_sigmask(signal.SIG_BLOCK, ()))

        sys.stderr = Stream()
        with gpuprof.profile(progress=True):
            listed = threading.active_count()
            while not masks or threading.active_count() > 1:
                time.sleep(0.01)
            return listed, signal.pthread_sigmask(signal.SIG_BLOCK, ()), masks[0]

    listed, own_mask, bars_mask = gpu.run(scenario, timeout=20)
    assert (listed, own_mask) == (1, set())
    assert signal.valid_signals() - bars_mask == {signal.SIGKILL, signal.SIGSTOP}


def test_the_bar_is_gone_during_a_fork_and_returns_in_the_parent(gpu):
    source = """
        import io, os, sys, time
        threads = lambda: len(os.listdir("/proc/self/task"))
        at_fork = []
        os.register_at_fork(before=lambda: at_fork.append(threads()))  # runs after gpuprof's
        import cuda_driver, gpuprof

        cuda_driver.launch("k")  # or a fork would suspend the whole capture
        sys.stderr = io.StringIO()
        with gpuprof.profile(progress=True):
            with_bar = threads()
            for _ in range(20):
                os.waitpid(os.fork() or os._exit(0), 0)
            while "gpuprof [" not in sys.stderr.getvalue():
                time.sleep(0.01)
        print({with_bar - count for count in at_fork})
    """
    assert gpu.script(source, timeout=20).stdout == "{1}\n"


def write_namesakes(gpu, folder):
    for name in NAMES:
        write(gpu, f"{folder}/{name}.py", f"print('the script has its own {name}')")


@pytest.mark.parametrize("program", WAYS)
def test_the_programs_modules_win_and_the_report_is_still_made(gpu, program):
    source = f"import cuda_driver; cuda_driver.launch('k')\nimport {', '.join(NAMES)}"
    for folder in "app", ".":
        write_namesakes(gpu, folder)
        write(gpu, f"{folder}/main.py", source)
    write(gpu, "app/__main__.py", source)
    process = same_output(gpu, program, ["-o", "r.json"])
    assert process.stdout.count("its own") == len(NAMES)
    assert "1 launch of 1 kernel" in process.stderr


def test_so_do_those_of_a_folder_that_the_script_adds_to_its_path(gpu):
    write_namesakes(gpu, "src")
    write(gpu, "app.py", f"import sys; sys.path.insert(0, 'src')\nimport {', '.join(NAMES)}")
    assert same_output(gpu, "app.py").stdout.count("its own") == len(NAMES)


def test_a_package_of_the_programs_gets_none_of_the_standard_submodules(gpu):
    write(gpu, "json/__init__.py", "")
    write(gpu, "json/decoder.py", "print('own')")
    write(gpu, "app.py", "import json.decoder")
    assert same_output(gpu, "app.py").stdout == "own\n"


@pytest.mark.parametrize("order", ["{}, gpuprof", "gpuprof, {}"])
def test_gpuprof_works_beside_the_programs_modules(gpu, order):
    write_namesakes(gpu, ".")
    source = f"""
        import sys
        path = list(sys.path)
        import {order.format(", ".join(NAMES))}
        print(sys.path == path, sys.modules["html"] is html)
        page = gpuprof.load(sys.argv[1]).to_html()
        print("<html" in page, gpuprof.range(lambda: 7)())
    """
    write(gpu, "app.py", source)
    report = save(gpu.folder / "r.json", kernel("k"))
    assert same_output(gpu, f"app.py {report}").stdout.endswith("True True\nTrue 7\n")


@pytest.mark.parametrize("line", ["report r.json --html", "merge r.json --json", "run --help"])
def test_no_command_imports_a_file_of_the_folder_or_of_pythonpath(gpu, line):
    write_namesakes(gpu, ".")
    save(gpu.folder / "r.json", kernel("k"))
    path = f"{gpu.folder}:{gpu.environment()['PYTHONPATH']}"
    process = gpu.python("-m", "gpuprof", *line.split(), env={"PYTHONPATH": path})
    assert (process.returncode, process.stderr) == (0, "")
    assert "its own json" not in process.stdout


def test_the_script_starts_with_pythons_modules_and_globals(gpu):
    source = """
        import sys
        print(sorted(name for name in sys.modules if "." not in name and name != "gpuprof"))
        print(sorted(globals()))
    """
    write(gpu, "app.py", source)
    same_output(gpu, "app.py")


def test_the_script_shares_the_package_and_the_standard_modules_with_gpuprof(gpu):
    source = """
        import dataclasses, importlib, json, pickle, gpuprof, cuda_driver
        with gpuprof.range("mine"):
            cuda_driver.launch("k")
        row = gpuprof.Hint("a", "b", "c", None)
        print(dataclasses.asdict(pickle.loads(pickle.dumps(row))))
        print(type(json.__spec__.loader), importlib.reload(json).dumps([]))
    """
    write(gpu, "app.py", source)
    assert "mine" in same_output(gpu, "app.py").stderr


@pytest.mark.parametrize("program", ["-m json.tool r.json", "-m tokenize r.json"])
def test_a_module_that_gpuprof_uses_can_be_the_program(gpu, program):
    write(gpu, "r.json", "[1]")
    assert "1" in same_output(gpu, program).stdout


def test_no_function_imports_a_standard_module():
    """By the time that it is called, the name may stand for a module of the program's."""
    late = set()
    for path in Path(gpuprof.__file__).parent.rglob("*.py"):
        functions = [n for n in ast.walk(ast.parse(path.read_text())) if type(n) is ast.FunctionDef]
        for node in (node for function in functions for node in ast.walk(function)):
            if isinstance(node, ast.Import):
                late |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                late.add(node.module)
    standard = Path(ast.__file__).parent
    assert [name for name in late if {*standard.glob(name), *standard.glob(name + ".py")}] == []


@pytest.mark.parametrize("python", [[], [sys.executable, "-u"]], ids=len)
def test_the_functions_that_gpuprof_replaces_behave_as_the_built_in_ones(gpu, python):
    source = """
        import copy, os, pickle, signal, sys, traceback, cuda_driver
        for each in os.kill, os.killpg, os._exit, os.execv, os.execve, signal.raise_signal:
            holder = type("Holder", (), {"function": each})()
            print(each, each.__name__, holder.function is each, each in os.supports_fd)
            print(pickle.loads(pickle.dumps(each)) is each, copy.deepcopy(each) is each)
            try:
                each("wrong")
            except TypeError as error:
                print(error)
                if sys.version_info >= (3, 11):  # see docs/cli.md on tracebacks
                    print(len(traceback.extract_tb(error.__traceback__)))
        cuda_driver.launch("last")
    """
    write(gpu, "app.py", source)
    assert "1 launch of 1 kernel" in same_output(gpu, "app.py", python).stderr
