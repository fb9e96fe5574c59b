"""The turns on the GPU, with no GPU: who holds the lock when, and how the workers share tests."""

import fcntl
import os
import re
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu_turns
import pytest

PROBE = """
import fcntl

def is_locked():
    with open({lock!r}, "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
"""


@pytest.fixture(autouse=True)
def _own_lock(monkeypatch, tmp_path):
    monkeypatch.setattr(gpu_turns, "LOCK", tmp_path / "lock")
    monkeypatch.setattr(gpu_turns, "held", [])
    monkeypatch.chdir(tmp_path)
    Path("probe.py").write_text(PROBE.format(lock=str(tmp_path / "lock")))


def script(source):
    Path("script.py").write_text(textwrap.dedent(source))
    return [sys.executable, "script.py"]


def is_free(path=None, operation=fcntl.LOCK_EX):
    with open(path or gpu_turns.LOCK, "a") as file:
        try:
            fcntl.flock(file, operation | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_script_imports_before_its_turn_and_keeps_the_turn_until_it_exits():
    for name in "second", "first", "in_main", "late":
        Path(f"{name}.py").write_text("import probe; print(__name__, probe.is_locked())")
    command = script('''
        """A docstring."""
        import atexit, first, probe
        from second import __doc__
        if __name__ == "__main__":
            import in_main
        atexit.register(lambda: print("exit", probe.is_locked()))
        import late
    ''')

    lines = gpu_turns.run(command, timeout=60).stdout.splitlines()
    assert lines == ["first False", "second False", "in_main False", "late True", "exit True"]
    assert is_free()


@pytest.mark.parametrize("form", ["script", "-c"])
def test_a_script_runs_as_it_does_under_python(form):
    source = """import os, sys
print(sys.argv, sys.path[0], __name__, globals().get("__file__"), input(), os.listdir("/dev/fd"))
print(sorted(name for name in globals() if name[0] != "_"), file=sys.stderr)
sys.exit(3)
"""
    command = [*(script(source) if form == "script" else [sys.executable, "-c", source]), "a b"]
    plain = subprocess.run(command, input="line\n", capture_output=True, text=True)
    in_turn = gpu_turns.run(command, launcher=["env"], input="line\n", timeout=60)
    assert (in_turn.returncode, in_turn.stdout, in_turn.stderr) == (3, plain.stdout, plain.stderr)


def test_a_script_can_spawn_workers():
    command = script("""
        import multiprocessing

        def double(number):
            return 2 * number

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(double, [21]))
    """)
    assert gpu_turns.run(command, timeout=60).stdout == "[42]\n"


def test_any_other_command_has_the_turn_throughout():
    Path("module.py").write_text("import probe; print(probe.is_locked())")
    assert gpu_turns.run([sys.executable, "-m", "module"], timeout=60).stdout == "True\n"
    assert is_free()


def test_an_import_that_fails_is_reported_and_takes_no_turn():
    process = gpu_turns.run(script("import no_such_module"), timeout=60)
    assert (process.returncode, gpu_turns.held) == (1, [])
    assert "no_such_module" in process.stderr


@pytest.mark.parametrize("source", ["import time; time.sleep(60)", "import sleeper"])
def test_a_script_that_hangs_times_out_and_frees_the_lock(source):
    Path("sleeper.py").write_text("import time; time.sleep(60)")
    with pytest.raises(subprocess.TimeoutExpired):
        gpu_turns.run(script(source), timeout=1)
    assert is_free()


def test_the_wait_for_a_turn_does_not_count_against_the_timeout():
    commands = [script("import os; open('ran', 'w')"), ["touch", "ran"]]
    with ThreadPoolExecutor(2) as pool:
        with gpu_turns.locked(gpu_turns.LOCK):
            runs = [pool.submit(gpu_turns.run, command, timeout=4) for command in commands]
            time.sleep(5)
            assert not Path("ran").exists()
        assert [run.result().returncode for run in runs] == [0, 0]


def test_turns_nest_and_threads_share_one():
    both = threading.Barrier(2, timeout=60)

    def meet(_):
        with gpu_turns.turn("both"):
            both.wait()
            return gpu_turns.run(script("import os"), timeout=60).returncode, is_free()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(meet, range(2))) == [(0, False)] * 2
    assert ([name for name, _ in gpu_turns.held], is_free()) == (["both"], True)


@pytest.mark.parametrize("need", gpu_turns.Need)
def test_what_each_need_leaves_to_others(monkeypatch, need):
    monkeypatch.setattr(gpu_turns, "need", need)
    counters = gpu_turns.LOCK.with_suffix(".counters")
    with gpu_turns.turn():
        can_share = is_free(gpu_turns.LOCK, fcntl.LOCK_SH)
        left = is_free(), can_share, can_share and is_free(counters)

    assert left == (False, need is not gpu_turns.Need.ALONE, need is gpu_turns.Need.SHARE)
    assert is_free()
    assert is_free(counters)


SUITE = """
import os, sys, time, gpu_turns, pytest

ALONE = "import os, time; os.mkdir('gpu'); time.sleep(0.1); os.rmdir('gpu')"

@pytest.fixture(autouse=True)
def note(request, worker_id):
    with open(worker_id + ".log", "a") as file:
        print(request.node.originalname, file=file)

@pytest.mark.parametrize("index", range(12))
def test_alone(index):
    assert gpu_turns.run([sys.executable, "-c", ALONE], timeout=60).returncode == 0

@pytest.mark.xdist_group("group")
@pytest.mark.parametrize("index", range(6))
def test_grouped(index):
    pass

@pytest.mark.long
def test_long():
    pass

@pytest.mark.shares_gpu
@pytest.mark.parametrize("index", range(2))
def test_sharing(index):
    with gpu_turns.turn():
        open(f"sharing{index}", "w").close()
        while not os.path.exists(f"sharing{1 - index}"):
            time.sleep(0.01)
"""


def test_workers_take_turns_keep_groups_and_start_with_the_long_tests(tmp_path):
    pytest.importorskip("xdist")
    Path("tests/gpu").mkdir(parents=True)
    Path("tests/gpu/test_suite.py").write_text(SUITE)
    Path("pytest.ini").touch()
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-p", "side_by_side", "-n", "3", "tests"]

    process = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=180)

    assert "21 passed" in process.stdout, process.stdout + process.stderr
    logs = [path.read_text().split() for path in Path().glob("gw*.log")]
    assert sorted(log.count("test_grouped") for log in logs) == [0, 0, 6]
    assert sum("test_alone" in log for log in logs) > 1
    assert "test_long" in [log[0] for log in logs]
    assert float(re.search(r"GPU was held for (\S+) s", process.stdout)[1]) >= 1.2
    assert len(re.findall(r"\d s  tests/gpu/test_suite.py::test_alone", process.stdout)) == 10
