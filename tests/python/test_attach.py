"""gpuprof attach: a capture of another process, which nothing that a client does may disturb."""

import contextlib
import json
import os
import socket
import stat
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import gpuprof

SERVER = """
import cuda_driver as cuda, os, select, sys
{opt_in}
cuda.launch("decode")
print(os.getpid(), flush=True)
while not select.select([sys.stdin], [], [], 0.002)[0]:
    cuda.launch("decode")
    cuda.launch("sample")
    {each_step}
"""
WAYS_IN = {
    "monitor": ("import gpuprof; gpuprof.Monitor(every=0.05, window=0.05).start()", [], {}),
    "call": ("import gpuprof; gpuprof.allow_attach()", [], {}),
    "variable": ("import gpuprof", [], {"GPUPROF_ATTACHABLE": "on"}),
    "flag": ("", ["-m", "gpuprof", "run", "--attachable"], {}),
    "command": ("", ["-m", "gpuprof", "run", "--attachable", sys.executable, "-u"], {}),
    "forked worker": (
        "os.fork() and sys.exit(os.wait()[1])",
        ["-m", "gpuprof", "run", "--attachable", "--target-processes", "all"],
        # Python 3.12 and later warn of a fork beside the listening thread, as docs/live.md says.
        {"PYTHONWARNINGS": "ignore:This process (pid=:DeprecationWarning"},
    ),
}


@contextlib.contextmanager
def serving(gpu, way=WAYS_IN["call"], each_step="pass"):
    """Gives its pid. It must end well, and in silence."""
    opt_in, launcher, env = way
    (gpu.folder / "server.py").write_text(SERVER.format(opt_in=opt_in, each_step=each_step))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, *launcher, "server.py"]
    with subprocess.Popen(
        command, env=gpu.environment(env=env), cwd=gpu.folder, **pipes
    ) as process:
        pid = int(process.stdout.readline())
        yield pid
        assert process.communicate(timeout=30) == (b"", b"")
    assert process.returncode == 0
    assert not socket_of(pid).exists()


def socket_of(pid):
    return Path(f"/tmp/gpuprof-{os.getuid()}/{pid}")


def connect(pid):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(20)
    client.connect(str(socket_of(pid)))
    return client


def kernels(report):
    return {kernel.name for kernel in report.kernels}


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_process_that_has_opted_in_gives_a_report(gpu, way):
    with serving(gpu, WAYS_IN[way]) as pid:
        flags = ["--duration", "100ms", "-k", "dec*", "-k", "none", "-o", "now-%p.json", "--json"]
        process = gpu.python("-m", "gpuprof", "attach", pid, *flags)
    assert process.returncode == 0, process.stderr
    (path,) = gpu.folder.glob("now-*.json")
    report = gpuprof.load(path)
    assert (kernels(report), report.capture.pid) == ({"decode"}, pid)
    assert path.name == f"now-{pid}.json"
    assert report.launches[0].origin.file is not None
    assert json.loads(process.stdout)["accounting"]["rejected_by_kernel"] > 0


def test_steps_count_from_the_request(gpu):
    with serving(gpu, each_step="gpuprof.step()") as pid:
        report = gpuprof.attach(pid, steps="1-3")
    assert [launch.name for launch in report.launches] == ["decode", "sample"] * 3


@pytest.mark.counters
@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_it_can_ask_for_counters(gpu, mode):
    with serving(gpu) as pid:
        report = gpuprof.attach(pid, duration=0.3, mode=mode, metrics="dram_read_bytes")
        with pytest.raises(gpuprof.Error, match=rf"Process {pid}: .*sm__nope") as refused:
            gpuprof.attach(pid, mode=mode, metrics="sm__nope.sum")
    assert (report.capture.mode, refused.value.cause) == (mode, "unknown_metric")
    assert report.totals["dram_read_bytes"] is not None


def test_only_the_user_can_reach_the_socket(gpu):
    with serving(gpu) as pid:
        folder = socket_of(pid).parent.lstat()
        assert socket_of(pid).is_socket()
    assert (stat.filemode(folder.st_mode), folder.st_uid) == ("drwx------", os.getuid())


MARK = b"gpuprof attach 1\0"


