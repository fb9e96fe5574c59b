"""Prints for which share of the reference step's kernel time we agree with torch.profiler."""

import json
import sys

import torch
import workloads

import gpuprof


def step():
    """That of workloads.Reference, with the lines of the forward pass apart."""
    reference.optimizer.zero_grad()
    with torch.profiler.record_function("model"):
        output = reference.model(reference.batch)
    with torch.profiler.record_function("float"):
        output = output.float()
    with torch.profiler.record_function("loss"):
        loss = output.square().mean()
    loss.backward()
    reference.optimizer.step()


FIRST = step.__code__.co_firstlineno
LINES = {"model": FIRST + 4, "float": FIRST + 6, "loss": FIRST + 8}


def find_around(event, candidates):
    return next(
        (
            each
            for each in candidates
            if each.start_thread_id() == event.start_thread_id()
            and each.start_ns() <= event.start_ns() <= each.end_ns()
        ),
        None,
    )


def torch_launches():
    """The operator, the shapes and any forward line of each kernel, in the order they ran."""
    with torch.profiler.profile(record_shapes=True) as session:
        step()
        torch.cuda.synchronize()
    events = sorted(session.profiler.kineto_results.events(), key=lambda each: each.start_ns())
    on_host = [each for each in events if each.device_type().name == "CPU"]
    parts = [each for each in on_host if each.name() in LINES]
    operators = {
        each.correlation_id(): each for each in on_host if each.name().startswith("aten::")
    }

    # A node of the backward pass has the sequence number of the operator that made it.
    lines = {
        each.sequence_nr(): LINES[part.name()]
        for each in operators.values()
        if each.sequence_nr() >= 0 and (part := find_around(each, parts))
    }
    nodes = [each for each in on_host if each.name().startswith("autograd::engine::")]

    def describe(kernel):
        operator = operators[kernel.linked_correlation_id()]
        node = find_around(operator, nodes)
        return operator.name(), operator.shapes(), lines.get(node.sequence_nr()) if node else None

    return [
        describe(each)
        for each in events
        if each.device_type().name == "CUDA"
        and not each.is_user_annotation()
        and not each.name().startswith(("Memcpy", "Memset"))
    ]


def share(rows, read):
    """`read` gives the two values to compare."""
    wrong = [(launch, theirs) for launch, theirs in rows if len(set(read(launch, theirs))) > 1]
    for launch, theirs in wrong[:8]:
        print(launch.name, *read(launch, theirs), file=sys.stderr)
    return 1 - sum(row[0].duration_ns for row in wrong) / sum(row[0].duration_ns for row in rows)


reference = workloads.Reference()
expected = torch_launches()
rows = {}
for origins in ("lines", "shapes"):
    with gpuprof.profile(origins=origins) as p:
        step()
    assert len(p.report.launches) == len(expected) and not p.report.findings, p.report
    rows[origins] = list(zip(p.report.launches, expected))
    p.report.save(f"{sys.argv[1]}/step-{origins}.json")

backward = [row for row in rows["shapes"] if row[1][2]]
shares = {
    "op": share(rows["lines"], lambda ours, theirs: (ours.origin.op, theirs[0])),
    "line": share(rows["lines"], lambda ours, _: (ours.origin.function, "step")),
    "op with shapes": share(rows["shapes"], lambda ours, theirs: (ours.origin.op, theirs[0])),
    "shapes": share(
        rows["shapes"], lambda ours, theirs: (ours.origin.shapes, tuple(map(tuple, theirs[1])))
    ),
    "forward line": share(backward, lambda ours, theirs: (ours.origin.line, theirs[2])),
}
print(json.dumps({"shares": shares, "backward kernels": len(backward)}))
