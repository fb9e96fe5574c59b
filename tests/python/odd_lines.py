"""Launches from all kinds of Python code, and exits with 1 unless each stack is Python's own.

It needs nothing but the standard library, so that it runs under every interpreter.
"""

import asyncio
import contextlib
import sys
import threading
import time
import traceback

import cuda_driver as cuda

import gpuprof

expected = []


def launch():
    """Python's view of the stack is taken on the line of the launch."""
    expected.append((cuda.launch("k"), traceback.extract_stack())[1])


def generator():
    yield launch()


async def coroutine():
    await asyncio.sleep(0)
    launch()


class Launching:
    def __init__(self):
        launch()

    @property
    def größe(self):
        return launch()


@contextlib.contextmanager
def leaving():
    try:
        yield
    finally:
        launch()


def recurse(depth):
    return recurse(depth - 1) if depth else launch()


def generated(name, blank_lines, turns=1):
    source = "\n" * blank_lines + f"for _ in range({turns}):\n    (\n        launch\n    )()\n"
    exec(compile("x = 1\n" * blank_lines + source, name, "exec"), globals())


def work():
    launch()
    list(generator())
    [launch() for _ in range(2)]
    asyncio.run(coroutine())
    for _ in range(40):  # until the interpreter has specialised these calls
        _ = Launching().größe
    with contextlib.suppress(KeyError), leaving():
        raise KeyError
    recurse(60)
    for name in ("plain.py", "größe.py", "形状.py", "🚀.py"):
        generated(name, 300, turns=2)
    for blank_lines in range(20):
        generated(f"cell-{blank_lines}", blank_lines)
    for i in range(200):  # each code object is likely to take the place of the last
        exec(compile("\n" * (i % 7) + "launch()", f"cell{i // 2}.py", "exec"), {"launch": launch})
    thread = threading.Thread(target=lambda: (cuda.init(), launch()))
    thread.start()
    thread.join()


def rest():
    time.sleep(0.3)


with gpuprof.profile() as p:
    work()
    rest()

for row, stack in zip(p.report.launches, expected):
    ours = [tuple(frame) for frame in row.origin.stack or () if frame.file != cuda.__file__]
    theirs = [(frame.filename, frame.lineno, frame.name) for frame in reversed(stack)]
    if ours != theirs:
        sys.exit(f"{p.report.findings}\nwe have {ours}\nPython has {theirs}")
assert len(p.report.launches) == len(expected) > 100

origins = [row.origin for row in p.report.idle if row.kind == "host"]
assert ("rest", rest.__code__.co_firstlineno + 1) in [(at.function, at.line) for at in origins]
