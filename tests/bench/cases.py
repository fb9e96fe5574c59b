"""One measurement of the benchmark, in a process of its own: cases.py CASE LIBRARY

It does its imports, says so, waits for a line, measures, and prints its figures as JSON.
"""

import contextlib
import ctypes
import gc
import itertools
import json
import statistics
import sys
import tempfile
import time

import agreement
import torch
import workloads
from bench import KERNELS_UNDER_FULL_SET, KERNELS_UNDER_NCU
from metric_sets import NINE_PASS, ONE_PASS

import gpuprof

CASE = sys.argv[1]
MIB = 1 << 20
SAMPLED_STEPS = 2
KERNELS_IN_STEP = 324

if CASE == "launch_proton":
    import triton.profiler as proton
if CASE in ("sampled_long", "analyze_llama", "analyze_llama_graph"):
    import transformers.models.llama.modeling_llama  # noqa: F401

loops = ctypes.CDLL(sys.argv[2])
loops.launch_empty.restype = ctypes.c_double
loops.launch_read.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p


class MallocInfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in ["a", "b", "c", "d", "mapped", "f", "g", "in_use", "i", "j"]
    )


def seconds(work):
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def check_complete(report):
    """Exact counters measure every kernel, and say only that they leave out the step's memsets."""
    assert [(each.cause, each.severity) for each in report.findings] == [("unseen_work", "info")]


def memory_bytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmRSS"))


def freed_by_closing(profiler):
    """The counter images, and with them what CUPTI holds for the profiler."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    before = mallinfo()
    profiler.close()
    after = mallinfo()
    return before.mapped + before.in_use - after.mapped - after.in_use


def launch_ns(loop_count=9):
    loops.launch_empty(2000)
    return statistics.median(loops.launch_empty(10_000) for _ in range(loop_count))


@contextlib.contextmanager
def bare_cupti():
    assert loops.start_bare_cupti() == 0
    yield
    assert loops.stop_bare_cupti() == 0


@contextlib.contextmanager
def empty_callbacks():
    assert loops.start_empty_callbacks() == 0
    with bare_cupti():
        yield
    assert loops.stop_empty_callbacks() == 0


def launch_gpuprof():
    """They differ by less than a launch drifts in a second, so they take many short turns."""
    tools = {
        "gpuprof": gpuprof.profile,
        "off": lambda: gpuprof.profile(origins="off"),
        "cupti": bare_cupti,
        "callbacks": empty_callbacks,
    }
    untouched = launch_ns()
    detached = []
    added = {name: [] for name in tools}
    for order in itertools.permutations(tools):
        traced = {}
        for name in order:
            with tools[name]():
                traced[name] = launch_ns(4)
            gpuprof.detach()
            if name == "gpuprof":
                detached.append(launch_ns(4))
        for name in tools:
            added[name].append(traced[name] - detached[-1])
    return {
        "launch_ns": untouched,
        **{f"{name}_adds_ns": statistics.median(added[name]) for name in tools},
        "detached_ratio": statistics.median(detached) / untouched,
    }


def step_seconds(reference, steps=3):
    """The median of a few steps, after one that lets a tool meet each launch."""
    reference.step()
    return statistics.median(seconds(reference.step) for _ in range(steps))


def take_turns(tools, timed, repeats=1):
    """The host's speed drifts by more than the tools cost, so they take turns in every order."""
    turns = []
    for order in [*itertools.permutations(tools)] * repeats:
        turns.append({})
        for name in order:
            with tools[name]():
                turns[-1][name] = timed()
            gpuprof.detach()
    return turns


def adds(turns, name, to="plain"):
    return statistics.median(turn[name] / turn[to] for turn in turns) - 1


