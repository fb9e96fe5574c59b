"""Profiles in every way, in random order, while a second thread launches. Prints a JSON tally."""

import collections
import json
import random
import sys
import threading
import time

import torch
import workloads

import gpuprof

ROUNDS = 200
OPTIONS = {
    "trace": {},
    "sampled": {"mode": "sampled", "metrics": "overview"},
    "exact": {"metrics": "overview"},
    "replayed": {"metrics": "roofline", "launch_count": 2},
}


class Counter:
    """A tensor that the GPU adds 1 to, and the number that it should hold."""

    def __init__(self):
        self.tensor = torch.zeros(1 << 16, device="cuda", dtype=torch.int32)
        self.expected = 0

    def add(self):
        self.tensor.add_(1)
        self.expected += 1

    def is_right(self):
        return bool((self.tensor == self.expected).all())


def launch_beside(counter, is_over):
    with torch.cuda.stream(torch.cuda.Stream()):
        while not is_over.is_set():
            counter.add()
            time.sleep(0.0005)
        torch.cuda.current_stream().synchronize()


def main(seed):
    torch.manual_seed(0)
    model = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda().eval()
    model.requires_grad_(False)
    batch = torch.randn(4, 64, 256, device="cuda")
    truth = model(batch)
    output = torch.empty_like(truth)
    own, beside = Counter(), Counter()
    graph = workloads.graph_of(lambda: (output.copy_(model(batch)), own.tensor.add_(1)))
    own.expected = 2

    def replay():
        output.zero_()
        graph.replay()
        own.expected += 1
        assert torch.equal(output, truth)

    def work():
        own.add()
        assert torch.equal(model(batch), truth)
        replay()

    is_over = threading.Event()
    thread = threading.Thread(target=launch_beside, args=(beside, is_over), daemon=True)
    thread.start()
    tally = collections.Counter()
    kinds = random.Random(seed).choices([*OPTIONS, "detach", "torch", "graph"], k=ROUNDS)
    renewal = {}
    may_be_damaged = False
    for number, kind in enumerate(kinds):
        tally[kind] += 1
        if kind in OPTIONS:
            with gpuprof.profile(**OPTIONS[kind], **renewal) as p:
                work()
            story = number, kinds[: number + 1], p.report
            assert p.report.capture.mode == kind.replace("replayed", "exact"), story
            tally.update(f"{kind}: {finding.cause}" for finding in p.report.findings)

            # Now and then torch.profiler makes CUPTI ignore the other thread. One capture says so.
            fixes = [each.fix for each in p.report.findings if each.cause == "records_lost"]
            if fixes:
                assert may_be_damaged, story
                assert "take_over" in fixes[0], story
                may_be_damaged = False
            else:
                assert p.report.accounting.measured, story
            renewal = {"take_over": True} if fixes else {}
        elif kind == "torch":
            # It gives up at a record that the other thread has only begun, without gpuprof too.
            tally["torch: empty"] += not workloads.torch_kernels(work)
            may_be_damaged = True
        elif kind == "detach":
            gpuprof.detach()
        else:
            replay()
    is_over.set()
    thread.join()
    assert workloads.torch_kernels(work)
    assert own.is_right()
    assert beside.is_right()
    print(json.dumps({**tally, "beside": beside.expected}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
