"""gpuprof run: the program cannot tell it from python, and Nsight Compute's flags work."""

import json
import signal
import sys
import textwrap

import pytest

import gpuprof
from gpuprof.cli import main, make_parser
from gpuprof.cli._flags import options_of

LAUNCH = "import cuda_driver as cuda, os, sys\ncuda.launch('first')\n"


def write(gpu, source, name="app.py"):
    (gpu.folder / name).parent.mkdir(exist_ok=True)
    (gpu.folder / name).write_text(LAUNCH + textwrap.dedent(source))


def run(gpu, *arguments, **settings):
    return gpu.python("-m", "gpuprof", "run", "--no-progress", *arguments, **settings)


def saved_names(gpu):
    return [launch.name for launch in gpuprof.load(gpu.folder / "r.json").launches]


def options(line):
    return options_of(make_parser().parse_args(["run", *line.split(), "app.py"]))


@pytest.mark.parametrize("program", ["app/main.py", "-m app.main", "app"])
def test_the_program_sees_what_python_would_show_it(gpu, program):
    source = """
        import atexit
        print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name)
        atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
    """
    write(gpu, source, "app/main.py")
    write(gpu, source, "app/__main__.py")
    words = [*program.split(), "-o", "--json", "--", "-m", "two words"]
    process = run(gpu, *words)
    assert process.stdout == gpu.python(*words).stdout != ""
    assert "first" in process.stderr


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit()", 0),
        ("sys.exit(7)", 7),
        ("sys.exit('why')", 1),
        ("1 / 0", 1),
        (f"os.kill(os.getpid(), {signal.SIGINT:d}); __import__('time').sleep(9)", -signal.SIGINT),
        ("sys.stdout.close(); sys.stderr = open(os.devnull, 'w')", 0),
    ],
)
def test_every_ending_keeps_its_status_and_its_report(gpu, ending, status):
    write(gpu, "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + ending)
    process, plain = run(gpu, "-o", "r.json", "app.py"), gpu.python("app.py")
    table = f"{gpuprof.load(gpu.folder / 'r.json')}\n"
    assert process.returncode == plain.returncode == status
    assert table in process.stderr
    if "os.kill" not in ending or sys.version_info >= (3, 11):  # see docs/cli.md on tracebacks
        assert process.stderr.replace(table, "") == plain.stderr
    assert saved_names(gpu) == ["first"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_run_and_only_the_parent_reports(gpu, method):
    (gpu.folder / "app.py").write_text(
        textwrap.dedent(f"""
        import concurrent.futures, multiprocessing, cuda_driver

        def double(x):
            return 2 * x

        if __name__ == "__main__":
            cuda_driver.launch("parent")
            context = multiprocessing.get_context({method!r})
            pool = concurrent.futures.ProcessPoolExecutor(1, context)
            print(pool.submit(double, 21).result())
        """)
    )
    process = run(gpu, "-q", "-o", "r.json", "app.py", env={"PYTHONWARNINGS": "ignore"})
    assert (process.returncode, process.stdout, process.stderr) == (0, "42\n", "")
    assert saved_names(gpu) == ["parent"]


def test_a_thread_that_outlives_the_script_counts_and_chdir_does_not_move_the_file(gpu):
    write(
        gpu, "import threading; os.chdir('/'); threading.Timer(0.1, cuda.launch, ['late']).start()"
    )
    assert run(gpu, "-o", "r.json", "app.py").returncode == 0
    assert saved_names(gpu) == ["first", "late"]


def test_flags_override_variables_and_json_goes_to_stdout(gpu):
    write(gpu, "for name in 'abab': cuda.launch(name)\nsys.stdout = sys.stderr")
    variables = {"GPUPROF_KERNELS": "b", "GPUPROF_LAUNCH_COUNT": 1}
    summary = json.loads(run(gpu, "--json", "-k", "a", "app.py", env=variables).stdout)
    assert [(row["name"], row["launches"]) for row in summary["kernels"]] == [("a", 1)]


def test_a_failed_save_still_prints_the_table(gpu):
    write(gpu, "os.rmdir('out')")
    (gpu.folder / "out").mkdir()
    process = run(gpu, "-o", "out/r.json", "app.py")
    assert process.returncode == 2
    assert "first" in process.stderr
    assert "out/r.json" in process.stderr


def test_the_program_does_not_run_when_the_capture_cannot_start(gpu):
    write(gpu, "print('ran')")
    process = run(gpu, "app.py", sim={"subscriber": "another tool"})
    assert (process.returncode, process.stdout) == (2, "")
    assert "take_over" in process.stderr


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-k a --kernel-name b --kernel-regex c,d", {"kernels": ["a", "b", "regex:c,d"]}),
        ("--kernel-regex-base mangled", {"kernel_name_base": "mangled"}),
        ("-s 2 -c 3 -f --nvtx", {"launch_skip": "2", "launch_count": "3"}),
        ("--strict --nvtx-include A/ ", {"strict": True, "nvtx_include": ["A/"]}),
        ("--metrics flops --section occupancy", {"metrics": ["flops", "occupancy"]}),
        ("--cache-control ALL --clock-control none", {"cache": "cold"}),
        ("--set basic", {"metrics": ["overview", "occupancy"]}),
        ("--kernel-id ::regex:^ns::f:1|3", {"kernel_id": "::regex:^ns::f:1|3"}),
    ],
)
def test_flags_become_options(line, expected):
    assert options(line) == expected
    gpuprof.Profiler(**expected).close()


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("", "nothing to run"),
        ("absent.py", "no script or command absent.py"),
        ("python -I train.py", "With -I, Python would not load gpuprof"),
        ("/bin/sh", "-lgpuprof"),
        ("env", "--target-processes all"),
        ("--cache warm --cache-control all -m app", "--cache-control sets --cache"),
        ("-o / -m app", "is a folder"),
        ("-o r.json.gz -m app", "not .gz"),
        ("--mode exakt -m app", "exact"),
        ("--steps 12-10 -m app", "12-10"),
        ("--target-processes-filter a -m app", "--ranks"),
        ("-o /absent/r.json -m app", "no folder /absent"),
        ("--section Nvlonk -m app", "--list-sections"),
        ("--kernel-id foo -m app", "::NAME:N"),
        ("--kernel-id ::foo:0 -m app", "count from 1"),
        ("--kernel-id ::foo:1-3 -m app", "matches no number"),
    ],
)
def test_what_cannot_work_is_refused_with_a_way_out(line, text, capsys):
    assert main(["run", *line.split()]) == 2
    assert text in capsys.readouterr().err


