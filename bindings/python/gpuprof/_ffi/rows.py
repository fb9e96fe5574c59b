"""The rows of a report. Fields are those of the C structs; what is unknown is None."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .escape import visible


@dataclass(frozen=True)
class Finding:
    """Why a result is empty, partial or refused, and what to do about it."""

    cause: str
    severity: str  # "error", "warning" or "info"
    message: str
    evidence: str
    fix: str

    def __str__(self) -> str:
        """One line, and then any commands of the fix, each on an indented line."""
        fix, *commands = self.fix.split("\n  ")
        evidence = self.evidence.replace("\n", " ")  # the doctor's may be a list
        line = " ".join(filter(None, (f"{self.cause}:", self.message, evidence, fix)))
        return "\n  ".join(map(visible, (line, *commands)))


@dataclass(frozen=True)
class Metric:
    """Something that can be measured, or a set of such things."""

    name: str
    unit: str
    description: str
    kind: str  # "portable", "set" or "perfworks"
    rollup: str  # how launches combine: "sum", "weighted", "min" or "max"


@dataclass(frozen=True)
class Value:
    """A metric's value, and how far to trust it."""

    value: float | None
    error_bound: float | None  # of an estimate, in the metric's unit
    spread: float | None  # largest less smallest, over repeated runs
    quality: str  # "exact", "estimated", "inflated" or "missing"
    reason: str | None  # why it is missing, incomplete or in doubt
    incomplete: bool  # this total leaves out launches that have no value


@dataclass(frozen=True)
class Verdict:
    """What limits a kernel (docs/verdicts.md)."""

    bound: str  # "dram", "tensor", "latency", ...; "unknown" without the values to judge by
    faults: tuple[str, ...]  # "uncoalesced", "bank_conflicts", "spills", "divergence"
    roof_percent: float | None  # how near it runs to the limit of its busiest unit
    recoverable_ns: float | None  # an estimate, over all its launches
    evidence: str


@dataclass(frozen=True)
class Hint:
    """What the timeline and the launch shapes show, with or without counters."""

    kind: str  # "idle_gaps", "launch_bound", "small_grid", "low_occupancy", ...
    subject: str  # a kernel's name or a range's path; empty for the whole capture
    message: str
    recoverable_ns: float | None  # an estimate


class Frame(NamedTuple):
    """One function on a stack. Native code without debug information has only the function."""

    file: str | None
    line: int | None
    function: str | None


@dataclass(frozen=True)
class Origin:
    """Which code issued some work (docs/origins.md). ``str()`` gives its ``location``."""

    location: str | None = None  # "train.py:16", or without a line the function
    file: str | None = None  # these three are of the innermost frame outside frameworks
    line: int | None = None
    function: str | None = None
    op: str | None = None  # PyTorch's innermost operator, such as "aten::mm"
    backward: str | None = None  # the autograd node that ran it, such as "AddmmBackward0"
    module: str | None = None  # such as "layers.3.mlp"
    shapes: tuple[tuple[int, ...], ...] | None = None  # of the arguments; () for what is no tensor
    stack: tuple[Frame, ...] | None = field(default=None, repr=False)  # innermost first

    def __str__(self) -> str:
        return visible(self.location or "unknown")


@dataclass(frozen=True)
class Idle:
    """The time in which one device ran nothing, for one kind of reason and one line."""

    kind: str  # "host", "sync", "copy", "launch_bound", ... (docs/idle.md)
    duration_ns: int
    count: int  # of calls for the kinds of a Call, and otherwise of gaps
    origin: Origin
    message: str
    blocked_ns: int  # how long those calls held the host up, with the device idle or busy
    device: int


@dataclass(frozen=True)
class Advice:
    """One change, and the wall time that it would save."""

    kind: str  # "data_loader", "sync", "precision", "uncoalesced", ... (docs/advice.md)
    saves_ns: int  # in one step if Report.analysis has steps, and otherwise in the whole capture
    origin: Origin  # its line may be one inside a kernel
    message: str  # what is wrong, and the change
    evidence: str
    kernel: int | None  # the row in Report.kernels that it is mostly about


