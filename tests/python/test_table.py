"""What the table says of wall time, lines and idle time."""

import pytest
from with_origins import idle, origin, part, report

MS = 1_000_000


def table(*rows, busy=(20 * MS,), **members):
    return str(report(part("k", MS), wall_ns=100 * MS, busy=busy, idle=rows, **members))


def prose(text):
    return " ".join(text.split())


def test_it_opens_with_the_wall_time():
    assert table().startswith("Wall time 100 ms; the GPU was busy for 20.0 ms (20%).\n")
    assert "Wall time" not in str(report(part("k", MS)))


def test_the_profilers_own_part_stands_beside_it_if_that_is_large():
    assert "(20%). The profiler itself took 70.0 ms.\n" in table(idle("profiler", 70 * MS))
    assert "The profiler itself" not in table(idle("profiler", 9 * MS), idle("host", 71 * MS))


def test_each_device_has_its_own_share():
    text = table(idle("host", 80 * MS), idle("copy", 50 * MS, device=1), busy=(20 * MS, 50 * MS))
    assert "GPU 0 was busy for 20.0 ms (20%), GPU 1 for 50.0 ms (50%)." in text
    assert "idle: GPU 1, 50.0 ms = copy 50.0 ms\n" in text
    assert "50%  GPU 1 (unknown)  Advice on copy." in text


def test_rates_over_the_wall_time():
    work = part("k", 25 * MS, dram_read_bytes=1e9, flops_per_second=4e12, peak_dram_bandwidth=3e12)
    made = report(work, wall_ns=100 * MS, busy=[25 * MS])
    assert made.wall_rates == {
        "duration_ns": None,
        "dram_read_bytes": pytest.approx(1e10),
        "flops_per_second": pytest.approx(1e12),
        "peak_dram_bandwidth": None,
    }
    assert "Over the wall time: DRAM read 10.0 GB/s, throughput 1.00 TFLOP/s\n" in str(made)
    assert set(report(work).wall_rates.values()) == {None}


def test_a_kernel_has_its_longest_line():
    parts = [part("k", 3, origin("/a.py:1", op="aten::mm"), grid=(n, 1, 1)) for n in (1, 2)]
    text = str(report(*parts, part("k", 4, origin("/b.py:2", op="aten::mm"))))
    assert "  a.py:1 (+1)  aten::mm\n" in text


def test_only_the_idle_time_that_matters_gets_a_row():
    text = table(
        idle("profiler", 40 * MS),
        idle("host", 36 * MS, "/train.py:16"),
        idle("host", 2 * MS, "/train.py:17"),
        idle("copy", MS, "/train.py:18", blocked_ns=50 * MS),
        idle("allocation", MS, "/train.py:19", count=10, blocked_ns=5 * MS),
    )
    assert text[text.index("idle:") :].splitlines() == [
        "idle: 80.0 ms = profiler 40.0 ms, host 38.0 ms, copy 1.00 ms, allocation 1.00 ms",
        "  36.0 ms   36%  train.py:16  Advice on host.",
        "  2.00 ms    2%  train.py:17  As above.",
        "  1.00 ms    1%  train.py:19  Advice on allocation. "
        "The host was blocked for 5.00 ms in 10 calls.",
    ]


def test_a_repeated_synchronisation_is_always_named():
    text = table(
        idle("host", 79 * MS, "/train.py:16"),
        idle("sync", 900, "/train.py:20", count=1000, blocked_ns=900),
        idle("sync", 800, "/train.py:30"),
    )
    assert text.endswith("\n  repeated synchronisations: train.py:20 (1,000 calls)")
    assert "train.py:30" not in text


def test_one_kind_does_not_hide_another():
    many = [idle("launch_bound", 5 * MS, f"/model.py:{line}") for line in range(1, 11)]
    text = table(*many, idle("copy", 3 * MS, "/train.py:20"))
    assert "train.py:20 Advice on copy. 25.0 ms 25% … 5 more rows" in prose(text)


@pytest.mark.parametrize(
    ("row", "left"),
    [
        (idle("host", 50 * MS), ["launch_bound"]),
        (idle("launch_bound", 50 * MS), ["idle_gaps"]),
        (idle("launch_bound", MS), ["idle_gaps", "launch_bound"]),
    ],
)
def test_hints_do_not_repeat_the_section(row, left):
    kinds = ["idle_gaps", "launch_bound"]
    text = table(row, hints=kinds)
    assert [kind for kind in kinds if f"A hint on {kind}" in text] == left


def test_locations_stay_text_and_fit():
    where = "/" + "\x1b[2J" * 50 + ".py:12"
    rows = [idle("sync", n * MS, where, count=2, blocked_ns=n * MS) for n in range(12, 0, -1)]
    text = table(*rows)
    assert "\x1b" not in text
    assert "[2J.py:12" in text
    assert max(map(len, text.splitlines())) <= 120
