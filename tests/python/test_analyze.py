"""An analysis of a function, of a loop and of a script, on the stand-ins."""

import json
import re
import signal
import subprocess
import sys
import time

import cuda_driver as cuda
import pytest

import gpuprof

pytestmark = [pytest.mark.stand_in, pytest.mark.counters]

BLOCKS = 100_030  # a millisecond, with every unit at 40%


def slow_step():
    time.sleep(0.005)
    cuda.launch("own", grid=BLOCKS)


def causes(report):
    return [row.cause for row in report.findings]


def lacks(report):
    return " ".join(row.message for row in report.findings if row.cause == "partial_analysis")


def test_one_report_has_the_times_the_counters_the_lines_and_the_faults(gpu):
    def scenario():
        return gpuprof.analyze(slow_step), cuda.sim_runs("own")

    report, runs = gpu.run(scenario)
    (kernel,) = report.kernels

    assert runs == report.analysis.steps_run < 70
    assert kernel.launches == report.analysis.steps
    assert kernel.duration_ns == kernel.launches * cuda.sim_duration("own", BLOCKS)
    assert kernel.details["dram_utilization"].quality == "estimated"
    assert kernel.source[0].samples
    assert "uncoalesced" in kernel.verdict.faults
    assert report.advice[0].kind == "host_code"
    assert report.advice[0].origin.function == "slow_step"
    assert report.advice[0].saves_ns <= report.analysis.step_ns
    assert not lacks(report)


@pytest.mark.parametrize("resets", [False, True])
def test_host_code_that_only_our_own_wait_lays_bare_is_no_advice(gpu, resets):
    def scenario(resets):
        def step():
            time.sleep(0.05)
            cuda.launch("nvjet_sm90_tst", grid=200 * BLOCKS)

        return gpuprof.analyze(step, bool if resets else None, budget="1s")

    report = gpu.run(scenario, resets)
    assert report.analysis.steps < 3
    assert "host_code" not in [row.kind for row in report.advice]


def test_one_slow_step_of_the_warm_up_does_not_cut_the_analysis_short(gpu):
    def scenario():
        pauses = [1.5, 0]

        def step():
            time.sleep(pauses.pop() if pauses else 0)
            slow_step()

        return gpuprof.analyze(step, budget="5s")

    assert gpu.run(scenario).analysis.steps >= 10


def test_it_ends_even_while_a_graph_is_being_recorded(gpu):
    def scenario():
        graph = cuda.Graph()
        opened = []

        def step():
            opened.extend([] if opened else [graph.__enter__()])
            cuda.launch("node", stream=graph.stream)

        with pytest.warns(gpuprof.CaptureWarning):
            report = gpuprof.analyze(step)
        graph.__exit__(None, None, None)
        graph.launch()
        cuda.synchronize()
        return report.analysis.steps_run, cuda.sim_runs("node")

    steps, runs = gpu.run(scenario)
    assert steps == runs


def test_a_librarys_kernel_gets_no_further_captures(gpu):
    def scenario():
        return gpuprof.analyze(lambda: cuda.launch("nvjet_sm90_tst", grid=3 * BLOCKS))

    report = gpu.run(scenario)
    assert report.kernels[0].source == []
    assert report.analysis.steps_run <= 3 + 2 * 10


def test_a_kernel_that_runs_beside_a_later_one_is_not_held_up(gpu):
    """It may be waiting for that one. Only counting could have found its faults."""

    def scenario():
        first, second = cuda.stream(), cuda.stream()

        def step():
            cuda.launch("own", grid=50 * BLOCKS, stream=first)
            cuda.launch("later", stream=second)
            cuda.synchronize()

        return gpuprof.analyze(step)

    kernel = gpu.run(scenario).kernels[0]
    assert kernel.source[0].samples
    assert kernel.source[0].counted_launches is None
    assert kernel.verdict.faults == ()


def test_a_reset_runs_before_each_step_and_is_not_in_the_report(gpu):
    def scenario():
        calls = []

        def run(name):
            calls.append(name)
            cuda.launch(name, grid=BLOCKS)

        return gpuprof.analyze(lambda: run("step"), lambda: run("reset")), calls

    report, calls = gpu.run(scenario)
    assert calls == ["reset", "step"] * report.analysis.steps_run
    assert [(row.name, row.launches) for row in report.kernels] == [("step", report.analysis.steps)]


