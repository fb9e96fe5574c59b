"""The calls that block, and the owners of the time in which the GPU ran nothing."""

import ctypes
import threading
import time

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

SLOW = 1_000_000  # blocks, which take 10 ms on the stand-in
BYTES = 40_000_000


def check_adds_up(report):
    for each in report.device_times:
        rows = [row for row in report.idle if row.device == each.device]
        assert each.busy_ns + sum(row.duration_ns for row in rows) == report.wall_ns


def load():
    time.sleep(0.1)


def upload(memory, source):
    cuda.call("cuMemcpyHtoDAsync_v2", memory.address, source, memory.size, None)


def compute():
    cuda.launch("compute", SLOW)
    cuda.launch("other", SLOW)


def train(steps=3, **options):
    c.hide_driver()
    memory, batch = cuda.Memory(BYTES), ctypes.create_string_buffer(BYTES)
    compute()
    cuda.synchronize()
    with gpuprof.profile(**options) as p:
        for _ in range(steps):
            load()
            upload(memory, batch)
            compute()
            memory.read()
    return p.report


def by_function(report):
    return {(row.kind, row.origin.function): row for row in reversed(report.idle)}


@pytest.mark.stand_in
@pytest.mark.parametrize(
    "options", [{}, {"kernels": "compute"}, {"max_launches": 0}, {"per_kernel_limit": 1}], ids=str
)
def test_a_loader_a_pageable_copy_and_a_read_are_named_under_any_filter(gpu, options):
    def scenario():
        return train(**options)

    report = gpu.run(scenario)
    rows = by_function(report)
    check_adds_up(report)
    assert report.busy_ns == pytest.approx(6 * cuda.sim_duration("other", SLOW), rel=0.001)
    assert rows["host", "load"].duration_ns > 0.25e9
    assert rows["copy", "upload"].count == 3
    assert "120 MB of pageable memory" in rows["copy", "upload"].message
    assert rows["sync", "train"].count == 6
    assert "idle_gaps" in [hint.kind for hint in report.hints]


@pytest.mark.stand_in
def test_a_window_has_its_own_time_copies_and_calls(gpu):
    def scenario():
        return train(4, launch_skip=2, launch_count=2)

    report = gpu.run(scenario)
    check_adds_up(report)
    assert report.busy_ns == pytest.approx(report.totals["duration_ns"], rel=0.001)
    assert [row.bytes for row in report.transfers] == [4, BYTES]
    assert [row.kind for row in report.calls].count("copy") == 1
    assert by_function(report)["host", "load"].count == 1


def test_calls_that_block_are_listed_with_their_lines(gpu):
    def scenario():
        c.hide_driver()
        pinned = cuda.pinned_number()
        with gpuprof.profile() as p, gpuprof.range("setup"):
            memory = cuda.Memory()
            upload(memory, ctypes.byref(pinned))
            cuda.launch("k")
            memory.read()
        return p.report, threading.get_native_id()

    report, thread = gpu.run(scenario)
    calls = [
        row for row in report.calls if row.name not in ("cuLaunchKernel", "cuModuleGetFunction")
    ]
    first = calls[0].origin.line
    assert [(row.name, row.kind, row.origin.line - first) for row in calls] == [
        ("cuMemAlloc", "allocation", 0),
        ("cuModuleLoadData", "module_load", 2),
        ("cuCtxSynchronize", "sync", 3),
        ("cuMemcpyDtoH", "sync", 3),
    ]
    assert {(row.range, row.thread) for row in calls} == {("setup", thread)}
    assert [row.pageable for row in report.transfers] == [False, False, True]


def test_a_data_loaders_time_goes_to_the_line_that_asks_for_the_batch(gpu):
    loader = gpu.folder / "site-packages/torch/utils/data/dataloader.py"
    loader.parent.mkdir(parents=True)
    loader.write_text("def batches(read):\n    yield read()\n")
    process = gpu.script("""
        import os, runpy, time, cuda_driver as cuda, gpuprof
        path = os.path.abspath("site-packages/torch/utils/data/dataloader.py")
        batches = runpy.run_path(path)["batches"]
        def read():
            time.sleep(0.2)
            time.sleep(0.2)
        with gpuprof.profile() as p:
            for _ in batches(read):
                cuda.launch("k")
        row = p.report.idle[0]
        print(row.origin.line, row.duration_ns > 0.35e9, "DataLoader" in row.message)
    """)
    assert process.stdout == "9 True True\n", process.stderr


