"""Analyzes a real workload, or says why this machine cannot and shows a recorded report.

demo.py BUILD
"""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import gpuprof

EXAMPLES = Path("examples")
SCRIPT = EXAMPLES / "slow_training.py"
RECORDED = EXAMPLES / "recorded" / "h100-slow-training.json.gz"


def show_recorded(diagnosis: gpuprof.Diagnosis) -> None:
    report = gpuprof.load(RECORDED)
    print(f"This machine cannot profile:\n\n{diagnosis}\n")
    print(f"RECORDED on an {report.devices[0].name}, not measured here ({RECORDED}):\n")
    print(report)
    print(f"\nThat report was recorded. On a GPU, `gpuprof analyze {SCRIPT}` makes one.")


def has_pytorch_for_cuda() -> bool:
    check = [sys.executable, "-c", "import torch; assert torch.cuda.is_available()"]
    return (
        bool(importlib.util.find_spec("torch"))
        and subprocess.run(check, capture_output=True).returncode == 0
    )


def workload(build: Path) -> list[str]:
    """The PyTorch example, or else the CUDA one, or else one that needs only the driver."""
    if has_pytorch_for_cuda():
        return [sys.executable, "-m", "gpuprof", "analyze", str(SCRIPT)]
    program = EXAMPLES / "analyze"
    built = subprocess.run(["ninja", "-C", build, program], capture_output=True).returncode == 0
    return [str(build / program)] if built else [sys.executable, str(EXAMPLES / "driver_api.py")]


def main(build: Path) -> int:
    diagnosis = gpuprof.doctor()
    if all(device.trace_cause is not None for device in diagnosis.devices):
        show_recorded(diagnosis)
        return 0
    command = workload(build)
    # A C program does not know of the wheels in .venv.
    folders = os.path.dirname(diagnosis.installation.cupti_path), os.getenv("LD_LIBRARY_PATH")
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
    print("$", *command, flush=True)
    return subprocess.run(command, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
