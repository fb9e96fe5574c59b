"""A comparison without limits: whether a change helped, and at which lines."""

import json
import pickle
from pathlib import Path

import pytest
import with_origins as made
from with_origins import idle, origin, part

import gpuprof
from gpuprof.cli import main

MS = 1_000_000
OLD_REPORTS = Path(__file__).parents[1] / "compat/1.0/reports"


def at(line, op, ms, kernel=None, *, file="/a/train.py", function="step", **members):
    where = origin(f"{file}:{line}", op=op and f"aten::{op}", function=function)
    return part(kernel or f"{op}_kernel", round(ms * MS), where, **members)


def summary(*parts, waits=(), settings=(), **capture):
    busy = sum(each[3]["metrics"]["duration_ns"] for each in parts)
    wall = busy + sum(row["duration_ns"] for _, row in waits)
    capture = {"mode": "trace", "wall_ns": wall, "busy_ns": busy, **capture}
    return made.summary(*parts, idle=waits, busy=[busy], settings=settings, **capture)


def trace(*parts, **members):
    return made.parse(summary(*parts, **members))


def host(ms, line=5, file="/a/train.py", kind="host"):
    where, row = idle(kind, round(ms * MS), f"{file}:{line}")
    return where | {"function": "step"}, row


def effect_of(base, new, **options):
    return gpuprof.compare(base, new, **options).effect


def moves(base, new):
    """The old and the new key of each line; None where a report does not have it."""
    lines = effect_of(trace(*base), trace(*new)).lines
    return {(row.base_key, row.key if row.new_count else None) for row in lines}


def numbers(base, new):
    return {tuple(key and int(key.split(":")[1]) for key in pair) for pair in moves(base, new)}


@pytest.mark.parametrize(
    ("gpu_ms", "host_ms", "kind", "words"),
    [
        (20, 60, "unchanged", "No change beyond the noise: the captured work takes 80.0 ms"),
        (20, 64, "unchanged", "20.0 ms of it, about as before."),
        (20, 20, "faster", "40.0 ms, down from 80.0 ms (2.0 times as fast), and the GPU works"),
        (20, 80, "slower", "100 ms, up from 80.0 ms (+25%)"),
        (10, 70, "unchanged", "fell from 20.0 ms to 10.0 ms, but it waits for the host."),
        (10, 60, "faster", "(-12%), and the GPU's work fell from 20.0 ms to 10.0 ms."),
        (30, 50, "unchanged", "rose from 20.0 ms to 30.0 ms, in time that it had spent waiting."),
        (30, 10, "faster", "although the GPU's work rose"),
        (10, 100, "slower", "but it waits for the host"),
    ],
)
def test_the_first_sentence(gpu_ms, host_ms, kind, words):
    base = trace(at(10, "mm", 20), waits=[host(60)])
    comparison = gpuprof.compare(base, trace(at(10, "mm", gpu_ms), waits=[host(host_ms)]))
    assert (comparison.effect.kind, comparison.outcome) == (kind, "pass")
    assert str(comparison).splitlines()[0] == comparison.effect.message
    assert words in comparison.effect.message


def test_the_host_is_not_blamed_for_other_waiting():
    base = trace(at(10, "mm", 20), waits=[host(60, kind="dependency")])
    new = trace(at(10, "mm", 10), waits=[host(70, kind="dependency")])
    assert "host" not in effect_of(base, new).message


def test_a_busy_gpu_has_less_noise_than_a_waiting_one():
    kinds = [effect_of(trace(at(1, "mm", 80)), trace(at(1, "mm", ms))).kind for ms in (79, 76)]
    assert kinds == ["unchanged", "faster"]


def test_the_profilers_pauses_do_not_count():
    base = trace(at(10, "mm", 20), waits=[host(60, kind="profiler")])
    effect = effect_of(base, trace(at(10, "mm", 20)))
    assert (effect.kind, effect.wall.base_ns, effect.idle) == ("unchanged", 20 * MS, [])


