"""The capture's options as flags: those of C's table, and Nsight Compute's spellings."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._ffi import abi
from .._ffi.errors import refusal
from .._options import Option, as_flag, option_table
from ._output import complain

# Nsight Compute's names for our options.
_ALIASES = {
    "kernels": ("-k", "--kernel-name"),
    "kernel_name_base": ("--kernel-regex-base",),
    "launch_count": ("-c",),
    "launch_skip": ("-s",),
    "output": ("-o", "--export"),
}

# Nsight Compute's sections and sets, and our metrics for each. One stands for a mode instead.
_SOURCE = ""
_SECTIONS = {
    "ComputeWorkloadAnalysis": "overview",
    "LaunchStats": "duration_ns",
    "MemoryWorkloadAnalysis": "memory",
    "MemoryWorkloadAnalysis_Chart": "memory",
    "MemoryWorkloadAnalysis_Tables": "memory",
    "Occupancy": "occupancy",
    "SchedulerStats": "stalls",
    "SourceCounters": _SOURCE,
    "SpeedOfLight": "overview",
    "SpeedOfLight_RooflineChart": "roofline",
    "WarpStateStats": "stalls",
}
_SETS = {
    "basic": "overview,occupancy",
    "default": "overview,occupancy",
    "detailed": "overview,occupancy,memory,roofline",
    "full": "overview,occupancy,memory,roofline,stalls",
    "roofline": "roofline",
}


class _Choice(NamedTuple):
    """A flag of Nsight Compute's, of which only some values have a counterpart."""

    options: dict[str, dict[str, str]]  # for each of those values, what it sets
    otherwise: str


_CHOICES = {
    "--cache-control": _Choice(
        {"all": {"cache": "cold"}, "none": {"cache": "warm"}}, "Choose all or none."
    ),
    "--clock-control": _Choice({"none": {}}, "gpuprof never changes the clocks. Leave it out."),
    "--filter-mode": _Choice({"global": {}}, "Use --per-kernel-limit in place of --launch-count."),
    "--profile-from-start": _Choice(
        {"on": {}, "yes": {}}, "Select the part with --nvtx-include, or with gpuprof.profile()."
    ),
    "--replay-mode": _Choice(
        {"kernel": {"replay": "kernel"}}, "Use gpuprof.profile(replay='steps') in the script."
    ),
    "--target-processes": _Choice(
        {"application-only": {}},
        "Child processes are not followed. Leave it out, and put gpuprof run inside any launcher.",
    ),
}


def add_option_flags(parser: argparse.ArgumentParser) -> None:
    ours = parser.add_argument_group("options of the capture")
    for option in option_table().values():
        names = (option.flag, *_ALIASES.get(option.name, ()))
        ours.add_argument(*names, dest=option.name, help=_help(option), **_shape(option))

    theirs = parser.add_argument_group("flags of Nsight Compute")
    for flag, metavar, text in (
        ("--kernel-regex", "REGEX", "--kernels regex:REGEX"),
        (
            "--section",
            "SECTION",
            "the nearest of our metric sets; SourceCounters is --source-counts",
        ),
        ("--set", "SET", f"the nearest of our metric sets: {', '.join(_SETS)}"),
    ):
        theirs.add_argument(flag, action="append", default=[], metavar=metavar, help=text)
    for flag, choice in _CHOICES.items():
        theirs.add_argument(flag, dest=flag, metavar=f"{{{','.join(choice.options)}}}")
    theirs.add_argument("--import-source", metavar="{yes,no}", help="yes is --mode source")
    theirs.add_argument("--nvtx", action="store_true", help="accepted; NVTX is always on")
    theirs.add_argument(
        "-f", "--force-overwrite", action="store_true", help="accepted; files are always replaced"
    )


def options_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that the flags set."""
    options = {name: getattr(arguments, name) for name in option_table()}
    sections = _translate("--section", arguments.section, _SECTIONS)
    additions = {
        "kernels": [f"regex:{expression}" for expression in arguments.kernel_regex],
        "metrics": [
            *filter(None, sections),
            *_translate("--set", arguments.set, _SETS),
        ],
    }
    for name, values in additions.items():
        options[name] = [*(options[name] or ()), *values] or None
    for theirs, implied in _implied(arguments):
        for name, value in implied.items():
            if options[name] is not None:
                ours = option_table()[name].flag
                raise refusal(f"{theirs} sets {ours}, which is given too. Drop one of them.")
            options[name] = value
    if _SOURCE in sections:
        _ask_for_source("--section SourceCounters", options, source_counts=True)
    if _is_yes("--import-source", arguments.import_source):
        _ask_for_source("--import-source", options)
    return {name: value for name, value in options.items() if value is not None}


def _is_yes(flag: str, text: str | None) -> bool:
    answer = False if text is None else as_flag(text)
    if answer is None:
        raise refusal(f"{flag} takes yes or no, but got {text!r}.")
    return answer


def _ask_for_source(flag: str, options: dict[str, Any], **more: object) -> None:
    """Nsight Compute replays kernels to get metrics and lines at once. We get one or the other."""
    has_counters = set(options["metrics"] or ()) - {_SECTIONS["LaunchStats"]}
    if has_counters or (options["mode"] or "source").strip().lower() != "source":
        complain(
            f"{flag} is left out, since source lines take a run of their own. For them, run again "
            "without --metrics, --set, --mode and other sections."
        )
    else:
        options.update(more, mode="source")


def _implied(arguments: argparse.Namespace) -> Iterator[tuple[str, Mapping[str, object]]]:
    """Each flag of Nsight Compute's that stands for options of ours, and those options."""
    for flag, choice in _CHOICES.items():
        text = getattr(arguments, flag)
        if text is not None:
            options = choice.options.get(text.strip().lower())
            if options is None:
                raise refusal(f"{flag} {text} has no counterpart. {choice.otherwise}")
            yield flag, options


def _help(option: Option) -> str:
    default = f" (default: {option.default_value})" if option.default_value else ""
    return (option.help + default).replace("%", "%%")


def _shape(option: Option) -> dict[str, Any]:
    """Values stay text, so that C judges them and words the error."""
    if option.type == abi.GPUPROF_OPTION_FLAG:
        return {"action": "store_const", "const": True}
    metavars = {
        abi.GPUPROF_OPTION_NUMBER: "N",
        abi.GPUPROF_OPTION_CHOICE: f"{{{option.choices}}}",
        abi.GPUPROF_OPTION_LIST: "LIST",
        abi.GPUPROF_OPTION_PATTERNS: "PATTERN",
    }
    action = "append" if option.repeats else "store"
    text = "FILE" if option.name == "output" else "TEXT"
    return {"action": action, "metavar": metavars.get(option.type, text)}


def _translate(flag: str, names: list[str], table: dict[str, str]) -> list[str]:
    known = {name.lower(): metrics for name, metrics in table.items()}
    names = ",".join(names).replace(",", " ").split()
    for name in names:
        if name.lower() not in known:
            raise refusal(
                f"{flag} {name} has no counterpart. These have: {', '.join(table)}. "
                "Any of its counters can be named with --metrics."
            )
    return [known[name.lower()] for name in names]
