"""The reports that each release saved still open, with all that is in them."""

import collections
import dataclasses
import json
from pathlib import Path

import pytest

import gpuprof

HERE = Path(__file__).parent
FILES = {
    str(path.relative_to(HERE)): json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(HERE.glob("*/reports/*.json"))
}
REPORTS = [name for name, saved in FILES.items() if "gpuprof" in saved]
JOBS = [name for name in FILES if name not in REPORTS]

# Python gives these only through the rows that refer to them, or through groups and listings.
INDIRECT = "frames", "origins", "source_lines", "instructions"
NOT_AS_ROWS = "counters", "launch_totals", "transfer_sums", "source_texts"

KINDS = {
    "1.0": {
        "modes": {"trace", "exact", "sampled"},
        "phases": {"M", "X", "b", "e", "C"},
        "events": {"kernel", "transfer", "range", "track"},
    },
    "1.1": {
        "modes": {"trace", "exact", "sampled", "source"},
        "phases": {"M", "X", "b", "e", "C"},
        "events": {"kernel", "transfer", "range", "track", "call", "issue", "gpu_range"},
    },
}

EXACT = {
    "quality": "exact",
    "reason": None,
    "incomplete": False,
    "error_bound": None,
    "spread": None,
}


def check_holds(found, saved, where="the file"):
    """A later release may add keys, and nothing else."""
    if dataclasses.is_dataclass(found):
        found = vars(found)
    if isinstance(saved, dict):
        for key, value in saved.items():
            assert key in found, f"{where} has lost {key}"
            check_holds(found[key], value, f"{where}, {key}")
    elif isinstance(saved, list):
        assert len(found) == len(saved), where
        for index, (row, saved_row) in enumerate(zip(found, saved)):
            check_holds(row, saved_row, f"{where}, {index}")
    elif saved and where.endswith(("error_bound", "spread")):
        assert found == pytest.approx(saved, rel=1e-7), where  # held in single precision
    else:
        assert found == saved, where


def without(members, *keys):
    return {key: value for key, value in members.items() if key not in keys}


def with_all_details(row):
    """The file leaves out those that say nothing."""
    details = {
        name: {**EXACT, "value": value, **row.get("details", {}).get(name, {})}
        for name, value in row["metrics"].items()
    }
    return {**row, "details": details}


def summary_of(name):
    """A report without advice gets that of the release that opens it."""
    return {key: rows for key, rows in FILES[name]["gpuprof"].items() if rows or key != "advice"}


def stack_from(name, row):
    if row is None:
        return []
    frame = FILES[name]["gpuprof"]["frames"][row]
    place = frame.get("file"), frame.get("line"), frame.get("function")
    return [place, *stack_from(name, frame["caller"])]


def with_references(name, row):
    """As Python has it: with the origin and the frames themselves, and the stalls in a dict."""
    found = without(row, "origin_row", "kernel_row", "location", "op", "module", "shapes")
    if "kernel_row" in row:
        found["kernel"] = row["kernel_row"]
    if "origin_row" in row:
        origin = FILES[name]["gpuprof"]["origins"][row["origin_row"]]
        found["origin"] = {**origin, "stack": stack_from(name, origin["stack"])}
    if "chain" in row:
        found["chain"] = stack_from(name, row["chain"])
    if stalls := [key for key in row if key.startswith("stall_")]:
        found = without(found, *stalls)
        found["stalls"] = {key.removeprefix("stall_"): row[key] for key in stalls}
    return found


def events(name, category):
    return [event for event in FILES[name]["traceEvents"] if event.get("cat") == category]


def having(table):
    return [name for name in REPORTS if FILES[name]["gpuprof"].get(table)]


def start_ns(event):
    return round(event["ts"] * 1000)


@pytest.mark.parametrize("name", REPORTS)
def test_saving_it_again_loses_nothing(name, tmp_path):
    gpuprof.load(HERE / name).save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text(encoding="utf-8"))
    check_holds(again, {**FILES[name], "gpuprof": summary_of(name)})