def test_another_precision_in_a_renamed_file_with_shifted_lines():
    old, new = {"file": "/a/before.py"}, {"file": "/b/after.py"}
    base = trace(at(10, "mm", 20, "sgemm", **old), at(11, "gelu", 4, "gelu32", **old))
    casts = at(11, "copy_", 1, **new)
    faster = trace(casts, at(13, "mm", 2, "nvjet", **new), at(14, "gelu", 2, "gelu16", **new))
    comparison = gpuprof.compare(base, faster)
    rows = [(x.base_key, x.key, x.what, x.saved_ns) for x in comparison.effect.lines]
    assert rows == [
        ("before.py:10", "after.py:13", "aten::mm", 18 * MS),
        ("before.py:11", "after.py:14", "aten::gelu", 2 * MS),
        (None, "after.py:11", "aten::copy_", -MS),
    ]
    assert [row.key for row in comparison.effect.ops] == ["aten::mm", "aten::gelu", "aten::copy_"]
    assert "was before.py:10" in str(comparison)

    # No kernel is in both reports, which has never passed.
    assert comparison.outcome == "could_not_measure"
    assert str(comparison).startswith("Faster") and "--scope total,ranges" in str(comparison)
    assert gpuprof.compare(base, faster, scope="total,ranges")


def test_lines_that_do_the_same_keep_their_order_when_shifted_by_one():
    base, new = ([at(first + n, "mm", 1 + n) for n in range(3)] for first in (10, 11))
    assert numbers(base, new) == {(10, 11), (11, 12), (12, 13)}


def test_one_of_several_lines_that_do_the_same_is_removed():
    base = [at(9, "add", 1), *(at(10 + n, "mm", 1, grid=(n + 1, 1, 1)) for n in range(3))]
    new = [at(9, "add", 1), at(10, "mm", 1, grid=(1, 1, 1)), at(11, "mm", 1, grid=(3, 1, 1))]
    assert numbers(base, new) == {(9, 9), (10, 10), (11, None), (12, 11)}


def test_neighbours_tell_which_line_was_removed_when_all_kernels_are_new():
    old, new = ["mm", "add", "mm", "relu", "mm", "exp"], ["mm", "relu", "mm", "exp"]
    base = [at(line, op, 1, f"old_{op}") for line, op in enumerate(old, 1)]
    found = numbers(base, [at(line, op, 1) for line, op in enumerate(new, 1)])
    assert found == {(1, None), (2, None), (3, 1), (4, 2), (5, 3), (6, 4)}


def test_fused_operators():
    around = at(5, "embedding", 1), at(20, "sum", 1)
    base = [*around, at(10, "bmm", 4), at(11, "softmax", 3), at(12, "bmm", 4)]
    new = [around[0], at(10, "sdpa", 2), at(18, "sum", 1)]
    assert numbers(base, new) == {(5, 5), (10, 10), (11, None), (12, None), (20, 18)}
    effect = effect_of(trace(*base), trace(*new))
    assert [(row.key, row.note) for row in effect.ops[:3]] == [
        ("aten::bmm", "gone"),
        ("aten::softmax", "gone"),
        ("aten::sdpa", "new"),
    ]
    assert "was aten::bmm" in {row.note for row in effect.lines}
    assert sum(row.saved_ns for row in effect.lines) == effect.gpu.saved_ns == 9 * MS


def test_code_that_moved_or_was_renamed():
    base = [at(10, "mm", 1), at(11, "add", 1), at(12, "sum", 1), at(30, "exp", 1, function="slow")]
    new = [at(10, "add", 1), at(11, "mm", 1), at(3, "sum", 1, file="/a/loss.py", function="loss")]
    new += [at(40, "exp", 1, "other", function="fast")]
    assert numbers(base, new) == {(10, 11), (11, 10), (12, 3), (30, 40)}


def test_files_of_one_name_are_told_apart_in_another_folder():
    base = [at(7, "mm", 1, file=f"/old/{name}/model.py") for name in ("encoder", "decoder")]
    new = [at(8, "mm", 1, file=f"/x/new/{name}/model.py") for name in ("decoder", "encoder")]
    assert moves(base, new) == {
        (f"{x}/model.py:7", f"{x}/model.py:8") for x in ("encoder", "decoder")
    }


