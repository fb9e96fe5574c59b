"""A monitor and attach, in a real decode loop. tests/bench/live.py has what they cost."""

from pathlib import Path

import pytest
from marks import needs

import gpuprof

pytestmark = needs("torch", "transformers")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

DECODING = """
import json, os, subprocess, sys, time
import torch, transformers.models.llama.modeling_llama, workloads
import gpuprof

llama = workloads.LlamaToken()
graph = workloads.graph_of(llama.step)

def value(monitor, name):
    return sum(row.value for row in monitor.series() if row.name == f"gpuprof_{name}")

def decode_for_windows(monitor, count, token):
    last = value(monitor, "windows_total") + count
    deadline = time.monotonic() + 30
    while value(monitor, "windows_total") < last:
        assert time.monotonic() < deadline, monitor.series()
        with gpuprof.range("decode"):
            for _ in range(20):
                token()
        torch.cuda.synchronize()
"""


def test_a_monitor_tells_a_busy_graph_from_a_loop_that_waits_for_python(run_python):
    results = run_python(
        DECODING
        + """
results = {}
for name, token in ("graph", graph.replay), ("eager", llama.step):
    with gpuprof.Monitor(every=0.7, metrics="overview") as monitor:
        decode_for_windows(monitor, 3, token)
        print(monitor.latest)
        series = monitor.series()
        print(*(f"{each.name} {each.labels} {each.value}" for each in series[:30]), sep="\\n")
        in_ranges = value(monitor, "range_seconds_total")
        results[name] = {
            "busy": value(monitor, "busy_seconds_total") / value(monitor, "observed_seconds_total"),
            "skipped": value(monitor, "skipped_windows_total"),
            "causes": [each.cause for each in monitor.latest.findings if each.severity != "info"],
            "ranges": in_ranges / value(monitor, "kernel_seconds_total"),
            "metrics": [each.labels["metric"] for each in series if "metric" in each.labels],
        }
print(json.dumps(results))
"""
    )
    assert results["graph"]["busy"] > 0.7
    assert results["eager"]["busy"] < 0.5
    for result in results.values():
        assert (result["skipped"], result["ranges"]) == (0, pytest.approx(1))
        assert "records_lost" not in result["causes"]
        assert "dram_utilization" in result["metrics"]


def test_a_host_that_is_far_ahead_does_not_make_the_gpu_seem_idle(run_python):
    busy, observed, idle_ratio = run_python(
        """
        import json, time
        import torch
        import gpuprof

        def value(name):
            return sum(row.value for row in monitor.series() if row.name == f"gpuprof_{name}")

        def step():
            for _ in range(30):
                matrix @ matrix
            torch.cuda.synchronize()

        matrix = torch.randn(8192, 8192, device="cuda")
        step()
        with gpuprof.Monitor(every=0.13, window=0.1) as monitor:
            for _ in range(6):
                step()
            times = value("busy_seconds_total"), value("observed_seconds_total")
            time.sleep(0.7)
            ratios = [row.value for row in monitor.series() if row.name == "gpuprof_busy_ratio"]
        print(json.dumps([*times, ratios]))
        """
    )
    assert busy > 0.85 * observed > 0
    assert idle_ratio == [0]


@pytest.mark.shares_gpu
def test_torch_profiler_and_recordings_work_beside_a_monitor_that_never_rests(run_python):
    counts, is_same = run_python(
        DECODING
        + """
wanted = llama.step().clone()
with gpuprof.Monitor(every=0.05, window=0.05) as monitor:
    counts = []
    for _ in range(2):
        decode_for_windows(monitor, 2, llama.step)
        counts.append(len(workloads.torch_kernels(llama.step)))
    for _ in range(10):
        workloads.graph_of(llama.step)
    decode_for_windows(monitor, 2, graph.replay)
    print(json.dumps([counts, torch.equal(llama.step(), wanted)]))
"""
    )
    assert counts[0] == counts[1] > 300
    assert is_same


@pytest.mark.shares_gpu(counters=True)
def test_attach_gives_a_report_in_each_mode(run_python):
    results = run_python(
        DECODING
        + """
gpuprof.allow_attach()
results = {}
for mode in "trace", "sampled", "exact", "source":
    path = f"{sys.path[0]}/r.json"
    command = ["-m", "gpuprof", "attach", str(os.getpid()), "--mode", mode, "-o", path]
    client = subprocess.Popen([sys.executable, *command, "--duration", "500ms", "-q"])
    while client.poll() is None:
        llama.step()[0, 0, 0].item()
    report = gpuprof.load(path)
    print(mode, report.accounting, *report.findings, sep="\\n")
    results[mode] = client.returncode, report.capture.mode, report.accounting.measured > 0
print(json.dumps(results))
"""
    )
    assert results == {mode: [0, mode, True] for mode in ("trace", "sampled", "exact", "source")}


@pytest.mark.shares_gpu
def test_the_example_server_saves_its_last_second_when_a_request_is_slow(run_python, tmp_path):
    run_python(
        f"""
        import subprocess, sys, timeit, urllib.request

        def serve():
            # False if a hiccup of the host made an earlier request the slow one.
            command = [sys.executable, {str(EXAMPLES / "slow_requests.py")!r}, "0"]
            server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            try:
                address = "http://127.0.0.1:" + server.stdout.readline().split()[-1]
                ask = urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open
                if max(timeit.repeat(lambda: ask(address).read(), number=1, repeat=600)) > 0.1:
                    return False
                ask(address + "/?length=30000").read()
                return server.stdout.readline()
            finally:
                server.kill()

        print(serve() or serve() or serve(), "null")
        """,
        cwd=tmp_path,
        timeout=150,
    )
    report = gpuprof.load(tmp_path / "slow-1.json")
    first, last = report.launches[0], report.launches[-1]
    print(report, (last.start_ns - first.start_ns) / 1e9)
    assert last.start_ns - first.start_ns > 1e9
    assert len(report.launches) < report.accounting.measured
    assert max(each.duration_ns for each in report.launches[-200:]) > 1e6
