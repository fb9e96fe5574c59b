"""Pickles that 1.0 made still load, although the classes have moved to other modules."""

import pickle
from pathlib import Path

import gpuprof

# Made by 1.0: a dict with an instance of every public class that can be pickled, by its name.
PICKLES = Path(__file__).with_name("objects_of_1_0.pickle")


def test_every_class_loads():
    objects = pickle.loads(PICKLES.read_bytes())
    launches, named_range = objects.pop("launches"), objects.pop("range")
    assert [type(each) for each in objects.values()] == [getattr(gpuprof, name) for name in objects]
    assert launches == objects["Report"].launches
    assert objects["Kernel"] == objects["Report"].kernels[0]
    assert type(named_range) is type(gpuprof.range("x"))
    assert objects["Error"].status == "invalid_argument"
