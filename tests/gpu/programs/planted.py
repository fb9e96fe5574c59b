"""Runs planted.cu, whose library GPUPROF_PLANTED names, and two such kernels in Triton."""

import ctypes
import functools
import os
import re
from pathlib import Path

import torch
import triton
import triton.language as tl

CUDA = ("strided", "conflict", "chase", "atomics", "divergence", "inlined")
TRITON = ("triton_strided", "triton_atomics")
SIZES = (0, 1, 2)


@triton.jit
def triton_strided(source, target, STRIDE: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    value = tl.load(source + i * STRIDE)  # planted: triton_strided
    value = value * value + 1
    tl.store(target + i, value)


@triton.jit
def triton_atomics(source, target, CONTENDS: tl.constexpr):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    value = tl.load(source + i)
    for part in range(4):
        place = i % 4 + part if CONTENDS else i + part
        tl.atomic_add(target + place, value, sem="relaxed")  # planted: triton_atomics


@functools.cache
def library():
    built = ctypes.CDLL(os.environ["GPUPROF_PLANTED"])
    built.launch.argtypes = ctypes.c_char_p, ctypes.c_int, ctypes.c_bool, ctypes.c_void_p
    built.begin_staying.argtypes = (ctypes.c_void_p,)
    assert built.prepare() == 0
    return built


@functools.cache
def tensors():
    return torch.zeros(1 << 27, device="cuda"), torch.zeros(1 << 24, device="cuda")


def launch(name, size=1, repaired=False, times=1):
    for _ in range(times):
        if name == "triton_strided":
            triton_strided[(1024 << 2 * size,)](*tensors(), 1 if repaired else 8)
        elif name == "triton_atomics":
            triton_atomics[(1024 << 2 * size,)](*tensors(), not repaired)
        else:
            stream = torch.cuda.current_stream().cuda_stream
            assert library().launch(name.encode(), size, repaired, stream) == 0


def marked(comment):
    """The file's name and the number of the line that ends in this comment."""
    for path in Path(__file__).with_suffix(".cu"), Path(__file__):
        for number, text in enumerate(path.read_text().splitlines(), 1):
            if re.search(f"(//|#) {comment}$", text):
                return [path.name, number]
    raise KeyError(comment)


def place(row):
    return [row.file and Path(row.file).name, row.line]


def kernel_of(report, name):
    (kernel,) = (each for each in report.kernels if each.name == name)
    return kernel
