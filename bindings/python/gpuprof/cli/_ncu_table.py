"""Every flag of Nsight Compute's command line, and what it does here. docs/from-ncu.md agrees."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Effect(NamedTuple):
    """What a flag does. A "command" runs in place of a program."""

    kind: Literal["honoured", "command", "noted", "refused"]
    text: str = ""  # the reason of a note or a refusal
    options: Mapping[str, str] = {}  # those that it sets


HONOURED = Effect("honoured")
COMMAND = Effect("command")
YES_NO = "{yes,no}"


class Flag(NamedTuple):
    spellings: str  # the first is the name
    takes: str = ""  # what --help calls its value; empty if it has none, or if `values` lists them
    effect: Effect = HONOURED
    values: Mapping[object, Effect] = {}  # by word, or for YES_NO by True and False
    help: str = ""  # --help leaves out a flag that has none
    option: str = ""  # the option of the capture that it is a name for
    repeats: bool = False
    default: object = None
    former: str = ""  # the spellings of older versions

    @property
    def name(self) -> str:
        return self.spellings.split()[0]

    @property
    def names(self) -> list[str]:
        return f"{self.spellings} {self.former}".split()

    @property
    def dest(self) -> str:
        return self.name[2:].replace("-", "_")


def _sets(**options: str) -> Effect:
    return Effect("honoured", options=options)


def _note(reason: str) -> Effect:
    return Effect("noted", reason)


def _refuse(reason: str) -> Effect:
    return Effect("refused", reason)


def _each(words: str, effect: Effect = HONOURED) -> dict[object, Effect]:
    return dict.fromkeys(words.split(), effect)


_IN_PROCESS = _note("gpuprof measures from inside the program's own process.")
_RUNS_ONCE = _note("the program runs only once.")
_NO_RULES = _note("gpuprof's table always has its own verdicts, and no other rules.")
_STACKS = _note("each launch's stack is noted anyway, unless --origins is off.")
_SOURCE_FILES = _note("source mode finds the files and the code by itself.")
_SAMPLER = _note("gpuprof sets up its samplers itself; only --sample-interval changes that.")
_NO_SECTION_FILES = _note("gpuprof reads no section files.")
_NO_PEERS = _note("each process is measured by itself.")
_ONE_VALUE = _note("a metric has one value for each launch.")
_CLOCKS = _refuse("gpuprof never changes the clocks. Leave it out, or lock them with nvidia-smi.")
_STACK_FILTER = _refuse("Stacks cannot select launches. Use --nvtx-include or --kernel-name.")
_LOCKSTEP = _refuse(
    "Processes are not replayed together. Leave it out: collective kernels then get no counters."
)
_MPS = _refuse("gpuprof does not profile several MPS clients as one. Profile each by itself.")
_RENAMES = _refuse("Kernels keep their names. Leave it out, and filter by the names as they are.")
_RANGE_REPLAY = _refuse(
    "Counters are read for each kernel, not for a range of overlapping ones. Leave it out, and "
    "read the totals of ranges with gpuprof report --by range."
)

# The values of ncu's --mode. All others are those of our option of the same name.
MODES = {
    "launch-and-attach": HONOURED,
    **_each(
        "launch attach",
        _refuse("ncu's user interface cannot connect. Leave it out, or see gpuprof attach."),
    ),
}

# Rows without an effect of their own are read by name in _flags.py and run.py.
CAPTURE_FLAGS = (
    Flag("--mode", option="mode"),
    Flag("--export -o", option="output"),
    Flag("--devices", option="devices"),
    Flag("--metrics", option="metrics"),
    Flag("--kernel-id", option="kernel_id"),
    Flag("--kernel-name -k", option="kernels"),
    Flag("--kernel-name-base", option="kernel_name_base", former="--kernel-regex-base"),
    Flag("--launch-count -c", option="launch_count"),
    Flag("--launch-skip -s", option="launch_skip"),
    Flag("--launch-skip-before-match", option="launch_skip_before_match"),
    Flag("--nvtx-include", option="nvtx_include"),
    Flag("--nvtx-exclude", option="nvtx_exclude"),
    Flag("--nvtx-push-pop-scope", option="range_scope"),
    Flag("--profile-from-start", option="profile_from_start"),
    Flag("--kernel-regex", "REGEX", help="--kernels regex:REGEX", repeats=True),
    Flag("--section", "SECTION", help="our nearest metrics; see --list-sections", repeats=True),
    Flag("--set", "SET", help="our nearest metrics; see --list-sets", repeats=True),
    Flag("--import-source", YES_NO, help="yes is --mode source"),
    Flag("--nvtx", help="NVTX is always on; this adds the ranges to --csv"),
    Flag("--force-overwrite -f", help="files are always replaced"),
    Flag("--disable-extra-suffixes"),
    Flag("--null-stdin", help="give the program /dev/null for its input"),
    Flag("--kill", YES_NO, help="end the program when the capture is complete", default=False),
    Flag(
        "--target-processes",
        values=_each("application-only all"),
        help="all follows child processes",
        default="application-only",
    ),
    Flag(
        "--target-processes-filter",
        "NAMES",
        _refuse(
            "Each process that uses a GPU gets a report. Leave it out, or choose with --ranks."
        ),
    ),
    Flag(
        "--cache-control",
        values={"all": _sets(cache="cold"), "none": _sets(cache="warm")},
        help="--cache cold or warm",
    ),
    Flag(
        "--clock-control",
        values={"none": HONOURED, **_each("base boost force-boost reset", _CLOCKS)},
    ),
    Flag("--pipeline-boost-state", values={"dynamic": HONOURED, "stable": _CLOCKS}),
    Flag(
        "--filter-mode",
        values=_each("global per-gpu per-launch-config"),
        help="what --launch-count counts in",
    ),
    Flag(
        "--replay-mode",
        values={
            "kernel": _sets(replay="kernel"),
            "application": _note(
                "the program runs once, and further passes come from replaying each kernel, or "
                "with --replay steps from the program's steps."
            ),
            **_each("range app-range", _RANGE_REPLAY),
        },
    ),
    Flag(
        "--graph-profiling",
        values={
            "node": HONOURED,
            "graph": _refuse("A graph's kernels are measured one by one. Leave it out."),
        },
    ),
    Flag("--pm-sampling-interval", "NS"),
    Flag("--config-file", YES_NO, help="read flags from config.ncu-cfg"),
    Flag("--config-file-path", "FILE", help="read flags from this file"),
    Flag("--mps", values={"none": HONOURED, **_each("client primary-client control", _MPS)}),
    Flag("--communicator", values={"none": HONOURED, **_each("tcp shmem", _LOCKSTEP)}),
    Flag("--rename-kernels-export", YES_NO, values={False: HONOURED, True: _RENAMES}),
    # Accepted with a note.
    Flag("--port -p", "N", _IN_PROCESS),
    Flag("--hostname", "HOST", _IN_PROCESS),
    Flag("--max-connections", "N", _IN_PROCESS),
    Flag("--injection-path-32", "PATH", _IN_PROCESS),
    Flag("--injection-path-64", "PATH", _IN_PROCESS),
    Flag("--support-32bit", "", _IN_PROCESS),
    Flag("--forward-signals", "", _note("signals reach the program anyway.")),
    Flag("--check-exit-code", YES_NO, _note("the exit status is always the program's.")),
    Flag(
        "--disable-profiler-start-stop",
        effect=_note("cudaProfilerStart and Stop count only with --profile-from-start off."),
    ),
    Flag("--app-replay-buffer", values=_each("file memory", _RUNS_ONCE)),
    Flag("--app-replay-match", values=_each("name grid all", _RUNS_ONCE)),
    Flag("--app-replay-mode", values=_each("strict balanced relaxed", _RUNS_ONCE)),
    Flag("--range-replay-options", "LIST", _note("no range is replayed.")),
    Flag("--call-stack", "", _STACKS),
    Flag("--call-stack-type", values=_each("native python", _STACKS)),
    Flag("--apply-rules", YES_NO, _NO_RULES),
    Flag("--rule", "RULE", _NO_RULES),
    Flag("--section-folder", "FOLDER", _NO_SECTION_FILES),
    Flag("--section-folder-recursive", "FOLDER", _NO_SECTION_FILES),
    Flag("--section-folder-restore", "", _NO_SECTION_FILES),
    Flag("--import-sass", YES_NO, _SOURCE_FILES),
    Flag("--source-folders", "FOLDERS", _SOURCE_FILES),
    Flag("--rename-kernels", YES_NO, _note("kernels keep their full names.")),
    Flag("--pm-sampling-buffer-size", "N", _SAMPLER),
    Flag("--pm-sampling-max-passes", "N", _SAMPLER),
    Flag("--warp-samples-per-interval", "N", _SAMPLER),
    Flag("--disable-pm-warp-sampling", "", _SAMPLER),
    Flag("--warp-sampling-interval", "N", _SAMPLER, former="--sampling-interval"),
    Flag("--warp-sampling-max-passes", "N", _SAMPLER, former="--sampling-max-passes"),
    Flag("--warp-sampling-buffer-size", "N", _SAMPLER, former="--sampling-buffer-size"),
    Flag("--mps-num-clients", "N", _NO_PEERS),
    Flag("--mps-timeout", "N", _NO_PEERS),
    Flag("--communicator-tcp-hostname", "HOST", _NO_PEERS),
    Flag("--communicator-tcp-port", "N", _NO_PEERS),
    Flag("--communicator-tcp-num-peers", "N", _NO_PEERS, former="--communicator-num-peers"),
    Flag("--communicator-shmem-num-peers", "N", _NO_PEERS),
    Flag("--lockstep-nvtx-include", "RANGE", _NO_PEERS),
    Flag("--lockstep-nvtx-exclude", "RANGE", _NO_PEERS),
    Flag("--metric-distribution-groups", "N", _NO_PEERS),
    # Refused.
    Flag("--lockstep-kernel-launch", "", _LOCKSTEP),
    Flag("--native-include", "FRAMES", _STACK_FILTER),
    Flag("--native-exclude", "FRAMES", _STACK_FILTER),
    Flag("--python-include", "FRAMES", _STACK_FILTER),
    Flag("--python-exclude", "FRAMES", _STACK_FILTER),
    Flag("--rename-kernels-path", "FILE", _RENAMES),
    Flag("--preload-library", "FILE", _refuse("Put the library in LD_PRELOAD instead.")),
    Flag(
        "--range-filter",
        "FILTER",
        _refuse("Ranges are not selected by number. Use --launch-skip with --launch-count."),
    ),
    Flag("--list-rules", "", _refuse("gpuprof has verdicts instead: see docs/verdicts.md.")),
    Flag("--list-chips", "", _refuse("Try a chip by its name: gpuprof metrics --chip GH100.")),
    # Those that _ncu_commands.py carries out.
    Flag("--version -v", "", COMMAND),
    Flag("--import -i", "FILE", COMMAND, help="print a saved report"),
    Flag("--list-sets", "", COMMAND, help="list what each --set measures"),
    Flag("--list-sections", "", COMMAND, help="list what each --section measures"),
    Flag("--list-metrics", "", COMMAND, help="list what this command line would measure"),
    Flag("--query-metrics", "", COMMAND, help="gpuprof metrics --all"),
    Flag("--query-metrics-mode", values=_each("base suffix all", COMMAND)),
    Flag(
        "--query-metrics-collection",
        values={
            "profiling": COMMAND,
            **_each(
                "device groups launch numa nvlink occupancy pmsampling source stats warpsampling",
                _refuse("There is one list of metrics. Search it with gpuprof metrics WORD."),
            ),
        },
    ),
    Flag("--chips", "CHIPS", help="the chips for --query-metrics"),
)

# Each of these asks for one of ncu's pages in place of our table.
PAGE_FLAGS = (
    Flag("--csv", help="print a page as CSV, with ncu's columns"),
    Flag("--page", values=_each("details raw source session"), help="which page to print"),
    Flag(
        "--print-summary",
        values=_each("none per-kernel per-gpu per-nvtx"),
        help="the least, most and mean of like launches",
        former="--summary",
    ),
    Flag(
        "--print-units",
        values=_each("auto base"),
        help="scale the units, or not",
        former="--units",
    ),
    Flag("--print-fp", help="print whole numbers with decimals too", former="--fp"),
    Flag(
        "--print-kernel-base",
        values=_each("demangled function mangled"),
        help="which of a kernel's names to print",
        former="--kernel-base",
    ),
    Flag(
        "--print-metric-name",
        values=_each("label name label-name"),
        help="how the details page names a metric",
    ),
    Flag(
        "--print-nvtx-rename",
        values=_each("none kernel"),
        help="put the innermost range before a kernel's name",
    ),
    Flag("--print-details", values=_each("header body all")),
    Flag("--details-all"),
    Flag(
        "--print-source",
        values={
            **_each("sass cuda cuda,sass sass,cuda"),
            "ptx": _note("gpuprof has no PTX, and prints the source with its SASS."),
        },
    ),
    Flag(
        "--print-metric-instances",
        values={"none": HONOURED, **_each("values details", _ONE_VALUE)},
    ),
)

PRINTING_FLAGS = (
    Flag("--quiet -q", help="print only warnings and errors", default=False),
    Flag("--log-file", "FILE", help="print to this file, or to stdout or stderr"),
    *PAGE_FLAGS,
    Flag("--print-metric-attribution", "", _ONE_VALUE),
    Flag("--print-rule-details", "", _NO_RULES),
    Flag("--resolve-source-file", "FILES", _SOURCE_FILES),
    Flag("--verbose", "", _note("findings are always printed in full.")),
    Flag("--open-in-ui", "", _note("for a page to open, save with -o and use report --html.")),
)

FLAGS = (Flag("--help -h"), *CAPTURE_FLAGS, *PRINTING_FLAGS)
