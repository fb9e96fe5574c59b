"""Every fenced block of the manual is run, or is listed here with the reason why not."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import gpu_turns
import pytest
from harness import ROOT, Gpu
from manual import BLOCKS, FENCED, PAGES, blocks, table

import gpuprof

pytestmark = pytest.mark.counters

# Commands that are not run here, by how they start.
COMMANDS_RUN_ELSEWHERE = {
    "make demo": ".ci/run runs it",
    "make test": ".ci/run runs it, and it runs this",
    "pip install .": "tests/install runs it",
    "gpuprof attach": "it needs a server: tests/python/test_attach.py",
    "gpuprof run --target-processes all -o step.json -m torch": "tests/gpu/test_workers_on_gpu.py",
    "make MESON_FLAGS=": "tests/install builds with a prefix",
    "PATH=$PWD/.venv/bin:$PATH meson install": "tests/install runs it",
}

# Output, by its page and how it starts, and the file of examples/recorded that gives it.
RECORDED = {
    ("README.md", "A step"): "h100-slow-training",
    ("docs/slow-training.md", "A step takes 83"): "h100-slow-training",
    ("docs/slow-training.md", "A step takes 44"): "h100-slow-training-workers",
    ("docs/slow-training.md", "A step takes 13"): "h100-slow-training-repaired",
    ("docs/llm-token.md", "A step takes 16"): "h100-llm-token-eager",
    ("docs/llm-token.md", "A step takes 4"): "h100-llm-token-graph",
    ("docs/tuning.md", "A step"): "h100-analyze",
}

# Blocks that are not Python, C or shell, by their page and how they start.
OTHER_BLOCKS = {
    **dict.fromkeys(RECORDED, "output: test_a_page_shows_the_recorded_advice"),
    ("docs/slow-training.md", "Faster"): "output: test_the_tutorial_shows_the_comparison",
    ("docs/comparing.md", "Faster"): "output for the problem precision of tests/gpu/programs",
    ("docs/from-ncu.md", "ncu "): "two commands side by side, of which COMMANDS has ours",
    ("docs/idle.md", "idle: "): "output of tests/gpu/programs/faulty_training.py",
    ("docs/live.md", "# The busy share"): "queries: tests/python/test_prometheus.py runs them",
    ("docs/tuning.md", "naive, "): "output: test_the_guide_shows_the_recorded_report",
    ("docs/tuning.md", "tiled, "): "the same",
    ("docs/tuning.md", "padded, "): "the same",
    ("docs/selection.md", "expression ="): "a grammar",
    ("docs/selection.md", "The range expression"): "output: test_the_error_of_a_bad_expression",
}

# What a snippet needs installed, by a word in it.
NEEDS = {
    "prometheus_client": "prometheus_client",
    "to_pandas": "pandas",
    "plot_roofline": "matplotlib",
    "torch": "torch",
}

PRELUDE = "import gpuprof\nfrom train import fn, train_step, x\n"

# For a page that runs on a GPU, and leaves the step to its reader.
TORCH_STEP = """import torch
def train_step():
    x = torch.randn(2048, 2048, device="cuda")
    torch.relu(x @ x)
"""

RUN_PAGE_WITH_PYTEST = """
import pytest
for flags in ["--gpuprof-update"], []:
    assert pytest.main(["-p", "pytest_gpuprof", "test_page.py", *flags]) == 0
