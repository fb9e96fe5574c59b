"""PyTorch as people run it. Each test is a process of its own, as a user's script is."""

import importlib.util
import sys
from pathlib import Path

import pytest

import gpuprof

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
pytestmark = pytest.mark.usefixtures("needs_torch")


def test_the_step_has_the_kernels_that_torch_sees(run_python):
    result = run_python("""
        import json, gpuprof, workloads

        reference = workloads.Reference(gpuprof.range)
        result = {}
        for turn, mode in enumerate(["torch", "trace", "torch", "trace", "exact", "torch"]):
            if mode == "torch":
                result[turn] = workloads.torch_kernels(reference.step)
                continue
            with gpuprof.profile(mode=mode) as p:
                reference.step()
            expected = ["unseen_work"] if mode == "exact" else []  # of the step's memsets
            assert [finding.cause for finding in p.report.findings] == expected, p.report
            rows = p.report.launches
            assert all(0 < row.start_ns < p.report.capture.duration_ns for row in rows)
            names = [kernel.demangled_name for kernel in p.report.kernels]
            result[turn] = [(names[row.kernel], row.duration_ns, row.range) for row in rows]
        print(json.dumps(list(result.values())))
    """)
    theirs, traced, _, _, exact, _ = result
    totals = [sum(row[1] for row in turn) for turn in result]
    print([len(turn) for turn in result], totals)

    assert len(theirs) > 300
    for turn in result:
        assert [row[0] for row in turn] == [row[0] for row in theirs]
    assert [row[2] for row in traced] == [row[2] for row in exact]
    assert sum(row[2] == "backward" for row in traced) > len(traced) / 3
    assert all(row[2] for row in traced)
    assert totals[:4] + totals[5:] == pytest.approx([totals[0]] * 5, rel=0.03)


@pytest.mark.shares_gpu
def test_run_selects_backward_in_an_unmodified_script(run, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import sys, torch, workloads\n"
        "reference = workloads.Reference(torch.cuda.nvtx.range)\n"
        "if sys.argv[1:]:\n"
        "    loss = reference.model(reference.batch).float().square().mean()\n"
        "    reference.optimizer.zero_grad()\n"
        "    torch.cuda.synchronize()\n"
        "    print(*(name for name, _ in workloads.torch_kernels(loss.backward)), sep='\\n')\n"
    )
    backward = run(sys.executable, script, "list").stdout.splitlines()
    path = tmp_path / "report.json"
    run(sys.executable, "-m", "gpuprof", "run", "--nvtx-include", "backward/", "-o", path, script)
    report = gpuprof.load(path)
    print(len(backward), report.accounting)

    assert [report.kernels[row.kernel].demangled_name for row in report.launches] == backward * 3


@pytest.mark.long
@pytest.mark.shares_gpu
def test_a_hugging_face_model(run_python):
    if not importlib.util.find_spec("transformers"):
        pytest.skip("needs transformers")
    result = run_python(
        """
        import json, gpu_turns, gpuprof, torch

        if __name__ == "__main__":  # the loader's spawned workers need none of these
            import workloads, torch._inductor.compile_fx
            from transformers import GPT2Config, GPT2LMHeadModel

        def compare(work, modes):
            expected = work().clone()
            counts = {"torch": len(workloads.torch_kernels(work))}
            for mode in modes:
                with gpuprof.profile(mode=mode) as p:
                    output = work()
                assert torch.equal(output, expected), mode
                counts[mode] = p.report.accounting.measured
                counts[mode + " findings"] = [finding.cause for finding in p.report.findings]
            return counts

        def from_loader(start_method):
            loader = torch.utils.data.DataLoader(
                list(tokens.cpu()), 2, num_workers=2, multiprocessing_context=start_method
            )
            return [model(batch.cuda()).logits for batch in loader][-1]

        if __name__ == "__main__":
            torch.set_grad_enabled(False)
            config = GPT2Config(n_layer=2, use_cache=False)
            model = GPT2LMHeadModel(config).cuda().eval()
            tokens = torch.randint(config.vocab_size, (4, 128), device="cuda")
            every_mode = ["trace", "exact", "sampled"]
            result = {"spawn": compare(lambda: from_loader("spawn"), ["trace"])}
            compiled = torch.compile(model, mode="reduce-overhead")
            compiled(tokens)

            with gpu_turns.counters():
                result["eager"] = compare(lambda: model(tokens).logits, every_mode)
                result["fork"] = compare(lambda: from_loader("fork"), every_mode)
                with gpuprof.profile(mode="exact"):  # the graph is captured while we count
                    for _ in range(3):
                        compiled(tokens)
                result["compiled"] = compare(lambda: compiled(tokens).logits, every_mode)
            print(json.dumps(result))
        """,
        timeout=400,
    )
    print(result)

    for name, counts in result.items():
        assert counts["trace"] == counts.get("sampled", counts["trace"]) == counts["torch"] > 10
        assert counts["trace findings"] == []
        assert name == "spawn" or counts["exact"] == counts["torch"]

    # The graph stays prepared while torch.profiler has its turn.
    assert result["compiled"]["exact findings"] == []


