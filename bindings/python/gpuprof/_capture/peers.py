"""What other Python profilers are doing, as far as that can be told without importing them."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import sys
from functools import cache
from typing import Any

from .._ffi.errors import Error
from . import architecture

# Signs of tools that may hold CUPTI, and of which we cannot tell whether they have finished.
_OTHER_VARIABLES = ("CUDA_INJECTION64_PATH", "NSYS_PROFILING_SESSION_ID")
_OTHER_MODULES = ("jaxlib", "tensorflow", "cupti")


def refuse_if_busy() -> None:
    """Raises while torch.profiler or Proton records. A free subscriber slot proves nothing."""
    if _torch_records():
        raise _busy("torch.profiler", "Leave its with block, or call its stop()")
    if _proton_records():
        raise _busy("Triton's Proton", "Call proton.finalize()")


def holder_has_finished() -> bool:
    """Whether the tool that holds CUPTI is a torch.profiler or a Proton session that is over."""
    if any(os.environ.get(variable) for variable in _OTHER_VARIABLES):
        return False
    sessions = _torch_sessions()
    if sessions:
        return not any(map(_is_open, sessions))
    # A finished session that was collected leaves no trace but the slot, so go by elimination.
    suspects = ("torch.autograd.profiler", "triton.profiler")
    return any(map(sys.modules.get, suspects)) and not any(map(sys.modules.get, _OTHER_MODULES))


def share_protons_cupti() -> None:
    """Maps Proton's own CUPTI, so that C takes that one, if the program means to use Proton.

    Once any other copy has been used in a process, Proton can no longer start.
    """
    profiler = sys.modules.get("triton.profiler")
    if profiler is not None and not os.environ.get("GPUPROF_LIBCUPTI"):
        _map_cupti_of(os.path.dirname(os.path.dirname(getattr(profiler, "__file__", ""))))


@cache
def _map_cupti_of(triton: str) -> None:
    if _torch_sessions():
        return
    with contextlib.suppress(OSError):
        ctypes.CDLL(f"{_protons_cupti_folder(triton)}/libcupti.so")


def _protons_cupti_folder(triton: str) -> str:
    """The one that Proton will choose. Newer releases have a second CUPTI for sm_100 and later."""
    chosen = os.environ.get("TRITON_CUPTI_LIB_PATH")
    if chosen:
        return chosen
    usual = f"{triton}/backends/nvidia/lib/cupti"
    if os.path.isdir(f"{usual}-blackwell") and architecture.compute_major() >= 10:
        return os.environ.get("TRITON_CUPTI_LIB_BLACKWELL_PATH") or f"{usual}-blackwell"
    return usual


def _busy(tool: str, remedy: str) -> Error:
    return Error(
        f"{tool} is recording in this process, and CUPTI serves one tool at a time. {remedy}, "
        "and then start the capture. take_over=True starts anyway, and spoils its recording.",
        "unavailable",
        "other_profiler",
    )


def open_torch_sessions() -> list[Any]:
    return list(filter(_is_open, _torch_sessions()))


def _torch_records() -> bool:
    # emit_nvtx sets the same flag and does not use CUPTI: only the sessions tell them apart.
    flagged = getattr(sys.modules.get("torch.autograd.profiler"), "_is_profiler_enabled", False)
    return flagged and bool(open_torch_sessions())


def _torch_sessions() -> list[Any]:
    session = getattr(sys.modules.get("torch.autograd.profiler"), "profile", None)
    if session is None:
        return []
    # Each instance refers to its class.
    found = (each for each in gc.get_referrers(session) if type(each) is session)
    return [each for each in found if getattr(each, "entered", False)]


def _is_open(session: object) -> bool:
    """True from the warm-up of a scheduled session on, which already uses CUPTI."""
    return getattr(session, "kineto_results", None) is None


def _proton_records() -> bool:
    module = sys.modules.get("triton.profiler.flags")
    return bool(getattr(getattr(module, "flags", module), "profiling_on", False))