@pytest.mark.filterwarnings("ignore::gpuprof.CaptureWarning")
def test_without_permission_it_gives_what_tracing_can_and_the_cause(gpu):
    def scenario():
        return gpuprof.analyze(slow_step)

    report = gpu.run(scenario, sim={"counters_error": 35})

    assert report.capture.mode == "trace"
    assert causes(report)[0] == "permission_denied"
    assert report.advice[0].kind == "host_code"
    assert "permission_denied" in str(report)
    assert report.brief()["ok"]


def test_strict_makes_that_an_error(gpu):
    def scenario():
        try:
            gpuprof.analyze(slow_step, strict=True)
        except gpuprof.Error as error:
            return error.cause

    assert gpu.run(scenario, sim={"counters_error": 35}) == "permission_denied"


def test_a_spent_budget_leaves_three_steps_and_says_what_is_lacking(gpu):
    def scenario():
        return gpuprof.analyze(slow_step, budget="1ms")

    report = gpu.run(scenario)
    assert (report.analysis.steps_run, report.analysis.steps) == (3, 1)
    assert "counters" in lacks(report)
    assert report.advice[0].kind == "host_code"


@pytest.mark.parametrize("ranks", [None, "1"])
def test_the_ranks_of_a_job_run_the_same_steps_whatever_they_take(gpu, ranks):
    def scenario(ranks):
        return gpuprof.analyze(slow_step, budget="1ms", ranks=ranks)

    report = gpu.run(scenario, ranks, env={"RANK": 0, "WORLD_SIZE": 2})
    assert report.analysis.steps_run == 23
    assert ranks or "inside kernels" in lacks(report)


@pytest.mark.parametrize("failing", [1, 5, 20, 24, 27])
def test_an_exception_ends_it_in_any_phase_and_leaves_nothing_behind(gpu, failing):
    def scenario(failing):
        steps = []

        def step():
            steps.append(slow_step())
            if len(steps) == failing:
                raise KeyError

        with pytest.raises(KeyError):
            gpuprof.analyze(step)
        return len(steps), cuda.sim_is_tracing(), gpuprof.analyze(slow_step).findings[0].severity

    assert gpu.run(scenario, failing) == (failing, False, "warning")


@pytest.mark.parametrize("option", ["metrics=overview", "mode=exact", "steps=3", "launch_count=5"])
def test_an_option_that_it_chooses_itself_is_refused_before_any_step(gpu, option):
    def scenario(name, value):
        with pytest.raises(gpuprof.Error) as caught:
            gpuprof.analyze(lambda: 1 / 0, **{name: value})
        return str(caught.value)

    assert f"takes no option {option.partition('=')[0]}" in gpu.run(scenario, *option.split("="))


def test_a_graph_that_the_warm_up_records_keeps_its_lines(gpu):
    def scenario():
        graphs = []

        def record():
            with cuda.Graph() as graph:
                cuda.launch("node", grid=BLOCKS, stream=graph.stream)
            return graph

        def step():
            graphs.extend([] if graphs else [record()])
            graphs[0].launch()

        return gpuprof.analyze(step)

    report = gpu.run(scenario)
    assert "record" in [frame.function for frame in report.launches[0].origin.stack]
    assert "unwatched_graph" not in causes(report)


def test_a_loop_is_analyzed_in_the_programs_own_hands(gpu):
    def scenario():
        with gpuprof.profile(analyze=True, output="saved.json") as p:
            while not p.done:
                slow_step()
                p.step()
            early = gpuprof.load("saved.json")
            slow_step()
        return p.report, early, cuda.sim_runs("own")

    report, early, runs = gpu.run(scenario)
    assert report.advice[0].kind == "host_code"
    assert early.advice == report.advice
    assert runs == report.analysis.steps_run + 1


SCRIPT = """\
import sys, time
import cuda_driver as cuda, gpuprof
for _ in range(int(sys.argv[1])):
    time.sleep(0.005)
    cuda.launch("own", grid=100030)
    if "without_steps" not in sys.argv:
        gpuprof.step()
if "tail" in sys.argv:
    for _ in range(50):
        cuda.launch("tail")
print("the end")
if "raises" in sys.argv:
    raise KeyError("lost")
"""


@pytest.fixture
def command(gpu):
    (gpu.folder / "train.py").write_text(SCRIPT)
    return lambda line, **settings: gpu.python("-m", "gpuprof", *line.split(), **settings)