def step_origins():
    reference = workloads.Reference()
    tools = {
        "plain": contextlib.nullcontext,
        "cupti": bare_cupti,
        "off": lambda: gpuprof.profile(origins="off"),
        "lines": gpuprof.profile,
    }
    turns = take_turns(tools, lambda: step_seconds(reference), repeats=2)
    return {
        **{f"step_{name}_adds": adds(turns, name) for name in ("cupti", "off", "lines")},
        "step_lines_over_off": adds(turns, "lines", to="off"),
    }


def step_shapes():
    reference = workloads.Reference()
    added = {"shapes": [], "annotate": []}
    for _ in range(9):
        plain = step_seconds(reference)
        with gpuprof.profile(origins="shapes"):
            added["shapes"].append(step_seconds(reference) / plain - 1)
        with gpuprof.torch.annotate(reference.model), gpuprof.profile(origins="off"):
            added["annotate"].append(step_seconds(reference) / plain - 1)
        gpuprof.detach()
    return {f"step_{name}_adds": statistics.median(shares) for name, shares in added.items()}


def step_torch():
    reference = workloads.Reference()
    plain = statistics.median(step_seconds(reference) for _ in range(5))
    added = {}
    for name, has_shapes in {"stacks": False, "shapes": True}.items():
        with torch.profiler.profile(with_stack=True, record_shapes=has_shapes):
            added[f"step_torch_{name}_adds"] = step_seconds(reference) / plain - 1
    return added


def launch_torch():
    bare = launch_ns()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        return {"torch_adds_ns": launch_ns() - bare}


def launch_proton():
    bare = launch_ns()
    with tempfile.TemporaryDirectory() as folder:
        proton.start(f"{folder}/proton")
        added = launch_ns() - bare
        proton.finalize()
    return {"proton_adds_ns": added}


def sparse():
    bare = launch_ns()
    others = []
    with gpuprof.profile(metrics=ONE_PASS, kernels="chosen") as p:
        for _ in range(30):
            others.append(loops.launch_empty(999))
            loops.launch_chosen()
    assert p.report.accounting.measured == 30
    return {"unselected_ratio": statistics.mean(others) / bare}


def memory():
    with gpuprof.profile(max_launches=500_000):
        marks = []
        for _ in range(4):
            loops.launch_empty(250_000)
            marks.append(memory_bytes())
    return {
        "kept_launch_bytes": (marks[1] - marks[0]) / 250_000,
        "further_launch_bytes": (marks[3] - marks[2]) / 250_000,
    }


def under_ncu():
    reference = workloads.Reference()
    torch.cuda.profiler.start()
    return seconds(reference.step)


def ncu_one():
    return {"ncu_one_s": under_ncu()}


def ncu_nine():
    return {"ncu_nine_kernel_s": under_ncu() / KERNELS_UNDER_NCU}


def ncu_source():
    return {"ncu_source_s": under_ncu() / KERNELS_UNDER_NCU * KERNELS_IN_STEP}


def ncu_full():
    return {"ncu_full_s": under_ncu() / KERNELS_UNDER_FULL_SET * KERNELS_IN_STEP}


def analysis_seconds(step):
    """From the call, in a process that has not been profiled, to the printed advice."""

    def analyze():
        report = gpuprof.analyze(step)
        assert report.capture.mode == "sampled"
        assert report.analysis.steps >= 10
        print(report, file=sys.stderr)

    return seconds(analyze)


def analyze_step():
    return {"analyze_step_s": analysis_seconds(workloads.Reference().step)}


def analyze_llama():
    return {"analyze_llama_s": analysis_seconds(workloads.LlamaToken(layers=20).step)}


def analyze_llama_graph():
    graph = workloads.graph_of((token := workloads.LlamaToken(layers=20)).step)
    assert sum(each.numel() for each in token.model.parameters()) > 1e9
    return {"analyze_llama_graph_s": analysis_seconds(graph.replay)}


