"""Origins, idle time, host calls and watched graphs, on the stand-in GPU."""

import threading

import cuda_driver as cuda

import gpuprof

graphwatch = gpuprof.watch_graphs(origins="lines", take_over=False, max_wait="2s")
assert isinstance(graphwatch, gpuprof.GraphWatch)
with cuda.Graph() as graph, gpuprof.range("recorded"):
    cuda.launch("node", stream=graph.stream)
graphwatch.stop()

memory = cuda.Memory()
with gpuprof.profile() as p:
    graph.launch()
    memory.read()
report = p.report

(launch,), (transfer,) = report.launches, report.transfers
assert launch.range == "recorded" and transfer.pageable is True
assert launch.issue_ns < transfer.issue_ns
assert launch.thread == transfer.thread == threading.get_native_id()
assert transfer.origin.stack[-1].line == 18

origin = launch.origin
assert isinstance(origin, gpuprof.Origin) and str(origin) == origin.location
assert origin.op is origin.backward is origin.module is origin.shapes is None
frame = origin.stack[0]
assert isinstance(frame, gpuprof.Frame) and origin.stack[-1].line == 12
assert (frame.file, frame.line, frame.function) == (origin.file, origin.line, origin.function)

call = report.calls[0]
assert isinstance(call, gpuprof.Call) and call.origin.stack[-1].line == 18
assert (call.name, call.kind, call.range) == ("cuCtxSynchronize", "sync", "")
assert call.start_ns + call.duration_ns <= transfer.issue_ns and call.thread == launch.thread

(devicetime,) = report.device_times
capture = report.capture
assert isinstance(devicetime, gpuprof.DeviceTime) and devicetime.device == 0
assert devicetime.busy_ns == report.busy_ns == capture.busy_ns
assert sum(idle.duration_ns for idle in report.idle) == report.wall_ns - report.busy_ns
assert capture.wall_ns == report.wall_ns
for idle in report.idle:
    assert isinstance(idle, gpuprof.Idle) and isinstance(idle.origin, gpuprof.Origin)
    assert idle.message and idle.count and idle.device == 0
    assert (idle.blocked_ns > 0) == (idle.kind == "sync")