"""

README_SNIPPETS = re.findall("`(.*?)`", " ".join(row[1] for row in table("README.md", "you want")))

SHELL_LINES = [
    line
    for block in blocks("sh")
    for line in block.text.replace("\\\n", "").splitlines()
    if line and not line.startswith("#")
]
COMMANDS = sorted(
    {
        line
        for line in SHELL_LINES + [each for each in README_SNIPPETS if each.startswith("gpuprof ")]
        if not line.startswith(tuple(COMMANDS_RUN_ELSEWHERE))
    }
    | {line for b in blocks("text") for line in re.findall(r"^gpuprof run .*", b.text, re.M)}
)

PYTHON_PAGES = sorted({block.page for block in blocks("python")})
TORCH_PAGES = sorted({block.page for block in blocks("python") if "torch" in block.text})


def source_of(python_blocks):
    """One script, in which each line has the number that it has in its page."""
    source = ""
    for block in python_blocks:
        source += "\n" * (block.line - 1 - source.count("\n")) + block.text
    return source


def skip_unless_installed(text):
    for word, module in NEEDS.items():
        if word in text and not importlib.util.find_spec(module):
            pytest.skip(f"needs {module}")


def succeeded(process):
    """Its output, provided that it ended well and did not measure nothing."""
    output = process.stdout + process.stderr
    assert process.returncode == 0, output
    assert not re.search(r"CaptureWarning|\b0 of \d+ launches", output), output
    return output


def record_inputs():
    from train import train_step

    with gpuprof.profile(metrics="overview,roofline,instructions") as p:
        train_step()
    for name in ("step.json", "base.json", "new.json"):
        p.report.save(name)
    with gpuprof.profile(mode="source", output="lines.json"):
        train_step()
    for rank in range(2):
        os.environ.update(RANK=str(rank), WORLD_SIZE="2")
        with gpuprof.profile(output="step.json"):
            train_step()
    gpuprof.merge(["step.rank0.json", "step.rank1.json"], "job.json")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the snippets name."""
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(Path(__file__).with_name("train.py"), folder)
    Gpu(folder, real=False).run(record_inputs)
    return [folder / "train.py", *folder.glob("*.json")]


@pytest.fixture
def stand_in(inputs, tmp_path):
    for path in inputs:
        shutil.copy(path, tmp_path)
    return Gpu(tmp_path, real=False)


def test_every_block_is_accounted_for():
    for page, text in PAGES.items():
        assert not re.search("```|~~~", FENCED.sub("", text)), f"{page} has an open fence"
    assert {block.page for block in blocks("c")} == {"docs/c-guide.md"}

    others = [block for block in BLOCKS if block.language not in ("python", "c", "sh")]
    unlisted = list(others)
    for page, start in OTHER_BLOCKS:
        (block,) = [b for b in others if b.page == page and b.text.startswith(start)]
        unlisted.remove(block)
    assert unlisted == []

    for start in COMMANDS_RUN_ELSEWHERE:
        assert any(line.startswith(start) for line in SHELL_LINES), f"no page has {start}"


@pytest.mark.parametrize("command", COMMANDS)
def test_command(stand_in, command):
    assert command.startswith(("gpuprof ", "torchrun ")), "list it in COMMANDS_RUN_ELSEWHERE"
    skip_unless_installed(command)
    python = shlex.quote(sys.executable)
    programs = f"""
        gpuprof() {{ {python} -m gpuprof "$@"; }}
        torchrun() {{ {python} -m torch.distributed.run --standalone --local-addr 127.0.0.1 "$@"; }}
    """
    if "--kill yes" in command:  # unless the script ends first
        command += " || [ $? = 143 ]"
    output = succeeded(stand_in.command("sh", "-ec", programs + command, timeout=120))

    if redirected := re.search(r"> (\S+)", command):
        output = (stand_in.folder / redirected[1]).read_text(encoding="utf-8")
    assert ("gemm_backward" if re.search("gpuprof (run|report) ", command) else "\n") in output


@pytest.mark.parametrize("page", PYTHON_PAGES)
def test_python_on_the_stand_in(stand_in, page):
    """train.py takes the place of the blocks that use PyTorch."""
    source = source_of(block for block in blocks("python", page) if "torch" not in block.text)
    if page == "README.md":
        source += "with gpuprof.profile(metrics='overview') as p:\n    train_step()\n"
        source += "\n".join(line for line in README_SNIPPETS if not line.startswith("gpuprof "))
    skip_unless_installed(source)
    succeeded(stand_in.script(f"{PRELUDE}exec(compile({source!r}, {page!r}, 'exec'))"))


