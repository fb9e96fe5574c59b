import ctypes
import os


class profile:
    """Takes CUPTI's one slot at its first start, and keeps it."""

    kineto_results = None

    def _prepare_trace(self):
        cupti = ctypes.CDLL(os.environ["GPUPROF_LIBCUPTI"])
        callback = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p)
        self.got_cupti = cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), callback, None) == 0

    def __enter__(self):
        self._prepare_trace()
        self.entered = True
        return self

    def __exit__(self, *error):
        self.kineto_results = ()
