"""Source mode names the planted line, and agrees with ncu's source page."""

import csv
import re
import shutil
import sys
from pathlib import Path

import pytest

import gpuprof

pytestmark = pytest.mark.usefixtures("needs_torch")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NAMES = ("strided", "conflict", "chase", "atomics", "divergence", "inlined")
NAMES += ("triton_strided", "triton_atomics")
FAULTS = {
    "strided": "uncoalesced",
    "conflict": "bank_conflicts",
    "divergence": "divergence",
    "inlined": "uncoalesced",
    "spills": "spills",
    "triton_strided": "uncoalesced",
}


@pytest.mark.parametrize("as_graphs", [False, True], ids=["directly", "as_graphs"])
def test_the_planted_line_is_first_and_its_repair_takes_its_samples_away(run_planted, as_graphs):
    found = run_planted(f"""
        import json, gpuprof, planted, workloads

        names = planted.CUDA + planted.TRITON

        def capture(size, repaired):
            def work():
                for name in names:
                    planted.launch(name, size, repaired, times=10)

            if {as_graphs}:
                with gpuprof.watch_graphs():
                    work = workloads.graph_of(work).replay
            work()
            with gpuprof.profile(mode="source") as p:
                work()
            assert all(finding.severity == "info" for finding in p.report.findings), p.report
            return {{name: planted.kernel_of(p.report, name).source for name in names}}

        found = []
        for size in planted.SIZES:
            faulty, repaired = capture(size, False), capture(size, True)
            for name in names:
                first, wanted = faulty[name][0], planted.marked("planted: " + name)
                left = sum(row.samples for row in repaired[name] if planted.place(row) == wanted)
                found.append(
                    [name, size, planted.place(first), wanted, first.share, left / first.samples]
                )
        print(json.dumps(found))
    """)
    print(*found, sep="\n")
    assert [each[:3] for each in found] == [[*each[:2], each[3]] for each in found]
    assert len(found) == 3 * len(NAMES)
    assert all(left < 0.5 for *_, left in found)


@pytest.mark.usefixtures("needs_source_counts")
def test_counts_name_the_line_of_a_fault_and_find_none_in_the_twins(run_planted):
    found = run_planted("""
        import json, gpuprof, planted

        names = (*planted.CUDA, "spills", *planted.TRITON)
        found = {}
        for repaired in False, True:
            with gpuprof.profile(source_counts=True) as p:
                for name in names:
                    planted.launch(name, 1, repaired, times=5)
            for name in names:
                kernel = planted.kernel_of(p.report, name)
                found[f"{name} {repaired}"] = {
                    "faults": kernel.verdict.faults,
                    "evidence": kernel.verdict.evidence,
                    "lines": {f: planted.place(row) for row in kernel.source for f in row.faults},
                    "first": planted.place(kernel.source[0]),
                    "wanted": planted.marked("planted: " + name),
                    "launches": [kernel.launches, kernel.source[0].counted_launches],
                }
        print(json.dumps(found))
    """)
    for name, fault in FAULTS.items():
        faulty, repaired = found[f"{name} False"], found[f"{name} True"]
        assert faulty["lines"][fault] == faulty["first"] == faulty["wanted"], name
        assert "at {}:{}.".format(*faulty["wanted"]) in faulty["evidence"]
        assert faulty["launches"] == [5, 1]
        assert repaired["faults"] == [], name
    assert found["chase False"]["faults"] == found["atomics False"]["faults"] == []


def source_pages(text):
    """The rows of each kernel in ncu's CSV, by the offset of their instruction."""
    pages = {}
    for page in text.split('"Kernel Name",')[1:]:
        title, *lines = page.splitlines()
        name = next(name for name in NAMES if re.search(rf"\b{name}\b", title))
        rows = [row for row in csv.DictReader(lines) if row["Address"].startswith("0x")]
        pages[name] = {16 * index: row for index, row in enumerate(rows)}
    return pages


