"""The rules of advice, on made-up reports that have none saved."""

import json
from pathlib import Path

import pytest
from generated import blank, finding
from with_origins import idle, origin, parse, part, summary

import gpuprof

MS = 1_000_000
SGEMM = "void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(Params)"
GEMM = "nvjet_sm90_tst_192x192_64x4_2x1_v_bz_coopB_TNN"
COPY = "void at::native::elementwise_kernel<at::native::direct_copy_kernel_cuda>(int)"
ADD = "void at::native::vectorized_elementwise_kernel<CUDAFunctor_add>(int)"
UNALIGNED = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_256x128_tn_align1>(Params)"


def work(name, ms, line=20, launches=10, **members):
    return part(name, ms * MS, origin(f"/work/train.py:{line}", **members), launches=launches)


def waiting(kind, ms, line=10, count=10, blocked_ms=0):
    where = f"/work/train.py:{line}"
    return idle(kind, ms * MS, where, count=count, blocked_ns=blocked_ms * MS)


def traced(*parts, idle=(), step_ms=None, steps=10, copies=()):
    """A report of an H100. With ``step_ms`` it is an analysis, and the times are of all steps."""
    busy_ns = sum(row["metrics"]["duration_ns"] for *_, row in parts)
    busy_ns += sum(row["duration_ns"] for _, row in copies if not row.get("pageable"))
    wall_ns = busy_ns + sum(row["duration_ns"] for _, row in idle)
    made = summary(*parts, idle=idle, busy=[busy_ns], mode="sampled", wall_ns=wall_ns)
    made["devices"] = [blank(gpuprof.Device, ordinal=0, name="H100", compute_major=9)]
    made["transfer_sums"] = []
    for line, row in copies:
        made["origins"].append(origin(f"/work/train.py:{line}"))
        made["transfer_sums"].append(row | {"device": 0, "origin_row": len(made["origins"]) - 1})
    if step_ms:
        counts = {"steps": steps, "steps_run": 23, "duration_ns": 1}
        made["analysis"] = [counts | {"step_ns": int(step_ms * MS)}]
    return made


def copy(kind, ms, megabytes, line=12, **members):
    sums = {"count": 10, "bytes": megabytes * 10**6, "duration_ns": ms * MS}
    return line, {"kind": kind, **sums, **members}


def advice(made):
    """The kind, the line and the milliseconds of each row."""
    rows = parse(made).advice
    return [(row.kind, row.origin.line, pytest.approx(row.saves_ns / MS, rel=0.01)) for row in rows]


def test_a_healthy_program_gets_a_short_answer():
    report = parse(traced(work(GEMM, 97), work(COPY, 2), idle=[waiting("sync", 1)], step_ms=10))

    assert report.advice == []
    assert str(report).startswith("A step takes 10.0 ms, and the GPU works for 99% of it. Nothing")
    assert len(str(report)) < 300


def test_a_faster_kernel_saves_nothing_while_the_gpu_waits_for_the_host():
    made = traced(work(SGEMM, 60), idle=[waiting("host", 40)])

    assert advice(made) == [("host_code", 10, 40)]
    assert "faster kernels would save little" in parse(made).brief()["summary"]


def test_it_saves_as_much_as_the_host_waits_for_it():
    made = traced(
        work(SGEMM, 60), idle=[waiting("host", 40), waiting("sync", 1, 11, blocked_ms=21)]
    )

    assert advice(made) == [("host_code", 10, 40), ("sync", 11, 21), ("precision", 20, 20)]


def test_it_saves_all_when_the_gpu_sets_the_pace():
    assert advice(traced(work(SGEMM, 60), work(GEMM, 30))) == [("precision", 20, 50)]


def test_the_savings_of_an_analysis_are_for_one_step():
    assert advice(traced(work(SGEMM, 60), step_ms=6)) == [("precision", 20, 5)]


def test_what_tracing_costs_is_not_blamed_on_the_program():
    gaps = [waiting("launch_bound", 50, count=1000), idle("profiler", 500 * MS)]
    kernels = work(GEMM, 100, launches=1000)

    assert advice(traced(kernels, idle=gaps, step_ms=10)) == []
    assert advice(traced(kernels, idle=gaps, step_ms=13)) == [("launch_bound", 10, 3)]


def test_a_hiccup_in_one_step_is_no_advice():
    assert advice(traced(work(GEMM, 100), idle=[waiting("host", 80, count=1)], step_ms=10)) == []


def test_a_stall_that_the_timed_steps_have_too_is_advice():
    made = traced(work(GEMM, 40), idle=[waiting("host", 300, count=1)], step_ms=31)

    assert advice(made) == [("host_code", 10, 27)]


def test_one_line_that_has_most_of_the_time_is_named_however_short_its_stretches():
    assert advice(traced(work(GEMM, 0.2), idle=[waiting("host", 3)])) == [("host_code", 10, 3)]


@pytest.mark.parametrize(
    ("major", "op", "word"), [(7, "aten::mm", "float16"), (9, "aten::cudnn_convolution", "cudnn")]
)
def test_the_switch_for_precision_is_one_that_works(major, op, word):
    made = traced(work(SGEMM, 60, op=op))
    made["devices"][0]["compute_major"] = major
    message = parse(made).advice[0].message.partition("will do")[2]

    assert word in message and "matmul" not in message


def test_short_gaps_of_all_lines_are_one_change():
    gaps = [waiting("launch_bound", 50, 5, count=5000), waiting("host", 20, 6, count=100)]
    made = traced(work(ADD, 10, launches=5200), idle=gaps)

    assert advice(made) == [("launch_bound", 5, 70)]
    assert "5,200 launches, of 1.92 µs on average" in parse(made).advice[0].message


