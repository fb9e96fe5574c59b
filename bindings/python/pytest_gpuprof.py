"""The pytest fixture ``gpuprof_baseline`` (docs/comparing.md).

pytest imports this module in every project of the environment. It lies outside the package, and
imports it late, because importing gpuprof loads the library and sets NVTX's variable.
"""

from __future__ import annotations

import hashlib
import json
import re
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from gpuprof import Comparison, Report
    from gpuprof._compare.limits import Limits

_UPDATED = "gpuprof_updated"

# A test's id and a check's name that can be a file's name as they are, also where case is ignored.
_PLAIN_TEST = re.compile(r"[a-z0-9_]+(\[[-a-z0-9_]*\])?")
_PLAIN_NAME = re.compile(r"[-a-z0-9_]*")
_LONGEST_STEM = 150

# The sections of a summary that a baseline keeps. No limit reads the others, which hold the
# paths of one machine, and line numbers that change with every edit.
_STORED_SECTIONS = {
    *("format", "capture", "findings", "accounting", "settings", "devices", "metrics", "totals"),
    *("kernels", "ranges", "hints", "tracks", "transfer_totals"),
}


def _test_id(node: Any) -> str:
    """The node id within its file, without what plugins add, such as xdist's ``@group``."""
    chain = node.listchain()
    files = [index for index, each in enumerate(chain) if isinstance(each, pytest.File)]
    return "::".join(each.name for each in chain[files[-1] + 1 if files else -1 :])


def _stem(test: str, name: str) -> str:
    return test.replace("::", ".") + (f".{name}" if name else "")


def _readable(stem: str) -> str:
    return re.sub(r"[^-\w.\[\]]", "_", stem, flags=re.ASCII)[:_LONGEST_STEM]


def _file_name(module: Path, test: str, name: str) -> str:
    """Differs for any two checks whose modules share a folder of baselines."""
    stem = _stem(test, name)
    is_plain = _PLAIN_TEST.fullmatch(test) and _PLAIN_NAME.fullmatch(name)
    if is_plain and len(stem) <= _LONGEST_STEM and module.suffix == ".py":
        return f"{stem}.json"
    digest = hashlib.sha256(json.dumps([module.name, test, name]).encode()).hexdigest()
    return f"{_readable(stem)}+{digest[:16]}.json"


def _file_name_in_1_0(test: str, name: str) -> str:
    """Several tests can have the same one: it writes ``::`` as a dot."""
    stem = _stem(test, name)
    checksum = "" if _readable(stem) == stem else f"-{zlib.crc32(ascii(stem).encode()):08x}"
    return f"{_readable(stem)}{checksum}.json"


def _namesakes(node: Any) -> list[str]:
    """The other tests of this run to which 1.0 gave the same file."""

    def file_of(item: Any) -> tuple[Path, str]:
        return item.path, _file_name_in_1_0(_test_id(item), "")

    session = node.session
    if not hasattr(session, "gpuprof_tests_by_file"):
        session.gpuprof_tests_by_file = defaultdict(set)
        for item in session.items:
            if "gpuprof_baseline" in getattr(item, "fixturenames", ()):
                session.gpuprof_tests_by_file[file_of(item)].add(_test_id(item))
    return sorted(session.gpuprof_tests_by_file[file_of(node)] - {_test_id(node)})


