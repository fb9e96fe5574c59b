"""The flags that 1.1 added, on the stand-in GPU."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

Path("ring.py").write_text("import cuda_driver as cuda\ncuda.launch('ring_send')\n")
line = "run --json --metrics roofline --collectives ring_* --max-wait 1s --silent ring.py"
command = [sys.executable, "-m", "gpuprof", *shlex.split(line)]
summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert [finding["cause"] for finding in summary["findings"]] == ["replay_unsafe"], summary

Path("two.py").write_text("import cuda_driver as cuda\ncuda.launch('a')\ncuda.launch('b')\n")
line = "run --max-launches 1 --keep last --origins off -o last.json two.py"
subprocess.run([sys.executable, "-m", "gpuprof", *shlex.split(line)], check=True)
events = json.loads(Path("last.json").read_text())["traceEvents"]
assert [event["name"] for event in events if event.get("cat") == "kernel"] == ["b"], events

Path("step.py").write_text(
    "import cuda_driver as cuda, gpuprof\n"
    "with gpuprof.range('step'):\n"
    "    cuda.launch('long', 100_000)\n"
    "    for _ in range(2): cuda.launch('short')\n"
)
subprocess.run([sys.executable, "-m", "gpuprof", "run", "-o", "step.json", "step.py"], check=True)
line = "report step.json --by kernel --sort launches --range step --top 1 --json"
command = [sys.executable, "-m", "gpuprof", *shlex.split(line)]
(group,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["groups"]
assert (group["key"], group["launches"]) == ("short", 2), group

Path("loop.py").write_text("import cuda_driver as cuda\nfor _ in range(9): cuda.launch('k')\n")
line = "run --metrics roofline --extrapolate --per-kernel-limit 3 -o loop.json loop.py"
subprocess.run([sys.executable, "-m", "gpuprof", *shlex.split(line)], check=True)
events = json.loads(Path("loop.json").read_text())["traceEvents"]
assert sum(event.get("cat") == "kernel" for event in events) == 9, events

line = "run --source-counts --import-source yes -o source.json loop.py"
subprocess.run([sys.executable, "-m", "gpuprof", *shlex.split(line)], check=False)
command = [sys.executable, "-m", "gpuprof", *shlex.split("report source.json --source k")]
assert b"counts of 1 launch" in subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
