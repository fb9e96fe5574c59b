"""The regression gate: its three outcomes, and all that must never pass."""

import json

import pytest
from generated import finding, kernel, report, save

import gpuprof
from gpuprof.cli import main

MB = 1e6
THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
UNMEASURED = "could_not_measure"


def reads(amount=100 * MB, name="copy", launches=1, detail=None, **members):
    details = {"dram_read_bytes": detail} if detail else None
    return kernel(name, launches, dram_read_bytes=amount, details=details, **members)


def gate(base, new, fail_over="dram_read_bytes=3%", **options):
    base, new = (report(*each) if isinstance(each, list) else each for each in (base, new))
    return gpuprof.compare(base, new, fail_over=fail_over, **options)


@pytest.mark.parametrize(
    ("limit", "new", "outcome"),
    [
        ("dram_read_bytes=3%", 103, "pass"),
        ("dram_read_bytes=3%", 103.1, "regression"),
        ("dram_read_bytes=3%", 50, "pass"),
        ("dram_read_bytes=-3%", 50, "regression"),
        ("dram_read_bytes=-3%", 200, "pass"),
        ("dram_read_bytes=+-3%", 50, "regression"),
        ("dram_read_bytes=±3%", 200, "regression"),
        (" DRAM_read_bytes = 3 % , duration_ns=20us,", 110, "regression"),
        (["duration_ns=1%", "dram_read_bytes=9MiB"], 109.4, "pass"),
        ({"dram_read_bytes": "9MB"}, 109.4, "regression"),
        ({"dram_read_bytes": 2e6}, 103, "regression"),
        ("duration_ns=20 us dram_read_bytes = 2 MB", 103, "regression"),
    ],
)
def test_limits(limit, new, outcome):
    comparison = gate([reads()], [reads(new * MB)], limit)
    assert (comparison.outcome, bool(comparison)) == (outcome, outcome == "pass")


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"fail_over": "3%"}, "METRIC=AMOUNT"),
        ({"fail_over": "dram_read_bytes=nan%"}, "METRIC=AMOUNT"),
        ({"fail_over": "dram_read_bytes=3ms"}, "kB, MB"),
        ({"fail_over": "dram_read_bytes=3%,dram_read_bytes=4%"}, "twice"),
        ({"fail_over": {"dram_read_bytes": 0.03}}, "3%"),
        ({"noise": "instructions=5"}, "no limit"),
        ({"scope": "launches"}, "total, ranges, kernels"),
    ],
)
def test_wrong_usage_is_an_error(options, text):
    with pytest.raises(gpuprof.Error, match=text):
        gate([reads()], [reads()], **options)


def test_a_lower_hit_rate_is_worse():
    high, low = ([kernel("k", l2_hit_rate=rate)] for rate in (80, 60))
    assert gate(high, low, "l2_hit_rate=5%").outcome == "regression"
    assert gate(low, high, "l2_hit_rate=5%").outcome == "pass"
    assert gate(high, low, "l2_hit_rate=21").outcome == "pass"


def test_the_direction_of_a_perfworks_ratio_is_not_guessed():
    high, low = ([kernel("k", **{THROUGHPUT: rate})] for rate in (80, 60))
    with pytest.raises(gpuprof.Error, match="better or worse"):
        gate(high, low, f"{THROUGHPUT}=5%")
    assert gate(high, low, f"{THROUGHPUT}=-5%").outcome == "regression"


def test_a_tiny_kernel_is_noise_but_hides_nothing():
    base, new = [reads(), reads(0, "tiny")], [reads(), reads(60_000, "tiny")]
    comparison = gate(base, new)
    assert comparison.outcome == "pass"
    assert [row.name for row in comparison.differences if row.status == "noise"] == ["tiny"]
    assert gate(base, new, noise="dram_read_bytes=1kB").outcome == "regression"
    assert [row.name for row in gate(base, [reads(), reads(MB, "tiny")]).regressions] == ["tiny"]


def test_the_noise_of_many_launches_does_not_swallow_the_limit():
    base, new = ([reads(amount * MB, launches=1000)] for amount in (500, 550))
    assert gate(base, new).outcome == "regression"


def test_ratios_of_short_launches_are_noise():
    high, low = ([kernel("k", duration_ns=2000, l2_hit_rate=rate)] for rate in (80, 20))
    assert {row.status for row in gate(high, low, "l2_hit_rate=5%").differences} == {None, "noise"}


def test_each_scope_is_judged():
    ranges = {"step": ([0, 1], [(0, 1)]), "step/small": ([1], [(0, 1)]), "idle": ([], [(0, 1)])}
    base, new = (report(reads(), reads(size * MB, "small"), ranges=ranges) for size in (10, 11))
    found = [(row.scope, row.name, round(row.percent)) for row in gate(base, new).regressions]
    assert found == [("ranges", "step/small", 10), ("kernels", "small", 10)]
    assert gate(base, new, scope="total").outcome == "pass"


def test_a_kernel_is_followed_to_another_signature_and_ordinal():
    base = [reads(arguments="<float, 128>"), reads(name="other")]
    new = [reads(110 * MB, arguments="<float, 256>", device=1), reads(90 * MB, "other", device=1)]
    comparison = gate(base, new)
    assert (comparison.added, comparison.removed) == ([], [])
    assert [row.name for row in comparison.regressions] == ["copy<float, 256>"]


