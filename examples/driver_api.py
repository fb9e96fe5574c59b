"""Profile a kernel with nothing but the driver: no PyTorch, no toolkit, no compiler.

The driver compiles the PTX below, which doubles each float of an array.
"""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

import gpuprof

PTX = b"""
.version 6.3
.target sm_70
.address_size 64

.visible .entry double_all(.param .u64 values)
{
    .reg .u32 %block, %size, %thread, %index;
    .reg .u64 %address;
    .reg .f32 %value;

    mov.u32 %block, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %index, %block, %size, %thread;
    ld.param.u64 %address, [values];
    cvta.to.global.u64 %address, %address;
    mad.wide.u32 %address, %index, 4, %address;
    ld.global.f32 %value, [%address];
    add.f32 %value, %value, %value;
    st.global.f32 [%address], %value;
    ret;
}
"""
COUNT = 1 << 26
BLOCK = 256

driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(driver, name)(*arguments):
        raise RuntimeError(f"{name} failed with CUDA error {status}")


def main():
    device, values = c_int(), c_uint64()
    context, module, kernel = c_void_p(), c_void_p(), c_void_p()
    call("cuInit", 0)
    call("cuDeviceGet", byref(device), 0)
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", byref(module), c_char_p(PTX))
    call("cuModuleGetFunction", byref(kernel), module, b"double_all")
    call("cuMemAlloc_v2", byref(values), c_size_t(4 * COUNT))
    parameters = (c_void_p * 1)(ctypes.addressof(values))

    def step():
        shape = (COUNT // BLOCK, 1, 1, BLOCK, 1, 1)
        call("cuLaunchKernel", kernel, *shape, 0, None, parameters, None)

    with gpuprof.profile(metrics="overview") as p, gpuprof.range("256 MiB"):
        for _ in range(5):
            step()
    print(p.report, gpuprof.analyze(step), sep="\n\n")


if __name__ == "__main__":
    main()