def test_bad_and_slow_clients_get_an_error_and_the_next_its_report(gpu):
    requests = [
        b"GET / HTTP/1.1\r\n\r\n",
        b"\0\0",
        MARK + b"mode\0fast\0\0",
        MARK + b"\xff\0\x1b\0\0",
    ]
    requests += [MARK + b"output\0stolen.json\0\0", MARK + b"x" * (2 << 20), MARK + b"dura"]
    with serving(gpu) as pid:
        connect(pid).close()
        for request in requests:
            with connect(pid) as client:
                with contextlib.suppress(ConnectionError):
                    client.sendall(request)
                assert client.recv(2) == b"1 ", request[:40]
        with connect(pid):
            assert kernels(gpuprof.attach(pid, duration=0.05)) == {"decode", "sample"}
    assert not (gpu.folder / "stolen.json").exists()


def test_a_client_that_hangs_up_ends_its_capture(gpu):
    with serving(gpu) as pid:
        with connect(pid) as client:
            client.sendall(MARK + b"duration\0" + b"1h\0\0")
            time.sleep(0.1)
        assert gpuprof.attach(pid, duration=0.05).launches


def test_ctrl_c_gives_the_report_so_far(gpu):
    # It interrupts itself, since a test that runs in the background has SIGINT ignored.
    client = """
        import signal, sys
        from gpuprof.cli import attach, main

        def request(*arguments, request=attach.request):
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.alarm(1)
            return request(*arguments)

        attach.request = request
        sys.exit(main(["attach", "{}", "--steps", "1-2", "-o", "r.json"]))
    """
    with serving(gpu) as pid:
        process = gpu.python("-c", textwrap.dedent(client).format(pid), timeout=30)
    assert process.returncode == 130
    assert "No step ended" in process.stderr
    assert gpuprof.load(gpu.folder / "r.json").findings[0].cause == "window"


def test_ranks_and_the_marks_of_the_output_are_those_of_the_process(gpu):
    way = ("import gpuprof; gpuprof.allow_attach()", [], {"RANK": 1, "WORLD_SIZE": 2})
    with serving(gpu, way) as pid:
        gpuprof.attach(pid, duration=0.05, ranks=1, output=gpu.folder / "%r-%p.json")
        assert gpuprof.attach(pid, duration="1h", ranks=0).capture.mode == "off"
    assert gpuprof.load(gpu.folder / f"1-{pid}.json").launches


def test_a_run_whose_window_has_closed_gives_way(gpu):
    source = """
        import cuda_driver as cuda, gpuprof, os
        cuda.launch("first")
        gpuprof.step()
        gpuprof.allow_attach()
        print(gpuprof.attach(os.getpid(), duration=0.01).capture.mode)
    """
    (gpu.folder / "app.py").write_text(textwrap.dedent(source))
    process = gpu.python("-m", "gpuprof", "run", "--steps", "0", "app.py")
    assert (process.returncode, process.stdout) == (0, "trace\n")
    assert "first" in process.stderr


def test_a_process_may_end_during_a_request(gpu):
    with serving(gpu) as pid, connect(pid) as client:
        client.sendall(MARK + b"duration\0" + b"1h\0\0")
        time.sleep(0.1)
        kept = client.dup()
    with kept:
        assert kept.recv(1 << 20)[:2] in (b"", b"2 ")


def test_the_programs_own_capture_comes_first(gpu):
    way = ("import gpuprof; gpuprof.allow_attach(); p = gpuprof.Profiler(); p.start()", [], {})
    with serving(gpu, way) as pid, pytest.raises(gpuprof.Error, match="already running"):
        gpuprof.attach(pid)


def test_a_process_that_has_not_opted_in_is_left_alone(gpu):
    way = ("import gpuprof; gpuprof.Monitor(attachable=False).start()", [], {})
    with serving(gpu, way) as pid:
        process = gpu.python("-m", "gpuprof", "attach", pid)
    assert process.returncode == 2
    assert "It has to opt in" in process.stderr
    for wrong in pid, 0, 1 << 40:
        with pytest.raises(gpuprof.Error, match="There is no process"):
            gpuprof.attach(wrong)
