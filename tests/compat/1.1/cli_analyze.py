"""An analysis from the command line, and the advice of a saved report, on the stand-in GPU."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import gpuprof

Path("loop.py").write_text(
    "import sys, time, cuda_driver as cuda, gpuprof\n"
    "for _ in range(int(sys.argv[1])):\n"
    "    cuda.launch('scale', 1000)\n"
    "    cuda.launch('unwanted')\n"
    "    time.sleep(0.003)\n"
    "    gpuprof.step()\n"
)


def command(line, status=0):
    words = [sys.executable, "-m", "gpuprof", *shlex.split(line)]
    process = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    assert process.returncode == status, process
    return process.stdout


brief = json.loads(
    command(
        "analyze --brief --output loop.json --budget 60s --devices 0 --ranks 0 --kernels * "
        "--exclude-kernels unwanted --collectives ring_* --strict --no-progress loop.py 60"
    )
)
assert brief["ok"] and brief["per"] == "step" and brief["advice"]
assert [kernel["name"] for kernel in brief["kernels"]] == ["scale"]
assert json.loads(command("report loop.json --brief")) == brief
assert brief["advice"][0]["location"] in command("report loop.json --advice")

line = "analyze -o killed.json --kill yes --target-processes application-only -m loop 1000000"
command(line, status=-signal.SIGTERM)
assert gpuprof.load("killed.json").analysis.steps > 0

assert json.loads(command("run --analyze --budget 60s --brief loop.py 60"))["per"] == "step"
