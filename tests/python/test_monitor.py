"""Monitor: short captures at intervals, their series, and how it gives way."""

import os
import sys
import time
from pathlib import Path

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

QUICK = {"every": "30ms", "window": "20ms"}
LIKE_TORCH = str(Path(__file__).parent / "like_torch")


def values(monitor, name, label=None):
    """By the value of `label`, or else the one value; None without it."""
    rows = [row for row in monitor.series() if row.name == f"gpuprof_{name}"]
    if label:
        return {row.labels[label]: row.value for row in rows}
    return rows[0].value if rows else None


def work_until(condition, work):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        work()


def work_for_windows(monitor, count, work):
    last = values(monitor, "windows_total") + count
    work_until(lambda: values(monitor, "windows_total") >= last, work)


def launch_and_rest():
    cuda.launch("k")
    time.sleep(0.001)


@pytest.mark.stand_in
def test_the_series_add_up_and_carry_rank_and_gpu(gpu):
    def scenario():
        def request():
            with gpuprof.range(f"request {time.monotonic_ns()}"), gpuprof.range("fc1"):
                cuda.launch("heavy", 300_000)
                cuda.launch("light", 100_000)
            cuda.synchronize()

        cuda.init(1)
        with gpuprof.Monitor(**QUICK) as monitor:
            work_for_windows(monitor, 8, request)
        kinds = [("idle_seconds_total", "kind"), ("kernel_seconds_total", "kernel")]
        kinds += [("kernel_launches_total", "kernel"), ("range_seconds_total", "range")]
        return monitor.series(), monitor.latest, [values(monitor, *each) for each in kinds]

    env = {"RANK": "3", "WORLD_SIZE": "4"}
    series, latest, (idle, seconds, launches, ranges) = gpu.run(
        scenario, sim={"devices": 2}, env=env
    )
    value = {row.name.removeprefix("gpuprof_"): row.value for row in series}
    assert value["busy_seconds_total"] + sum(idle.values()) == pytest.approx(
        value["observed_seconds_total"]
    )
    assert value["busy_seconds_total"] > 0.3 * value["observed_seconds_total"]
    assert value["busy_ratio"] == pytest.approx(latest.busy_ns / latest.wall_ns)
    duration_s = cuda.sim_duration("heavy", 300_000) / 1e9
    assert seconds["heavy"] == pytest.approx(launches["heavy"] * duration_s)
    assert ranges == {"request */fc1": pytest.approx(sum(seconds.values()))}
    assert {row.labels["rank"] for row in series} == {"3"}
    assert {row.labels.get("gpu") for row in series} == {None, "1"}
    assert {row.labels.get("uuid") for row in series} == {None, latest.devices[1].uuid}


def test_an_idle_server_is_idle_and_not_missing(gpu):
    def scenario():
        with gpuprof.Monitor(**QUICK) as monitor:
            assert monitor.latest is None
            work_until(lambda: values(monitor, "busy_ratio"), launch_and_rest)
            work_for_windows(monitor, 2, lambda: time.sleep(0.01))
            return values(monitor, "busy_ratio")

    assert gpu.run(scenario) == 0


@pytest.mark.stand_in
def test_a_gpu_that_works_off_a_long_queue_is_not_idle(gpu):
    def scenario():
        cuda.launch("k")
        with gpuprof.Monitor(every="70ms", window="30ms", max_wait="10ms") as monitor:
            work_until(lambda: values(monitor, "busy_ratio"), launch_and_rest)
            with gpuprof.stand_aside():
                cuda.launch("long", 500_000_000)  # five seconds
            work_for_windows(monitor, 2, lambda: time.sleep(0.01))
            before = values(monitor, "observed_seconds_total")
            work_for_windows(monitor, 2, lambda: time.sleep(0.01))
            growth = values(monitor, "observed_seconds_total") - before
            return growth, values(monitor, "busy_ratio"), str(monitor.latest)

    growth, ratio, text = gpu.run(scenario)
    assert (growth, ratio) == (0, None)
    assert "still working off" in text


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("kernels", "steps", "times"),
    [
        pytest.param(30, 15, {"every": "130ms", "window": "100ms"}, id="next step in the wait"),
        pytest.param(2, 150, {"every": "23ms", "window": "5ms"}, id="queue ends with the window"),
    ],
)
def test_the_end_of_a_window_adds_no_idle_time_to_a_busy_gpu(gpu, kernels, steps, times):
    def scenario():
        def step():
            for _ in range(kernels):
                cuda.launch("gemm", 1_000_000)  # 10 ms
            cuda.synchronize()

        step()
        with gpuprof.Monitor(**times) as monitor:
            for _ in range(steps):
                step()
            return values(monitor, "busy_seconds_total"), values(monitor, "observed_seconds_total")

    busy, observed = gpu.run(scenario)
    assert busy > 0.8 * observed > 0