def test_namesakes_are_not_paired_by_guessing():
    base = [reads(arguments=f"<{each}>") for each in ("Add", "Mul")]
    new = [reads(arguments=f"<{each}>") for each in ("Sub", "Div")]
    comparison = gate(base, new)
    assert (comparison.outcome, comparison.added) == (UNMEASURED, ["copy<Sub>", "copy<Div>"])


def test_kernels_come_and_go_only_outside_the_scope():
    both, one = [reads(), reads(MB, "extra")], [reads()]
    assert (gate(both, one).outcome, gate(both, one).removed) == (UNMEASURED, ["extra"])
    assert (gate(one, both).outcome, gate(one, both).added) == (UNMEASURED, ["extra"])
    assert gate(one, both, scope="total").outcome == "pass"
    assert gate(one, [reads(110 * MB, "renamed")]).outcome == "regression"
    assert gate(one, [reads(name="renamed")], None).outcome == UNMEASURED
    assert gate(one, one, scope="ranges").outcome == UNMEASURED


def test_a_capture_that_was_cut_short_is_no_improvement():
    base = [reads(launches=10)]
    assert gate(base, [reads(60 * MB, launches=5)]).outcome == UNMEASURED
    assert gate(base, [reads(50 * MB, launches=5)]).outcome == "pass"


@pytest.mark.parametrize(
    ("kernels", "members", "text"),
    [
        ([], {"findings": [finding("kernel_filter", "error")]}, "no launches. kernel_filter"),
        ([kernel("copy")], {}, "has no dram_read_bytes"),
        ([reads(None, detail={"quality": "missing", "reason": "no_counters"})], {}, "no_counters"),
        ([reads(detail={"quality": "exact", "incomplete": True})], {}, "incomplete"),
        ([reads(detail={"quality": "inflated"})], {}, "inflated"),
        ([reads(detail={"quality": "estimated", "reason": "overlap"})], {}, "overlap"),
        ([reads(detail={"quality": "estimated", "error_bound": 5 * MB})], {}, "off by 5.00 MB"),
        ([reads()], {"lost": 1}, "lost 1 launch"),
        ([reads()], {"findings": [finding("records_lost")]}, "records_lost"),
        ([reads()], {"gpu": "A100"}, "A100"),
        ([reads()], {"cache": "warm"}, "warm"),
        ([reads()], {"mode": "sampled"}, "sampled"),
        ([reads()], {"settings": [("launch_count", "1")]}, "launch_count"),
    ],
)
def test_what_was_not_measured_never_passes(kernels, members, text):
    sound, flawed = report(reads()), report(*kernels, **members)
    for comparison in (gate(sound, flawed), gate(flawed, sound)):
        assert comparison.outcome == UNMEASURED
        assert text in str(comparison)


def test_another_gpu_is_no_regression():
    assert gate([reads()], report(reads(200 * MB), gpu="A100")).outcome == UNMEASURED


def test_estimates_decide_beyond_their_error():
    def estimate(amount):
        return [reads(amount * MB, detail={"quality": "estimated", "error_bound": MB})]

    outcomes = [gate(estimate(100), estimate(new)).outcome for new in (100, 104, 110)]
    assert outcomes == ["pass", UNMEASURED, "regression"]


def test_a_ratio_of_nothing_is_skipped_unless_it_is_all():
    undefined = {"l2_hit_rate": {"quality": "missing", "reason": "undefined"}}
    idle, busy = kernel("idle", l2_hit_rate=None, details=undefined), kernel("busy", l2_hit_rate=9)
    assert gate([busy, idle], [busy, idle], "l2_hit_rate=1%").outcome == "pass"
    assert gate([idle], [idle], "l2_hit_rate=1%").outcome == UNMEASURED


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("base same --fail-over dram_read_bytes=3%", 0, "PASS: 2 values"),
        ("base more --fail-over dram_read_bytes=3% --fail-over duration_ns=5%", 1, "+10.0%"),
        ("base more", 0, "+10.0%"),
        ("base more --fail-over dram_read_bytes", 2, "is not a limit"),
        ("base more --fail-over dram_red_bytes=3%", 3, "Did you mean dram_read_bytes?"),
        ("base absent --fail-over dram_read_bytes=3%", 3, "absent"),
    ],
)
def test_the_command(arguments, status, text, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, amount in (("base", 100), ("same", 100), ("more", 110)):
        save(tmp_path / name, reads(amount * MB, "co\x1b[2Jpy"))
    assert main(["compare", *arguments.split()]) == status
    output = "".join(capsys.readouterr())
    assert text in output
    assert "\x1b" not in output

    assert main(["compare", *arguments.split(), "--json"]) == status
    if status != 2:
        outcome = json.loads(capsys.readouterr().out)["outcome"]
        assert outcome == {0: "pass", 1: "regression", 3: UNMEASURED}[status]


def test_how_an_option_was_written_does_not_count():
    base = [("kernels", "a"), ("kernels", "b"), ("launch_skip", "02"), ("range_scope", "Process")]
    new = [("kernels", "b"), ("kernels", "a"), ("launch_skip", "2"), ("launch_count", "0")]
    assert gate(report(reads(), settings=base), report(reads(), settings=new))


def test_the_start_of_a_name_offers_the_name():
    assert "Did you mean duration_ns?" in gate([reads()], [reads()], "duration=3%").problems[0]


@pytest.mark.parametrize("limits", ["", " , ", [], {}])
def test_an_empty_limit_never_passes(limits):
    with pytest.raises(gpuprof.Error, match="empty"):
        gate([reads()], [reads(110 * MB)], limits)
