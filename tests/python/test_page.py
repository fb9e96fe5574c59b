"""The page in a real browser, used with the pointer and the keyboard."""

import re

import browser
import pytest
import with_origins as made
from generated import finding, kernel, report
from harness import ROOT

import gpuprof
from gpuprof._render.text import quantity

pytestmark = pytest.mark.xdist_group("browser")

MS = 1_000_000
ODD = '</script><img src=x onerror="go()">&amp;",=$& é'
RECORDED = sorted(
    path
    for folder in ("examples/recorded", "tests/compat/1.0/reports")
    for path in (ROOT / folder).glob("*.json")
    if "job" not in path.name
)


@pytest.fixture(scope="module")
def chromium():
    program = browser.find()
    if not program:
        pytest.skip("needs Chromium")
    with browser.Browser(program) as started:
        yield started


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a report or some HTML. No script may fail, and nothing else may be loaded."""
    path = tmp_path / "page.html"

    def show(content, **settings):
        path.write_text(content if isinstance(content, str) else content.to_html(), "utf-8")
        chromium.open(path, **settings)
        return chromium

    yield show
    assert (chromium.problems, chromium.requests) == ([], [path.as_uri()])


def event(category, start_ns, **args):
    return {"cat": category, "ph": "X", "ts": start_ns / 1000, "args": args}


def launch(row, start_ns, duration_ns, device=0, stream=7):
    shape = {"grid": [1000, 1, 1], "block": [128, 1, 1], "registers": 40, "shared_bytes": 0}
    place = {"device": device, "stream": stream, "order": start_ns, "range_row": 0}
    metrics = {"duration_ns": duration_ns}
    return event(
        "kernel", start_ns, kernel_row=row, origin_row=row, metrics=metrics, **shape, **place
    )


def step(text=""):
    """20 ms: idle for 10, a copy, two launches of gemm, one of relu, and a wait for them.

    ``text`` ends each name.
    """
    file = f"/work/train{text}.py"
    root = made.summary(
        made.part(
            f"gemm{text}",
            5 * MS,
            made.origin(f"{file}:16", op=f"aten::mm{text}", module=f"layers.3.mlp{text}", stack=3),
            launches=2,
            range="step" + text.replace("/", ""),
        ),
        made.part(
            f"relu{text}",
            2 * MS,
            made.origin(f"{file}:160", op="aten::relu", stack=4),
            range="step" + text.replace("/", ""),
        ),
        idle=[made.idle("host", 10 * MS, f"{file}:9"), made.idle("sync", 2 * MS, f"{file}:30")],
        busy=[8 * MS],
        findings=[finding("records_lost", text=text)] if text else [],
        mode="trace",
        duration_ns=20 * MS,
        wall_ns=20 * MS,
        busy_ns=8 * MS,
    )
    framework = {"file": "/torch/module.py", "line": 1, "function": "_call_impl"}
    root["frames"] = [
        {"file": file, "line": 40, "function": f"main{text}", "caller": None},
        framework | {"caller": 0},
        {"file": file, "line": 16, "function": "forward", "caller": 1},
        framework | {"caller": 2},
        {"file": file, "line": 160, "function": "activate", "caller": 0},
    ]
    copy = {"kind": "host_to_device", "bytes": 8 * 10**6, "duration_ns": MS}
    root["transfer_totals"] = [copy | {"count": 1}]
    events = [
        launch(0, 11 * MS, 2 * MS),
        launch(0, 13 * MS, 3 * MS),
        launch(1, 16 * MS, 2 * MS),
        event("transfer", 10 * MS, **copy, device=0, stream=7, order=0, pageable=0),
        event("call", 12 * MS, name="cuCtxSynchronize", kind="sync", duration_ns=6 * MS, thread=5),
    ]
    return {"gpuprof": root, "traceEvents": events}


def trace(change=lambda summary, events: None, text=""):
    root = step(text)
    change(root["gpuprof"], root["traceEvents"])
    return made.parse(root)


def status(tab):
    return " | ".join(tab.each(".status > *"))


def view(tab):
    return tab.each("canvas", "ariaLabel")[0].removeprefix("Timeline: ")


def spot(tab, share, y):
    """A point of the timeline: a share of the way along its lanes, and pixels below its top."""
    box = tab.box("canvas")
    return box["x"] + 176 + share * (box["width"] - 184), box["y"] + y


def color_at(tab, share, y):
    x = round(176 + share * (tab.box("canvas")["width"] - 184))
    pixel = f"document.querySelector('canvas').getContext('2d').getImageData({x}, {y}, 1, 1)"
    return tab.value(f"[...{pixel}.data]")


STREAM_Y, IDLE_Y = 117, 146  # near the tops of those lanes of step(), clear of any label


def keys(tab, *names):
    tab.value("document.querySelector('canvas').focus()")
    tab.press(*names)
    return status(tab)


def boxes(tab):
    """The flame graph's labels, with their widths in percent."""
    labels = tab.each(".flame .frame button", "ariaLabel.split(': ')[0]")
    widths = tab.each(".flame .frame button", "style.width")
    return [(label, round(float(width[:-1]))) for label, width in zip(labels, widths)]