@pytest.mark.counters
def test_counters_that_are_refused_show_in_the_series(gpu):
    def scenario():
        with gpuprof.Monitor(metrics="overview", **QUICK) as monitor:
            work_until(lambda: values(monitor, "busy_ratio"), launch_and_rest)
        return values(monitor, "findings_total", "cause")

    assert gpu.run(scenario, sim={"counters_error": 26})["counters_busy"] >= 1


def test_a_capture_whose_window_has_closed_gives_way_unnoticed(gpu):
    def scenario():
        with gpuprof.profile(steps="0") as p, gpuprof.Monitor(**QUICK) as monitor:
            cuda.launch("first")
            p.step()
            work_for_windows(monitor, 2, lambda: (launch_and_rest(), p.step()))
            assert p.done and c.names(p.snapshot()) == ["first"]
        return p.report

    assert c.names(gpu.run(scenario)) == ["first"]


def test_files_that_take_the_numbers_of_its_descriptors_are_left_alone(gpu):
    source = """
        import os, gpuprof
        monitor = gpuprof.Monitor().start()
        os.closerange(3, 256)
        files = [open(f"{n}.bin", "wb", buffering=0) for n in range(4)]
        if os.fork() == 0:
            os._exit(sum(file.write(b"x") for file in files) - 4)
        assert os.wait()[1] == 0 and monitor.series()
        monitor.stop()
        for file in files:
            file.write(b"y")
    """
    assert gpu.script(source, timeout=30).returncode == 0
    assert [path.read_bytes() for path in gpu.folder.glob("*.bin")] == [b"xy"] * 4


@pytest.mark.stand_in
def test_labels_are_bounded_and_go_to_what_is_heavy_and_comes_again(gpu):
    def scenario():
        def warm_up():
            name = "".join(chr(ord("g") + int(digit)) for digit in str(time.monotonic_ns()))
            with gpuprof.range(name):
                cuda.launch(f"tuning{name[-6]}", 100)
            time.sleep(0.001)

        def serve():
            cuda.launch("serving", 100_000)
            cuda.synchronize()

        with gpuprof.Monitor(max_labels=3, **QUICK) as monitor:
            work_for_windows(monitor, 3, warm_up)
            early = values(monitor, "range_seconds_total", "range")
            work_for_windows(monitor, 5, warm_up)
            late = values(monitor, "range_seconds_total", "range")
            work_for_windows(monitor, 5, serve)
        return early, late, values(monitor, "kernel_seconds_total", "kernel")

    early, late, kernels = gpu.run(scenario)
    assert len(early) == 4
    assert early.keys() == late.keys()
    assert late["(other)"] > early["(other)"]
    assert len(kernels) == 4
    assert max(kernels, key=kernels.get) == "serving"


@pytest.mark.counters
def test_metrics_are_sampled_and_give_utilizations(gpu):
    def scenario():
        def work():
            cuda.launch("k", 200_000)
            cuda.synchronize()

        work()
        monitor = gpuprof.Monitor(metrics="overview", every="400ms", window="50ms")
        with monitor, c.repeating(work, pause_s=0):
            work_for_windows(monitor, 2, lambda: time.sleep(0.001))
            return monitor.latest, values(monitor, "utilization_ratio", "metric")

    latest, utilizations = gpu.run(scenario)
    assert latest.capture.mode == "sampled"
    shares = {each.name: latest.totals[each.name] for each in latest.metrics if each.unit == "%"}
    wanted = {name: share / 100 for name, share in shares.items() if share is not None}
    assert utilizations == pytest.approx(wanted, rel=1e-3)
    assert "dram_utilization" in utilizations