@pytest.mark.shares_gpu(counters=True)
def test_a_stream_capture_survives_every_mode(run_python):
    result = run_python("""
        import json, gpuprof, torch, workloads

        x = torch.zeros(1 << 26, device="cuda")
        result = []
        for options in [
            {"mode": "trace"}, {"mode": "exact"}, {"mode": "sampled"}, {"metrics": "memory"},
            {"metrics": "memory", "replay": "steps"}, {"mode": "exact", "cache": "cold"},
        ]:
            x.zero_()
            with gpuprof.profile(**options) as p:
                graph = workloads.graph_of(lambda: x.add_(1))
                x.add_(1)
                graph.replay()
            result.append([x[0].item(), [finding.cause for finding in p.report.findings]])

            # The whole capture lies within the stream's.
            with torch.cuda.graph(torch.cuda.CUDAGraph()), gpuprof.profile(**options):
                x.add_(1)
        print(json.dumps(result))
    """)
    print(result)

    assert [value for value, _ in result] == [4] * 6
    assert result[0][1] == result[1][1] == []
    assert {*result[2][1]} <= {"rough_estimates"}


@pytest.mark.shares_gpu
def test_layers_and_emit_nvtx(run_python):
    by_layer, by_operator = run_python("""
        import json, gpuprof, torch, workloads

        reference = workloads.Reference()
        with gpuprof.profile() as operators, torch.autograd.profiler.emit_nvtx():
            reference.step()
            reference.step()
        gpuprof.torch.annotate(reference.model)
        with gpuprof.profile() as layers:
            reference.step()
        print(layers.report)
        tables = layers.report.ranges, operators.report.ranges
        print(json.dumps([[(r.path, r.calls, r.launches) for r in rows] for rows in tables]))
    """)

    linear = [row for row in by_layer if "linear1" in row[0]]
    assert len(linear) == 6, by_layer
    assert all(launches >= 3 for _, _, launches in linear)  # one product forward and two backward
    assert all(calls % 2 == 0 and "seq =" not in path for path, calls, _ in by_operator)
    assert any("Backward" in path and launches for path, _, launches in by_operator)


def test_turns_with_proton(run_python, tmp_path):
    result = run_python(
        """
        import json, gpuprof, torch, triton.profiler as proton

        def count(node):
            return node["metrics"].get("count", 0) + sum(map(count, node["children"]))

        x = torch.zeros(1 << 26, device="cuda")
        counts = []
        for turn in range(2):
            proton.start(f"turn{turn}")
            x.add_(1)
            proton.finalize()
            counts.append(count(json.load(open(f"turn{turn}.hatchet"))[0]))
            with gpuprof.profile() as p:
                x.add_(1)
            assert 50e3 < p.report.launches[0].duration_ns < 5e6
            counts.append(p.report.accounting.measured)
        print(json.dumps(counts))
        """,
        cwd=tmp_path,
        env={"GPUPROF_LIBCUPTI": ""},  # Proton starts only if its own is shared
    )

    assert result == [1, 1, 1, 1]


