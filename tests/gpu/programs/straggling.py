"""A job of two ranks on one GPU, for torchrun or mpirun: straggling.py FOLDER.

In the capture saved to FOLDER/host, rank 1 loads its data slowly. In FOLDER/gpu, rank 0 has a slow
kernel. No range is named as a collective, so only the times can tell who waits.
"""

import os
import sys
import time

import gpu_turns
import torch
import torch.distributed as dist

import gpuprof

folder = sys.argv[1]
rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)

# Starting a job takes longer than running it, so it takes its turn itself, and keeps it to its end.
turn = gpu_turns.turn()
if rank == 0:
    turn.__enter__()
dist.barrier()
gradient = torch.ones(1024, device="cuda")


def step(slow):
    with gpuprof.range("load"):
        time.sleep(0.05 if (slow, rank) == ("host", 1) else 0.002)
    with gpuprof.range("compute"):
        torch.cuda._sleep(100_000_000 if (slow, rank) == ("gpu", 0) else 1_000_000)
        local = gradient.neg().cpu()
    with gpuprof.range("exchange"):
        dist.all_reduce(local)


step(None)
for side in ("host", "gpu"):
    os.makedirs(f"{folder}/{side}", exist_ok=True)
    with gpuprof.profile(output=f"{folder}/{side}/step.json"):
        dist.barrier()
        for _ in range(5):
            with gpuprof.range("step"):
                step(side)
dist.destroy_process_group()
