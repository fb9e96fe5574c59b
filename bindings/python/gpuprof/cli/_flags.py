"""The capture's options as flags: those of C's table, and Nsight Compute's spellings."""

from __future__ import annotations

import argparse
import os
from typing import Any

from .._ffi import abi
from .._ffi.errors import refusal
from .._options import Option, normalized, option_table
from ._ncu_arguments import add_flags, asks_for_page, check_flags, given, print_notes, refuse
from ._ncu_sections import SECTIONS, TRACE, chosen
from ._ncu_table import CAPTURE_FLAGS, MODES
from ._output import complain

_Options = dict[str, Any]
_ONLY_TRACES = "Without metrics, gpuprof only traces. For ncu's default, add --set basic."
_WHAT_MODES_GIVE = {"source": "source lines", "sampled": "sampled counters"}


def add_option_flags(parser: argparse.ArgumentParser) -> None:
    aliases = {flag.option: sorted(flag.names, key=len) for flag in CAPTURE_FLAGS}
    ours = parser.add_argument_group("options of the capture")
    for option in option_table().values():
        add_option_flag(ours, option, *aliases.get(option.name, ()))
    theirs = parser.add_argument_group(
        "flags of Nsight Compute", "Its other flags are known too: see docs/from-ncu.md."
    )
    add_flags(theirs, CAPTURE_FLAGS)


def add_option_flag(parser: argparse._ActionsContainer, option: Option, *aliases: str) -> None:
    names = dict.fromkeys((option.flag, *aliases))
    parser.add_argument(*names, dest=option.name, help=_help(option), **_shape(option))


def _help(option: Option) -> str:
    default = f" (default: {option.default_value})" if option.default_value else ""
    return (option.help + default).replace("%", "%%")


def _shape(option: Option) -> dict[str, Any]:
    """Values stay text, so that C judges them and words the error."""
    if option.type == abi.GPUPROF_OPTION_FLAG and option.default_value != "on":
        return {"action": "store_const", "const": True}
    metavars = {
        abi.GPUPROF_OPTION_FLAG: "{on,off}",  # one that is on by default needs a way to say off
        abi.GPUPROF_OPTION_NUMBER: "N",
        abi.GPUPROF_OPTION_CHOICE: f"{{{option.choices}}}",
        abi.GPUPROF_OPTION_LIST: "LIST",
        abi.GPUPROF_OPTION_PATTERNS: "PATTERN",
    }
    action = "append" if option.repeats else "store"
    text = "FILE" if option.name == "output" else "TEXT"
    return {"action": action, "metavar": metavars.get(option.type, text)}


def options_of(arguments: argparse.Namespace) -> _Options:
    """The options that the flags set. It prints the notes of flags that are not used."""
    notes = check_flags(arguments)
    options = {name: getattr(arguments, name) for name in option_table()}
    if options["mode"] in MODES:
        refuse(f"--mode {options['mode']}", MODES[options["mode"]])
        options["mode"] = None
    for flag, effect in given(arguments):
        if effect.kind == "command":
            raise refusal(f"{flag} takes the place of a capture. Give it to gpuprof run alone.")
        for name, value in effect.options.items():
            _set(flag, options, name, value)
    _extend(options, "kernels", [f"regex:{each}" for each in arguments.kernel_regex])
    _apply_filter_mode(arguments.filter_mode, options)
    _apply_sections(arguments, options)
    notes += _apply_sampling_interval(arguments.pm_sampling_interval, options)
    has_metrics = options["metrics"] or options["mode"] or "GPUPROF_METRICS" in os.environ
    if asks_for_page(arguments) and arguments.page != "session" and not has_metrics:
        notes.append(_ONLY_TRACES)
    print_notes(notes, arguments)
    return {name: value for name, value in options.items() if value is not None}


def _set(flag: str, options: _Options, name: str, value: object) -> None:
    if options[name] is not None:
        ours = option_table()[name].flag
        raise refusal(f"{flag.split()[0]} sets {ours}, which is given too. Drop one of them.")
    options[name] = value