@pytest.mark.long
def test_steps_agree_with_kernel_replay(run_python):
    """It has the GPU alone: beside other tests, a GEMM's instruction counts can differ by more."""
    steps, by_steps, replayed = run_python("""
        import json, gpu_turns, gpuprof, workloads
        from metric_sets import NINE_PASS

        reference = workloads.Reference()
        with gpu_turns.counters():
            with gpuprof.profile(metrics=NINE_PASS, replay="steps") as stepped:
                steps = 0
                while not stepped.done:
                    reference.step()
                    stepped.step()
                    steps += 1
            with gpuprof.profile(metrics=NINE_PASS, launch_count=20) as replayed:
                reference.step()
        assert [each.cause for each in stepped.report.findings] == ["unseen_work"], stepped.report
        rows = [[(row.name, row.metrics) for row in p.report.launches] for p in (stepped, replayed)]
        print(json.dumps([steps, *rows]))
    """)

    assert steps == 9
    assert len(by_steps) > 300
    assert len(replayed) == 20
    for (name, ours), (same_name, theirs) in zip(by_steps, replayed):
        assert name == same_name
        count = "sm__inst_executed.sum"
        assert ours[count] == pytest.approx(theirs[count], rel=0.02), name


def test_a_cold_cache_reads_from_dram(run_python):
    result = run_python("""
        import json, gpuprof, torch

        x = torch.zeros(1 << 21, device="cuda")
        result = {}
        for cache in ("warm", "cold"):
            for metrics in ("overview", "overview,memory"):
                report = gpuprof.measure(x.neg_, metrics=metrics, cache=cache, repeat=3)
                result[f"{cache} {metrics}"] = report.totals["dram_read_bytes"] / x.nbytes
            with gpuprof.profile(metrics="overview", cache=cache) as p:
                for _ in range(3):
                    x.neg_()
            result[cache] = p.report.launches[2].metrics["dram_read_bytes"] / x.nbytes
        print(json.dumps(result))
    """)
    print(result)

    for name, share in result.items():
        assert share == pytest.approx(1, abs=0.05) if "cold" in name else share < 0.5, name


@pytest.mark.long
@pytest.mark.shares_gpu(counters=True)
def test_the_libtorch_example(run, link_flags, tmp_path):
    torch = importlib.util.find_spec("torch").submodule_search_locations[0]
    program, path = tmp_path / "layer", tmp_path / "report.json"
    run(EXAMPLES / "libtorch" / "build.sh", program, *link_flags, env={"TORCH": torch}, gpu=False)
    output = run(program, env={"GPUPROF_OUTPUT": str(path)}).stdout
    report = gpuprof.load(path)
    print(output)

    assert report.findings == []
    assert len(report.kernels) >= 3
    assert all(kernel.metrics["instructions"] > 0 for kernel in report.kernels)
    assert "swish" in output
    assert [row.launches for row in report.ranges if row.path == "layer/swish"] == [1]
    assert {(row.origin.op, row.origin.function) for row in report.launches} == {
        ("aten::mm", "layer"),
        (None, "launch_swish"),
        ("aten::_softmax", "layer"),
    }


@pytest.mark.parametrize(
    ("script", "expected"), [("pytorch_step.py", "backward"), ("triton_autotune.py", "best tile")]
)
@pytest.mark.shares_gpu(counters=True)
def test_the_python_examples(run, script, expected):
    output = run(sys.executable, EXAMPLES / script).stdout
    print(output)

    assert expected in output


@pytest.mark.long
def test_a_long_sampled_capture_loses_nothing(run_python):
    lost, one, many = run_python("""
        import json, gpuprof, workloads

        reference = workloads.Reference()
        with gpuprof.profile(metrics="overview") as exact:
            reference.step()
        with gpuprof.profile(mode="sampled") as p:
            for _ in range(100):
                reference.step()
        print(p.report)
        lost = sum(row.metrics["dram_read_bytes"] is None for row in p.report.launches)
        print(json.dumps([lost, *(r.totals["dram_read_bytes"] for r in (exact.report, p.report))]))
    """)
    print(lost, one, many)

    assert lost == 0
    assert many == pytest.approx(100 * one, rel=0.05)