@dataclass(frozen=True)
class Analysis:
    """How the report of an analysis came about."""

    steps: int  # that the report's times cover; 0 if they are not of whole steps
    steps_run: int  # in all phases
    step_ns: int | None  # one step's wall time, without the profiler's own
    duration_ns: int


@dataclass(frozen=True)
class DeviceTime:
    """One device's share of the wall time. Its rows in Report.idle have the rest."""

    device: int
    busy_ns: int


@dataclass(frozen=True)
class Call:
    """A call into the driver that held up a thread of the program."""

    name: str  # such as "cuStreamSynchronize"
    kind: str  # "sync", "copy", "allocation" or "module_load"
    range: str
    start_ns: int
    duration_ns: int
    thread: int  # as threading.get_native_id() gives it
    origin: Origin


@dataclass(frozen=True)
class Instruction:
    """One SASS instruction. Its share and stalls are of the samples taken at it, as in ncu."""

    offset: int  # in bytes, from the start of its function
    share: float | None  # of the kernel's samples, from 0 to 1
    samples: int
    stalls: dict[str, int] = field(hash=False)  # samples by reason, most first
    blamed_samples: int  # of other instructions that wait for it
    waits_for: int | None  # the offset of the instruction that it waits for most
    chain: tuple[Frame, ...] = field(repr=False)  # its line, and then those that inlined it
    cubin: str | None = field(repr=False)  # a hash of the content
    function: str | None = field(repr=False)  # its mangled name, if that is not the kernel's
    code: str | None = field(repr=False)  # its 16 bytes in hexadecimal

    instructions_executed: int | None  # these are as in SourceLine
    threads_executed: int | None
    sectors: int | None
    excess_sectors: int | None
    shared_wavefronts: int | None
    excess_shared_wavefronts: int | None
    local_sectors: int | None

    _disassemble: Callable[[], str | None] = field(repr=False, compare=False)

    @property
    def sass(self) -> str | None:
        """Its text, if nvdisasm is found. That runs once for each kernel, in half a second."""
        return self._disassemble()


@dataclass(frozen=True)
class SourceLine:
    """One line of one kernel (docs/source.md). Instructions without a line share one row."""

    file: str | None
    line: int | None
    text: str | None
    share: float | None  # of the kernel's samples, from 0 to 1
    samples: int  # that it causes: a wait for a load or a store counts for the line of that
    stalls: dict[str, int] = field(hash=False)  # the same by reason, most first
    own_samples: int  # that were taken at its own instructions
    waits_for: Frame | None  # the other line that it waits for most
    instructions: Sequence[Instruction] = field(hash=False, repr=False)  # hottest first
    chain: tuple[Frame, ...] = field(repr=False)  # that of its hottest instruction
    origin: Origin = field(repr=False)  # the code that launched the kernel most
    file_changed: bool  # the file is not as the compiler saw it, so the text may be wrong
    no_lines_cause: str | None  # why the kernel has no lines: "no_line_info" or "unseen_cubin"
    faults: tuple[str, ...]  # those of the kernel's verdict that are mostly here

    counted_launches: int | None  # with source_counts, the rest are sums over so many
    instructions_executed: int | None  # by warps
    threads_executed: int | None
    divergence: float | None  # the share of its warps' threads that are inactive
    sectors: int | None  # of global memory
    excess_sectors: int | None
    shared_wavefronts: int | None
    excess_shared_wavefronts: int | None
    local_sectors: int | None


@dataclass(frozen=True)
class PcSampling:
    """Where the samples of one device went."""

    device: int
    interval_cycles: int  # between two samples of an SM; the last, if it was lengthened
    samples: int  # that the report's lines have
    unselected: int  # of work that the filters left out
    non_user: int  # CUPTI has no function for them, as for its own tracing code
    dropped: int  # by the hardware
    overflows: int  # of CUPTI's buffer, each of which lost an unknown number