def source():
    """From the start of a capture to each kernel's hottest line and instruction in Python."""
    reference = workloads.Reference()

    def capture(**options):
        with gpuprof.profile(mode="source", **options) as p:
            reference.step()
        hottest = [each.source[0].instructions[0] for each in p.report.kernels if each.source]
        assert len(hottest) >= 0.9 * len(p.report.kernels)
        assert sum(each.launches for each in p.report.kernels) >= KERNELS_IN_STEP

    first, *later = (seconds(capture) for _ in range(4))
    tools = {"traced": gpuprof.profile, "source": lambda: gpuprof.profile(mode="source")}
    turns = take_turns(tools, lambda: step_seconds(reference, 11), repeats=8)
    return {
        "source_first_s": first,
        "source_later_s": statistics.median(later),
        "source_adds": adds(turns, "source", to="traced"),
        "source_counts_s": seconds(lambda: capture(source_counts=True)),
    }


def exact():
    reference = workloads.Reference()
    profiler = gpuprof.Profiler(metrics=ONE_PASS)

    def capture():
        with profiler:
            reference.step()
        assert profiler.report.totals["sm__inst_executed.sum"]
        check_complete(profiler.report)

    first, *later = (seconds(capture) for _ in range(4))
    return {
        "step_s": seconds(reference.step),
        "exact_first_s": first,
        "exact_later_s": statistics.median(later),
        "exact_image_bytes": freed_by_closing(profiler),
    }


def steps():
    reference = workloads.Reference()
    stepped = gpuprof.Profiler(metrics=NINE_PASS, replay="steps")

    def capture():
        with stepped:
            while not stepped.done:
                reference.step()
                stepped.step()
        check_complete(stepped.report)

    per_kernel = seconds(capture) / len(stepped.report.launches)
    image = freed_by_closing(stepped)
    with gpuprof.profile(metrics=NINE_PASS, launch_skip=20, launch_count=15) as replayed:
        reference.step()
    count = "sm__inst_executed.sum"
    pairs = zip(stepped.report.launches[20:], replayed.report.launches)
    return {
        "steps_kernel_s": per_kernel,
        "steps_image_bytes": image,
        "steps_count_error": max(abs(a.metrics[count] / b.metrics[count] - 1) for a, b in pairs),
    }


def extrapolate():
    """Each capture has a new profiler, in a process that has counted before."""
    shallow, deep = workloads.Reference(), workloads.Reference(layers=24)
    reports = []

    def capture(reference, **options):
        sets = "overview,memory,occupancy,stalls,roofline"
        with gpuprof.profile(metrics=sets, replay="steps", **options) as p:
            while not p.done:
                reference.step()
                p.step()
        check_complete(p.report)
        reports.append(p.report)

    with gpuprof.profile(metrics=ONE_PASS, launch_count=1):
        shallow.step()
    figures = {
        "five_sets_s": seconds(lambda: capture(shallow)),
        "extrapolated_s": seconds(lambda: capture(shallow, extrapolate=True)),
        "extrapolated_deep_s": seconds(lambda: capture(deep, extrapolate=True)),
    }
    full, ours, _ = (report.totals for report in reports)
    counts = "instructions", "flops", "l1_bytes", "l2_bytes", "dram_bytes"
    errors = {name: ours[name] / full[name] - 1 for name in counts}
    print("extrapolated counts are off by", errors, file=sys.stderr)
    return {**figures, "extrapolated_count_error": max(map(abs, errors.values()))}


def dram_bytes(report):
    assert not report.accounting.lost and not report.total_details["dram_read_bytes"].incomplete
    return report.totals["dram_read_bytes"] + report.totals["dram_write_bytes"]


def sampled_graph():
    graph = workloads.Reference().forward_graph()

    def replays():
        return statistics.median(seconds(graph.replay) for _ in range(21))

    tools = {
        "plain": contextlib.nullcontext,
        "cupti": bare_cupti,
        "traced": gpuprof.profile,
        "sampled": lambda: gpuprof.profile(mode="sampled"),
    }
    turns = take_turns(tools, replays)
    with gpuprof.profile(mode="sampled") as sampled:
        replays()
    with gpuprof.profile(mode="exact") as counted:
        replays()
    return {
        "graph_s": statistics.median(turn["plain"] for turn in turns),
        "graph_cupti_adds": adds(turns, "cupti"),
        "graph_traced_adds": adds(turns, "traced"),
        "sampled_slowdown": adds(turns, "sampled"),
        "sampled_dram_error": abs(dram_bytes(sampled.report) / dram_bytes(counted.report) - 1),
    }