@pytest.mark.long
@pytest.mark.parametrize("page", TORCH_PAGES)
@pytest.mark.shares_gpu(counters=True)
def test_python_on_a_gpu(stand_in, page):
    if not shutil.which("nvidia-smi") or subprocess.run(["nvidia-smi", "-L"]).returncode:
        pytest.skip("needs a GPU")
    source = source_of(blocks("python", page))
    skip_unless_installed(source)
    gpu = Gpu(stand_in.folder, real=True)
    env = gpu.environment(env={"PYTHONPYCACHEPREFIX": None, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1})

    if "train_step()" in source and "def train_step" not in source:
        source = TORCH_STEP + source
    if "\ndef test_" in source:
        (gpu.folder / "test_page.py").write_text(source, encoding="utf-8")
        source = gpu_turns.leading_imports(source) + RUN_PAGE_WITH_PYTEST
    (gpu.folder / "page.py").write_text(source, encoding="utf-8")
    succeeded(gpu_turns.run([sys.executable, "page.py"], env=env, cwd=gpu.folder, timeout=180))


def c_programs():
    """The guide's program, and the same with each fragment in place of its capture."""
    program, *fragments = (block.text for block in blocks("c"))
    capture = re.search(r"^[^\n]*_start\(.*_stop\([^\n]*\n", program, re.DOTALL | re.MULTILINE)[0]
    return [program, *(program.replace(capture, fragment) for fragment in fragments)]


@pytest.mark.parametrize("source", c_programs(), ids=[f"line {b.line}" for b in blocks("c")])
def test_c(stand_in, build_c, source):
    model = '#include "workload.h"\nvoid run_model(void) { workload_launch("gemm", 100); }\n'
    (stand_in.folder / "main.c").write_text(source + model, encoding="utf-8")
    (stand_in.folder / "step.json").unlink()

    output = succeeded(stand_in.command(build_c(stand_in.folder / "main.c")))

    (kernel,) = gpuprof.load(stand_in.folder / "step.json").kernels
    assert f"gemm read {kernel.metrics['dram_read_bytes']:.0f} bytes" in output


def recorded(name):
    return gpuprof.load(ROOT / f"examples/recorded/{name}.json.gz")


@pytest.mark.parametrize(("page", "start"), RECORDED)
def test_a_page_shows_the_recorded_advice(page, start):
    """As today's rules give it."""
    saved = recorded(RECORDED[page, start])
    today = gpuprof._report.parse(json.dumps(saved.to_dict() | {"advice": []}).encode())
    (shown,) = (block.text for block in blocks("text", page) if block.text.startswith(start))
    assert f"{today}\n".startswith(shown)
    assert [row.evidence for row in saved.advice] == [row.evidence for row in today.advice]


def test_the_tutorial_shows_the_comparison():
    pair = recorded("h100-slow-training"), recorded("h100-slow-training-repaired")
    assert str(gpuprof.compare(*pair)).startswith(blocks("text", "docs/slow-training.md")[-1].text)


def test_the_guide_shows_the_recorded_report():
    report = gpuprof.load(ROOT / "examples/recorded/h200-transpose.json")
    assert all(block.text in f"{report}\n" for block in blocks("text", "docs/tuning.md")[1:])

    example = (ROOT / "examples/transpose.cu").read_text().splitlines()
    assert all(row.text == example[row.line - 1] for each in report.kernels for row in each.source)


def test_the_error_of_a_bad_expression():
    with pytest.raises(gpuprof.Error) as caught:
        gpuprof.profile(nvtx_include="A//B")
    assert f"{caught.value}\n" in [block.text for block in blocks("text", "docs/selection.md")]