def test_files_with_nothing_in_common_are_not_paired():
    base, new = [at(7, "mm", 1, file="/a.py", function="f")], [at(7, "exp", 1, file="/b.py")]
    assert moves(base, new) == {("a.py:7", None), (None, "b.py:7")}


def test_idle_time_follows_its_line():
    base = trace(at(10, "mm", 20), waits=[host(60, 8), host(5, 12, kind="sync")])
    new = trace(at(13, "mm", 20), waits=[host(2, 11)])
    rows = [(x.base_key, x.key, x.what, x.saved_ns) for x in effect_of(base, new).idle]
    assert rows == [
        ("train.py:8", "train.py:11", "host", 58 * MS),
        ("train.py:12", "train.py:12", "sync", 5 * MS),
    ]


def test_many_small_changes_are_added_up():
    waits = [host(0.1, line, kind="launch_bound") for line in range(100, 600)]
    text = str(gpuprof.compare(trace(at(1, "mm", 5), waits=waits), trace(at(1, "mm", 5))))
    assert "500 smaller changes launch_bound 50.0 ms 0 ns -50.0 ms" in " ".join(text.split())


def with_copies(line, ms, *, pageable):
    members = summary(at(line + 1, "mm", 5))
    members["origins"].append(origin(f"/a/train.py:{line}", function="step"))
    copies = {"kind": "host_to_device", "count": 2, "bytes": 2 * 10**6, "duration_ns": 2 * ms * MS}
    members["transfer_sums"] = [copies | {"device": 0, "pageable": pageable, "origin_row": 1}]
    return made.parse(members)


def test_copies_by_line():
    (row,) = effect_of(
        with_copies(4, 5, pageable=True), with_copies(6, 1, pageable=False)
    ).transfers
    assert (row.key, row.what, row.saved_ns) == ("train.py:6", "host_to_device", 8 * MS)
    assert row.note == "was train.py:4; 2.00 MB pageable, now 2.00 MB"


def loop(steps, **members):
    ops = enumerate(("mm", "add", "sum"), 10)
    return [at(line, op, steps, launches=steps, **members) for line, op in ops]


def in_range(steps):
    members = summary(*loop(steps, range="step"))
    members["ranges"][0] |= {"calls": steps, "launches": 3 * steps}
    return made.parse(members)


def listed(steps, text):
    return trace(*loop(steps), settings=[("steps", text)])


@pytest.mark.parametrize(
    ("base", "new", "given", "steps"),
    [
        (trace(*loop(10)), trace(*loop(25)), None, (1, 2.5, "launches")),
        (trace(*loop(10)), trace(*loop(25)), (10, 25), (10, 25, "given")),
        (trace(*loop(10)), trace(*loop(25)), "10, 25", (10, 25, "given")),
        (in_range(10), in_range(25), None, (10, 25, "range")),
        (listed(3, "10-12"), listed(6, "5,10-14"), None, (3, 6, "options")),
        (listed(3, "5,6,5-7"), listed(6, "10-15"), None, (3, 6, "options")),
        (listed(3, "10-12"), listed(6, "10-"), None, (1, 2, "launches")),
    ],
)
def test_more_steps_are_not_slower(base, new, given, steps):
    comparison = gpuprof.compare(base, new, step_counts=given)
    effect = comparison.effect
    assert (effect.base_steps, effect.new_steps, effect.steps_from) == steps
    assert effect.kind == "unchanged" and all(row.is_noise for row in effect.lines)
    assert "%" not in str(comparison)


def analysis(steps, gpu_ms, host_ms, step_ms, *, kernel="gemm", advice=(), **capture):
    """The times are those of one step."""
    times = steps or 1
    work = at(10, "mm", times * gpu_ms, kernel, launches=times)
    members = summary(work, waits=[host(times * host_ms)], **capture)
    step_ns = round(step_ms * MS) if steps else None
    members["analysis"] = [{"steps": steps, "steps_run": 40, "step_ns": step_ns, "duration_ns": 1}]
    row = {"saves_ns": 2 * MS, "origin_row": 0, "message": "Do this.", "evidence": ""}
    members["advice"] = [row | {"kind": kind} for kind in advice]
    return made.parse(members)


