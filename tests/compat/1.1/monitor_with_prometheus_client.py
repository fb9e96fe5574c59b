"""A monitor, its series, and its collector."""

import time

import cuda_driver as cuda
import prometheus_client

import gpuprof

monitor = gpuprof.Monitor(every=0.03, window="20ms", max_labels=8, attachable=False, kernels="k")
assert monitor.latest is None
monitor.start()
with gpuprof.stand_aside():
    cuda.launch("k")
while not (rows := [series for series in monitor.series() if "kernel" in series.labels]):
    cuda.launch("k")
    time.sleep(0.001)
monitor.stop()

series = rows[0]
assert isinstance(series, gpuprof.Series)
assert series.name == "gpuprof_kernel_seconds_total" and series.is_counter and series.help
assert set(series.labels) == {"rank", "gpu", "uuid", "kernel"} and series.value > 0

registry = prometheus_client.CollectorRegistry()
registry.register(monitor.collector())
assert registry.get_sample_value(series.name, series.labels) >= series.value