def names(tab):
    return tab.each(".breakdown tbody td:first-child")


def search(tab, text):
    found = "document.querySelector('nav output').value"
    tab.value("document.activeElement.blur()")
    tab.press("/")
    tab.value("document.activeElement.select()")
    tab.value(f"{found} = 'searching'")
    tab.send("Input.insertText", text=text)
    tab.until(f"{found} != 'searching'")


def advised(summary, events):
    rows = [("data_loader", 9 * MS, 2, None), ("precision", 3 * MS, 0, 0), ("spills", MS, 4, 1)]
    summary["origins"].append(made.origin("/work/relu.cu:3"))
    summary["advice"] = [
        {"kind": kind, "saves_ns": ns, "origin_row": origin, "kernel_row": kernel}
        | {"message": f"Mend {kind} {ODD}", "evidence": ODD}
        for kind, ns, origin, kernel in rows * 2
    ]
    summary["analysis"] = [{"steps": 2, "steps_run": 9, "step_ns": 10 * MS, "duration_ns": 10**9}]


def test_the_page_opens_with_the_advice(show):
    loaded = trace(advised)
    tab = show(loaded)
    assert tab.each("section h2")[0] == loaded.brief()["summary"]
    assert tab.each(".answer > .note") == ["Time to be saved in each step"]
    assert tab.each(".answer li b")[:3] == ["9.00 ms", "3.00 ms", "1.00 ms"]
    assert tab.each(".answer li p")[:2] == [f"Mend data_loader {ODD}", ODD]
    assert len(tab.each(".answer li")) == 5
    tab.click(".answer summary", "1 more")
    assert len(tab.each(".answer li")) == 6


@pytest.mark.parametrize(
    ("link", "title", "kind"),
    [
        ("train.py:9", "train.py:9", "data_loader"),
        ("train.py:16", "train.py:16", "precision"),
        ("gemm", "gemm", "precision"),
        ("relu.cu:3", "relu", "spills"),
    ],
)
def test_advice_leads_to_its_line_or_kernel(show, link, title, kind):
    tab = show(trace(advised))
    tab.click(".answer .link", link)
    assert tab.each("dialog h2") == [title]
    assert tab.each("dialog .advice p:first-child") == [f"Mend {kind} {ODD}"] * 2


def test_a_lines_view_searches_for_it(show):
    tab = show(trace())
    tab.click(".breakdown .link", "train.py:160")
    tab.click("dialog button", "Find it")
    assert (tab.each("dialog"), names(tab)) == ([], ["relu"])


def test_the_timeline_draws_idle_time_copies_and_launches_where_they_are(show):
    tab = show(trace())
    idle, copy, gemm, relu = (color_at(tab, at, STREAM_Y) for at in (0.27, 0.52, 0.62, 0.87))
    assert idle[3] == 0
    assert [copy[3], gemm[3], relu[3]] == [255] * 3
    assert len({tuple(copy), tuple(gemm), tuple(relu)}) == 3
    assert [color_at(tab, at, IDLE_Y)[3] > 0 for at in (0.27, 0.62, 0.97)] == [True, False, True]


def test_the_pointer_describes_and_selects(show):
    tab = show(trace())
    tab.mouse("Moved", *spot(tab, 0.52, STREAM_Y))
    assert tab.each(".tip > *") == ["copy host to device", "1.00 ms, 8.00 MB at 8.00 GB/s"]
    tab.drag(*[spot(tab, 0.72, STREAM_Y)] * 2)
    assert re.match(
        r"gemm \| 3.00 ms, stream 7 .* 40 registers .*aten::mm.* \| train.py:16$", status(tab)
    )
    tab.click("[data-do=gap]")
    assert status(tab) == "idle for 10.0 ms | until copy host to device"


