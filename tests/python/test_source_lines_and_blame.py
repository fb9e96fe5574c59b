"""What source mode makes of a cubin and its samples, and how it shows that."""

import csv
import dataclasses
import gc
import io
import json
import os
import pickle
import weakref

import cubins
import cuda_driver as cuda
import pytest
from cubins import causes, line_of, offsets, samples

import gpuprof

pytestmark = pytest.mark.stand_in

LOADS, WAITS, STORES = (line_of(each) for each in ("helper loads", "waits for helper", "stores"))


def gather(cubin="sm_90", content=None, time=cubins.COMPILED_AT, **options):
    cubins.put_source(content, time)
    cubins.load_gather(cubin)
    with gpuprof.profile(mode="source", **options) as p:
        for _ in range(2):
            cuda.launch("gather")
    return p.report


def counted_gather():
    return gather(source_counts=True)


@pytest.mark.parametrize("cubin", ["sm_80", "sm_90"])
def test_every_instruction_has_the_chain_that_nvdisasm_gives(gpu, cubin):
    def scenario(cubin):
        for name in "gather", "chase", "twin":
            cubins.load(name, cubin)
            for offset in cubins.listing(cubin, name):
                cuda.sim_instruction(name, offset, selected=1)
        with gpuprof.profile(mode="source") as p:
            for name in "gather", "chase", "twin":
                cuda.launch(name)
        return p.report

    report = gpu.run(scenario, cubin, sim={"devices": "A100"})
    assert len(report.kernels) == 3
    for kernel in report.kernels:
        ours = {
            each.offset: [(frame.file, frame.line) for frame in each.chain]
            for line in kernel.source
            for each in line.instructions
        }
        assert ours == {at: chain for at, (_, chain) in cubins.listing(cubin, kernel.name).items()}


def test_a_stall_counts_for_the_load_and_its_line_is_the_users(gpu):
    report = gpu.run(gather)
    load, store, wait, end = report.kernels[0].source

    assert (load.file, load.line, load.share) == ("lines.cu", LOADS, 0.91)
    assert load.text == "    return __ldg(from + index * 8); // helper loads"
    assert load.stalls == {"long_scoreboard": 1600, "lg_throttle": 200, "selected": 20}
    assert [frame.function for frame in load.chain] == ["__ldg", "fetch", "gather"]
    assert load.chain[-1].line == line_of("calls helper") and load.origin.function == "call"
    assert (store.line, store.stalls) == (STORES, {"drain": 100, "no_instruction": 40, "misc": 20})
    assert (wait.line, wait.samples, wait.own_samples) == (WAITS, 20, 1620)
    assert (wait.waits_for.line, end.waits_for.line, load.waits_for) == (LOADS, STORES, None)

    (waiting,), (loading,) = wait.instructions, load.instructions
    assert (waiting.share, waiting.waits_for) == (0.81, loading.offset)
    assert (loading.share, loading.blamed_samples) == (0.11, 1600)
    assert load.sectors is load.divergence is loading.instructions_executed is None
    assert report.pc_sampling == [gpuprof.PcSampling(0, 8192, 2000, 0, 4, 0, 0)]
    assert report.findings == [] and report.kernels[0].duration_ns


def test_an_unverified_architecture_shows_only_the_waiting_line(gpu):
    first = gpu.run(gather, "sm_80", sim={"devices": "A100"}).kernels[0].source[0]
    assert (first.line, first.share, first.waits_for) == (WAITS, 0.81, None)


def test_blame_follows_a_loop_and_goes_by_how_often_a_load_runs(gpu):
    def scenario():
        cubins.load("chase")
        first, _ = offsets("chase", "LDG")
        _, in_loop, after_shared = offsets("chase", "IMAD.WIDE")
        cuda.sim_instruction("chase", first, selected=1)
        cuda.sim_instruction("chase", in_loop, long_scoreboard=1000, selected=55)
        cuda.sim_instruction("chase", after_shared, short_scoreboard=300)
        with gpuprof.profile(mode="source") as p:
            cuda.launch("chase")
        return p.report

    chased, shared, *_ = gpu.run(scenario).kernels[0].source
    assert chased.line == line_of("loads next") and 970 < chased.stalls["long_scoreboard"] < 1000
    assert (shared.line, shared.stalls) == (line_of("reads shared"), {"short_scoreboard": 300})


def test_a_load_in_the_head_of_a_loop_stays_there_and_a_copy_gets_its_wait(gpu):
    def scenario():
        for name in "scan", "stage":
            cubins.load(name)
        cuda.sim_instruction("scan", offsets("scan", "LDG")[-1], lg_throttle=100)
        cuda.sim_instruction("stage", offsets("stage", "DEPBAR")[0] + 16, long_scoreboard=100)
        with gpuprof.profile(mode="source") as p:
            cuda.launch("scan")
            cuda.launch("stage")
        return p.report

    report = gpu.run(scenario)
    assert samples(report, "scan") == {line_of("loads in the head"): 100}
    assert samples(report, "stage") == {line_of("// copies"): 100}


