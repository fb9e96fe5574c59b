"""Windows, workers and attach, from the command line and from Python."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import cuda_driver as cuda

import gpuprof


def command(line):
    return [sys.executable, "-m", "gpuprof", *shlex.split(line)]


def launches(line):
    subprocess.run(command(line), check=True)
    return len(gpuprof.load("r.json").launches)


with gpuprof.profile(steps="1-2") as profiler:
    for _ in range(5):
        cuda.launch("k")
        gpuprof.step()
assert len(profiler.report.launches) == 2

Path("five.py").write_text(
    "import cuda_driver, gpuprof\n"
    "for _ in range(5):\n"
    "    with gpuprof.range('batch'): cuda_driver.launch('k')\n"
)
assert launches("run --steps 1-2 --step-range batch -o r.json python five.py") == 2
assert launches("run --delay 1h --duration 2s -o r.json five.py") == 0
assert launches("run --profile-from-start off -o r.json five.py") == 0
assert launches(f"run --target-processes all -o r.json sh -c '{sys.executable} five.py'") == 5

Path("server.py").write_text(
    "import cuda_driver, time\n"
    "cuda_driver.launch('k'); print(flush=True)\n"
    "for _ in range(60_000): cuda_driver.launch('k'); time.sleep(0.001)\n"
)
with subprocess.Popen(command("run --attachable server.py"), stdout=subprocess.PIPE) as server:
    try:
        server.stdout.readline()
        assert launches(f"attach {server.pid} --duration 500ms -o r.json") > 0
        assert gpuprof.attach(pid=server.pid, duration=0.5).launches
    finally:
        server.kill()

gpuprof.allow_attach()
assert launches(f"attach {os.getpid()} --duration 10ms -o r.json") == 0