@pytest.mark.skipif(not shutil.which("ncu"), reason="needs ncu")
@pytest.mark.usefixtures("needs_source_counts")
def test_instructions_and_excess_agree_with_ncu(run, run_planted, planted_env, tmp_path):
    report = tmp_path / "report.json"
    run_planted(f"""
        import gpuprof, planted

        with gpuprof.profile(source_counts=True, output="{report}"):
            for name in planted.CUDA + planted.TRITON:
                planted.launch(name, 2, times=4)
        print(0)
    """)
    twice = tmp_path / "twice.py"
    twice.write_text(
        "import planted\nfor name in planted.CUDA + planted.TRITON:\n"
        "    planted.launch(name, 2, times=2)\n"
    )
    ncu = [
        "ncu",
        "--clock-control",
        "none",
        "--cache-control",
        "none",
        "--section",
        "SourceCounters",
    ]
    ncu += ["--page", "source", "--csv", "--print-source", "sass"]
    ncu += ["--kernel-id", f"::regex:{'|'.join(NAMES)}:2"]
    pages = source_pages(run(*ncu, sys.executable, twice, env=planted_env).stdout)

    kernels = {kernel.name: kernel for kernel in gpuprof.load(report).kernels}
    worst = 0
    for name in NAMES:
        ours = {each.offset: each for line in kernels[name].source for each in line.instructions}
        theirs = pages[name]
        samples = {at: int(row["Warp Stall Sampling (All Samples)"]) for at, row in theirs.items()}
        for at in sorted(samples, key=samples.get)[-3:]:
            share = samples[at] / sum(samples.values())
            print(f"{name} 0x{at:04x}: {ours[at].share:.1%} against {share:.1%}")
            worst = max(worst, abs(ours[at].share - share))
            assert ours[at].sass.split()[0] == theirs[at]["Source"].split()[0]
        for field, column in {
            "instructions_executed": "Instructions Executed",
            "excess_sectors": "L2 Theoretical Sectors Global Excessive",
            "excess_shared_wavefronts": "L1 Wavefronts Shared Excessive",
        }.items():
            counts = {at: getattr(each, field) for at, each in ours.items() if getattr(each, field)}
            wanted = {at: int(row.get(column, 0)) for at, row in theirs.items()}
            assert counts == {at: count for at, count in wanted.items() if count}, (name, field)
    assert worst <= 0.05


def test_waits_that_fall_into_the_tracing_code_are_told_of(run_planted):
    found = run_planted("""
        import json, gpuprof, planted

        planted.launch("starving")
        with gpuprof.profile(mode="source") as p:
            planted.launch("starving", 2, times=5)
        print(p.report.pc_sampling)
        first = planted.place(p.report.kernels[0].source[0]) == planted.marked("planted: starving")
        print(json.dumps([first, [finding.message for finding in p.report.findings]]))
    """)
    assert found == [True, ["Many PC samples belong to no kernel's code."]]


def test_a_wait_for_asynchronous_copies_counts_for_the_copy(run_planted):
    found = run_planted("""
        import json, gpuprof, planted

        planted.launch("copies")
        with gpuprof.profile(mode="source") as p:
            planted.launch("copies", 2, times=10)
        print(p.report.annotate())
        first = p.report.kernels[0].source[0]
        is_planted = planted.place(first) == planted.marked("planted: copies")
        print(json.dumps([is_planted, next(iter(first.stalls))]))
    """)
    assert found == [True, "long_scoreboard"]


def test_an_inlined_line_keeps_its_chain_and_a_waiting_line_points_to_its_load(run_planted):
    found = run_planted("""
        import json, gpuprof, planted

        planted.launch("inlined")
        with gpuprof.profile(mode="source") as p:
            planted.launch("inlined", times=10)
        lines = planted.kernel_of(p.report, "inlined").source
        waiting = max(lines, key=lambda line: line.own_samples)
        print(p.report, p.report.annotate("inlined"), sep="\\n")
        print(json.dumps({
            "chain": [frame.function for frame in lines[0].chain],
            "places": [planted.place(frame) for frame in lines[0].chain[1:]],
            "wanted": [planted.marked("planted: inlined"), planted.marked("calls the helper")],
            "waiting": [waiting.text.strip(), planted.place(waiting.waits_for)],
            "listing": p.report.annotate("inlined"),
        }))
    """)
    assert found["chain"] == ["__ldg", "fetch", "inlined"]
    assert found["places"] == found["wanted"]
    assert found["waiting"] == ["sum += value * value;", found["wanted"][0]]
    assert "LDG.E" in found["listing"]