@pytest.mark.parametrize(
    ("source_counts", "wanted"),
    [(False, 400), pytest.param(True, 700, marks=pytest.mark.counters)],
)
def test_a_full_queue_is_blamed_on_its_users_and_a_barrier_on_itself(gpu, source_counts, wanted):
    def scenario(source_counts):
        cubins.load("chase")
        (special,), (write,), (read,) = (offsets("chase", name) for name in ("S2UR", "STS", "LDS"))
        cuda.sim_instruction("chase", 0, mio_throttle=300)
        cuda.sim_instruction("chase", special, selected=1, inst_executed=1)
        cuda.sim_instruction("chase", write, mio_throttle=100, inst_executed=1)
        cuda.sim_instruction("chase", read, mio_throttle=300, barrier=70, inst_executed=1)
        cuda.sim_instruction("chase", read, l1tex_pipe_lsu_wavefronts_mem_shared=10_000)
        with gpuprof.profile(mode="source", source_counts=source_counts) as p:
            for _ in range(1 + source_counts):
                cuda.launch("chase")
        return p.report

    lines = {line.line: line for line in gpu.run(scenario, source_counts).kernels[0].source}
    read = line_of("reads shared")
    assert lines[read - 1].stalls == {"barrier": 70} and "barrier" not in lines[read].stalls
    assert lines[read].stalls["mio_throttle"] == wanted
    assert sum(line.samples for line in lines.values()) == 771


def test_without_line_info_there_are_stalls_instructions_and_the_flag(gpu):
    report = gpu.run(gather, "sm_90_plain")
    (row,) = report.kernels[0].source

    assert (row.file, row.line, row.share, row.no_lines_cause) == (None, None, 1, "no_line_info")
    assert next(iter(row.stalls)) == "long_scoreboard"
    assert row.instructions[0].waits_for == row.instructions[1].offset
    assert causes(report) == ["no_line_info"] and "-lineinfo" in report.findings[0].fix
    assert "no line info" in str(report) and "81.0%" in report.annotate()


@pytest.mark.parametrize(
    ("content", "time"),
    [(b"// new\n" + cubins.SOURCE.encode(), cubins.COMPILED_AT), (None, 1800000000), (b"", 1)],
    ids=["size", "time", "emptied"],
)
def test_a_changed_file_is_flagged(gpu, content, time):
    report = gpu.run(gather, "sm_90", content, time)
    assert all(line.file_changed for line in report.kernels[0].source)
    assert causes(report) == ["source_changed"] and report.findings[0].severity == "warning"
    assert "changed since" in str(report) and "changed since" in report.annotate()


@pytest.mark.parametrize("make", ["", "mkfifo", "mkdir"])
def test_a_file_that_cannot_be_read_leaves_the_numbers(gpu, make):
    def scenario(make):
        if make:
            getattr(os, make)("lines.cu")
        cubins.load_gather()
        with gpuprof.profile(mode="source") as p:
            cuda.launch("gather")
        return p.report

    report = gpu.run(scenario, make)
    first = report.kernels[0].source[0]
    assert (first.line, first.text, first.file_changed) == (LOADS, None, False)
    assert "cannot be read" in report.findings[0].message


def test_source_as_editors_save_it_stays_text(gpu):
    lines = cubins.SOURCE.encode().splitlines()
    lines[LOADS - 1] = b"\t=\x1b[2J caf\xe9 \xe2\x80\xae" + b"x" * 1000
    report = gpu.run(gather, "sm_90", b"\xef\xbb\xbf" + b"\r\n".join(lines))
    first, second, *_ = report.kernels[0].source

    assert first.text.startswith("\t=\x1b[2J caf�") and len(first.text) < 410
    assert second.text.endswith("// stores")
    for text in str(report), report.annotate(), report.to_csv("source"):
        assert "\\x1b[2J" in text and not set(text) & set("\x1b\r\t\u202e\ufeff")