class Baseline:
    """Holds a test's reports against those that were stored for it."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request = request
        self._used: set[Path] = set()

    def measure(
        self,
        fn: Callable[[], object],
        *,
        fail_over: Limits,
        noise: Limits = None,
        scope: str | Iterable[str] | None = None,
        name: str = "",
        **options: Any,
    ) -> Comparison:
        """Measures ``fn`` as ``gpuprof.measure`` does, and checks the report.

        Unless ``options`` say otherwise, the metrics are those with a limit and the cache is cold.
        """
        __tracebackhide__ = True
        import gpuprof
        from gpuprof._compare.limits import parse_limits

        fail_over = list(fail_over) if isinstance(fail_over, Iterator) else fail_over
        metrics = [limit.metric for limit in parse_limits(fail_over).values()]
        runs = {key: options.pop(key) for key in ("warmup", "repeat", "reset") if key in options}
        options = {"metrics": metrics, "cache": "cold", **options}
        with closing(gpuprof.Profiler(**options)) as profiler:
            report = profiler.measure(fn, **runs)
        return self.check(report, fail_over=fail_over, noise=noise, scope=scope, name=name)

    def check(
        self,
        report: Report,
        *,
        fail_over: Limits,
        noise: Limits = None,
        scope: str | Iterable[str] | None = None,
        name: str = "",
    ) -> Comparison:
        """Fails the test unless ``gpuprof.compare`` passes. ``name`` tells its checks apart."""
        __tracebackhide__ = True
        import gpuprof

        name = str(name or "")
        node = self._request.node
        path = self._folder(report) / _file_name(self._request.path, _test_id(node), name)
        if path in self._used:
            pytest.fail("This test checks twice under one name. Give each check its own name=.")
        self._used.add(path)
        if not fail_over:
            pytest.fail('fail_over is empty. Give a limit, such as "dram_read_bytes=3%".')

        # A report that does not pass against itself is no baseline, and says why.
        updates = self._request.config.getoption("gpuprof_update")
        if not path.exists():
            path = self._stored_by_1_0(path.parent, name, updates) or path
        base = path if path.exists() and not updates else report
        comparison = gpuprof.compare(base, report, fail_over=fail_over, noise=noise, scope=scope)
        if not comparison:
            pytest.fail(f"{comparison}\n\nBaseline: {path}" if base is path else str(comparison))
        if updates:
            self._store(report, path)
        elif base is report:
            pytest.fail(
                f"COULD NOT MEASURE: there is no baseline {path}. Run pytest --gpuprof-update on "
                "this kind of GPU, and commit the file."
            )
        return comparison

    def _folder(self, report: Report) -> Path:
        from gpuprof._render.text import gpu_names

        module = self._request.path
        gpus = re.sub(r"\W+", "-", " ".join(gpu_names(report)))
        return module.parent / "baselines" / gpus / module.stem

    def _stored_by_1_0(self, folder: Path, name: str, updates: bool) -> Path | None:
        """The file that 1.0 stored for this check, unless it may be another test's."""
        __tracebackhide__ = True
        node = self._request.node
        test = _test_id(node)
        # 1.0 went by the node id, with whatever a plugin had added.
        ids = (test, node.nodeid.partition("::")[2])
        paths = (folder / _file_name_in_1_0(each, name) for each in ids)
        path = next((each for each in paths if each.exists()), None)
        if path is None:
            return None
        others = _namesakes(node)
        parameters = test.partition("[")[2]
        if updates:
            # A test that is not in this run may have the same file, if a dot can stand for "::".
            may_share = others or re.search(r"\.|::", parameters + name)
            return None if may_share or path.name != _file_name_in_1_0(test, name) else path
        if others:
            doubt = (
                f"the baseline {path} may be that of {others[0]}, which had the same file in "
                "gpuprof 1.0. Run pytest --gpuprof-update to give each test its own."
            )
            if "::" in parameters or _readable(parameters) != parameters:
                pytest.fail(f"COULD NOT MEASURE: {doubt}")
            warnings.warn(f"gpuprof: {doubt}", stacklevel=3)
        return path

    def _store(self, report: Report, path: Path) -> None:
        from gpuprof._report.files import replacing

        summary = {key: rows for key, rows in report.to_dict().items() if key in _STORED_SECTIONS}
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps(summary, indent=1) + "\n")
        self._request.node.user_properties.append((_UPDATED, str(path)))


@pytest.fixture
def gpuprof_baseline(request: pytest.FixtureRequest) -> Baseline:
    """Fails a test whose kernels have got worse than their stored baseline."""
    return Baseline(request)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("gpuprof").addoption(
        "--gpuprof-update",
        action="store_true",
        help="store what gpuprof_baseline measures as the new baselines, in place of comparing",
    )


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            for key, path in getattr(report, "user_properties", ()):
                if key == _UPDATED:
                    terminalreporter.write_line(f"gpuprof stored {path}")
