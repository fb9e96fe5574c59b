"""Python spells numbers, kernels and words as the library does."""

import io
import os
import re
import sys
import time
from html import unescape
from pathlib import Path

import cuda_driver as cuda
import pytest
from generated import kernel, report, save

import gpuprof
from gpuprof._job.collectives import is_waiting_range
from gpuprof._options import as_flag
from gpuprof._render.text import unit_symbols

LONG = "float const*, float const*, float*"


def cells_of(page):
    return {unescape(text) for text in re.findall(r">([^<>]+)<", page)}


@pytest.mark.parametrize(
    ("metric", "value", "text"),
    [
        ("l2_hit_rate", 81.26, "81%"),
        ("l2_hit_rate", 0.26, "0.3%"),
        ("arithmetic_intensity", 0.05, "0.05"),
        ("duration_ns", 7.2e12, "7200 s"),
        ("dram_read_bytes", 1.07e9, "1.07 GB"),
    ],
)
def test_a_quantity_is_the_same_everywhere(metric, value, text):
    made = report(kernel("k", **{metric: value}))
    cell = rf" {re.escape(text)}( |$)"
    assert re.search(cell, str(made), re.MULTILINE)
    assert text in cells_of(made.to_html())
    assert re.search(f"{metric} +{cell}", str(gpuprof.compare(made, made)))


def test_so_is_a_missing_value():
    made = report(kernel("k", dram_read_bytes=None))
    assert "\N{EN DASH}" in str(made).split()
    assert "\N{EN DASH}" in cells_of(made.to_html())


def test_a_limit_takes_every_symbol_that_is_shown():
    assert unit_symbols("ns") == ("ns", "µs", "ms", "s")
    assert unit_symbols("byte/s") == ("B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s")
    assert unit_symbols("inst") == ("", "k", "M", "G", "T", "P")
    assert unit_symbols("%") == ("%",)


@pytest.mark.parametrize(
    "labels",
    [
        {
            "<128, 4>(float*)": "scale<128, 4>",
            "<128, 8>(float*)": "scale<128, 8>",
            "<at::(anonymous namespace)::Masked<float>>(int)": "scale<Masked>",
        },
        {f"(Half, {LONG})": "scale(Half)", f"(Double, {LONG})": "scale(Double)"},
        {f"<fast::Op, {LONG}>()": "scale<fast>", f"<slow::Op, {LONG}>()": "scale<slow>"},
    ],
    ids=["templates", "overloads", "namespaces"],
)
def test_a_kernel_has_one_label_everywhere(tmp_path, labels):
    kernels = [kernel("scale", arguments=arguments) for arguments in labels]
    made, expected = report(*kernels), set(labels.values())
    assert [label for label in expected if f" {label} " not in str(made)] == []
    assert expected <= cells_of(made.to_html())
    assert {
        row.name for row in gpuprof.compare(made, made, scope="kernels").differences
    } == expected

    # Each rank has only one of the namesakes.
    for rank, each in enumerate(kernels):
        save(tmp_path / f"{rank}.json", each, rank=rank)
    assert {row.name for row in gpuprof.merge(tmp_path).kernels} == expected


@pytest.mark.parametrize(
    "name",
    [
        "all_reduce",
        "ncclAllReduce",
        "grad.allgather",
        "moe_all_to_all",
        "all2all",
        "cross_device_reduce",
        "gloo:broadcast",
        "NCCL@ncclSend",
        "MPI_Barrier",
    ],
)
def test_ranks_wait_in_a_range_that_is_named_as_a_collective(name):
    assert is_waiting_range(name)


@pytest.mark.parametrize("name", ["small_reduce", "small_gather", "all_gather_copy_out", "step"])
def test_they_do_not_in_one_that_only_looks_so(name):
    assert not is_waiting_range(name)


def test_a_flag_has_the_librarys_words():
    assert {as_flag(word) for word in (False, 0, " No", "FALSE", "off,")} == {False}
    assert {as_flag(word) for word in (True, 1.0, "yes ")} == {True}
    assert {as_flag(word) for word in (None, "", " , ", "all")} == {None}


@pytest.mark.parametrize(
    ("name", "value"), [("launch_skip", "00"), ("kernel_name_base", "Function")]
)
def test_a_default_that_is_spelt_out_is_no_other_condition(name, value):
    assert gpuprof.compare(report(kernel("k")), report(kernel("k"), settings=[(name, value)]))


@pytest.mark.parametrize(
    "detail",
    [
        {"quality": "estimated"},
        {"quality": "inflated", "incomplete": True, "reason": "lost"},
        {"quality": "exact", "reason": "overlap"},
    ],
    ids=["estimated", "incomplete", "in doubt"],
)
@pytest.mark.parametrize("bound", ["l2", "small_grid"])
def test_the_page_has_the_tables_marks_and_bounds(detail, bound):
    verdict = {"bound": bound, "faults": ["bank_conflicts"], "roof_percent": 3.14}
    made = report(kernel("k", details={"duration_ns": detail}, verdict=verdict))
    row = next(line for line in str(made).splitlines() if line.startswith(" 1 k "))
    bound_name, fault = re.split("  +", row)[1].split(", ")
    duration = re.search(r"~?100 µs\S*", row)[0]
    assert {bound_name, fault, duration, "3%"} <= cells_of(made.to_html())


@pytest.mark.counters
def test_the_bars_thread_is_named_as_the_librarys_own(gpu):
    def scenario():
        def names():
            tasks = Path("/proc/self/task")
            return {(tasks / each / "comm").read_text() for each in os.listdir(tasks)}

        sys.stderr = io.StringIO()
        with gpuprof.profile(mode="sampled", metrics="dram_read_bytes"):
            cuda.launch("k")
            without_bar = names()
        with gpuprof.profile(progress=True):
            while not sys.stderr.getvalue():
                time.sleep(0.01)
            return names() - without_bar

    assert gpu.run(scenario, timeout=20) == set()
