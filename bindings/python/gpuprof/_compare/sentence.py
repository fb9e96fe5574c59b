"""The one sentence that answers whether a change helped."""

from __future__ import annotations

from .._render.text import quantity
from .effect import Change

_OPENINGS = {"faster": "Faster", "slower": "Slower", "unchanged": "No change beyond the noise"}


def sentence(kind: str, wall: Change | None, gpu: Change, waiting_ns: float, per_step: bool) -> str:
    """``waiting_ns`` is how long the GPU waits for the host in the new report."""
    if not wall:
        subject = "the kernels of a step" if per_step else "the kernels"
        return f"{_OPENINGS[kind]} on the GPU: {subject} take {_then_and_now(gpu)}."

    subject = "a step" if per_step else "the captured work"
    start = f"{_OPENINGS[kind]}: {subject} takes {_then_and_now(wall)}"
    before, after = quantity(gpu.base_ns, "ns"), quantity(gpu.new_ns, "ns")
    if gpu.is_noise:
        return f"{start}, and the GPU works for {after} of it, about as before."

    gpu_saved, wall_saved = gpu.saved_ns or 0, wall.saved_ns or 0
    course = f"the GPU's work {'fell' if gpu_saved > 0 else 'rose'} from {before} to {after}"
    # Less than half of the GPU's change reached the wall time, and waiting explains the rest.
    is_absorbed = wall_saved / gpu_saved < 0.5
    if is_absorbed and gpu_saved > 0 and waiting_ns >= gpu_saved / 2:
        return f"{start}; {course}, but it waits for the host."
    if is_absorbed and gpu_saved < 0 and kind == "unchanged":
        return f"{start}; {course}, in time that it had spent waiting."
    agrees = kind == ("faster" if gpu_saved > 0 else "slower")
    return f"{start}, {'and' if agrees else 'although'} {course}."


def _then_and_now(change: Change) -> str:
    base, new = change.base_ns or 0, change.new_ns or 0
    before, after = quantity(base, "ns"), quantity(new, "ns")
    if change.is_noise:
        return f"{after}, against {before}"
    return f"{after}, {'down' if new < base else 'up'} from {before}{_factor(base, new)}"


def _factor(base: float, new: float) -> str:
    if base <= 0 or new <= 0:
        return ""
    factor = max(base / new, new / base)
    if factor < 1.5:
        return f" ({100 * (new / base - 1):+.0f}%)"
    return f" ({factor:,.{1 if factor < 10 else 0}f} times as {'fast' if new < base else 'long'})"
