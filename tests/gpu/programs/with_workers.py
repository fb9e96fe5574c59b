"""Work in other processes: with_workers.py (spawn | fork | rank)

Worker n runs 10 * (n + 1) launches of a kernel that no other runs.
"""

import multiprocessing
import os
import sys

import torch
import torch.distributed as dist

OPERATIONS = torch.sin, torch.cos


def work(number):
    data = torch.ones(1 << 20, device="cuda")
    layer = torch.nn.Linear(1024, 1024, device="cuda")
    layer(data.view(1024, 1024)).sum().backward()
    for _ in range(10 * (number + 1)):
        OPERATIONS[number](data)
        if dist.is_initialized():
            torch.cuda.synchronize()
    if dist.is_initialized():
        dist.all_reduce(data)
        assert data[0].item() == 2
    torch.cuda.synchronize()


if __name__ == "__main__" and sys.argv[1] == "rank":
    dist.init_process_group("gloo")
    work(int(os.environ["RANK"]))
    dist.destroy_process_group()
elif __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    workers = [context.Process(target=work, args=(number,)) for number in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