def test_the_pointer_zooms_and_moves(show):
    tab = show(trace())
    tab.drag(spot(tab, 0.5, 12), spot(tab, 0.75, 12))
    assert view(tab) == "5.00 ms from 10.0 ms"
    tab.drag(spot(tab, 0.5, STREAM_Y), spot(tab, 0.3, STREAM_Y))
    assert view(tab) == "5.00 ms from 11.0 ms"
    control = 2
    tab.mouse("Wheel", *spot(tab, 0, STREAM_Y), deltaX=0, deltaY=-100, modifiers=control)
    tab.until("document.querySelector('canvas').ariaLabel.endsWith('3.35 ms from 11.0 ms')")
    tab.click("[data-do=all]")
    assert view(tab) == "20.0 ms from 0 ns"


def test_the_keyboard_does_all_that_too(show):
    tab = show(trace())
    assert keys(tab, "ArrowRight").startswith("copy host to device")
    assert keys(tab, "ArrowRight", "ArrowRight", "f").startswith("gemm | 3.00 ms")
    assert view(tab) == "9.00 ms from 10.0 ms"
    keys(tab, "a", "a")
    assert view(tab) == "9.00 ms from 6.40 ms"
    assert keys(tab, "ArrowUp").startswith("step | 7.00 ms")
    assert keys(tab, "ArrowUp").startswith("cuCtxSynchronize | 6.00 ms in sync")
    keys(tab, *"w" * 30)
    assert view(tab).startswith("100 ns")
    keys(tab, "0", "Escape", "ArrowRight", "ArrowRight", "Enter")
    assert tab.each("dialog h2") == ["gemm"]
    tab.press("Escape")
    assert tab.each("dialog") == []
    assert tab.value("document.activeElement.tagName") == "CANVAS"


def test_slices_narrower_than_a_pixel_are_as_high_as_their_share(show):
    def change(summary, events):
        events[:] = [launch(0, start, 1000) for start in range(0, 20 * MS, 2000)]
        summary["transfer_totals"] = []

    tab = show(trace(change))
    top = STREAM_Y - 39  # there is no lane for the host
    assert [color_at(tab, 0.33, top + y)[3] for y in (6, 20)] == [0, 255]


@pytest.mark.parametrize("ns", [0, 999, 1000, 9994, 9996, 99_960, 999_600, 7_200 * 10**9])
def test_the_scripts_spell_a_time_as_the_library_does(show, ns):
    tab = show(trace(lambda _, events: events.insert(0, launch(0, 0, ns))))
    assert keys(tab, "ArrowRight").startswith(f"gemm | {quantity(ns, 'ns')},")


def test_each_device_has_its_lanes_and_many_streams_share_one(show):
    def change(summary, events):
        summary["kernels"][1]["device"] = 1
        events[2:3] = [launch(1, 4 * MS, MS, device=1, stream=each) for each in range(30)]

    tab = show(trace(change))
    seen = [keys(tab, "ArrowDown") for _ in range(30)]
    assert "idle for 10.0 ms | until copy host to device" in seen
    assert len({each for each in seen if each.startswith("relu")}) == 9
    assert seen[-1].startswith(("idle for 4.00 ms", "idle for 15.0 ms"))


def test_a_gap_is_not_called_idle_if_launches_were_left_out(show):
    tab = show(trace(lambda summary, _: summary["accounting"].update(seen=5, rejected_by_kernel=2)))
    tab.click("[data-do=gap]")
    assert status(tab).startswith("a gap of 10.0 ms")
    assert "need not be idle" in tab.each(".timeline > .note")[-1]


def test_nor_is_a_pause_of_the_capture(show):
    tab = show(trace(lambda _, events: events[2].update(ts=90_000)))
    tab.click("[data-do=gap]")
    assert status(tab).startswith("a gap of 74.0 ms")
    assert "paused" in tab.each(".timeline > .note")[-1]


def test_a_cut_report_has_no_idle_time_where_rows_are_missing_and_counts_all(show):
    def change(summary, events):
        events[3]["ts"] = 19_000  # the copy
        del events[1:3]

    tab = show(trace(change))
    assert "rows for 1 of its 3 launches" in tab.each(".timeline > .note")[-1]
    tab.click("[data-do=gap]")
    assert status(tab) == ""
    assert boxes(tab)[-1] == ("relu", 29)
    assert tab.each(".breakdown tbody td:nth-child(3)") == ["2", "1"]


def test_a_report_without_rows_says_so(show):
    tab = show(trace(lambda _, events: events.clear()))
    assert tab.each("canvas") == []
    assert "rows for 0 of its 3 launches" in tab.each("[aria-label=Timeline]")[0]
    assert boxes(tab)[0] == ("all kernels", 100)