@dataclass(frozen=True)
class Kernel:
    """The selected launches of one function on one device."""

    name: str  # without namespace, template arguments or parameters
    demangled_name: str
    mangled_name: str
    launches: int
    device: int
    verdict: Verdict
    duration_ns: int | None
    metrics: dict[str, float | None] = field(hash=False)
    details: dict[str, Value] = field(hash=False, repr=False)
    source: list[SourceLine] = field(default_factory=list, hash=False, repr=False)  # hottest first

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"source": [], **state})  # the pickles of 1.0 lack it


@dataclass(frozen=True)
class Launch:
    """One selected kernel launch."""

    name: str
    range: str  # the path of its innermost range; empty outside all ranges
    kernel: int  # its index in Report.kernels
    start_ns: int  # since the capture began
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    registers: int | None  # per thread
    shared_bytes: int | None  # per block
    device: int
    stream: int
    graph: int  # the number of its CUDA graph; 0 when launched directly
    duration_ns: int | None
    metrics: dict[str, float | None] = field(hash=False)
    details: dict[str, Value] = field(hash=False, repr=False)
    origin: Origin = Origin()
    issue_ns: int | None = None  # when the host launched it or its graph
    thread: int | None = None  # the one that did, as threading.get_native_id() gives it


@dataclass(frozen=True)
class Range:
    """All calls of one range at one place in the tree. Totals include its children."""

    name: str
    path: str
    calls: int
    launches: int
    parent: int | None  # its index in Report.ranges
    duration_ns: int | None  # of its launches, on the GPU
    metrics: dict[str, float | None] = field(hash=False)
    details: dict[str, Value] = field(hash=False, repr=False)


@dataclass(frozen=True)
class Group:
    """All launches of one line, operator, module, shape, kernel or range (docs/presenting.md)."""

    key: str | None  # such as "train.py:16"; None for the launches whose key is not known
    origin: Origin  # the longest one on the group's longest line
    launches: int
    verdict: Verdict
    duration_ns: int | None
    metrics: dict[str, float | None] = field(hash=False)
    details: dict[str, Value] = field(hash=False, repr=False)


@dataclass(frozen=True)
class TransferTotal:
    """All copies or memsets of one kind, whether max_launches kept their rows or not."""

    kind: str
    count: int
    bytes: int
    duration_ns: int


@dataclass(frozen=True)
class Transfer:
    """A copy or a memset."""

    kind: str  # "memset", "host_to_device", "device_to_host", "device_to_device", ...
    range: str
    bytes: int
    start_ns: int
    duration_ns: int
    device: int
    stream: int
    origin: Origin = Origin()
    issue_ns: int | None = None
    thread: int | None = None
    pageable: bool | None = None  # it reads or writes host memory that is not pinned


class Point(NamedTuple):
    """A track has this value until its next point."""

    time_ns: int  # since the capture began
    value: float | None  # None where nothing was sampled


@dataclass(frozen=True)
class Track:
    """The course of one sampled metric on one device."""

    name: str
    unit: str  # what adds up is given as a rate, such as "byte/s"
    device: int
    points: list[Point] = field(hash=False, repr=False)


@dataclass(frozen=True)
class Accounting:
    """Where every kernel launch went. ``seen`` is the sum of the other counts."""

    seen: int
    failed: int
    skipped_before_match: int
    rejected_by_device: int
    rejected_by_kernel: int
    rejected_by_range: int
    skipped: int
    over_kernel_limit: int
    over_launch_count: int
    measured: int
    lost: int


@dataclass(frozen=True)
class Device:
    """A GPU that the process could see."""

    name: str
    chip: str
    uuid: str
    ordinal: int  # CUDA's number for it, after CUDA_VISIBLE_DEVICES
    physical_index: int | None  # nvidia-smi's number for it
    compute_major: int
    compute_minor: int
    multiprocessors: int
    l2_bytes: int


@dataclass(frozen=True)
class Capture:
    """How and where a capture ran."""

    mode: str  # the mode that held: "trace" after a fallback
    cache: str
    host: str
    library_version: str
    driver_version: str
    cupti_version: str
    start_unix_ns: int
    duration_ns: int  # on the wall clock
    passes: int
    pid: int
    rank: int | None
    wall_ns: int | None = None  # see Report.wall_ns
    busy_ns: int | None = None
