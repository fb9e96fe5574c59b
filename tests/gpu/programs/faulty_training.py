"""Trains a timm model with three faults and then without: faulty_training.py FOLDER

It saves a report of each, and prints what a clock gave around the loader and the copy.
"""

import json
import sys
import time
from pathlib import Path

import timm
import torch
import torch._dynamo  # an optimizer imports it, which would take seconds of a turn on the GPU

import gpuprof

STEPS = 10
BATCH = 64


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 100 * STEPS * BATCH

    def __getitem__(self, index):
        return torch.rand(3, 224, 224), index % 10


def train(images, labels):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.detach()


def with_faults(batches, labels):
    clock = {"loader": 0.0, "copy": 0.0}
    for _ in range(STEPS):
        began = time.perf_counter()
        images, _ = next(batches)  # fault: loader
        loaded = time.perf_counter()
        images = images.to("cuda")  # fault: copy
        clock["copy"] += time.perf_counter() - loaded
        clock["loader"] += loaded - began
        train(images, labels).item()  # fault: item
    return clock


def repaired(batches, labels):
    losses = []
    for _ in range(STEPS):
        images, _ = next(batches)
        losses.append(train(images.to("cuda", non_blocking=True), labels))
    return {}


def profile(loop, **loader_options):
    batches = iter(torch.utils.data.DataLoader(Images(), BATCH, **loader_options))
    labels = torch.zeros(BATCH, dtype=torch.long, device="cuda")
    loop(batches, labels)
    torch.cuda.synchronize()
    with gpuprof.profile() as p:
        clock = loop(batches, labels)
    p.report.save(Path(sys.argv[1]) / f"{loop.__name__}.json")
    return clock


model = timm.create_model("resnet50", num_classes=10).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
clock = profile(with_faults)
profile(repaired, num_workers=8, pin_memory=True)
print(json.dumps(clock))