@pytest.mark.parametrize("name", REPORTS)
def test_the_api_gives_its_summary(name):
    report = gpuprof.load(HERE / name)
    saved = without(summary_of(name), "format", *INDIRECT, *NOT_AS_ROWS)
    saved["capture"] = {**saved["capture"], "start_unix_ns": int(saved["capture"]["start_unix_ns"])}
    saved["totals"] = with_all_details(saved["totals"])
    for table in "kernels", "ranges":
        saved[table] = list(map(with_all_details, saved[table]))
    for table in saved.keys() & {"idle", "advice"}:
        saved[table] = [with_references(name, row) for row in saved[table]]
    if "analysis" in saved:
        saved["analysis"] = next(iter(saved["analysis"]), None)

    found = {key: getattr(report, key) for key in saved}
    found["totals"] = {"metrics": report.totals, "details": report.total_details}
    found["settings"] = [
        {"name": option, "value": value}
        for option, values in report.settings.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    check_holds(found, saved)


@pytest.mark.parametrize("name", REPORTS)
def test_the_api_gives_its_events(name):
    def row(event):
        members = with_references(name, without(event["args"], "order", "range_row"))
        return {"range": "", "start_ns": start_ns(event), **members}

    report = gpuprof.load(HERE / name)
    kernels = FILES[name]["gpuprof"]["kernels"]
    launches = [
        {"name": kernels[e["args"]["kernel_row"]]["name"], "graph": 0, **row(e)}
        for e in events(name, "kernel")
    ]
    check_holds(report.launches, list(map(with_all_details, launches)))
    check_holds(report.transfers, list(map(row, events(name, "transfer"))))
    check_holds(report.calls, list(map(row, events(name, "call"))))
    points = [
        (index, *point) for index, track in enumerate(report.tracks) for point in track.points
    ]
    assert points == [
        (event["track_row"], start_ns(event), next(iter(event["args"].values()), None))
        for event in events(name, "track")
    ]


@pytest.mark.parametrize("name", having("source_lines"))
def test_the_api_gives_its_source_lines(name):
    report = gpuprof.load(HERE / name)
    lines = [line for kernel in report.kernels for line in kernel.source]
    saved = [with_references(name, row) for row in FILES[name]["gpuprof"]["source_lines"]]
    assert [line.pop("kernel") for line in saved] == [
        index for index, kernel in enumerate(report.kernels) for _ in kernel.source
    ]
    for row in FILES[name]["gpuprof"]["instructions"]:
        instruction = with_references(name, without(row, "line_row"))
        saved[row["line_row"]].setdefault("instructions", []).append(instruction)
    for line in saved:
        if "waits_for_line" in line:
            place = line.pop("waits_for_file"), line.pop("waits_for_line")
            line["waits_for"] = gpuprof.Frame(*place, None)
    check_holds(lines, saved)


@pytest.mark.parametrize("name", having("launch_totals"))
def test_its_launch_totals_give_groups(name):
    saved = FILES[name]["gpuprof"]
    launches = collections.Counter()
    for row in saved["launch_totals"]:
        launches[saved["origins"][row["origin_row"]]["location"]] += row["launches"]
    groups = gpuprof.load(HERE / name).group("line")
    assert {group.key: group.launches for group in groups} == launches


@pytest.mark.parametrize("name", JOBS)
def test_a_merged_job_opens(name):
    saved = without(FILES[name]["gpuprof_job"], "format")
    saved["start_unix_ns"] = int(saved["start_unix_ns"])
    check_holds(gpuprof.load_job(HERE / name), saved)


@pytest.mark.parametrize("release", KINDS)
def test_the_samples_have_something_of_every_kind(release):
    files = [FILES[name] for name in REPORTS if name.startswith(f"{release}/")]
    summaries = [file["gpuprof"] for file in files]
    assert [key for key in summaries[-1] if not any(each.get(key) for each in summaries)] == []
    assert KINDS[release] == {
        "modes": {summary["capture"]["mode"] for summary in summaries},
        "phases": {event["ph"] for file in files for event in file["traceEvents"]},
        "events": {event.get("cat") for file in files for event in file["traceEvents"]} - {None},
    }
    assert any(name.startswith(f"{release}/") for name in JOBS)


def test_every_table_of_today_has_a_sample(tmp_path):
    gpuprof.load(HERE / REPORTS[0]).save(tmp_path / "today.json")
    tables = json.loads((tmp_path / "today.json").read_text(encoding="utf-8"))["gpuprof"]
    assert [table for table in tables if not having(table)] == []
