"""XLA gives its annotations to NVTX or to jax.profiler, and an import must not choose for it."""

import importlib.util

import pytest

pytestmark = [
    pytest.mark.shares_gpu,
    pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs JAX"),
]

START = """
import json, pathlib, gpuprof, jax

@jax.jit
def scale_and_shift(x):
    return 2 * x + 1

x = jax.numpy.ones(1024)
scale_and_shift(x).block_until_ready()
"""
ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def test_jax_profiler_keeps_its_names_after_the_import(run_python, tmp_path):
    source = f"""{START}
with jax.profiler.trace({str(tmp_path)!r}):
    scale_and_shift(x).block_until_ready()
saved = next(pathlib.Path({str(tmp_path)!r}).rglob("*.xplane.pb"))
planes = jax.profiler.ProfileData.from_file(str(saved)).planes
lines = [line for plane in planes if "GPU" in plane.name for line in plane.lines]
print(json.dumps([str(dict(event.stats).get("hlo_module")) for l in lines for event in l.events]))
"""
    assert "jit_scale_and_shift" in run_python(source, env=ENVIRONMENT)


def test_xla_ranges_count_when_they_are_asked_for(run_python):
    source = f"""{START}
with gpuprof.profile() as p:
    scale_and_shift(x).block_until_ready()
print(json.dumps([launch.range for launch in p.report.launches]))
"""
    (path,) = run_python(source, env={**ENVIRONMENT, "GPUPROF_NVTX": "all"})
    assert path.startswith("TSL@") and "scale_and_shift" in path
