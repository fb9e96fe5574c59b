"""What a trace viewer shows of a saved capture: nesting, arrows, ranges on the GPU, and names."""

import json
import os

import cuda_driver as cuda
import pytest
from generated import document, kernel
from harness import ROOT
from timeline import Timeline, end_ns, start_ns

import gpuprof


def timeline_of(report, folder):
    first, second = folder / "first.json", folder / "second.json"
    report.save(first)
    gpuprof.load(first).save(second)
    assert first.read_bytes() == second.read_bytes()
    return Timeline(first)


def two_steps():
    memory = cuda.Memory()
    with gpuprof.profile() as p:
        for _ in range(2):
            with gpuprof.range("step"):
                with gpuprof.range("forward"):
                    cuda.launch("a", 1000)
                    cuda.launch("b", 1000)
                memory.read()
        cuda.launch("c")
    return p.report


def test_ranges_hold_their_work_on_the_host_and_on_the_gpu(gpu):
    timeline = timeline_of(gpu.run(two_steps), gpu.folder)
    step = ["step/forward/a", "step/forward/b", "step/copy device to host"]
    assert timeline.paths("kernel", "transfer") == [*step, *step, "c"]
    assert timeline.paths("gpu_range") == ["step", "step/forward"] * 2
    assert timeline.paths("call").count("step/cuCtxSynchronize") == 2

    outer, inner = timeline.of("gpu_range")[:2]
    a, b, copy = timeline.of("kernel", "transfer")[:3]
    assert (start_ns(outer), end_ns(outer)) == (start_ns(a), end_ns(copy))
    assert (start_ns(inner), end_ns(inner)) == (start_ns(a), end_ns(b))
    assert copy["args"]["kind"] == "device_to_host"


def test_an_arrow_leads_to_all_work_from_where_it_was_issued(gpu):
    timeline = timeline_of(gpu.run(two_steps), gpu.folder)
    assert [work for _, work in timeline.arrows] == timeline.of("kernel", "transfer")
    for start, work in timeline.arrows:
        assert (start_ns(start), start["tid"]) == (work["args"]["issue_ns"], work["args"]["thread"])
        assert start["path"].rpartition("/")[0] == work["args"].get("range", "")


def test_a_graph_has_one_launch_and_its_own_ranges(gpu):
    def scenario():
        source, target = cuda.Memory(), cuda.Memory()
        gpuprof.watch_graphs()
        with cuda.Graph() as graph, gpuprof.range("attention"):
            cuda.launch("a", stream=graph.stream)
            target.copy_from(source, graph.stream)
            cuda.launch("b", stream=graph.stream)
        with gpuprof.profile() as p, gpuprof.range("decode"):
            graph.launch()
            graph.launch()
        return p.report

    timeline = timeline_of(gpu.run(scenario), gpu.folder)
    assert timeline.paths("issue") == ["decode/graph launch"] * 2
    first, second = timeline.of("issue")
    assert [start for start, _ in timeline.arrows] == [first] * 3 + [second] * 3
    assert timeline.paths("gpu_range") == ["decode", "decode/attention", "decode/attention"]
    assert all(
        path.startswith("decode/attention/") for path in timeline.paths("kernel", "transfer")
    )


def save_made_up(path, *kernels, call=None):
    root = document(*kernels, mode="trace", wall_ns=10**9, busy_ns=0)
    for index, event in enumerate(root["traceEvents"]):
        event["ts"] = 1000 * (index + 1)
        event["args"] |= {"issue_ns": 100 * index, "thread": 7}
    root["traceEvents"] += [{"cat": "call", "ts": 0, "args": call}] if call else []
    path.write_text(json.dumps(root))
    return gpuprof.load(path)


def test_a_launch_that_loaded_its_kernel_is_drawn_once(tmp_path):
    call = {"name": "cuLaunchKernel", "kind": "module_load", "duration_ns": 90, "thread": 7}
    report = save_made_up(tmp_path / "made.json", kernel("a"), kernel("b"), call=call)
    timeline = timeline_of(report, tmp_path)
    assert timeline.paths("call", "issue") == ["cuLaunchKernel", "launch"]
    arrows = [(start["name"], work["name"]) for start, work in timeline.arrows]
    assert arrows == [("cuLaunchKernel", "a"), ("launch", "b")]


def test_slices_have_the_labels_of_the_table(tmp_path):
    kernels = [kernel("scale", arguments="<float>()"), kernel("gemm")]
    kernels += [kernel("scale", arguments="<int>()")]
    report = save_made_up(tmp_path / "made.json", *kernels)
    assert timeline_of(report, tmp_path).paths("kernel") == ["scale<float>", "gemm", "scale<int>"]
    assert [launch.name for launch in report.launches] == ["scale", "gemm", "scale"]


@pytest.mark.stand_in
def test_arrows_stay_within_their_rank(gpu):
    def scenario():
        with gpuprof.profile(output="step.json"), gpuprof.range("step"):
            for _ in range(3 - int(os.environ["RANK"])):
                cuda.launch("gemm")

    for rank in range(3):
        gpu.run(scenario, env={"RANK": rank, "WORLD_SIZE": 3})
    job = gpuprof.merge(gpu.folder, gpu.folder / "job.json")
    arrows = Timeline(gpu.folder / "job.json").arrows
    pids = [(start["pid"], work["pid"]) for start, work in arrows]
    assert pids == [(1, 100)] * 3 + [(1001, 1100)] * 2 + [(2001, 2100)]
    assert sorted((row.name, row.clock) for row in job.ranges) == [
        ("step", "gpu"),
        ("step", "host"),
    ]

    for rank in json.loads((gpu.folder / "job.json").read_text())["gpuprof_ranks"]:
        own = gpuprof.load(gpu.folder / f"step.rank{rank['rank']}.json").to_dict()
        kept = ("frames", "origins", "device_times", "idle", "transfer_totals")
        kept += ("transfer_sums", "analysis", "advice")
        assert rank["sections"] == {key: own[key] for key in kept}


@pytest.mark.parametrize("name", ["h100-sampled", "stand-in-trace"])
def test_a_report_of_1_0_has_no_origins_or_idle_time(name):
    report = gpuprof.load(ROOT / "tests/compat/1.0/reports" / f"{name}.json")
    summary = report.to_dict()
    assert (report.wall_ns, report.busy_ns, report.calls) == (None, None, [])
    for table in "frames", "origins", "device_times", "idle":
        assert summary[table] == []
    assert (report.launches[0].origin, report.launches[0].issue_ns) == (gpuprof.Origin(), None)
    assert "<dt>wall time" not in report.to_html()