def test_twins_with_one_name_and_crc_keep_their_own_lines(build_cuda, run_python):
    cubins = [str(build_cuda("twin.cu", "-cubin", "-lineinfo", f"-DFACTOR={n}")) for n in (3, 5)]
    found = run_python(f"""
        import ctypes, json, torch, gpuprof, workloads

        data = torch.zeros(1 << 26, device="cuda")
        cuda = ctypes.CDLL("libcuda.so.1")

        def load(path):
            module, function = ctypes.c_void_p(), ctypes.c_void_p()
            assert cuda.cuModuleLoad(ctypes.byref(module), path.encode()) == 0
            assert cuda.cuModuleGetFunction(ctypes.byref(function), module, b"twin") == 0
            return module, function

        def launch(function, times):
            pointer = ctypes.c_void_p(data.data_ptr())
            arguments = (ctypes.c_void_p * 1)(ctypes.addressof(pointer))
            stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
            for _ in range(times):
                shape = 1 << 15, 1, 1, 256, 1, 1
                assert cuda.cuLaunchKernel(function, *shape, 0, stream, arguments, None) == 0

        def shares(work):
            with gpuprof.profile(mode="source", kernels="twin") as p:
                work()
            lines = p.report.kernels[0].source
            found = {{row.text[-6:]: row.samples for row in lines if "// twin" in (row.text or "")}}
            return [found, [finding.cause for finding in p.report.findings]]

        def in_turns():
            for _ in range(3):
                launch(three, 1)
                launch(five, 3)

        def reloaded():
            for path, times in zip({cubins}, (3, 9)):
                module, function = load(path)
                launch(function, times)
                torch.cuda.synchronize()
                assert cuda.cuModuleUnload(module) == 0

        (_, three), (_, five) = map(load, {cubins})
        graph = workloads.graph_of(lambda: launch(five, 2))
        print(json.dumps([shares(in_turns), shares(reloaded), shares(graph.replay)]))
    """)
    for samples, _ in found[:2]:
        assert samples["twin 5"] / samples["twin 3"] == pytest.approx(3, rel=0.15)
    assert found[2][0] == {} and "unseen_cubin" in found[2][1]


def test_inductor_has_lines_and_origins_and_libraries_have_instructions(run_python):
    found = run_python("""
        import json, torch, gpuprof

        x = torch.randn(4096, 4096, device="cuda")
        fused = torch.compile(lambda a: (a.sin() * a.t()).relu())

        def work():
            return fused(x) @ x

        work()
        with gpuprof.profile(mode="source") as p:
            work()
        product, pointwise = p.report.kernels[0].source[0], p.report.kernels[-1].source[0]
        hottest = product.instructions[0]
        print(p.report)
        print(json.dumps({
            "pointwise": [pointwise.text, pointwise.origin.function],
            "product": [product.file, product.no_lines_cause, product.share, bool(hottest.sass)],
            "stalls": list(product.stalls),
            "fixes": [finding.fix for finding in p.report.findings],
        }))
    """)
    assert "tl.load" in found["pointwise"][0] and found["pointwise"][1] == "<lambda>"
    assert found["product"] == [None, "no_line_info", 1, True]
    assert "selected" in found["stalls"]
    assert any("-lineinfo" in fix for fix in found["fixes"])


def test_a_compiled_model_that_replays_graphs_leads_to_its_loads(run_python):
    found = run_python("""
        import json, torch, gpuprof

        layer = torch.nn.TransformerEncoderLayer(1024, 16, batch_first=True)
        layer = layer.to("cuda", torch.bfloat16)
        head = torch.nn.Linear(1024, 32000).to("cuda", torch.bfloat16)
        x = torch.randn(8, 512, 1024, device="cuda", dtype=torch.bfloat16)

        @torch.no_grad()
        @torch.compile(mode="reduce-overhead")
        def step(x):
            return head(layer(x)).float().log_softmax(-1)

        with gpuprof.watch_graphs():
            for _ in range(4):
                step(x)
        with gpuprof.profile(mode="source") as p:
            for _ in range(5):
                step(x)
        kernel = next(each for each in p.report.kernels if "log_softmax" in each.name)
        listing = p.report.annotate(kernel.name)
        print(p.report, listing)
        print(json.dumps({
            "top row": str(p.report).split("hottest lines")[1].splitlines()[1:3],
            "first file": next(row for row in listing.splitlines() if row.startswith("/")),
            "hottest file": kernel.source[0].file,
            "causes": [finding.cause for finding in p.report.findings],
        }))
    """)
    assert "log_softmax" in found["top row"][0] and "tl.load" in found["top row"][1]
    assert found["first file"] == found["hottest file"]
    assert "unseen_cubin" not in found["causes"]


def test_the_transpose_example(build_cuda, run, any_cupti, tmp_path):
    output = run(
        build_cuda(EXAMPLES / "transpose.cu", "-lineinfo"), tmp_path / "r.json", env=any_cupti
    )
    report = gpuprof.load(tmp_path / "r.json")
    print(report.capture.cupti_version, output.stdout)
    assert [kernel.source[0].samples > 1000 for kernel in report.kernels] == [True] * 3
    if report.capture.cupti_version == "13.5":
        assert any("13.5 gives no counts" in finding.message for finding in report.findings)
        assert all(kernel.source[0].instructions_executed is None for kernel in report.kernels)
        return
    assert {kernel.name: kernel.verdict.faults for kernel in report.kernels} == {
        "naive": ("uncoalesced",),
        "tiled": ("bank_conflicts",),
        "padded": (),
    }
    assert all(each.source[0].faults == each.verdict.faults for each in report.kernels)
    assert len(re.findall(r"Change line \d+: +float value = ", output.stdout)) == 2
