"""What the tests of captures share: ways to run one in a scenario, and to read its report."""

import contextlib
import ctypes
import dataclasses
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import cuda_driver as cuda

import gpuprof
from gpuprof._ffi.library import lib

ONE_PASS = ["instructions", "dram_read_bytes"]
MANY_PASSES = [*ONE_PASS, "sm__throughput.avg.pct_of_peak_sustained_elapsed"]
ONE_PASS_BUT_ON_TURING = [
    *ONE_PASS,
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "sm__issue_active.avg.pct_of_peak_sustained_elapsed",
]


def capture(work, **options):
    with gpuprof.profile(**options) as p:
        work()
    return p.report


def launch_each(names, **keywords):
    """Gives each launch a grid of its own, 1, 2, 3 and so on, by which it is known in a report."""
    for grid, name in enumerate(names, 1):
        cuda.launch(name, grid, **keywords)


def launch_on(device, *arguments):
    cuda.init(device)
    cuda.launch(*arguments)


def in_threads(*functions):
    failures = []

    def guarded(function):
        try:
            function()
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=guarded, args=(function,)) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]


@contextlib.contextmanager
def repeating(work, *, pause_s, threads=1):
    """Other threads call `work` again and again, from before the block begins until it ends."""
    has_begun, is_over = threading.Event(), threading.Event()

    def repeat():
        cuda.init()
        while not is_over.is_set():
            work()
            has_begun.set()
            is_over.wait(pause_s)

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            assert has_begun.wait(10)
            yield
        finally:
            is_over.set()
            for each in running:
                each.result()


def cupti_slot_is_free():
    """Whether another tool could subscribe. If so, it has."""
    with open("/proc/self/maps") as maps:
        cupti = ctypes.CDLL(next(line.split()[-1] for line in maps if "libcupti" in line))
    callback = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p)
    return cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), callback, None) == 0


def error_of(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except gpuprof.Error as error:
        return error
    raise AssertionError(f"{function.__name__} did not fail")


def accounting(report):
    """Where the launches went, without the zeros. They must add up to those seen."""
    counts = dataclasses.asdict(report.accounting)
    assert counts.pop("seen") == sum(counts.values())
    return {name: count for name, count in counts.items() if count}


def causes(report):
    return [finding.cause for finding in report.findings]


def names(report):
    return [launch.name for launch in report.launches]


def grids(report):
    return [launch.grid[0] for launch in report.launches]


def check_counts(gpu, launches):
    """Each launch has its own count of instructions, not that of another."""
    counted = [launch.metrics["instructions"] for launch in launches]
    assert counted
    if gpu.real:
        warps = [math.prod(launch.grid) * math.prod(launch.block) // 32 for launch in launches]
        each = counted[warps.index(max(warps))] // max(warps)
        assert all(abs(got - each * count) <= 8 for got, count in zip(counted, warps)), counted
    else:
        shapes = ((row.name, math.prod(row.grid), math.prod(row.block)) for row in launches)
        assert counted == [3 * cuda.sim_work(*shape) for shape in shapes]


def hide_driver():
    """Makes cuda_driver.py a framework, so that the lines of origins are those of the test."""
    lib.gpuprof_python_add_framework(cuda.__file__.encode())
