"""The kernels of tests/data/cubins on the stand-in, with samples as a GPU would give them."""

import os
import re
from pathlib import Path

import cuda_driver as cuda

FOLDER = Path(__file__).resolve().parents[1] / "data" / "cubins"
SOURCE = (FOLDER / "lines.cu").read_text()
COMPILED_AT = 1700000000


def line_of(comment):
    (number,) = (n for n, text in enumerate(SOURCE.splitlines(), 1) if text.endswith(comment))
    return number


def put_source(content=None, time=COMPILED_AT):
    """The cubins name it without a folder."""
    Path("lines.cu").write_bytes(SOURCE.encode() if content is None else content)
    os.utime("lines.cu", (time, time))


def load(name, cubin="sm_90", as_name=None):
    return cuda.load_cubin((FOLDER / f"{cubin}.cubin").read_bytes(), name, as_name)


def listing(cubin, kernel):
    """nvdisasm's text and chain of lines, innermost first, for each offset."""
    section = (FOLDER / f"{cubin}.txt").read_text().split(f".text.{kernel}:\n")[1].split(".text")[0]
    found, chain, is_new = {}, [], True
    for row in section.splitlines():
        if place := re.match(r' //## File "(.*?)", line (\d+)', row):
            chain, is_new = [*([] if is_new else chain), (place[1], int(place[2]))], False
        else:
            offset, text = re.match(r" /\*(\w+)\*/ (.*?) ?;", row).groups()
            found[int(offset, 16)], is_new = (text, chain), True
    return found


def offsets(kernel, start, cubin="sm_90"):
    """Those of the instructions whose text starts so."""
    return [at for at, (text, _) in listing(cubin, kernel).items() if text.startswith(start)]


def load_gather(cubin="sm_90"):
    """1,000 samples a launch. Of 1,024 sectors, the load needs 128."""
    load("gather", cubin)
    like = cubin.removesuffix("_plain")
    (fetch,), (use,), (store,) = (offsets("gather", name, like) for name in ("LDG", "FFMA", "STG"))
    each = {"inst_executed": 32, "thread_inst_executed": 1024}
    cuda.sim_instruction("gather", fetch, lg_throttle=100, selected=10, **each)
    cuda.sim_instruction("gather", fetch, sectors_mem_global=1024, sectors_mem_global_ideal=128)
    cuda.sim_instruction("gather", use, long_scoreboard=800, selected=10, **each)
    cuda.sim_instruction("gather", store, no_instructions=20, of_a_later_chip=10, **each)
    cuda.sim_instruction("gather", store, sectors_mem_global=128, sectors_mem_global_ideal=128)
    cuda.sim_instruction("gather", store + 32, drain=50)


def load_twin(number, as_name):
    """200 samples a launch, on the twin's own line."""
    module = load("twin", "sm_90" if number == 1 else "sm_90_twin", as_name)
    cuda.sim_instruction(as_name, offsets("twin", "FMUL")[0], selected=200)
    return module


def samples(report, name=None):
    """The samples of each line that has some."""
    kernel = next(each for each in report.kernels if name in (None, each.name))
    return {line.line: line.samples for line in kernel.source if line.samples}


def causes(report):
    """Without the note on graphs that were recorded unwatched, which is of every mode."""
    return [finding.cause for finding in report.findings if finding.cause != "unwatched_graph"]
