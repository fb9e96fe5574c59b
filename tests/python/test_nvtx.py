"""Ranges of the `nvtx` package. tests/capture/nvtx.c has the whole selection table."""

import ctypes
import importlib.util
import json
import os
import shlex
import subprocess

import captures as c
import cuda_driver as cuda
import harness
import pytest

import gpuprof

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("nvtx"), reason="needs nvtx")


def annotated():
    import nvtx

    with nvtx.annotate("step"):
        with gpuprof.range("ours"), nvtx.annotate("layer", domain="model"):
            cuda.launch("k", 1)
        nvtx.push_range("größe")
        cuda.launch("k", 2)
        nvtx.pop_range()
    span = nvtx.start_range("epoch")
    c.in_threads(lambda: cuda.launch("k", 3))
    nvtx.end_range(span)
    cuda.launch("k", 4)


def test_annotations_are_ranges_and_select_launches(gpu):
    selections = {"step/": [1, 2], "model@layer/": [1], "step/größe": [2], "epoch": [3]}

    def scenario():
        return c.capture(annotated), [c.capture(annotated, nvtx_include=e) for e in selections]

    whole, selected = gpu.run(scenario)
    assert [row.range for row in whole.launches[:2]] == ["step/ours/model@layer", "step/größe"]
    assert [c.grids(report) for report in selected] == list(selections.values())


def test_nvtx_that_was_used_before_the_import_is_reported(gpu):
    process = gpu.script("""
        import nvtx
        nvtx.mark("too early")
        import cuda_driver as cuda, gpuprof
        with gpuprof.profile(nvtx_include="step/") as p, nvtx.annotate("step"):
            cuda.launch("k")
        print(p.report.findings[0].cause)
    """)
    assert process.stdout == "nvtx_too_late\n", process.stderr


def test_another_tool_keeps_nvtx(gpu):
    def scenario():
        report = c.capture(lambda: cuda.launch("k"), nvtx_include="step/")
        return report, os.environ["NVTX_INJECTION64_PATH"]

    other = str(gpu.folder / "libother.so")
    report, variable = gpu.run(scenario, env={"NVTX_INJECTION64_PATH": other})
    assert (c.causes(report)[0], variable) == ("nvtx_too_late", other)


@pytest.mark.parametrize(
    ("setting", "options", "is_taken"),
    [(None, {}, False), ("all", {}, True), (None, {"nvtx_include": "TSL@XlaModule/"}, True)],
)
def test_xla_keeps_its_annotations_unless_they_are_asked_for(gpu, setting, options, is_taken):
    source = gpu.folder / "xla.c"
    source.write_text("""
        #include <nvtx3/nvToolsExt.h>
        /* As XLA does: its own profiler gets the name only if NVTX gives no handle. */
        int annotate(void)
        {
            nvtxDomainHandle_t domain = nvtxDomainCreateA("TSL");
            nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
            event.messageType = NVTX_MESSAGE_TYPE_ASCII;
            event.message.ascii = "XlaModule";
            return domain && nvtxDomainRangePushEx(domain, &event) == 0;
        }
    """)
    commands = json.loads((harness.BUILD / "compile_commands.json").read_text())
    headers = {word for word in shlex.split(commands[0]["command"]) if word.startswith("-isystem")}
    library = str(source.with_suffix(".so"))
    compiler = os.environ.get("CC", "cc").split()
    subprocess.run([*compiler, "-shared", "-fPIC", *headers, source, "-o", library], check=True)

    def scenario():
        with gpuprof.profile(**options) as p:
            went_to_nvtx = ctypes.CDLL(library).annotate()
            cuda.launch("k")
        return went_to_nvtx, p.report

    went_to_nvtx, report = gpu.run(scenario, env={"GPUPROF_NVTX": setting})
    assert went_to_nvtx == is_taken
    assert report.launches[0].range == ("TSL@XlaModule" if is_taken else "")
    assert ["GPUPROF_NVTX=all" in row.fix for row in report.findings] == (not is_taken) * [True]


def test_ranges_of_emit_nvtx_are_selected_by_their_serial_numbers(gpu):
    selections = {
        "aten::mm/": [1, 2, 12],
        "aten::mm, seq = 1/": [1],
        "aten::mm, seq = 2, op_id = 20]": [2],
        "<default domain>@aten::mm, seq = 12": [12],
        r"regex:seq = \d,/": [1, 2],
        "aten::mm, seq = 3/": [],
    }

    def scenario():
        import nvtx

        def work():
            for seq in 1, 2, 12:
                with nvtx.annotate(f"aten::mm, seq = {seq}, op_id = {seq}0"):
                    cuda.launch("k", seq)

        but_one = c.capture(work, nvtx_include="regex:mm$/", nvtx_exclude="aten::mm, seq = 2/")
        return [c.capture(work, nvtx_include=e) for e in selections], but_one, c.capture(work)

    selected, but_one, whole = gpu.run(scenario)
    assert [c.grids(report) for report in selected] == list(selections.values())
    assert 'Try nvtx_include="aten::mm/"' in selected[-1].findings[0].fix
    assert c.grids(but_one) == [1, 12]
    assert {launch.range for launch in whole.launches} == {"aten::mm"}