def test_a_graph_is_not_advised_around_a_synchronisation():
    gaps = [waiting("launch_bound", 30, 5, count=3000), waiting("sync", 10, 6, 1000, blocked_ms=12)]

    assert advice(traced(work(ADD, 6, launches=3000), idle=gaps)) == [
        ("sync", 6, 12),
        ("short_kernels", 20, 2),
    ]


def test_a_pinned_copy_still_takes_its_time():
    made = traced(
        work(GEMM, 20),
        idle=[waiting("copy", 50, line=12, blocked_ms=50)],
        copies=[copy("host_to_device", 50, 500, pageable=True)],
    )

    assert advice(made) == [("pageable_copy", 12, 40)]
    assert parse(made).advice[0].message.startswith("500 MB of pageable memory")


def test_a_copy_can_hide_only_behind_as_many_kernels_as_there_are():
    made = traced(work(GEMM, 20), copies=[copy("host_to_device", 50, 2500)])

    assert advice(made) == [("transfer", 12, 20)]


def test_copies_of_one_line_add_up_whether_they_are_kernels_or_not():
    made = traced(work(GEMM, 50), work(COPY, 10, 12), copies=[copy("device_to_device", 15, 9000)])

    assert advice(made) == [("device_copy", 12, 25)]


def test_a_library_gets_advice_about_its_caller():
    shapes = "[[], [8192, 768], [768, 50257]]"
    made = traced(work(UNALIGNED, 60, op="aten::addmm", shapes=shapes, function="head"))
    (row,) = parse(made).advice

    assert row.kind == "alignment"
    assert row.message.startswith("aten::addmm [8192, 768] [768, 50257] in head gets a slow kernel")


@pytest.mark.parametrize(("op", "word"), [("aten::mm", "torch.autocast"), ("", "CUBLAS_TF32")])
def test_the_change_is_in_the_words_of_the_caller(op, word):
    assert word in parse(traced(work(SGEMM, 60, op=op))).advice[0].message


def test_fusing_takes_three_kernels_in_one_function():
    def pointwise(*functions):
        return [work(ADD, 20, line, function=name) for line, name in enumerate(functions, 30)]

    assert advice(traced(*pointwise("norm", "norm", "norm"))) == [("fusion", 30, 30)]
    assert advice(traced(*pointwise("norm", "norm", "rotate"))) == []


@pytest.mark.parametrize(("op", "kinds"), [("", ["spills"]), ("aten::sort", [])])
def test_only_a_kernel_that_can_be_edited_is_told_its_faults(op, kinds):
    made = traced(work("sort_rows", 60, op=op))
    made["kernels"][0]["verdict"] |= {"faults": ["spills"], "recoverable_ns": 30 * MS}

    assert [row.kind for row in parse(made).advice] == kinds


def test_an_exact_report_has_no_wall_time_and_says_so():
    report = parse(summary(work(SGEMM, 60)))

    assert [row.kind for row in report.advice] == ["precision"]
    assert "no wall time" in report.brief()["summary"]
    assert report.brief()["wall_ns"] is None


def test_a_source_report_names_the_line_inside_the_kernel(tmp_path):
    recorded = Path(__file__).parents[2] / "examples/recorded/h200-transpose.json"
    made = json.loads(recorded.read_text(encoding="utf-8"))["gpuprof"]
    report = parse(made | {"idle": [], "advice": []})
    report.save(tmp_path / "again.json")

    rows = {row.kind: row for row in report.advice}
    assert str(rows["uncoalesced"].origin) == "transpose.cu:24"
    assert str(rows["bank_conflicts"].origin) == "transpose.cu:42"
    assert rows["uncoalesced"].origin.stack[0].function == "naive"
    assert report.kernels[rows["uncoalesced"].kernel].name == "naive"
    assert gpuprof.load(tmp_path / "again.json").advice == report.advice


@pytest.mark.parametrize("text", ["x" * 5000, "é" * 5000, "😀" * 5000, '"\x01\x7f' * 2000])
def test_a_brief_stays_small_whatever_the_names(text):
    def at(line):
        return origin(f"/{text}/{text}.py:{line}", op=text, function=text)

    made = traced(*(part(f"{COPY}{line}{text}", 10 * MS, at(line)) for line in range(1, 30)))
    made["findings"] = [finding("window", text=f"{number}{text}") for number in range(30)]
    brief = parse(made).brief()

    assert len(json.dumps(brief, indent=2)) <= 8000
    assert brief["advice"][0]["kind"] == "device_copy"
    assert len(brief["advice"]) + brief["omitted"]["advice"] == 12
    assert len(brief["findings"]) + brief["omitted"]["findings"] == 30


def test_advice_on_an_unwatched_graph_says_why_its_line_is_the_replays():
    unwatched = {"findings": [finding("unwatched_graph", "info")]}

    assert "unwatched_graph" in str(parse(traced(work(SGEMM, 60), step_ms=6) | unwatched))
    assert "unwatched_graph" not in str(parse(traced(work(GEMM, 60), step_ms=6) | unwatched))


def test_names_cannot_steer_a_terminal():
    made = traced(part(COPY, 10 * MS, origin("/w/\x1b[2J.py:3", op="a\x1b[2J\nb")), step_ms=1)
    text = str(parse(made))

    assert "\x1b" not in text
    assert "a\\x1b[2J\\x0ab" in text
