"""A small CUDA program's worth of the driver API, for the stand-in or the real driver alike.

Importing it loads nothing. Whatever needs a context takes device 0's primary context if the thread
has none. Every kernel adds 1 to the 32-bit number that its argument points to, if it has one.
"""

import ctypes
import os
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache

PTX = """
.version 7.0
.target sm_52
.address_size 64
.visible .entry NAME(.param .u64 counter)
{
    .reg .pred %idle;
    .reg .u32 %rank, %part;
    .reg .u64 %address;
    ld.param.u64 %address, [counter];
    mov.u32 %rank, %tid.x;
    mov.u32 %part, %tid.y;   or.b32 %rank, %rank, %part;
    mov.u32 %part, %tid.z;   or.b32 %rank, %rank, %part;
    mov.u32 %part, %ctaid.x; or.b32 %rank, %rank, %part;
    mov.u32 %part, %ctaid.y; or.b32 %rank, %rank, %part;
    mov.u32 %part, %ctaid.z; or.b32 %rank, %rank, %part;
    setp.ne.u32 %idle, %rank, 0;
    setp.eq.or.u64 %idle, %address, 0, %idle;
    @!%idle red.global.add.u32 [%address], 1;
    ret;
}
"""

_functions = {}


class Error(Exception):
    """The driver refused a call."""

    def __init__(self, function, code):
        super().__init__(function, code)
        self.code = code


class _LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("shape", c_uint * 7),
        ("stream", c_void_p),
        ("attributes", c_void_p),
        ("attribute_count", c_uint),
    )


class _KernelNode(ctypes.Structure):
    _fields_ = (
        ("function", c_void_p),
        ("shape", c_uint * 7),
        ("arguments", c_void_p),
        ("unused", c_void_p * 3),
    )


@cache
def driver():
    return ctypes.CDLL(os.environ.get("GPUPROF_LIBCUDA") or "libcuda.so.1")


def call(function, *arguments):
    code = getattr(driver(), function)(*arguments)
    if code:
        raise Error(function, code)


def _get(kind, function, *arguments):
    result = kind()
    call(function, byref(result), *arguments)
    return result


def init(device=0):
    """Initialises the driver, and makes the device's primary context current on this thread."""
    call("cuInit", 0)
    context = _get(c_void_p, "cuDevicePrimaryCtxRetain", device)
    call("cuCtxSetCurrent", context)
    return context


def is_initialized():
    return driver().cuDeviceGetCount(byref(c_int())) == 0


def current_context():
    """The thread's context as a number; None without one."""
    context = c_void_p()
    driver().cuCtxGetCurrent(byref(context))
    return context.value


def _need_context():
    return current_context() or init().value


@contextmanager
def context(device=0):
    """A new context, current in the block and destroyed after it."""
    call("cuInit", 0)
    made = _get(c_void_p, "cuCtxCreate_v2", 0, device)
    try:
        yield made
    finally:
        call("cuCtxDestroy_v2", made)
        for key in [key for key in _functions if key[0] == made.value]:
            del _functions[key]


def function(name):
    """Loads a kernel of any name that PTX allows, mangled names included, once for each context."""
    key = _need_context(), name
    if key not in _functions:
        module = _get(c_void_p, "cuModuleLoadData", PTX.replace("NAME", name).encode())
        _functions[key] = _get(c_void_p, "cuModuleGetFunction", module, name.encode())
    return _functions[key]


def load_cubin(cubin, name, as_name=None):
    """Has ``launch(as_name or name)`` run the kernel of that name in a cubin. Gives the module."""
    key = _need_context(), as_name or name
    module = _get(c_void_p, "cuModuleLoadData", cubin)
    _functions[key] = _get(c_void_p, "cuModuleGetFunction", module, name.encode())
    return module


def stream(blocking=False):
    _need_context()
    return _get(c_void_p, "cuStreamCreate", 0 if blocking else 1)


def synchronize():
    call("cuCtxSynchronize")


@contextmanager
def profiled():
    """As between cudaProfilerStart and cudaProfilerStop."""
    _need_context()
    call("cuProfilerStart")
    yield
    call("cuProfilerStop")


def _three(shape):
    return (shape, 1, 1) if isinstance(shape, int) else (*shape, 1, 1)[:3]


def launch(name, grid=1, block=32, *, memory=None, stream=None, shared=0, api="cuLaunchKernel"):
    """``api`` is the driver function to use, or "runtime", which only the stand-in has."""
    address = c_uint64(int(memory or 0))
    arguments = (c_void_p * 1)(ctypes.addressof(address))
    shape = (*_three(grid), *_three(block), shared)
    if api == "runtime":
        _need_context()
        call("sim_runtime_launch", name.encode(), grid, block, arguments, stream)
    elif api.startswith("cuLaunchKernelEx"):
        call(api, byref(_LaunchConfig(shape, stream)), function(name), arguments, None)
    else:
        call(api, function(name), *shape, stream, arguments, None)


