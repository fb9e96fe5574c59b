"""Whether a change helped, from the command line and from Python, on the stand-in GPU."""

import shlex
import subprocess
import sys
from pathlib import Path

import gpuprof

SCRIPT = """import cuda_driver as cuda
{comment}
memory = cuda.Memory()
for _ in range({steps}):
    cuda.launch({kernel})
    cuda.launch("scale")
    memory.read()
"""


def command(line):
    words = [sys.executable, "-m", "gpuprof", *shlex.split(line)]
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


Path("before.py").write_text(SCRIPT.format(comment="", steps=2, kernel="'sgemm', 4_000_000"))
Path("after.py").write_text(SCRIPT.format(comment="#\n#", steps=4, kernel="'hgemm', 400_000"))
command("run -o before.json before.py")
command("run -o after.json after.py")
text = command("compare before.json after.json --step-counts 2,4")

comparison = gpuprof.compare("before.json", "after.json", step_counts=(2, 4))
effect = comparison.effect
assert isinstance(effect, gpuprof.Effect) and text.startswith(effect.message)
assert (effect.kind == "unchanged") == effect.wall.is_noise
assert (effect.base_steps, effect.new_steps, effect.steps_from) == (2, 4, "given")
assert effect.gpu.saved_ns > 0 and effect.idle and effect.transfers
assert (effect.ops, effect.ranges, effect.notes) == ([], [], [])
assert effect.advice_gone == effect.advice_left == []  # only analyses give them

change = effect.kernels[0]
assert isinstance(change, gpuprof.Change)
assert (change.key, change.note, change.base_count, change.new_count) == ("sgemm", "gone", 1, 0)

change = effect.lines[0]
assert change.key == change.base_key == change.origin.location and change.what == ""
assert change.saved_ns == change.base_ns - change.new_ns > 0 and not change.is_noise
