import cuda_driver as cuda

_hooks = []


def register_optimizer_step_post_hook(hook):
    _hooks.append(hook)


class Optimizer:
    def __init__(self, kernel="update"):
        self.kernel = kernel

    def step(self, grid=1):
        cuda.launch(self.kernel, grid)
        for hook in _hooks:
            hook(self, (self,), {})
