"""Options as people give them, from keywords and from the environment."""

import pathlib

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof


@pytest.mark.parametrize(
    ("options", "offer"),
    [
        ({"kernel": "k"}, "kernels"),
        ({"mode": "exakt"}, "exact"),
        ({"replay": "step"}, "steps"),
        ({"strict": "maybe"}, "on"),
        ({"launch_skip": -1}, "launch_skip"),
        ({"launch_count": "3x"}, "launch_count"),
        ({"max_launches": "9" * 30}, "max_launches"),
        ({"sample_interval": "fast"}, "us"),
        ({"kernels": "regex:(?!gemm)"}, "exclude_kernels"),
        ({"nvtx_include": "*/A"}, "*/A"),
        ({"devices": "first"}, "first"),
        ({"devices": "0 - 1"}, "0,1,2"),
        ({"ranks": "zero"}, "zero"),
        ({"ranks": "7 - 4"}, "0,4-7"),
        ({"output": "-"}, "/dev/stdout"),
        ({"output": "step.html"}, "--html"),
        ({"output": "step.json.GZ"}, "gzip"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_at_once_with_a_way_forward(options, offer):
    error = c.error_of(gpuprof.Profiler, **options)
    assert error.status == "invalid_argument"
    assert offer in str(error)


@pytest.mark.counters
def test_spaces_letter_case_and_trailing_commas_are_taken(gpu):
    def scenario():
        options = {"metrics": " Instructions, DRAM_READ_BYTES,instructions,", "mode": " Exact "}
        return c.capture(lambda: cuda.launch("k"), strict="YES", launch_count=" 1 ", **options)

    report = gpu.run(scenario)
    assert [metric.name for metric in report.metrics] == ["duration_ns", *c.ONE_PASS]
    assert report.capture.mode == "exact"


@pytest.mark.counters
def test_an_unknown_metric_offers_the_nearest(gpu):
    def scenario():
        cuda.init()
        return [
            c.error_of(c.capture, lambda: cuda.launch("k"), metrics=name, strict=True)
            for name in ("dram_red_bytes", "dram__bytes_raed.sum")
        ]

    portable, perfworks = gpu.run(scenario)
    assert portable.cause == perfworks.cause == "unknown_metric"
    assert "dram_read_bytes" in str(portable)
    assert "dram__bytes_read.sum" in str(perfworks)


def test_metrics_that_need_no_counter_are_traced(gpu):
    def scenario():
        return c.capture(lambda: cuda.launch("k", 1, 256), metrics="theoretical_occupancy")

    report = gpu.run(scenario)
    assert (report.capture.mode, report.totals["theoretical_occupancy"]) == ("trace", 100)


def test_variables_apply_only_when_asked_for_and_split_at_newlines(gpu):
    def scenario():
        with gpuprof.Profiler.from_environment() as p:
            c.launch_each(["a", "bb", "c"])
        return p.report, c.capture(lambda: c.launch_each("abc"))

    asked, unasked = gpu.run(scenario, env={"GPUPROF_KERNELS": "a\nregex:b{1,2}"})
    assert c.names(asked) == ["a", "bb"]
    assert asked.settings == {"kernels": ["a", "regex:b{1,2}"]}
    assert (c.names(unasked), unasked.settings) == (list("abc"), {})


def saving():
    return c.capture(lambda: cuda.launch("k"), ranks="0,2", output="out-%r-%p-%h.json")


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_the_output_is_named_by_rank_process_and_host(gpu, variable):
    report = gpu.run(saving, env={variable: 2})
    assert report.capture.rank == 2
    saved = gpuprof.load(gpu.folder / f"out-2-{report.capture.pid}-{report.capture.host}.json")
    assert c.names(saved) == ["k"]


@pytest.mark.parametrize(("rank", "mode"), [(0, "trace"), (2, "off"), (5, "trace"), (10, "trace")])
def test_a_span_of_ranks_may_have_spaces(gpu, rank, mode):
    def scenario():
        return c.capture(lambda: cuda.launch("k"), ranks=" 0 4 - 7 , 9- 11 ")

    assert gpu.run(scenario, env={"RANK": rank}).capture.mode == mode


def test_a_tilde_stands_for_the_home_folder(gpu):
    def scenario():
        gpuprof.measure(lambda: cuda.launch("k"), output="~/first.json").save("~/second.json")
        gpuprof.merge("~/s*.json", "~/job.json")
        return gpuprof.load("~/first.json"), gpuprof.load_job(pathlib.Path("~/job.json"))

    home = gpu.folder / "home"
    home.mkdir()
    report, job = gpu.run(scenario, env={"HOME": home})
    assert (c.names(report), job.ranks[0].launches) == (["k"], 1)
    assert {path.name for path in home.iterdir()} >= {"first.json", "second.json", "job.json"}


def test_a_rank_that_is_left_out_captures_and_saves_nothing(gpu):
    report = gpu.run(saving, env={"RANK": 1})
    assert (report.capture.mode, c.accounting(report)) == ("off", {})
    assert [finding.severity for finding in report.findings] == ["info"]
    assert not list(gpu.folder.glob("out-*"))


def test_the_report_survives_an_output_that_cannot_be_written(gpu):
    def scenario():
        pathlib.Path("folder").mkdir()
        profiler = gpuprof.Profiler(output="folder/out.json")
        profiler.start()
        cuda.launch("k")
        pathlib.Path("folder").rmdir()
        pathlib.Path("folder").touch()
        return c.error_of(profiler.stop), profiler.report

    error, report = gpu.run(scenario)
    assert error.status == "io"
    assert "folder/out.json" in str(error)
    assert c.names(report) == ["k"]