def sampled_traffic():
    """Each kernel reads a part of its own, once. The shortest takes a little over 200 us."""
    sizes = [size * MIB for size in (704, 2048, 768, 1024, 704, 1536)]
    parts = [torch.zeros(size, dtype=torch.uint8, device="cuda") for size in sizes]

    def read_all():
        for part in parts:
            loops.launch_read(part.data_ptr(), part.nbytes, torch.cuda.current_stream().cuda_stream)

    def worst_error(work, **options):
        with gpuprof.profile(mode="sampled", **options) as p:
            work()
        read = [launch.metrics["dram_read_bytes"] for launch in p.report.launches]
        assert len(read) == len(sizes)
        return max(abs(a / b - 1) for a, b in zip(read, sizes))

    replay = workloads.graph_of(read_all).replay
    return {
        "sampled_eager_error": worst_error(read_all, sample_interval="20us"),
        "sampled_nodes_error": worst_error(replay, sample_interval="20us"),
        "sampled_default_error": worst_error(read_all),
    }


def sampled_step():
    """From the start of a capture to its values in Python."""
    reference = workloads.Reference()
    with gpuprof.profile(metrics="overview") as exact:
        reference.step()
    profiler = gpuprof.Profiler(mode="sampled")
    same = []

    def capture():
        with profiler:
            for _ in range(SAMPLED_STEPS):
                reference.step()
        assert all(
            kernel.metrics["dram_read_bytes"] is not None for kernel in profiler.report.kernels
        )

    capture()
    times = []
    for _ in range(9):
        times.append(seconds(capture))
        same.append(agreement.same_bounds(profiler.report, exact.report))
    return {
        "sampled_step_s": statistics.median(times),
        "sampled_same_bounds": statistics.median(same),
    }


def sampled_long():
    """The rows that max_launches keeps are all there within a second. Later growth is a leak."""
    token = workloads.LlamaToken()
    graph = workloads.graph_of(token.step)
    bare = statistics.median(seconds(graph.replay) for _ in range(200))
    with gpuprof.profile():
        traced = statistics.median(seconds(graph.replay) for _ in range(200))

    gc.disable()
    times, marks = [], []
    with gpuprof.profile(mode="sampled", max_launches=10_000) as p:
        seconds(graph.replay)
        for _ in range(4):
            until = time.perf_counter() + 5
            while (start := time.perf_counter()) < until:
                graph.replay()
                torch.cuda.synchronize()
                times.append(time.perf_counter() - start)
            marks.append(memory_bytes())
    assert not p.report.total_details["dram_read_bytes"].incomplete
    return {
        "token_s": bare,
        "token_traced_adds": traced / bare - 1,
        "token_sampled_adds": statistics.median(times) / bare - 1,
        "sampled_pause_s": max(times) - statistics.median(times),
        "sampled_growth_bytes": marks[3] - marks[1],
    }


def stop_to_table():
    reference = workloads.Reference()
    ours = gpuprof.Profiler()
    theirs = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])

    def after_30_steps(session, finish):
        session.start()
        for _ in range(30):
            reference.step()
        return seconds(finish)

    return {
        "gpuprof_table_s": after_30_steps(ours, lambda: str(ours.stop())),
        "torch_table_s": after_30_steps(
            theirs, lambda: (theirs.stop(), theirs.key_averages().table())
        ),
    }


if __name__ == "__main__":
    print("ready", flush=True)
    sys.stdin.readline()
    print("figures", json.dumps(globals()[CASE]()), flush=True)