def test_a_script_gets_its_advice_and_runs_to_its_end(command):
    process = command("analyze -o saved.json train.py 60")

    assert (process.returncode, process.stdout) == (0, "the end\n")
    assert re.search(r"train\.py:4 +The GPU waits while the host runs this line", process.stderr)
    assert command("report saved.json --advice").stdout.strip() in process.stderr
    assert "launches of 1 kernel" in command("report saved.json").stdout


@pytest.mark.parametrize(
    ("arguments", "per", "is_partial"),
    [
        ("60", "step", False),
        ("8", "step", True),
        ("8 tail", "capture", True),
        ("3", "capture", True),
        ("30 without_steps", "capture", True),
    ],
)
def test_a_script_of_any_length_gets_what_it_allows(command, arguments, per, is_partial):
    brief = json.loads(command(f"analyze --brief train.py {arguments}").stdout)

    assert (brief["ok"], brief["per"]) == (True, per)
    assert ("partial_analysis" in [row["cause"] for row in brief["findings"]]) == is_partial
    assert "tail" in arguments or brief["advice"][0]["location"] == "train.py:4"


@pytest.mark.parametrize("arguments", ["100000", "100000 without_steps"])
def test_a_long_script_gets_its_answer_early(command, arguments):
    process = command(f"analyze --brief --budget 0.2 --kill yes train.py {arguments}")

    assert process.returncode == -signal.SIGTERM
    assert json.loads(process.stdout)["advice"][0]["line"] == 4


def test_a_first_step_may_compile_for_long(gpu, command):
    pause = 'cuda.launch("own"); time.sleep(1.5)\nfor _ in'
    (gpu.folder / "train.py").write_text(SCRIPT.replace("for _ in", pause, 1))

    assert json.loads(command("analyze --brief --budget 0.1 train.py 60").stdout)["per"] == "step"


def test_a_brief_never_goes_into_a_file_of_the_programs(gpu, command):
    own = "import os; os.closerange(3, 64); files = [open('own.txt', 'w') for _ in range(9)]"
    (gpu.folder / "train.py").write_text(own)
    process = command("analyze --brief train.py")

    assert (gpu.folder / "own.txt").read_text() == ""
    assert '"ok": false' in process.stderr


def test_a_command_that_is_killed_leaves_a_brief(gpu, command):
    (gpu.folder / "train.py").write_text("import os; os.kill(os.getpid(), 9)")
    process = command(f"analyze --brief {sys.executable} -u train.py")

    assert json.loads(process.stdout)["error"]["message"] == "The program ended by signal 9."


def test_sigterm_gives_what_there_is(gpu):
    source = SCRIPT.replace('print("the end")', 'print("ready", flush=True); time.sleep(60)')
    (gpu.folder / "train.py").write_text(source)
    words = [sys.executable, "-m", "gpuprof", "analyze", "train.py", "8"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=gpu.environment(), cwd=gpu.folder, **pipes) as process:
        process.stdout.readline()
        process.terminate()
        assert "train.py:4" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM


def test_a_program_in_a_process_of_its_own_is_analyzed_too(command):
    process = command(f"analyze --brief {sys.executable} -u train.py 60")

    assert json.loads(process.stdout)["advice"][0]["location"] == "train.py:4"
    assert "the end" in process.stderr


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("analyze --brief missing.py", 2, "There is no script"),
        ("analyze --brief --budget soon train.py 1", 2, "budget takes"),
        ("analyze --brief --bugdet 1 train.py 1", 2, "The nearest is --budget"),
        ("analyze --brief train.py 8 raises", 1, "KeyError('lost')"),
        ("analyze --brief train.py 0", 0, "launched no kernel"),
        ("run --brief --json train.py 1", 2, "Leave out --json"),
        ("report --brief train.py", 2, "train.py"),
    ],
)
def test_a_brief_has_the_same_keys_whatever_fails(command, line, status, words):
    process = command(line)
    brief = json.loads(process.stdout)

    assert (process.returncode, brief["ok"]) == (status, False)
    assert words in brief["error"]["message"]
    assert " ".join(brief) == (
        "version ok error summary gpu per wall_ns busy_ns advice findings kernels omitted"
    )


def test_a_brief_names_the_cause_of_a_machine_that_cannot_profile(command):
    process = command("analyze --brief train.py 1", env={"GPUPROF_LIBCUDA": "/no/libcuda.so"})

    assert json.loads(process.stdout)["error"]["cause"] == "no_driver"


def test_the_flag_may_be_the_programs_own(command):
    assert command("analyze train.py 1 --brief").stdout == "the end\n"
