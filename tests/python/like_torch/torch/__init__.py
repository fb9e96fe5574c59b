"""As much of PyTorch as gpuprof hooks into, for machines without it. tests/gpu has the real one."""

from . import autograd, optim

__all__ = ["autograd", "optim"]