def test_analyses_are_compared_by_their_untraced_steps():
    base = analysis(3, 8, 32, 30, advice=["data_loader", "sync"], mode="sampled")
    comparison = gpuprof.compare(base, analysis(10, 2, 9, 10, kernel="other", advice=["sync"]))
    effect = comparison.effect
    assert comparison.outcome == "pass"
    assert effect.message.startswith("Faster: a step takes 10.0 ms, down from 30.0 ms")
    assert (effect.base_steps, effect.new_steps, effect.steps_from) == (3, 10, "analysis")
    assert (effect.lines[0].saved_ns, effect.idle[0].saved_ns) == (6 * MS, 23 * MS)
    assert [note[:55] for note in effect.notes] == [
        "Tracing stretched a step of the base report to 40.0 ms."
    ]
    assert "Advice that is gone: data_loader at train.py:10.\n" in str(comparison)
    assert "Next, to save about 2.00 ms at train.py:10: Do this." in str(comparison)
    assert (
        json.loads(json.dumps(comparison.to_dict()))["effect"]["advice_left"][0]["kind"] == "sync"
    )


def test_advice_that_a_new_problem_hides_is_not_gone():
    effect = effect_of(analysis(3, 8, 0, 8, advice=["fusion"]), analysis(3, 8, 32, 40))
    assert (effect.kind, effect.advice_gone) == ("slower", [])


def test_what_only_tracing_costs_is_not_shown_as_the_programs():
    comparison = gpuprof.compare(analysis(5, 10.5, 0.4, 10), analysis(5, 5, 0, 5))
    assert comparison.effect.gpu.base_ns == 10 * MS
    assert comparison.effect.idle and "idle time" not in str(comparison)


def test_limits_judge_one_step_of_an_analysis():
    def outcome(*new):
        return gpuprof.compare(
            analysis(6, 8, 0, 8), analysis(*new), fail_over="duration_ns=5%"
        ).outcome

    assert [outcome(20, 8, 0, 8), outcome(2, 8, 0, 8)] == ["pass", "pass"]
    assert outcome(2, 9, 0, 9) == "regression"


@pytest.mark.parametrize("whole", [analysis(0, 80, 0, 0), trace(at(10, "mm", 80, "gemm"))])
def test_steps_are_not_compared_with_a_whole_run(whole):
    comparison = gpuprof.compare(analysis(4, 8, 0, 8), whole)
    assert comparison.effect is None and "whole capture" in comparison.problems[0]
    assert effect_of(analysis(4, 8, 0, 8), whole, step_counts=(4, 10)).kind == "unchanged"


def test_a_loop_that_became_one_launch_is_not_fewer_steps():
    effect = effect_of(trace(*loop(100, grid=(1, 1, 1))), trace(*loop(1)))
    assert (effect.kind, effect.steps_from) == ("faster", None)
    assert "from 300 to 3" in effect.notes[0]


@pytest.mark.parametrize(
    "steps", ["10", "a,b", "0,1", "nan,1", (1, 2, 3), (1, "2"), 5, (1, 10**400)]
)
def test_wrong_steps(steps):
    with pytest.raises(gpuprof.Error, match="such as 10,20"):
        gpuprof.compare("base.json", "new.json", step_counts=steps)


def test_limits_have_no_effect_and_take_no_steps():
    report = trace(*loop(1))
    comparison = gpuprof.compare(report, report, fail_over="duration_ns=1%")
    assert comparison.effect is None and "effect" not in comparison.to_dict()
    with pytest.raises(gpuprof.Error, match="Leave one"):
        gpuprof.compare(report, report, fail_over="duration_ns=1%", step_counts=(1, 2))