def test_an_exact_capture_is_drawn_end_to_end_without_idle_time(show):
    tab = show(report(kernel("a", 3), kernel("b")))
    tab.click("[data-do=all]")
    assert view(tab) == "400 µs from 0 ns"
    assert tab.each("[data-do=gap]") == []
    assert "idle" not in tab.value("document.querySelector('.timeline').innerText")


def test_the_flame_graph_stacks_by_code_module_and_range(show):
    tab = show(trace())
    gemm, relu = [("aten::mm", 71), ("gemm", 71)], [("aten::relu", 29), ("relu", 29)]
    assert boxes(tab) == [
        *(("all kernels", 100), ("main train.py:40", 100)),
        *(("forward train.py:16", 71), *gemm, ("activate train.py:160", 29), *relu),
    ]
    tab.click(".flame .switch button", "all frames")
    assert boxes(tab).count(("_call_impl module.py:1", 71)) == 2
    tab.click(".flame .switch button", "modules")
    assert boxes(tab)[1:4] == [("layers", 71), ("*", 71), ("mlp", 71)]
    tab.click(".flame .switch button", "ranges")
    assert boxes(tab) == [("all kernels", 100), ("step", 100), *gemm, *relu]


def test_the_command_that_ran_the_program_is_not_the_users_code(show):
    def change(summary, events):
        summary["frames"][1]["file"] = "/torch/other.py"
        summary["frames"][0] |= {"file": "/lib/gpuprof/cli/run.py", "function": "run"}

    labels = [label for label, _ in boxes(show(trace(change)))]
    assert labels[:3] == ["all kernels", "_call_impl other.py:1", "forward train.py:16"]


def test_a_sampled_metric_has_a_lane_with_a_hole_where_nothing_was_sampled(show):
    def change(summary, events):
        summary["tracks"] = [{"name": "dram_utilization", "unit": "%", "device": 0}]
        for ms, value in (0, {"%": 100}), (5, {}), (10, {"%": 40}), (20, {}):
            events.append(event("track", ms * MS, **value) | {"ph": "C", "track_row": 0})

    tab = show(trace(change))
    solid = [
        [color_at(tab, at, IDLE_Y + y)[3] > 128 for at in (0.12, 0.37, 0.62)] for y in (26, 44)
    ]
    assert solid == [[True, False, False], [True, False, True]]
    assert keys(tab, *["ArrowDown"] * 3, "ArrowRight") == "dram_utilization | 40%"