@pytest.mark.parametrize(("program", "words"), [("app.py", "SyntaxError"), ("-m no", "No module")])
def test_a_program_that_cannot_start_leaves_the_old_report(gpu, program, words):
    write(gpu, "def (")
    (gpu.folder / "r.json").write_text("old")
    process = run(gpu, "-o", "r.json", *program.split())
    assert (process.returncode, (gpu.folder / "r.json").read_text()) == (1, "old")
    assert words in process.stderr
    assert "no_launches" not in process.stderr


@pytest.mark.parametrize(("size", "complains"), [(None, True), (1, True), (2, False)])
def test_ranks_that_the_job_lacks_are_an_error(gpu, size, complains):
    write(gpu, "")
    process = run(gpu, "--ranks=1", "app.py", env={"RANK": size and 0, "WORLD_SIZE": size})
    assert ("rank_filter" in process.stderr) == complains


@pytest.mark.stand_in
def test_a_driver_that_failed_unnoticed_is_named(gpu):
    (gpu.folder / "app.py").write_text("import cuda_driver as cuda\ncuda.driver().cuInit(0)")
    assert "driver_broken" in run(gpu, "-q", "app.py", sim={"init_error": 999}).stderr
    assert "driver_broken" not in run(gpu, "-q", "app.py").stderr


def test_lists_of_ncus_sections_and_sets():
    assert options("--section Occupancy,WarpStateStats,") == options(
        "--section Occupancy --section WarpStateStats"
    )
