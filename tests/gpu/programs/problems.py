"""Programs with one planted problem each: problems.py NAME [FOLDER]

Each function gives a step, with its problem or with the repair that the advice proposes. A comment
marks the line to change. The script analyzes both, times both by a clock, and prints JSON.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import planted
import torch
import torch._dynamo  # an optimizer imports it, which would take seconds of a turn on the GPU
import workloads

import gpuprof


def training(batch=8192, width=4096, dtype=torch.bfloat16):
    """A step of a perceptron that keeps the GPU busy, and an input for it."""
    layers = (torch.nn.Linear(width, width, bias=False) for _ in range(3))
    model = torch.nn.Sequential(*layers).to("cuda", dtype)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6, fused=True)

    def train(x):
        optimizer.zero_grad()
        y = model(x)  # planted: precision
        y.backward(y.detach())
        optimizer.step()

    return train, torch.randn(batch, width, device="cuda", dtype=dtype)


def healthy(repaired):
    train, x = training()
    return lambda: train(x)


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        time.sleep(0.002)
        return index


def data_loader(repaired):
    """Its product is slow too, but speeding that up would save nothing."""
    train, x = training(batch=1024, dtype=torch.float32)
    batches = iter(torch.utils.data.DataLoader(Slow(), 16, num_workers=12 if repaired else 0))

    def step():
        next(batches)  # planted: data_loader
        train(x)

    return step


def pageable_copy(repaired):
    train, x = training()
    batch = x.cpu().pin_memory() if repaired else x.cpu()

    def step():
        on_gpu = batch.to("cuda", non_blocking=repaired)  # planted: pageable_copy
        train(on_gpu)

    return step


def sync(repaired):
    weight = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
    chunks = torch.randn(64, 4096, 2048, device="cuda", dtype=torch.bfloat16).unbind()

    def step():
        peaks = []
        for chunk in chunks:
            peak = (chunk @ weight)[0].max()
            peaks.append(peak if repaired else peak.item())  # planted: sync
        return torch.stack(peaks).tolist() if repaired else peaks

    return step


def allocation(repaired):
    train, x = training(batch=2048)

    def step():
        train(x)
        if not repaired:
            torch.cuda.empty_cache()  # planted: allocation

    return step


def launch_bound(repaired):
    rows = torch.zeros(3000, 64, device="cuda").unbind()

    def step():
        for row in rows:
            row.add_(1)  # planted: launch_bound

    return workloads.graph_of(step).replay if repaired else step


def precision(repaired):
    torch.set_float32_matmul_precision("high" if repaired else "highest")
    train, x = training(batch=4096, dtype=torch.float32)
    return lambda: train(x)


def device_copy(repaired):
    table = torch.randn(32768, 8192, device="cuda", dtype=torch.bfloat16)
    query = torch.randn(64, 8192, device="cuda", dtype=torch.bfloat16)

    def step():
        keys = table.t() if repaired else table.t().contiguous()  # planted: device_copy
        return query @ keys

    return step


def clone(repaired):
    table = torch.randn(32768, 8192, device="cuda")

    def step():
        own = table if repaired else table.clone()  # planted: clone
        return own.sum()

    return step


def uncoalesced(repaired):
    return lambda: planted.launch("strided", size=2, repaired=repaired, times=4)


def triton_strided(repaired):
    return lambda: planted.launch("triton_strided", size=2, repaired=repaired, times=8)


def bank_conflicts(repaired):
    return lambda: planted.launch("conflict", size=2, repaired=repaired, times=4)


def alignment(repaired):
    words = 50304 if repaired else 50257
    hidden = torch.randn(8192, 768, device="cuda", dtype=torch.bfloat16)
    vocabulary = torch.randn(words, 768, device="cuda", dtype=torch.bfloat16)
    return lambda: hidden @ vocabulary.t()  # planted: alignment


def layout(repaired):
    order = torch.channels_last if repaired else torch.contiguous_format
    layers = (torch.nn.Conv2d(64, 64, 3, padding=1, bias=False) for _ in range(6))
    model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16, memory_format=order)
    images = torch.randn(128, 64, 112, 112, device="cuda").to(torch.bfloat16, memory_format=order)
    return torch.no_grad()(lambda: model(images))  # planted: layout


def resnet(repaired):
    import timm

    order = torch.channels_last if repaired else torch.contiguous_format
    model = timm.create_model("resnet50").to("cuda", memory_format=order)
    images = torch.randn(128, 3, 224, 224, device="cuda").to(memory_format=order)
    return torch.autocast("cuda", torch.bfloat16)(lambda: model(images).sum().backward())


def strided_operand(repaired):
    x = torch.randn(8192, 8192, device="cuda")
    other = x.t().contiguous() if repaired else x.t()
    return lambda: x + other  # planted: strided_operand


def step_ns(step):
    """The median of a few stretches, each long enough for batches made ahead to run out."""

    def stretch():
        torch.cuda.synchronize()
        began = time.perf_counter_ns()
        steps = 0
        while steps < 24 and time.perf_counter_ns() - began < 1e8:
            step()
            steps += 1
        torch.cuda.synchronize()
        return (time.perf_counter_ns() - began) / steps

    stretch()
    return statistics.median(stretch() for _ in range(3))


def main(name, folder=None):
    problem = globals()[name]
    result = {side: {"step_ns": step_ns(problem(side == "after"))} for side in ("before", "after")}
    for side, found in result.items():
        report = gpuprof.analyze(problem(side == "after"))
        print(report, report.analysis, f"By the clock: {found['step_ns']:.0f} ns", sep="\n")
        found.update(report.brief())
        if folder:
            report.save(Path(folder) / f"{name}-{side}.json")
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
