"""When cuptiFinalize is called. No path to it may kill a context that has graphs."""

import ctypes
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

pytestmark = pytest.mark.stand_in

MEMCPY, CONCURRENT_KERNEL = 1, 10  # of CUpti_ActivityKind


def graph_at_risk(memory=None):
    """It has been traced, and launched again since."""
    with cuda.Graph() as graph:
        cuda.launch("node", memory=memory, stream=graph.stream)
    with gpuprof.profile():
        graph.launch()
    graph.launch()
    return graph


def test_bare_finalizing_kills_the_context(gpu):
    def scenario():
        graph = graph_at_risk()
        ctypes.CDLL(os.environ["GPUPROF_LIBCUPTI"]).cuptiFinalize()
        graph.launch()
        return cuda.driver().cuCtxSynchronize()

    assert gpu.run(scenario) == 719


def test_detaching_does_not(gpu):
    def scenario():
        memory = cuda.Memory()
        graph = graph_at_risk(memory)
        for _ in range(3):
            gpuprof.detach()
            graph.launch()
        return memory.read()

    assert gpu.run(scenario) == 5


@pytest.mark.parametrize("has_graph", [False, True])
@pytest.mark.parametrize("has_thread", [False, True])
def test_a_resting_thread_keeps_cupti_only_where_it_could_launch_a_graph(
    gpu, has_graph, has_thread
):
    def scenario():
        with gpuprof.profile():
            cuda.launch("first")
        if has_graph:
            graph_at_risk()
        if has_thread:
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        try:
            gpuprof.detach()
        except gpuprof.Error as error:
            return "cuptiFinalize" in str(error)
        return False

    has_tried_to_finalize = gpu.run(scenario, sim={"fail": "cuptiFinalize=999"})
    assert has_tried_to_finalize == (not (has_graph and has_thread))


def test_cupti_stays_while_another_thread_launches(gpu):
    def scenario():
        with c.repeating(lambda: cuda.launch("beside"), pause_s=0.0005):
            with gpuprof.profile():
                cuda.launch("own")
            gpuprof.detach()
        with pytest.raises(gpuprof.Error, match="cuptiFinalize"):
            gpuprof.detach()

    gpu.run(scenario, sim={"fail": "cuptiFinalize=999"})


@pytest.mark.parametrize("is_replaying", [False, True])
def test_taking_over_needs_graphs_to_be_at_rest(gpu, is_replaying):
    def scenario():
        graph = graph_at_risk()
        cuda.sim_set(subscriber="Kineto")
        with c.repeating(graph.launch if is_replaying else lambda: None, pause_s=0.001):
            try:
                with gpuprof.profile(take_over=True) as p:
                    graph.launch()
                outcome = p.report.accounting.measured
            except gpuprof.Error as error:
                outcome = error.cause
        graph.launch()
        cuda.synchronize()
        return outcome

    assert gpu.run(scenario) == ("other_profiler" if is_replaying else 1)


def damage_cupti():
    """Enables copies and then kernels, as torch.profiler does."""
    cupti = ctypes.CDLL(os.environ["GPUPROF_LIBCUPTI"])
    for function in cupti.cuptiActivityEnable, cupti.cuptiActivityDisable:
        for kind in MEMCPY, CONCURRENT_KERNEL:
            function(kind)


def profile_beside(thread, **options):
    with gpuprof.profile(**options) as p:
        cuda.launch("own")
        thread.submit(cuda.launch, "beside").result()
    return p.report


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"metrics": "roofline"}, marks=pytest.mark.counters)]
)
@pytest.mark.parametrize("has_graph", [False, True])
def test_a_thread_that_cupti_ignores_is_explained_and_regained(gpu, options, has_graph):
    def scenario():
        thread = ThreadPoolExecutor(1)
        graph = graph_at_risk() if has_graph else None
        reports = [profile_beside(thread, **options)]
        damage_cupti()
        reports += [profile_beside(thread, take_over=flag, **options) for flag in (0, 0, 1, 0)]
        if graph:
            graph.launch()
        cuda.synchronize()
        return reports

    reports = gpu.run(scenario)
    assert [report.accounting.lost > 0 for report in reports] == [False, True, True, False, False]
    [finding] = [each for each in reports[1].findings if each.cause == "records_lost"]
    assert "torch.profiler" in finding.evidence
    assert "take_over" in finding.fix


def test_a_damaged_cupti_is_kept_while_the_ignored_thread_launches_graphs(gpu):
    def scenario():
        graph, thread = graph_at_risk(), ThreadPoolExecutor(1)
        damage_cupti()
        with c.repeating(graph.launch, pause_s=0.001):
            return [profile_beside(thread, take_over=True).accounting.lost for _ in range(2)]

    assert gpu.run(scenario) == [1, 1]


def test_dropped_records_are_not_taken_for_damage(gpu):
    def scenario():
        return profile_beside(ThreadPoolExecutor(1))

    [finding] = gpu.run(scenario, sim={"drop_every": 2}).findings
    assert finding.cause == "records_lost"
    assert "take_over" not in finding.fix