def _mode(options: _Options) -> str:
    return str(options["mode"] or "").strip().lower()


def _extend(options: _Options, name: str, values: list[str]) -> None:
    options[name] = [*(options[name] or ()), *values] or None


def _apply_filter_mode(mode: str | None, options: _Options) -> None:
    """ncu can count skips and launches apart for each GPU, or for each kernel and shape."""
    skips, counts = (
        normalized(name, options[name]) not in ("", "0") for name in ("launch_skip", "launch_count")
    )
    if mode == "per-launch-config" and skips:
        raise refusal(
            "--filter-mode per-launch-config cannot skip launches of each shape. Leave out "
            "--launch-skip and raise --launch-count, or skip with --launch-skip-before-match."
        )
    if mode == "per-launch-config" and counts:
        _set("--filter-mode", options, "per_kernel_limit", options["launch_count"])
        options["launch_count"] = None
    if mode == "per-gpu" and (skips or counts):
        devices = options["devices"] or [os.environ.get("CUDA_VISIBLE_DEVICES", "")]
        if len(",".join(devices).replace(",", " ").split()) != 1:
            raise refusal(
                "--filter-mode per-gpu needs one GPU, since launches are counted over all of them. "
                "Name one with --devices."
            )


def _apply_sections(arguments: argparse.Namespace, options: _Options) -> None:
    page = asks_for_page(arguments)
    names = chosen(arguments.section, arguments.set)
    exact = [SECTIONS[name].metrics for name in names if not SECTIONS[name].mode]
    _extend(options, "metrics", list(dict.fromkeys(filter(None, exact))))
    if lacking := [name for name in names if not (SECTIONS[name].metrics or SECTIONS[name].mode)]:
        complain(
            f"Left out, having no counterpart: {', '.join(lacking)}. --metrics takes counters."
        )

    if "SourceCounters" in names and _ask_for_mode("--section SourceCounters", "source", options):
        options["source_counts"] = True
    if "PmSampling" in names and _ask_for_mode("--section PmSampling", "sampled", options):
        _extend(options, "metrics", [SECTIONS["PmSampling"].metrics])
    if arguments.import_source:
        _ask_for_mode("--import-source", "source", options)
    if getattr(arguments, "page", None) == "source":
        _ask_for_mode("--page source", "source", options)

    # A script that reads a page looks for ncu's own counters, which take further passes.
    is_exact = _mode(options) in ("", "exact") and not options["sample_interval"]
    if page and is_exact and normalized("replay", options["replay"]) != "never":
        for name in chosen(arguments.section, arguments.set, for_page=True):
            _extend(options, "metrics", SECTIONS[name].counters)
        if names and TRACE not in (options["metrics"] or ()):
            _extend(options, "metrics", [TRACE])  # by which figures_of() knows to show sections


def _ask_for_mode(flag: str, mode: str, options: _Options) -> bool:
    """Nsight Compute replays kernels to get everything at once. A capture of ours has one mode."""
    current = _mode(options)
    has_counters = set(options["metrics"] or ()) - {TRACE}
    if current == mode or (current == "" and not has_counters):
        options["mode"] = mode
        return True
    complain(
        f"{flag} is left out, since {_WHAT_MODES_GIVE[mode]} take a run of their own. For them, "
        "run again without --metrics, --set, --mode and other sections."
    )
    return False


def _apply_sampling_interval(text: str | None, options: _Options) -> list[str]:
    """Gives the note, if there is no use for the interval."""
    if text is None or text in ("0", "auto"):
        return []
    if not (text.isascii() and text.isdigit()):
        raise refusal(f"--pm-sampling-interval takes nanoseconds, but got {text!r}.")
    if _mode(options) != "sampled":
        return ["--pm-sampling-interval: not used, since no counters are sampled."]
    _set("--pm-sampling-interval", options, "sample_interval", f"{text}ns")
    return []
