"""analyze names each planted problem, says what its repair saves, and harms no program."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from marks import needs

import gpuprof

PROGRAMS = Path(__file__).parent / "programs"
EXAMPLES = PROGRAMS.parents[2] / "examples"

pytestmark = needs("torch", "triton")

# A function of problems.py, the kind of advice that it must get first, and the mark of its line.
PROBLEMS = [
    ("data_loader", "data_loader", "data_loader"),
    ("pageable_copy", "pageable_copy", "pageable_copy"),
    ("sync", "sync", "sync"),
    ("allocation", "allocation", "allocation"),
    ("launch_bound", "launch_bound", "launch_bound"),
    ("precision", "precision", "precision"),
    ("device_copy", "device_copy", "device_copy"),
    ("uncoalesced", "uncoalesced", "strided"),
    ("clone", "device_copy", "clone"),
    ("triton_strided", "uncoalesced", "triton_strided"),
    ("bank_conflicts", "bank_conflicts", "conflict"),
    ("alignment", "alignment", "alignment"),
    ("layout", "layout", "layout"),
    ("strided_operand", "layout", "strided_operand"),
    pytest.param("resnet", "layout", None, marks=needs("timm")),
]


def marked(mark):
    (place,) = (
        f"{name}:{number}"
        for name in ("problems.py", "planted.py", "planted.cu")
        for number, text in enumerate((PROGRAMS / name).read_text().splitlines(), 1)
        if re.search(f"(//|#) planted: {mark}$", text)
    )
    return place


@pytest.fixture
def before_and_after(run, planted_env, tmp_path):
    def before_and_after(name):
        folder = os.environ.get("GPUPROF_TEST_REPORTS", tmp_path)
        process = run(sys.executable, PROGRAMS / "problems.py", name, folder, env=planted_env)
        *remarks, result = process.stdout.splitlines()
        print(*remarks, sep="\n")
        return json.loads(result).values()

    return before_and_after


@pytest.mark.parametrize(("name", "kind", "mark"), PROBLEMS)
def test_the_first_advice_names_the_problem_and_what_its_repair_saves(
    before_and_after, name, kind, mark
):
    before, after = before_and_after(name)
    first = before["advice"][0]
    saved_ns = before["step_ns"] - after["step_ns"]
    print(f"{name}: promised {first['saves_ns']} ns, saved {saved_ns:.0f} ns")

    assert first["kind"] == kind
    assert first["location"] == marked(mark) if mark else first["file"].endswith("resnet.py")
    assert first["saves_ns"] / 2 <= saved_ns <= first["saves_ns"] * 2
    assert kind not in [row["kind"] for row in after["advice"]]
    if name == "data_loader":
        assert "precision" not in [row["kind"] for row in before["advice"]]


def test_a_healthy_program_is_told_so(before_and_after):
    for side in before_and_after("healthy"):
        assert side["advice"] == []
        assert "Nothing was found that is worth changing" in side["summary"]


@pytest.mark.parametrize("resets", [False, True])
def test_the_weights_are_those_of_as_many_plain_steps(run_planted, resets):
    """The step has a kernel of its own, so that every phase runs."""
    result = run_planted(f"""
        import json, os
        import gpuprof, planted, torch, torch._dynamo, workloads

        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        torch.use_deterministic_algorithms(True)
        torch.backends.cuda.enable_cudnn_sdp(False)

        def make():
            reference = workloads.Reference(layers=2)
            source, target = (each.zero_() for each in planted.tensors())
            source += 1e-3

            def step():
                planted.launch("triton_strided", size=2, times=4)
                source[::8] += target  # each run of that kernel shows in the weights
                reference.batch += target[0].clamp(max=1) / 64
                source.clamp_(max=0.5)
                reference.step()

            return reference.model, step, lambda: reference.batch.neg_()

        model, step, reset = make()
        report = gpuprof.analyze(step, reset if {resets} else None)
        twin, step, reset = make()
        for _ in range(report.analysis.steps_run):
            if {resets}:
                reset()
            step()
        print(report, report.analysis)
        pairs = list(zip(model.parameters(), twin.parameters()))
        (own,) = (each for each in report.kernels if each.name == "triton_strided")
        print(json.dumps({{
            "equal": all(torch.equal(*pair) and pair[0].isfinite().all().item() for pair in pairs),
            "launches": own.launches / report.analysis.steps,
            "faults": own.verdict.faults,
            "has_lines": bool(own.source[0].line),
            "has_reset": any(row.key == "aten::neg_" for row in report.group("op")),
        }}))
    """)
    assert result == {
        "equal": True,
        "launches": 4,
        "faults": ["uncoalesced"],
        "has_lines": True,
        "has_reset": False,
    }


def test_an_unmodified_script_is_analyzed_by_its_optimizers_steps(run):
    script = EXAMPLES / "slow_training.py"
    process = run(sys.executable, "-m", "gpuprof", "analyze", "--brief", script)
    brief = json.loads(process.stdout)
    print(process.stdout)

    assert (brief["ok"], brief["per"]) == (True, "step")
    assert brief["advice"][0]["kind"] == "data_loader"
    assert "in loader" in script.read_text().splitlines()[brief["advice"][0]["line"] - 1]
    assert {"precision", "pageable_copy", "sync"} <= {row["kind"] for row in brief["advice"]}


def test_a_script_that_records_its_optimizer_in_a_graph_is_not_harmed(run, tmp_path):
    """That step comes while the graph is recorded, and just where a phase would end."""
    script = tmp_path / "graphed.py"
    script.write_text(
        "import torch\n"
        "model = torch.nn.Linear(4096, 4096).cuda()\n"
        "optimizer = torch.optim.SGD(model.parameters(), lr=1e-9)\n"
        "x = torch.randn(4096, 4096, device='cuda')\n"
        "def step():\n"
        "    optimizer.zero_grad()\n"
        "    model(x).sum().backward()\n"
        "    optimizer.step()\n"
        "with torch.cuda.stream(torch.cuda.Stream()):\n"
        "    step(), step()\n"
        "with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):\n"
        "    step()\n"
        "for _ in range(50):\n"
        "    graph.replay()\n"
        "assert model.weight.isfinite().all()\n"
    )
    brief = json.loads(run(sys.executable, "-m", "gpuprof", "analyze", "--brief", script).stdout)
    print(brief)

    assert (brief["ok"], brief["per"]) == (True, "capture")
    assert (brief["advice"][0]["kind"], brief["advice"][0]["line"]) == ("precision", 7)


@needs("transformers")
def test_a_llamas_token_needs_a_graph_and_then_has_a_needless_copy(run, tmp_path):
    print(run(sys.executable, EXAMPLES / "llm_token.py", tmp_path).stdout)
    eager, graph = (gpuprof.load(tmp_path / f"{name}.json") for name in ("eager", "graph"))
    saved_ns = eager.analysis.step_ns - graph.analysis.step_ns

    assert eager.advice[0].kind == "launch_bound"
    assert saved_ns / 2 <= eager.advice[0].saves_ns <= saved_ns * 2
    assert (graph.advice[0].kind, graph.advice[0].origin.function) == ("device_copy", "repeat_kv")


def test_a_c_program_gets_the_line_inside_its_kernel(run, build_cuda):
    source = EXAMPLES / "analyze.cu"
    output = run(build_cuda(source, "-g", "-lineinfo")).stdout
    print(output)

    places = re.findall(r"^ *[\d.]+ [mµ]s  analyze\.cu:(\d+)", output, re.MULTILINE)
    texts = [source.read_text().splitlines()[int(number) - 1] for number in places]
    assert any("out[" in text for text in texts)
    assert any("cudaMalloc" in text or "cudaFree" in text for text in texts)