@pytest.mark.counters
def test_counts_are_of_the_first_launch_and_give_the_verdict_its_line(gpu):
    report = gpu.run(counted_gather)
    (kernel,) = report.kernels
    load, store, *_ = kernel.source

    assert (load.sectors, load.excess_sectors, store.excess_sectors) == (1024, 896, 0)
    assert (load.instructions_executed, load.divergence, load.counted_launches) == (32, 0, 1)
    assert load.instructions[0].excess_sectors == 896 and load.samples == 910
    assert kernel.verdict.faults == load.faults == ("uncoalesced",) and store.faults == ()
    assert f"at lines.cu:{LOADS}." in kernel.verdict.evidence
    assert "uncoalesced: 896 excess sectors" in str(report)

    assert [launch.duration_ns for launch in report.launches] == [None, cuda.sim_duration("gather")]
    assert kernel.details["duration_ns"].incomplete
    assert [(each.cause, each.severity) for each in report.findings] == [("source_counts", "info")]


@pytest.mark.counters
@pytest.mark.parametrize(
    ("fault", "counts"),
    [
        ("divergence", {"thread_inst_executed": 3200}),
        ("spills", {"sectors_mem_local": 4000}),
        ("bank_conflicts", {"l1tex_pipe_lsu_wavefronts_mem_shared": 32000}),
    ],
)
def test_one_launch_has_counts_and_faults_but_no_shares(gpu, fault, counts):
    def scenario(counts):
        cubins.load("gather")
        cuda.sim_instruction("gather", 0, inst_executed=10, thread_inst_executed=320)
        counts = {"inst_executed": 1000, "thread_inst_executed": 32000, **counts}
        cuda.sim_instruction("gather", offsets("gather", "STG")[0], **counts)
        with gpuprof.profile(source_counts=True) as p:
            cuda.launch("gather")
        return p.report

    report = gpu.run(scenario, counts)
    first = report.kernels[0].source[0]
    assert (first.line, first.faults, first.share) == (STORES, (fault,), None)
    assert "two launches" in report.findings[0].fix and fault in report.annotate()


@pytest.mark.counters
def test_lines_are_saved_pickled_and_in_tables(gpu, tmp_path):
    report = gpu.run(counted_gather)
    report.save(tmp_path / "r.json")
    loaded = gpuprof.load(tmp_path / "r.json")

    assert loaded.kernels == report.kernels == pickle.loads(pickle.dumps(report.kernels))
    assert (loaded.annotate(), str(loaded)) == (report.annotate(), str(report))
    assert dataclasses.asdict(report.kernels[0])["source"][0]["line"] == LOADS
    assert report.to_dict()["source_lines"][0]["stall_long_scoreboard"] == 800
    first = next(csv.DictReader(io.StringIO(report.to_csv("source"))))
    assert (first["name"], first["line"], first["excess_sectors"]) == ("gather", str(LOADS), "896")

    assert (first["waits_for_line"], first["no_lines_cause"]) == ("", "")
    first = next(csv.DictReader(io.StringIO(report.to_csv("instructions"))))
    assert (first["name"], first["file"], first["line"]) == ("gather", "lines.cu", str(LOADS))
    assert "__ldg(from + index * 8)" in report.to_html()

    pytest.importorskip("pandas")
    lines, instructions = report.to_pandas("source"), report.to_pandas("instructions")
    assert list(lines["stall_drain"]) == [0, 50, 0, 0] and lines["waits_for_line"][2] == LOADS
    assert instructions.groupby("line")["samples"].sum()[WAITS] == 810
    assert {name for name in first if name.startswith("stall_")} < set(lines.columns)
    assert "source" not in report.to_pandas().columns


def test_lines_outlive_their_report_and_free_it_without_the_cycle_collector(gpu):
    report = gpu.run(gather)
    line, handle = report.kernels[0].source[0], weakref.ref(report._handle)
    gc.disable()
    try:
        del report
        assert line.instructions[0].blamed_samples == 1600
        del line
        assert handle() is None
    finally:
        gc.enable()


def test_a_file_may_have_its_rows_in_another_order(gpu, tmp_path):
    report = gpu.run(gather)
    report.save(tmp_path / "r.json")
    saved = json.loads((tmp_path / "r.json").read_text())
    saved["gpuprof"]["instructions"].reverse()
    saved["gpuprof"]["source_texts"].reverse()
    (tmp_path / "r.json").write_text(json.dumps(saved))
    assert gpuprof.load(tmp_path / "r.json").annotate() == report.annotate()