def test_the_flame_graph_zooms_and_opens_a_kernel(show):
    tab = show(trace())
    tab.click(".flame .frame button", "activate")
    assert [width for _, width in boxes(tab)] == [100] * 5
    tab.press("Escape", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown", "Enter")
    assert tab.each("dialog h2") == ["relu"]


def test_grouping_and_search(show):
    tab = show(trace())
    for by, keys in {"line": ["train.py:16", "train.py:160"], "module": ["layers.*.mlp"]}.items():
        tab.click(".breakdown .switch button", by)
        assert names(tab)[: len(keys)] == keys
    tab.click(".breakdown .switch button", "kernel")

    search(tab, "TRAIN.py:16")
    assert names(tab) == ["gemm"]
    assert tab.each("nav output")[0].endswith(", 2 slices")
    assert [color_at(tab, at, STREAM_Y)[3] == 255 for at in (0.62, 0.87)] == [True, False]
    assert "activate train.py:160" in " ".join(tab.each(".flame .faint"))
    search(tab, "aten:: step relu")
    assert names(tab) == ["relu"]
    search(tab, "(")
    assert (names(tab), tab.each("nav output")) == ([], ["0 rows, 0 slices"])
    search(tab, " ")
    assert names(tab) == ["gemm", "relu"]


def test_tables_sort_and_keep_missing_values_last(show):
    rates = {"k10": 9e11, "blank": None, "k9": 2e13}
    tab = show(report(*(kernel(name, flops_per_second=rate) for name, rate in rates.items())))
    orders = []
    for heading in "flops per second", "flops per second", "flops per second", "kernel":
        tab.click(".breakdown th", heading)
        orders.append(" ".join(names(tab)))
    assert orders == ["k9 k10 blank", "k10 k9 blank", "k10 blank k9", "blank k9 k10"]


def test_a_kernel_leads_to_its_line_and_to_the_timeline(show):
    tab = show(trace())
    tab.click(".breakdown .link", "gemm")
    figures = dict(zip(tab.each("dialog .tiles dt"), tab.each("dialog .tiles dd")))
    assert figures == {
        "time": "5.00 ms",
        "of kernel time": "71%",
        "launches": "2",
        "mean": "2.50 ms",
    }
    assert (
        "shortest 2.00 ms, median 2.50 ms, longest 3.00 ms. 40 registers" in tab.each("dialog")[0]
    )
    tab.click("dialog td .link", "train.py:16")
    assert tab.each("dialog h2") == ["train.py:16"]
    assert tab.each("dialog .stack code") == ["_call_impl", "forward", "_call_impl", "main"]
    tab.click("dialog button", "Back")
    tab.click("dialog button", "Show the longest")
    assert tab.each("dialog") == []
    assert status(tab).startswith("gemm | 3.00 ms")


def test_the_source_is_annotated_on_the_page_and_in_the_kernels_view(show):
    recorded = gpuprof.load(ROOT / "examples/recorded/h200-transpose.json")
    hottest = recorded.kernels[0].source[0]
    tab = show(recorded)
    tab.click(".breakdown .link", "tiled")
    for where in ".source", "dialog":
        rows = tab.each(f"{where} .listing tbody tr")
        [row] = [each for each in rows if hottest.text in each]
        assert row.startswith(f"{hottest.share:.1%}")
        assert "bank conflicts" in row
        assert any(each.startswith("31") and "__shared__" in each for each in rows)  # not sampled


def test_a_dot_of_the_roofline_opens_its_kernel(show):
    peaks = {"peak_dram_bandwidth": 2e12, "peak_fp32_flops_per_second": 5e13}
    tab = show(report(kernel("k", arithmetic_intensity=4, flops_per_second=1e12, **peaks)))
    tab.click("circle")
    assert tab.each("dialog h2") == ["k"]


def test_names_stay_text_in_all_that_scripts_make(show):
    tab = show(trace(text=ODD + "\x1b\u202e"))
    shown = ODD + "\\x1b\\u202e"
    assert keys(tab, "ArrowRight", "ArrowRight").startswith(f"gemm{shown} | 2.00 ms")
    tab.mouse("Moved", *spot(tab, 0.62, STREAM_Y))
    assert tab.each(".tip code") == [f"gemm{shown}"]
    assert (f"aten::mm{shown}", 71) in boxes(tab)
    search(tab, ODD)
    assert names(tab) == [f"gemm{shown}", f"relu{shown}"]
    tab.click(".breakdown .link")
    assert tab.each("dialog h2") == [f"gemm{shown}"]
    tab.click("dialog td .link")
    assert f"main{shown}" in tab.each("dialog .stack code")
    assert tab.value("document.images.length") == 0


def test_the_policy_lets_no_other_script_run(chromium, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(trace().to_html().replace("<body>", "<body><script>ran = true</script>"))
    with pytest.raises(AssertionError, match="Content Security Policy"):
        chromium.open(path)
    assert chromium.value("typeof ran") == "undefined"


@pytest.mark.parametrize("path", [None, *RECORDED], ids=lambda path: path.stem if path else "empty")
def test_every_kind_of_report_fits_a_phone(show, path):
    loaded = gpuprof.load(path) if path else report(findings=[finding("no_launches", "error")])
    tab = show(loaded, width=360, height=700, theme="dark")
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")
    assert len(tab.each("canvas")) == bool(loaded.launches)
    assert not re.search(r"\b(NaN|undefined|null|Infinity)\b", tab.value("document.body.innerText"))
    if loaded.kernels:
        tab.click(".breakdown .link")
        assert tab.each("dialog", "scrollWidth")[0] <= 360


def test_the_page_follows_the_theme(show):
    color = "getComputedStyle(document.documentElement).backgroundColor"
    colors = {show(trace(), theme=theme).value(color) for theme in ("light", "dark")}
    assert len(colors) == 2


def test_without_scripts_the_page_shows_all_its_tables(show):
    tab = show(trace().to_html(), scripts=False)
    assert {"gemm", "train.py:16", "aten::mm", "step"} <= set(names(tab))
    assert tab.each("canvas, nav") == []


def test_a_notebook_may_show_several_reports(show):
    fragments = [report(kernel("b"), kernel("a"))._repr_html_(), trace()._repr_html_()]
    html = '<meta charset="utf-8">' + "".join(fragments * 2)
    assert "gemm" in show(html, scripts=False).each("summary")
    tab = show(html)
    tab.click("th", "kernel")
    assert tab.each("td summary") == ["a", "b", "gemm", "relu", "b", "a", "gemm", "relu"]