def test_the_programs_own_captures_come_first(gpu):
    def scenario():
        cuda.launch("k")
        with gpuprof.Monitor(every="50ms", window="50ms") as monitor:
            counts = [len(c.capture(launch_and_rest).launches) for _ in range(20)]
            gpuprof.measure(launch_and_rest)
            gpuprof.detach()
            with gpuprof.profile():
                work_until(
                    lambda: "other_capture" in values(monitor, "skipped_windows_total", "cause"),
                    launch_and_rest,
                )
            work_for_windows(monitor, 2, launch_and_rest)
        return counts

    assert gpu.run(scenario) == [1] * 20


def test_it_stands_aside_when_asked_and_leaves_cupti_to_the_other_tool(gpu):
    def scenario():
        cuda.launch("k")
        with gpuprof.Monitor(every="1h", window="1h") as monitor:
            time.sleep(0.1)
            with gpuprof.stand_aside():
                is_free = c.cupti_slot_is_free()
        return is_free, monitor.latest

    is_free, latest = gpu.run(scenario)
    assert is_free
    assert "ended early" in str(latest)


@pytest.mark.stand_in
def test_torch_profiler_gets_cupti_and_the_monitor_goes_on_after_it(gpu):
    def scenario():
        cuda.launch("k")
        sys.path.insert(0, LIKE_TORCH)
        with gpuprof.Monitor(every="50ms", window="50ms") as monitor:
            import torch

            work_for_windows(monitor, 1, launch_and_rest)
            with torch.autograd.profiler.profile() as session:
                work_until(lambda: values(monitor, "skipped_windows_total"), launch_and_rest)
                stale = values(monitor, "busy_ratio")
            work_for_windows(monitor, 2, launch_and_rest)
        return session.got_cupti, stale, values(monitor, "skipped_windows_total", "cause")

    got_cupti, stale, skips = gpu.run(scenario)
    assert (got_cupti, stale, list(skips)) == (True, None, ["other_profiler"])


def test_a_window_that_lost_its_records_is_not_counted_as_idle(gpu):
    def scenario():
        with gpuprof.Monitor(**QUICK) as monitor:
            work_until(lambda: values(monitor, "skipped_windows_total"), launch_and_rest)
            return values(monitor, "skipped_windows_total", "cause")

    assert list(gpu.run(scenario, sim={"zero_every": 2})) == ["records_lost"]


def test_it_does_not_initialise_cuda_or_spoil_a_fork_or_the_exit(gpu):
    def scenario():
        monitor = gpuprof.Monitor(**QUICK).start()
        time.sleep(0.1)
        assert not cuda.is_initialized()
        if os.fork() == 0:
            assert "forked" in str(c.error_of(monitor.start))
            with gpuprof.Monitor(**QUICK) as own:
                work_for_windows(own, 1, launch_and_rest)
            sys.exit()
        status = os.wait()[1]
        work_for_windows(monitor, 1, launch_and_rest)
        return status, os.getpid()

    status, pid = gpu.run(scenario)
    assert status == 0
    assert not os.path.exists(f"/tmp/gpuprof-{os.getuid()}/{pid}")


@pytest.mark.stand_in
def test_memory_does_not_grow_with_the_windows(gpu):
    def scenario():
        def work():
            with gpuprof.range(str(time.monotonic_ns())):
                cuda.launch("k")

        sizes = []
        with gpuprof.Monitor(every="2ms", window="1ms") as monitor:
            for count in 50, 300:
                work_for_windows(monitor, count, work)
                with open("/proc/self/statm") as pages:
                    sizes.append(int(pages.read().split()[1]) * 4096)
        return sizes

    early, late = gpu.run(scenario)
    assert late - early < 6e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "exact"}, "only traces and samples"),
        ({"mode": "source"}, "only traces and samples"),
        ({"every": 1, "window": 2}, "longer than every"),
        ({"every": "often"}, "every takes a time"),
        ({"windw": 1}, 'The nearest is "window"'),
        ({"max_labels": 10**6}, "at most 1000"),
        ({"per_kernel_limit": 1}, "takes no skip, limit"),
        ({"output": "/absent/r.json"}, "no folder /absent"),
        ({"steps": 3}, "a monitor has its own"),
        pytest.param({"metrics": "sm__nope.sum"}, "sm__nope", marks=pytest.mark.counters),
    ],
)
def test_what_a_monitor_cannot_do_is_refused_at_the_start(gpu, options, message):
    def scenario():
        return str(c.error_of(lambda: gpuprof.Monitor(**options).start()))

    assert message in gpu.run(scenario)
