"""A real Prometheus server scrapes two monitored ranks, and answers the manual's queries."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ODD_NAME = 'say "größe"\\\n{x}'
RANK = f"""
import os, sys, time
import cuda_driver as cuda, gpuprof, prometheus_client

cuda.launch("warm")
monitor = gpuprof.Monitor(every="60ms", window="40ms", metrics="dram_utilization").start()
prometheus_client.REGISTRY.register(monitor.collector())
server, _ = prometheus_client.start_http_server(0, addr="127.0.0.1")
print(server.server_port, flush=True)
while True:
    with gpuprof.range({ODD_NAME!r}):
        cuda.launch("gemm", 300_000)
        cuda.launch("of_rank_" + os.environ["RANK"], 100_000)
    cuda.synchronize()
    time.sleep(0.002)
"""

pytestmark = [pytest.mark.stand_in, pytest.mark.counters]


def find(program):
    """.ci/run unpacks Debian's package into build-prometheus."""
    path = shutil.which(program, path=ROOT / "build-prometheus/usr/bin") or shutil.which(program)
    if not path:
        pytest.skip("needs Prometheus")
    return path


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def get(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{path}", timeout=20) as answer:
        return answer.read().decode()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def await_rows(port, query, count):
    """Labels and value of each row, once there are as many and none is NaN."""
    deadline = time.monotonic() + 60
    while True:
        with contextlib.suppress(OSError):
            text = get(port, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
            rows = json.loads(text)["data"]["result"]
            if len(rows) >= count and "NaN" not in [row["value"][1] for row in rows]:
                return [(row["metric"], float(row["value"][1])) for row in rows]
        assert time.monotonic() < deadline, query
        time.sleep(0.1)


@pytest.fixture
def fleet(gpu):
    """The ports of the server and of the ranks."""
    pytest.importorskip("prometheus_client")
    prometheus = find("prometheus")
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank in range(2):
            job = {"RANK": rank, "WORLD_SIZE": 2, "CUDA_VISIBLE_DEVICES": rank}
            variables = gpu.environment(sim={"devices": 2}, env=job)
            process = running([sys.executable, "-c", RANK], env=variables, stdout=subprocess.PIPE)
            ranks.append(int(stack.enter_context(process).stdout.readline()))

        targets = [{"targets": [f"127.0.0.1:{port}" for port in ranks]}]
        job = {"job_name": "ranks", "scrape_interval": "500ms", "static_configs": targets}
        (gpu.folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        port = free_port()
        command = [prometheus, f"--web.listen-address=127.0.0.1:{port}"]
        command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        stack.enter_context(running(command, cwd=gpu.folder))
        yield port, ranks


def test_prometheus_scrapes_and_aggregates_a_fleet(fleet):
    port, ranks = fleet
    busy = await_rows(port, "gpuprof_busy_seconds_total > 0", 2)
    assert sorted(labels["rank"] for labels, _ in busy) == ["0", "1"]
    assert len({labels["uuid"] for labels, _ in busy}) == 2

    idle = "sum by (rank) (gpuprof_idle_seconds_total)"
    both = f"{idle} + on (rank) gpuprof_busy_seconds_total"
    whole = f"({both}) / on (rank) gpuprof_observed_seconds_total"
    assert [value for _, value in await_rows(port, whole, 2)] == pytest.approx([1, 1])

    kernels = await_rows(port, "count by (kernel) (gpuprof_kernel_seconds_total)", 3)
    counts = {labels["kernel"]: value for labels, value in kernels}
    assert counts == {"gemm": 2, "of_rank_0": 1, "of_rank_1": 1}

    ranges = await_rows(port, "sum by (range) (gpuprof_range_seconds_total)", 1)
    assert [labels["range"] for labels, _ in ranges] == [ODD_NAME.replace("\n", r"\x0a")]

    manual = (ROOT / "docs/live.md").read_text(encoding="utf-8")
    (block,) = re.findall(r"```promql\n(.*?)```", manual, re.DOTALL)
    for query in block.split("\n\n"):
        assert 0 < max(value for _, value in await_rows(port, query, 1)) < 1.5, query

    ours = [line for line in get(ranks[0], "/metrics").splitlines(True) if "gpuprof_" in line]
    lint = [find("promtool"), "check", "metrics"]
    subprocess.run(lint, input="".join(ours), encoding="utf-8", check=True)