def test_a_report_without_lines_is_compared_by_kernel_and_range():
    members = summary(at(10, "mm", 20, range="forward"), waits=[host(10, 3), host(10, 4)])
    members["ranges"][0]["metrics"] = {"duration_ns": 20 * MS}
    base = made.parse(members)
    waits = [idle("host", 20 * MS)]
    off = [("origins", "off")]
    members = summary(part("mm_kernel", 5 * MS, range="forward"), waits=waits, settings=off)
    members["ranges"][0]["metrics"] = {"duration_ns": 5 * MS}
    new = made.parse(members)
    comparison = gpuprof.compare(base, new)
    effect = comparison.effect
    assert (effect.lines, effect.ops) == ([], [])
    assert [(row.key, row.what, row.saved_ns) for row in effect.idle] == [(None, "host", 0)]
    assert effect.kernels[0].saved_ns == effect.ranges[0].saved_ns == 15 * MS
    for words in "mm_kernel", "forward", 'origins="off"':
        assert words in str(comparison)


def test_a_summary_without_launch_totals_has_not_lost_its_lines():
    members = summary(at(10, "mm", 20, range="forward"))
    effect = effect_of(made.parse(members), made.parse(members | {"launch_totals": []}))
    assert (effect.lines, effect.ops) == ([], [])
    assert [(row.key, row.saved_ns) for row in effect.ranges] == [("forward", 0)]


def test_an_exact_capture_speaks_only_of_kernels():
    base, new = (made.report(at(1, "mm", ms, dram_read_bytes=ms * 1e6)) for ms in (20, 10))
    comparison = gpuprof.compare(base, new)
    assert (comparison.effect.wall, comparison.effect.kind) == (None, "faster")
    assert str(comparison).startswith("Faster on the GPU: the kernels take 10.0 ms")
    assert "exact capture has no wall time" in str(comparison)
    assert "dram_read_bytes" in str(comparison)


@pytest.mark.parametrize("name", ["h100-exact", "h100-sampled", "stand-in-trace"])
def test_a_report_of_1_0(name):
    effect = effect_of(*[OLD_REPORTS / f"{name}.json"] * 2)
    assert (effect.kind, effect.wall, effect.lines) == ("unchanged", None, [])
    assert effect.kernels and "older than gpuprof 1.1" in " ".join(effect.notes)


def test_a_merged_job_is_told_what_to_compare(capsys):
    job = str(OLD_REPORTS / "stand-in-job.json")
    assert main(["compare", job, job]) == 3
    assert "Compare the reports of one rank" in capsys.readouterr().out


def test_captures_that_differ_get_no_answer():
    comparison = gpuprof.compare(trace(*loop(1)), made.report(*loop(1)))
    assert (comparison.effect, comparison.outcome) == (None, "could_not_measure")


def test_the_command_gives_text_and_json(tmp_path, capsys):
    files = [str(tmp_path / name) for name in ("base", "new")]
    for file, ms in zip(files, (20, 60)):
        nasty = at(ms, f"m\x1b[2J{ms}", ms, "gemm", file=f"/a/\x1b[2J{ms}.py")
        Path(file).write_text(json.dumps(summary(nasty)))
    assert main(["compare", *files, "--step-counts", "1,2"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("Slower: a step takes 30.0 ms") and "\x1b" not in text

    assert main(["compare", *files, "--json"]) == 0
    effect = json.loads(capsys.readouterr().out)["effect"]
    assert (effect["kind"], effect["wall"]["saved_ns"]) == ("slower", -40 * MS)
    assert effect["lines"][0]["origin"]["line"] == 60

    comparison = gpuprof.compare(*files)
    assert pickle.loads(pickle.dumps(comparison)) == comparison


def test_thousands_of_lines_are_followed_through_an_edit():
    ops = ["mm", "add", "mul"] * 1000
    base = [at(line, op, 1, f"old_{op}") for line, op in enumerate(ops, 1)]
    new = [at(line, op, 1, f"new_{op}") for line, op in enumerate(["exp", *ops], 1)]
    assert numbers(base, new) == {(None, 1), *((n, n + 1) for n in range(1, 3001))}