def test_the_listing_has_sass_if_there_is_a_disassembler(gpu, monkeypatch):
    report = gpu.run(gather)
    report.save(gpu.folder / "r.json")
    loading = report.kernels[0].source[0].instructions[0]
    tool = gpu.folder / "nvdisasm"
    tool.write_text(
        f'#!/bin/sh\n[ "$2" = SM90a ] && printf "  /*{loading.offset:04x}*/   LDG.E %s ;\\n" '
        f'"$(/usr/bin/od -An -tx1 -j{loading.offset} -N16 "$3" | /usr/bin/tr -d " ")"\n'
    )
    tool.chmod(0o755)

    def listed(nvdisasm):
        command = "-m", "gpuprof", "report", "r.json", "--source", "gath*"
        return gpu.python(*command, env={"GPUPROF_NVDISASM": nvdisasm}).stdout

    bare = listed("absent")
    assert "LDG" not in bare and "pip install nvidia-cuda-nvdisasm" in bare
    assert f"waits for line {LOADS}" in bare and "fetch (lines.cu:4) < gather" in bare
    assert "unsigned i = blockIdx.x" in bare and "first twin" not in bare
    assert f"LDG.E {loading.code}" in listed(tool) and "gave no SASS" not in listed(tool)
    assert "gave no SASS" in listed("/bin/false")
    monkeypatch.setenv("GPUPROF_NVDISASM", str(tool))
    assert loading.sass == f"LDG.E {loading.code}"
    assert report.kernels[0].source[1].instructions[0].sass is None


def test_the_listing_begins_with_the_file_of_the_hottest_line(gpu):
    gpu.run(gather).save(gpu.folder / "r.json")
    saved = json.loads((gpu.folder / "r.json").read_text())
    for line, file in zip(saved["gpuprof"]["source_lines"], ["z.py", "a.py", "m.py"]):
        line["file"] = file
    (gpu.folder / "r.json").write_text(json.dumps(saved))
    listed = gpu.python("-m", "gpuprof", "report", "--source", "r.json").stdout.splitlines()
    assert [row for row in listed if row.endswith(".py")] == ["z.py", "a.py", "m.py"]


@pytest.mark.parametrize("is_alone", [False, True])
def test_the_table_shows_a_kernel_with_few_samples_only_for_want_of_others(gpu, is_alone):
    def scenario(is_alone):
        cubins.put_source()
        cubins.load_gather()
        cubins.load("twin")
        cuda.sim_instruction("twin", offsets("twin", "FMUL")[0], selected=3)
        with gpuprof.profile(mode="source") as p:
            for name in ["twin"] if is_alone else ["twin", "gather"]:
                cuda.launch(name)
        return p.report

    report = gpu.run(scenario, is_alone)
    assert sum(samples(report, "twin").values()) == 3
    assert ("twin" in str(report).split("hottest lines")[1]) == is_alone


def test_a_kernel_can_be_named_as_the_table_shows_it(gpu):
    def scenario():
        with gpuprof.profile(mode="source") as p:
            for functor in "10MulFunctor", "10DivFunctor":
                cuda.launch(f"_ZN2at6native18elementwise_kernelINS0_{functor}EEEvT_")
        return p.report

    report = gpu.run(scenario)
    for typed in "elementwise_kernel<MulFunctor>", "elementwise_kernel<Mul…", "elem…<MulFunctor>":
        listing = report.annotate(typed)
        assert listing.startswith("elementwise_kernel<MulFunctor>: ") and "Div" not in listing
        assert "no SASS" in listing and "pip install" not in listing


def test_a_listing_that_cannot_be_given_says_why(gpu):
    def traced():
        with gpuprof.profile() as p:
            cuda.launch("gather")
        return p.report

    with pytest.raises(gpuprof.Error, match='The nearest is "gather"'):
        gpu.run(gather).annotate("gahter")
    with pytest.raises(gpuprof.Error, match=r'write "\*ath\*"'):
        gpu.run(gather).annotate("ath")
    with pytest.raises(gpuprof.Error, match="mode=source"):
        gpu.run(traced).annotate("gather")
    assert samples(gpu.run(traced)) == {}


@pytest.mark.parametrize(
    ("flags", "settings", "note"),
    [
        ("--import-source yes", {"mode": "source"}, ""),
        ("--import-source=no", {}, ""),
        ("--section SourceCounters", {"mode": "source", "source_counts": "on"}, ""),
        (
            "--section LaunchStats --import-source true",
            {"mode": "source", "metrics": "duration_ns"},
            "",
        ),
        ("--mode trace --import-source on", {"mode": "trace"}, "a run of their own"),
    ],
)
def test_the_flags_of_ncu(gpu, flags, settings, note):
    (gpu.folder / "app.py").write_text("import cuda_driver\ncuda_driver.launch('k')\n")
    process = gpu.python("-m", "gpuprof", "run", "-o", "r.json", *flags.split(), "app.py")
    found = gpuprof.load(gpu.folder / "r.json").settings
    assert {name: found[name] for name in found if name != "output"} == settings
    assert note in process.stderr


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"source_counts": True, "mode": "trace"}, "belongs to mode=source"),
        ({"mode": "source", "metrics": "overview"}, "one after the other"),
    ],
)
def test_options_that_contradict_source_mode(options, says):
    with pytest.raises(gpuprof.Error, match=says), gpuprof.profile(**options):
        pass
