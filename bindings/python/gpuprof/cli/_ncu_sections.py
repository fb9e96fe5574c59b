"""Nsight Compute's stock sections and sets: our metrics for each, and the rows of their pages."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from .._ffi.errors import refusal

TRACE = "duration_ns"
_ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
_ACTIVE = ".avg.pct_of_peak_sustained_active"

# ncu's names for those of our metrics that are the very same figure.
TWINS = {
    "gpu__time_duration.sum": "duration_ns",
    "dram__bytes_read.sum": "dram_read_bytes",
    "dram__bytes_write.sum": "dram_write_bytes",
    "dram__bytes.sum": "dram_bytes",
    "dram__bytes.sum.per_second": "dram_bandwidth",
    "sm__inst_executed.sum": "instructions",
    "sm__warps_active" + _ACTIVE: "achieved_occupancy",
    "sm__maximum_warps_per_active_cycle_pct": "theoretical_occupancy",
    "launch__waves_per_multiprocessor": "waves",
}


class Section(NamedTuple):
    metrics: str = ""  # ours that are nearest
    mode: str = ""  # the mode that stands for it, if that is not exact
    title: str = ""
    rows: Mapping[str, str] = {}  # by the label on ncu's details page, the metric

    @property
    def counters(self) -> list[str]:
        """The metrics of its rows that only a counter of that name gives."""
        names = self.rows.values()
        return [name for name in names if name not in TWINS and not name.startswith("launch__")]


_MEMORY = Section("memory")
_ROOFLINE = Section("roofline")
_LEFT_OUT = Section()

# The rows' counters are on every chip from Volta on.
SECTIONS = {
    "SpeedOfLight": Section(
        "overview",
        title="GPU Speed Of Light Throughput",
        rows={
            "DRAM Frequency": "dram__cycles_elapsed.avg.per_second",
            "SM Frequency": "gpc__cycles_elapsed.avg.per_second",
            "Elapsed Cycles": "gpc__cycles_elapsed.max",
            "Memory Throughput": "gpu__compute_memory_throughput" + _ELAPSED,
            "DRAM Throughput": "gpu__dram_throughput" + _ELAPSED,
            "Duration": "gpu__time_duration.sum",
            "L1/TEX Cache Throughput": "l1tex__throughput" + _ACTIVE,
            "L2 Cache Throughput": "lts__throughput" + _ELAPSED,
            "SM Active Cycles": "sm__cycles_active.avg",
            "Compute (SM) Throughput": "sm__throughput" + _ELAPSED,
        },
    ),
    "SpeedOfLight_RooflineChart": _ROOFLINE,
    "SpeedOfLight_HierarchicalDoubleRooflineChart": _ROOFLINE,
    "SpeedOfLight_HierarchicalHalfRooflineChart": _ROOFLINE,
    "SpeedOfLight_HierarchicalSingleRooflineChart": _ROOFLINE,
    "SpeedOfLight_HierarchicalTensorRooflineChart": _ROOFLINE,
    "ComputeWorkloadAnalysis": Section(
        "overview",
        title="Compute Workload Analysis",
        rows={
            "Executed Ipc Active": "sm__inst_executed.avg.per_cycle_active",
            "Executed Ipc Elapsed": "sm__inst_executed.avg.per_cycle_elapsed",
            "Issue Slots Busy": "sm__inst_issued" + _ELAPSED,
            "Issued Ipc Active": "sm__inst_issued.avg.per_cycle_active",
            "SM Busy": "sm__instruction_throughput" + _ELAPSED,
        },
    ),
    "MemoryWorkloadAnalysis": Section(
        "memory",
        title="Memory Workload Analysis",
        rows={
            "Memory Throughput": "dram__bytes.sum.per_second",
            "Mem Busy": "gpu__compute_memory_access_throughput" + _ELAPSED,
            "Max Bandwidth": "gpu__compute_memory_request_throughput" + _ELAPSED,
            "L1/TEX Hit Rate": "l1tex__t_sector_hit_rate.pct",
            "L2 Hit Rate": "lts__t_sector_hit_rate.pct",
            "Mem Pipes Busy": "sm__memory_throughput" + _ELAPSED,
        },
    ),
    "MemoryWorkloadAnalysis_Chart": _MEMORY,
    "MemoryWorkloadAnalysis_Tables": _MEMORY,
    "MemoryWorkloadAnalysis_Deprecated": _MEMORY,
    "SchedulerStats": Section(
        "stalls",
        title="Scheduler Statistics",
        rows={
            "One or More Eligible": "smsp__issue_active" + _ACTIVE,
            "Issued Warp Per Scheduler": "smsp__issue_active.avg.per_cycle_active",
            "No Eligible": "smsp__issue_inst0" + _ACTIVE,
            "Active Warps Per Scheduler": "smsp__warps_active.avg.per_cycle_active",
            "Eligible Warps Per Scheduler": "smsp__warps_eligible.avg.per_cycle_active",
        },
    ),
    "WarpStateStats": Section(
        "stalls",
        title="Warp State Statistics",
        rows={
            "Warp Cycles Per Issued Instruction": (
                "smsp__average_warp_latency_per_inst_issued.ratio"
            ),
            "Warp Cycles Per Executed Instruction": (
                "smsp__average_warps_active_per_inst_executed.ratio"
            ),
            "Avg. Active Threads Per Warp": "smsp__thread_inst_executed_per_inst_executed.ratio",
            "Avg. Not Predicated Off Threads Per Warp": (
                "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"
            ),
        },
    ),
    "InstructionStats": Section(
        "instructions,ipc",
        title="Instruction Statistics",
        rows={
            "Avg. Executed Instructions Per Scheduler": "smsp__inst_executed.avg",
            "Executed Instructions": "smsp__inst_executed.sum",
            "Avg. Issued Instructions Per Scheduler": "smsp__inst_issued.avg",
            "Issued Instructions": "smsp__inst_issued.sum",
        },
    ),
    "LaunchStats": Section(
        TRACE,
        title="Launch Statistics",
        rows={
            "Block Size": "launch__block_size",
            "Grid Size": "launch__grid_size",
            "Registers Per Thread": "launch__registers_per_thread",
            "Threads": "launch__thread_count",
            "Waves Per SM": "launch__waves_per_multiprocessor",
        },
    ),
    "Occupancy": Section(
        "occupancy",
        title="Occupancy",
        rows={
            "Theoretical Occupancy": "sm__maximum_warps_per_active_cycle_pct",
            "Achieved Occupancy": "sm__warps_active" + _ACTIVE,
            "Achieved Active Warps Per SM": "sm__warps_active.avg.per_cycle_active",
        },
    ),
    "WorkloadDistribution": Section("sm_utilization"),
    "SourceCounters": Section(mode="source"),
    "PmSampling": Section("overview", mode="sampled"),
    "PmSampling_WarpStates": Section("stalls"),
    "C2CLink": _LEFT_OUT,
    "NumaAffinity": _LEFT_OUT,
    "Nvlink": _LEFT_OUT,
    "Nvlink_Tables": _LEFT_OUT,
    "Nvlink_Topology": _LEFT_OUT,
    "Tile": _LEFT_OUT,
}

_BASIC = "SpeedOfLight Occupancy"
_DETAILED = f"{_BASIC} ComputeWorkloadAnalysis MemoryWorkloadAnalysis SpeedOfLight_RooflineChart"

# Each set, and those of its sections that one run gives.
SETS = {
    "basic": _BASIC,
    "default": _BASIC,
    "detailed": _DETAILED,
    "full": f"{_DETAILED} SchedulerStats WarpStateStats",
    "roofline": "SpeedOfLight_RooflineChart",
    "source": "SourceCounters",
    "pmsampling": "PmSampling",
    "nvlink": "Nvlink",
    "none": "",
}

# Further sections of a set, which add only the rows of a page.
_PAGE_ONLY = {"full": "InstructionStats", "roofline": "SpeedOfLight"}


def chosen(sections: Iterable[str], sets: Iterable[str], for_page: bool = False) -> list[str]:
    """The sections that the values of --section and --set stand for, each once."""
    names = _find("--section", sections, SECTIONS)
    for name in _find("--set", sets, SETS):
        names += SETS[name].split()
        names += _PAGE_ONLY.get(name, "").split() if for_page else ()
    return list(dict.fromkeys(names))


def _find(flag: str, values: Iterable[str], known: Collection[str]) -> list[str]:
    found = []
    for value in values:
        for word in [value] if value.startswith("regex:") else value.replace(",", " ").split():
            matches = _matching(flag, word, known)
            if not matches:
                raise refusal(
                    f"{flag} {word} is none of ncu's own, which --list-{flag[2:]}s shows. "
                    "Name its counters with --metrics."
                )
            found += matches
    return found


def _matching(flag: str, word: str, known: Collection[str]) -> list[str]:
    if not word.startswith("regex:"):
        return [name for name in known if name.lower() == word.lower()]
    try:
        return list(filter(re.compile(word.removeprefix("regex:")).search, known))
    except (re.error, OverflowError, RecursionError) as error:
        raise refusal(f"{flag} {word} is no regular expression: {error}.") from None
