"""DataFrames, the roofline, and the page."""

import json
import re
import sys
from html.parser import HTMLParser

import pytest
from generated import document, finding, kernel, report, save

import gpuprof
from gpuprof.cli import main

ODD = '<b id="x">&amp;</td><script>go()</script>$\\frac$ é'
PEAKS = {"peak_dram_bandwidth": 2e12, "peak_fp32_flops_per_second": 5e13}


def point(name, intensity, rate, recoverable, **members):
    verdict = {"bound": "dram", "faults": ["spills"], "recoverable_ns": recoverable}
    metrics = {"arithmetic_intensity": intensity, "flops_per_second": rate, **PEAKS}
    return kernel(name, verdict={**verdict, "evidence": name}, **metrics, **members)


@pytest.fixture(scope="module")
def sample():
    return report(
        point("k10", 0.5, 9e11, 10, details={"flops_per_second": {"quality": "inflated"}}),
        point("k9", 100, 2e13, 30),
        point("blank", None, None, 20),
        ranges={"step": ([0, 1], [(0, 1)])},
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


def test_frames(sample):
    pytest.importorskip("pandas")
    kernels = sample.to_pandas().set_index("name")
    assert kernels.loc["k9", ["bound", "flops_per_second", "notes"]].tolist() == ["dram", 2e13, ""]
    assert kernels.loc["k10", "notes"] == "flops_per_second:inflated"
    assert kernels["flops_per_second"].isna().tolist() == [False, False, True]
    assert kernels.attrs["units"]["flops_per_second"] == "flop/s"
    assert sample.to_pandas("launches").groupby("range")["duration_ns"].sum()["step"] == 200_000
    assert sample.to_pandas("ranges")["parent"].isna().all()
    assert sample.to_pandas("transfers")["bytes"].sum() == 0
    assert "duration_ns" in report().to_pandas()
    with pytest.raises(gpuprof.Error, match="kernels, launches"):
        sample.to_pandas("kernel")


def test_a_missing_package_is_named(sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        sample.to_pandas()


def test_the_plot_has_the_reports_roofs_and_points():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    axes = report(point(ODD[-10:], 100, 2e13, 1)).plot_roofline(figure.subplots())
    figure.draw_without_rendering()
    slope, ceiling = (line.get_xydata().tolist() for line in axes.lines[:2])
    assert [y / x for x, y in slope] == pytest.approx([2e12, 2e12])
    assert slope[1] == ceiling[0] == [25, 5e13]
    assert [each.get_offsets().tolist() for each in axes.collections] == [[[100, 2e13]]]
    assert any("frac" in text.get_text() for text in axes.texts)


def test_no_roof_is_made_up():
    traced = report(kernel("k"))
    with pytest.raises(gpuprof.Error, match='metrics="roofline"'):
        traced.plot_roofline()
    assert not Page(traced.to_html()).all("svg")


def test_the_page_marks_what_is_not_exact(sample):
    page = Page(sample.to_html())
    assert [dot["fill"] == "transparent" for dot in page.all("circle")] == [True, False]
    assert {"900 GFLOP/s*", "DRAM: 2.00 TB/s", "FP32: 50.0 TFLOP/s"} <= set(page.texts)
    assert any("Not shown: 1 kernel" in text for text in page.texts)


def test_names_stay_text():
    def page(name):
        members = {"findings": [finding("records_lost", text=name)], "gpu": name, "host": name}
        members["ranges"] = {name.replace("/", ""): ([0], [(0, 1)])}
        made = report(point(name, 1, 1e12, 5), settings=[("kernels", name)], **members)
        return Page(made.to_html(name))

    odd, plain = page(ODD), page("p" * len(ODD))
    assert [tag for tag, _ in odd.tags] == [tag for tag, _ in plain.tags]
    assert odd.texts.count(ODD) > 5
    assert "a\\x1b\\u202eb" in page("a\x1b\u202eb").texts


def traced_page(folder, text="train.py", idle_rows=1):
    ranges = {"step": ([0], [(0, 1)]), "logging": ([], [(1, 1)])}
    root = document(kernel("gemm"), kernel("fill"), ranges=ranges, wall_ns=10**7, busy_ns=2_800_000)
    shape = {"kernel_row": 0, "grid": [1, 1, 1], "block": [1, 1, 1], "launches": 1}
    idle = {"device": 0, "kind": "launch_bound", "duration_ns": 500_000, "count": 3}
    root["gpuprof"] |= {
        "origins": [
            {"location": f"{text}:{line}", "file": text, "line": line, "op": op, "stack": None}
            for line, op in ((16, text), (20, "aten::mm"), (20, "aten::addmm"))
        ],
        "launch_totals": [
            {**shape, "origin_row": row, "metrics": {"duration_ns": time}}
            for row, time in enumerate((40_000, 30_000, 30_000))
        ],
        "idle": [{**idle, "origin_row": 0, "message": f"Fuse {text}."}] * idle_rows,
    }
    (folder / "traced.json").write_text(json.dumps(root))
    return Page(gpuprof.load(folder / "traced.json").to_html())


def after(texts, text, count):
    return texts[texts.index(text) + 1 :][:count]


def test_the_page_has_the_wall_time_and_idle_time(tmp_path):
    texts = traced_page(tmp_path, idle_rows=12).texts
    assert after(texts, "wall time", 4) == ["10.0 ms", "GPU busy", "28%", "kernel time"]
    texts = texts[texts.index("Idle time") :][:90]
    assert after(texts, "train.py:16", 5) == ["launch bound", "500 µs", "5%", "3", "Fuse train.py."]
    assert texts.count("launch bound") == 10
    assert "10 of 12 rows. The rest add up to 1.00 ms." in texts


def test_a_kernel_has_the_line_with_most_of_its_time(tmp_path):
    texts = traced_page(tmp_path).texts
    texts = texts[texts.index("Kernels") :]
    assert after(texts, "gemm", 1) == ["train.py:20"]
    assert after(texts, "fill", 1) == ["\N{EN DASH}"]


def test_ranges_without_launches_are_left_out(tmp_path):
    texts = traced_page(tmp_path).texts
    assert "step" in texts
    assert "logging" not in texts


def test_origins_stay_text(tmp_path):
    odd, plain = traced_page(tmp_path, ODD), traced_page(tmp_path)
    assert [(tag, list(keys)) for tag, keys in odd.tags] == [
        (tag, list(keys)) for tag, keys in plain.tags
    ]
    assert {f"{ODD}:16", f"{ODD}:20", f"Fuse {ODD}."} <= set(odd.texts)


def test_a_notebook_gets_the_first_rows():
    html = report(*(kernel(f"k{each}") for each in range(50)))._repr_html_()
    assert len(Page(html).all("details")) == 20
    assert "The first 20 of 50" in html
    assert "<html" not in html
    assert len(html) < 30_000


def test_the_command_prints_a_page_that_needs_nothing(tmp_path, capsys):
    path = save(tmp_path / "empty.json", findings=[finding("no_launches", "error")])
    assert main(["report", str(path), "--html"]) == 0
    html = capsys.readouterr().out
    assert {"empty.json", "error: no_launches"} <= set(Page(html).texts)
    assert html.isascii()
    assert not re.search(r"src=|href=|url\(|@import|https?:", html)
