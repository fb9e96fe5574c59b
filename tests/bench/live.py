"""What a monitor and attach cost a decode loop: live.py [PART...]

What CUPTI leaves behind stays with a process, so each tool gets a process of its own. They take
short turns, first all without a tool and then each with its own. See docs/performance.md.
"""

import ctypes
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "gpu" / "programs"))

import torch
import transformers.models.llama.modeling_llama  # noqa: F401
import workloads
from bench import build_library

import gpuprof

WAYS = "eager", "graph"
TURN_S = 0.04
DEFAULT_EVERY_S = 10
WINDOWS = 1000


class Server:
    """A request is one token."""

    def __init__(self):
        self.llama = workloads.LlamaToken()
        self.ways = {"eager": self.llama.step, "graph": workloads.graph_of(self.llama.step).replay}
        for way in WAYS:
            self.serve(way, 0.3)

    def serve_while(self, way, goes_on):
        times = []
        while goes_on():
            start = time.perf_counter()
            self.ways[way]()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return times

    def serve(self, way, seconds):
        end = time.perf_counter() + seconds
        return self.serve_while(way, lambda: time.perf_counter() < end)

    def use_bare_cupti(self, library):
        loops = ctypes.CDLL(library)
        assert loops.start_bare_cupti() == 0
        for way in WAYS:
            self.serve(way, 0.1)
        assert loops.stop_bare_cupti() == 0

    def use_monitor(self):
        """Its first window begins at once, and is to trace both ways."""
        gpuprof.Monitor().start()
        for way in WAYS:
            self.serve(way, 0.06)

    def loss_in_a_window(self, way):
        """In seconds. The default monitor's windows are too few to be timed."""
        before = self.serve(way, 1)
        with gpuprof.Monitor(every=0.25) as monitor:
            during = self.serve(way, 3)
        usual = statistics.mean(before + self.serve(way, 1))
        return (sum(during) - usual * len(during)) / windows_of(monitor)

    def growth_in_mb(self, windows, options):
        def resident():
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        with gpuprof.Monitor(every=0.02, window=0.01, **options) as monitor:
            sizes = []
            for count in 1, windows + 1:
                while windows_of(monitor) < count:
                    for way in WAYS:
                        self.serve(way, 0.005)
                sizes.append(resident())
        return (sizes[1] - sizes[0]) / 1e6

    def delay_by_attach_in_ms(self, way, flags):
        """The slowest request before and while the command runs, over the median before."""
        gpuprof.allow_attach()
        before = self.serve(way, 3)
        with tempfile.TemporaryDirectory() as folder:
            command = ["attach", str(os.getpid()), "--duration", "2s", "-o", f"{folder}/now.json"]
            client = subprocess.Popen([sys.executable, "-m", "gpuprof", *command, "-q", *flags])
            times = self.serve_while(way, lambda: client.poll() is None)
            assert gpuprof.load(f"{folder}/now.json").accounting.measured > 10_000
        return [(max(each) - statistics.median(before)) * 1e3 for each in (before, times)]


def windows_of(monitor):
    return monitor.series()[0].value


def obey(pipe):
    server = Server()
    while True:
        name, arguments = pipe.recv()
        pipe.send(getattr(server, name)(*arguments))


def start_server():
    """Gives a function that has a new process call a method of its server."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=obey, args=(theirs,), daemon=True).start()
    theirs.close()

    def call(name, *arguments):
        ours.send((name, arguments))
        return ours.recv()

    return call


def relative_speeds(servers, rounds):
    """For each way and tool, the median over the rounds of its speed against the plain server's."""
    ratios = {(way, tool): [] for way in WAYS for tool in servers}
    for _ in range(rounds):
        for way in WAYS:
            # The first request of a turn finds the GPU and the caches as another has left them.
            times = {tool: call("serve", way, TURN_S)[1:] for tool, call in servers.items()}
            for tool, own in times.items():
                if own and times["plain"]:
                    ratios[way, tool].append(statistics.mean(times["plain"]) / statistics.mean(own))
    return {key: statistics.median(values) for key, values in ratios.items()}


def throughput():
    servers = {tool: start_server() for tool in ("plain", "cupti", "monitor")}
    with tempfile.TemporaryDirectory() as folder:
        library = str(build_library(folder))
        before = relative_speeds(servers, 60)
        servers["cupti"]("use_bare_cupti", library)
    servers["monitor"]("use_monitor")
    after = relative_speeds(servers, 60)
    for way in WAYS:
        floor, between = (after[way, tool] / before[way, tool] for tool in ("cupti", "monitor"))
        loss_s = servers["cupti"]("loss_in_a_window", way)
        kept = between * (1 - loss_s / DEFAULT_EVERY_S)
        yield f"{way}: throughput after bare CUPTI, %", 100 * floor, None
        yield f"{way}: throughput between two windows, %", 100 * between, None
        yield f"{way}: lost in a window, ms", 1e3 * loss_s, None
        if way == "eager":
            yield "eager: throughput lost under the default monitor, %", 100 * (1 - kept), 3
        else:
            yield "graph: the same, beyond bare CUPTI's, in points", 100 * (floor - kept), 2


def memory():
    yield f"growth over {WINDOWS} windows, MB", start_server()("growth_in_mb", WINDOWS, {}), 20


def memory_with_metrics():
    growth = start_server()("growth_in_mb", WINDOWS // 20, {"metrics": "overview"})
    yield f"growth over {WINDOWS // 20} windows with metrics, MB", growth, None


def attach():
    """Each is the first capture of its process."""
    cases = [(way, flags, start_server()) for way in WAYS for flags in ([], ["--mode", "sampled"])]
    for _, _, call in cases:
        call("serve", "eager", 0)
    for way, flags, call in cases:
        noise, delay = call("delay_by_attach_in_ms", way, flags)
        yield f"{way}: longest delay in the 3 s before, ms", noise, None
        yield f"{way}: longest delay by {' '.join(['attach', *flags])}, ms", delay, 50


def main(*parts):
    all_met = True
    print("| | measured | target | |\n|---|---|---|---|")
    for part in parts or ("throughput", "attach", "memory", "memory_with_metrics"):
        for title, value, most in globals()[part]():
            is_met = most is None or value <= most
            verdict = " | " if most is None else f"at most {most} | {'met' if is_met else 'missed'}"
            print(f"| {title} | {value:.1f} | {verdict} |", flush=True)
            all_met &= is_met
        for child in multiprocessing.active_children():
            child.terminate()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
