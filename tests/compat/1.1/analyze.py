"""An analysis, its advice and its brief, on the stand-in GPU."""

import json
import time

import cuda_driver as cuda

import gpuprof

calls = []


def step():
    calls.append("step")
    cuda.launch("scale", 1000)
    time.sleep(0.003)


report = gpuprof.analyze(
    step=step, reset=lambda: calls.append("reset"), progress=False, budget="60s"
)

analysis = report.analysis
assert isinstance(analysis, gpuprof.Analysis) and calls == ["reset", "step"] * analysis.steps_run
assert 0 < analysis.steps < analysis.steps_run and 0 < analysis.step_ns < analysis.duration_ns

advice = report.advice[0]
assert isinstance(advice, gpuprof.Advice) and advice.kind and advice.message and advice.evidence
assert advice.saves_ns == max(each.saves_ns for each in report.advice) > 0
assert isinstance(advice.origin, gpuprof.Origin) and advice.kernel in (None, 0)

brief = report.brief()
assert len(json.dumps(brief)) <= 8000
assert (brief["version"], brief["ok"], brief["error"], brief["per"]) == (1, True, None, "step")
assert {"summary", "gpu", "wall_ns", "busy_ns", "findings"} <= set(brief)
assert set(brief["omitted"]) >= {"advice", "findings", "kernels"}
first, (kernel,) = brief["advice"][0], brief["kernels"]
assert (first["kind"], first["saves_ns"]) == (advice.kind, advice.saves_ns)
assert {"location", "file", "line", "op", "kernel", "message", "evidence"} <= set(first)
assert (kernel["name"], kernel["launches"]) == ("scale", 1)
assert {"location", "duration_ns", "bound", "roof_percent"} <= set(kernel)

profiler = gpuprof.Profiler(budget="60s")
assert profiler.analyze(step=step, reset=None).analysis.steps > 0
profiler.close()

with gpuprof.profile(analyze=True, budget="60s") as p:
    while not p.done:
        step()
        gpuprof.step()
assert p.report.analysis.steps > 0

with gpuprof.profile() as p:
    step()
assert p.report.analysis is None and p.report.brief()["per"] == "capture"