def test_each_device_has_its_own_account(gpu):
    def scenario():
        with gpuprof.profile() as p:
            for device in (0, 1):
                cuda.init(device)
                for _ in range(2):
                    cuda.launch("k", (1 + device) * 10 * SLOW, stream=cuda.stream())
        return p.report

    report = gpu.run(scenario, sim={"devices": 2})
    check_adds_up(report)
    first, second = (each.busy_ns for each in report.device_times)
    assert 0.1e9 < first < 0.2e9 < second < 0.4e9 and report.busy_ns == (first + second) // 2


def test_snapshots_add_up_and_their_cost_is_ours(gpu):
    def scenario():
        with gpuprof.profile() as p:
            parts = []
            for _ in range(3):
                compute()
                parts.append(p.snapshot(since_last=True))
        return p.report, parts

    whole, parts = gpu.run(scenario)
    for report in (whole, *parts):
        check_adds_up(report)
    assert sum(part.busy_ns for part in parts) == whole.busy_ns
    assert "profiler" in [row.kind for row in whole.idle]


@pytest.mark.counters
def test_exact_counters_have_no_wall_time(gpu):
    def scenario():
        return c.capture(compute, mode="exact")

    report = gpu.run(scenario)
    assert (report.wall_ns, report.busy_ns, report.idle, report.calls) == (None, None, [], [])


@pytest.mark.parametrize("origins", ["lines", "off"])
def test_work_from_before_the_capture_gets_a_finding_and_is_nobodys_fault(gpu, origins):
    def scenario():
        c.capture(compute)
        cuda.launch("warm_up", 50 * SLOW)
        with gpuprof.profile(origins=origins) as p:
            cuda.launch("compute")
            cuda.synchronize()
        return p.report

    report = gpu.run(scenario)
    assert report.idle[0].kind == "dependency"
    assert [(row.cause, row.fix) for row in report.findings] == [
        ("unseen_work", "Synchronise before the capture starts.")
    ]


@pytest.mark.counters
@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_the_time_until_counters_are_refused_is_the_profilers(gpu, mode):
    def scenario():
        cuda.launch("compute")
        cuda.synchronize()
        with gpuprof.profile(mode=mode) as p:
            cuda.launch("compute")
        return p.report

    report = gpu.run(scenario, sim={"counters_error": 35})
    assert c.causes(report) == ["permission_denied"]
    assert "dependency" not in {row.kind for row in report.idle}


@pytest.mark.stand_in
@pytest.mark.parametrize("first", ["kernel", "memset", "device copy", "pinned copy"])
def test_the_call_in_which_cupti_sets_itself_up_is_the_profilers(gpu, first):
    def scenario():
        memory, other, pinned = cuda.Memory(), cuda.Memory(), cuda.pinned_number()
        work = {
            "kernel": lambda: cuda.launch("compute"),
            "memset": lambda: memory.fill(1),
            "device copy": lambda: memory.copy_from(other),
            "pinned copy": lambda: upload(memory, ctypes.byref(pinned)),
        }
        cuda.launch("compute")
        cuda.synchronize()
        with gpuprof.profile() as p:
            work[first]()
            cuda.sim_set(launch_us=0)
            cuda.launch("compute")
        return p.report

    report = gpu.run(scenario, sim={"launch_us": 50_000})
    assert (report.findings, report.calls) == ([], [])
    assert sum(row.duration_ns for row in report.idle if row.kind == "profiler") >= 50e6


def test_a_device_that_is_left_out_is_not_called_idle(gpu):
    def scenario():
        cuda.init()
        with gpuprof.profile(devices=[1]) as p:
            compute()
        return p.report

    report = gpu.run(scenario, sim={"devices": 2})
    assert (report.device_times, report.idle, report.busy_ns) == ([], [], None)
    assert "busy" not in str(report) + report.to_html().rpartition("</style>")[2]
