"""A pytest plugin: how xdist's workers share the tests, and who had the GPU for how long."""

import collections

import gpu_turns
import pytest
from gpu_turns import Need

# Each of their tests may go to any worker. Elsewhere a file stays together, for its fixtures.
SPREAD = ("tests/gpu/", "tests/docs/")


def is_worker(config):
    return hasattr(config, "workerinput")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: takes long, so that it starts before shorter ones")
    config.addinivalue_line("markers", "shares_gpu(counters=False): others may use the GPU too")
    config.addinivalue_line("markers", "xdist_group(name): runs on one worker with its group")
    config.option.loadgroup = True  # a worker then tells the scheduler each test's group
    config.option.loadscopereorder = False


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadGroupScheduling

    class Scheduling(LoadGroupScheduling):
        def _split_scope(self, nodeid):
            if nodeid.startswith(SPREAD):
                return super()._split_scope(nodeid)
            return nodeid.partition("::")[0]

    return Scheduling(config, log) if config.getoption("dist") == "load" else None


def need_of(item):
    marker = item.get_closest_marker("shares_gpu")
    if not marker:
        return Need.ALONE
    return Need.SHARE_AND_COUNTERS if marker.kwargs.get("counters") else Need.SHARE


def pytest_collection_modifyitems(config, items):
    """The run waits for the GPU, so its tests come first. Those that can share it come together."""

    def place(item):
        is_long, is_alone = item.get_closest_marker("long"), need_of(item) is Need.ALONE
        return is_alone, not is_long, not item.nodeid.startswith(SPREAD[0])

    if is_worker(config):
        items.sort(key=place)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    gpu_turns.need = need_of(item)


def pytest_sessionfinish(session):
    if is_worker(session.config):
        session.config.workeroutput["gpu_turns"] = gpu_turns.held


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    gpu_turns.held.extend(getattr(node, "workeroutput", {}).get("gpu_turns", ()))


def pytest_terminal_summary(terminalreporter):
    by_test = collections.Counter()
    for name, seconds in gpu_turns.held:
        by_test[name] += seconds
    if by_test:
        terminalreporter.section(f"a lock on the GPU was held for {sum(by_test.values()):.1f} s")
    shown = None if terminalreporter.verbosity > 0 else 10
    for name, seconds in by_test.most_common(shown):
        terminalreporter.write_line(f"{seconds:6.1f} s  {name}")
