"""origins="shapes" with real PyTorch, on the CPU. An autograd function makes the launches."""

import importlib.util

import pytest

pytestmark = [
    pytest.mark.stand_in,
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch"),
]

MODEL = """
import captures, cuda_driver as cuda, gpuprof
captures.hide_driver()
{before_import}
import torch

class Launch(torch.autograd.Function):
    @staticmethod
    def forward(context, x, scale):
        cuda.launch("ahead")
        return x * scale

    @staticmethod
    def backward(context, grad):
        cuda.launch("back")
        return grad, None

class Block(torch.nn.Module):
    def forward(self, x):
        return Launch.apply(x, 2)

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Sequential(Block()) for _ in range(2))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x.unsqueeze(0))
        return Block()(x)

def train():
    with torch.profiler.record_function("model"):
        output = Net()(torch.ones(2, 3, 1, 1, requires_grad=True))
    output.sum().backward()

{body}
for row in p.report.launches:
    print(row.range, row.origin.op, row.origin.backward, row.origin.module, row.origin.shapes)
"""

EXPECTED = """\
model Launch None layers.0.0 ((1, 2, 3, 1, 1),)
model Launch None layers.1.0 ((1, 1, 2, 3, 1, 1),)
model Launch None Net ((1, 1, 2, 3, 1, 1),)
 None LaunchBackward Net None
 None LaunchBackward layers.1.0 None
 None LaunchBackward layers.0.0 None
"""


def test_shapes_modules_and_ranges_of_a_model_that_is_gone_by_the_stop(gpu):
    body = "with gpuprof.profile(origins='shapes') as p: train()"
    process = gpu.script(MODEL.format(before_import="", body=body))
    assert process.stdout == EXPECTED, process.stderr


def test_torch_may_be_imported_during_the_capture(gpu):
    start = "p = gpuprof.Profiler(origins='shapes', exclude_kernels='first'); p.start()"
    body = "cuda.launch('first'); train(); p.stop()"
    process = gpu.script(MODEL.format(before_import=start, body=body))
    assert process.stdout == EXPECTED, process.stderr


def test_nothing_is_left_behind_for_the_next_capture(gpu):
    body = "with gpuprof.profile(origins='shapes'): train()\nwith gpuprof.profile() as p: train()"
    process = gpu.script(MODEL.format(before_import="", body=body))
    assert process.stdout == " None None None None\n" * 6, process.stderr


def test_nothing_compiles_again_and_tracing_with_symbolic_shapes_is_unharmed(gpu):
    process = gpu.script("""
        import cuda_driver as cuda, gpuprof, torch

        model = torch.compile(torch.nn.Linear(4, 4), backend="aot_eager", dynamic=True)
        x = torch.ones(3, 4)
        with gpuprof.profile(origins="shapes"):
            expected = model(x)
            cuda.launch("k")
        torch._dynamo.config.error_on_recompile = True
        model(x)
        with gpuprof.profile(origins="shapes") as p:
            print(torch.equal(model(x), expected), cuda.launch("k"))
        print(p.report.findings)
    """)
    assert process.stdout == "True None\n[]\n", process.stderr