def launch_dependent(name, grid, stream):
    """With the attribute for programmatic stream serialization."""
    attribute = (c_uint * 18)(6, 0, 1)
    config = _LaunchConfig((grid, 1, 1, 32, 1, 1, 0), stream, ctypes.addressof(attribute), 1)
    address = c_uint64()
    arguments = (c_void_p * 1)(ctypes.addressof(address))
    call("cuLaunchKernelEx", byref(config), function(name), arguments, None)


def launch_in_clusters(name, grid, cluster):
    attribute = (c_uint * 18)(4, 0, *_three(cluster))
    config = _LaunchConfig((*_three(grid), 32, 1, 1, 0), None, ctypes.addressof(attribute), 1)
    address = c_uint64()
    arguments = (c_void_p * 1)(ctypes.addressof(address))
    call("cuLaunchKernelEx", byref(config), function(name), arguments, None)


def is_busy(stream):
    return driver().cuStreamQuery(stream) == 600


def pinned_number():
    """A 32-bit number in pinned host memory."""
    _need_context()
    return c_uint.from_address(_get(c_void_p, "cuMemHostAlloc", c_size_t(4), 0).value)


class Memory:
    """Device memory. Making, reading and writing it are transfers, which a trace records."""

    def __init__(self, size=4):
        _need_context()
        self.size = c_size_t(size)
        self.address = _get(c_uint64, "cuMemAlloc_v2", self.size)
        self.fill(0)

    def __int__(self):
        return self.address.value

    def fill(self, byte, stream=None):
        if stream:
            call("cuMemsetD8Async", self.address, byte, self.size, stream)
        else:
            call("cuMemsetD8_v2", self.address, byte, self.size)

    def copy_from(self, other, stream=None):
        call("cuMemcpyDtoDAsync_v2", self.address, other.address, self.size, stream)

    def write(self, number):
        call("cuMemcpyHtoD_v2", self.address, byref(c_uint(number)), c_size_t(4))

    def read(self):
        synchronize()
        return _get(c_uint, "cuMemcpyDtoH_v2", self.address, c_size_t(4)).value


class Graph:
    """Captures what the with block launches on ``stream``, and raises if the capture broke.

    With ``later`` it keeps the CUgraph as ``graph``, and the caller instantiates it.
    """

    def __init__(self, flags=0, later=False):
        self.stream = stream()
        self.flags = flags
        self.later = later

    def __enter__(self):
        call("cuStreamBeginCapture_v2", self.stream, 0)
        return self

    def __exit__(self, *error):
        self.graph = c_void_p()
        call("cuStreamEndCapture", self.stream, byref(self.graph))
        if not self.later:
            self.instantiate()
            call("cuGraphDestroy", self.graph)

    def instantiate(self):
        flags = c_uint64(self.flags)
        self.executable = _get(c_void_p, "cuGraphInstantiateWithFlags", self.graph, flags)

    def _node(self, index):
        nodes, count = (c_void_p * (index + 1))(), c_size_t(index + 1)
        call("cuGraphGetNodes", self.graph, nodes, byref(count))
        return c_void_p(nodes[index])

    def update(self, other):
        call("cuGraphExecUpdate_v2", self.executable, other.graph, (c_void_p * 3)())

    def set_kernel(self, index, name, grid):
        address = c_uint64()
        arguments = (c_void_p * 1)(ctypes.addressof(address))
        node = _KernelNode(function(name), (grid, 1, 1, 32, 1, 1, 0), ctypes.addressof(arguments))
        call("cuGraphExecKernelNodeSetParams_v2", self.executable, self._node(index), byref(node))

    def enable(self, index, is_enabled):
        call("cuGraphNodeSetEnabled", self.executable, self._node(index), is_enabled)

    def launch(self):
        call("cuGraphLaunch", self.executable, self.stream)


def sim_set(**settings):
    """Changes GPUPROF_SIM_* settings in this process. None unsets one."""
    for name, value in settings.items():
        driver().sim_set(name.upper().encode(), None if value is None else str(value).encode())


def sim_instruction(kernel, offset, **values):
    """What each launch gives there: samples by stall reason, and counts by SASS metric."""
    for name, value in values.items():
        driver().sim_set_instruction(function(kernel), offset, name.encode(), c_uint64(value))


def sim_green_stream(multiprocessors):
    _need_context()
    return _get(c_void_p, "sim_green_stream_create", multiprocessors)


def sim_is_tracing():
    return ctypes.c_bool.in_dll(
        ctypes.CDLL(os.environ["GPUPROF_LIBCUPTI"]), "sim_tracing_kernels"
    ).value


def sim_runs(name):
    """How often the stand-in has run a kernel."""
    return driver().sim_runs(name.encode())


def sim_duration(name, grid=1):
    return 1000 + 10 * grid + len(name)


def sim_work(name, grid=1, block=32):
    """The stand-in's kernel reads 8 bytes, writes 4 and runs 3 instructions for each of these."""
    return grid * block + len(name)
