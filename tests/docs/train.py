"""What the manual takes the reader to have, for the stand-in GPU."""

import cuda_driver as cuda

import gpuprof


class Tensor:
    def __mul__(self, factor):
        cuda.launch("multiply", grid=1000, block=256)


def train_step():
    with gpuprof.range("forward"):
        cuda.launch("gemm_forward", grid=2000, block=256)
    with gpuprof.range("backward"):
        cuda.launch("gemm_backward", grid=4000, block=256)
        cuda.launch("reduce", grid=1000, block=256)


x = Tensor()
fn = train_step

if __name__ == "__main__":
    for step in range(40):
        if step == 2:
            cuda.call("cuProfilerStart")
        train_step()
        gpuprof.step()
