"""Source mode, from Python. source.cubin has a kernel whose load is at 0xa0, on line 4."""

import shutil
from pathlib import Path

import cuda_driver as cuda

import gpuprof

shutil.copy("source.txt", "lines.cu")
cuda.load_cubin(Path("source.cubin").read_bytes(), "gather")
cuda.sim_instruction("gather", 0xA0, inst_executed=4, thread_inst_executed=64)
cuda.sim_instruction("gather", 0xA0, sectors_mem_global=64, sectors_mem_global_ideal=8)
cuda.sim_instruction("gather", 0xC0, long_scoreboard=400)

with gpuprof.profile(mode="source", source_counts=True) as p:
    cuda.launch("gather")
    cuda.launch("gather")
report = p.report
(kernel,) = report.kernels
sourceline, waiting = kernel.source

assert isinstance(sourceline, gpuprof.SourceLine) and "__ldg" in sourceline.text
assert (sourceline.file, sourceline.line, sourceline.share) == ("lines.cu", 4, 1)
assert (sourceline.samples, sourceline.own_samples) == (400, 0)
assert sourceline.stalls == {"long_scoreboard": 400} and sourceline.chain[-1].function == "gather"
assert sourceline.waits_for is None and waiting.waits_for.line == 4
assert sourceline.file_changed and sourceline.no_lines_cause is None and sourceline.origin.line
assert sourceline.faults == ("uncoalesced", "divergence") and sourceline.counted_launches == 1
assert (sourceline.instructions_executed, sourceline.threads_executed) == (4, 64)
assert (sourceline.divergence, sourceline.sectors, sourceline.excess_sectors) == (0.5, 64, 56)
assert sourceline.shared_wavefronts == sourceline.excess_shared_wavefronts == 0
assert sourceline.local_sectors == 0

(instruction,) = sourceline.instructions
assert isinstance(instruction, gpuprof.Instruction) and instruction.offset == 0xA0
assert (instruction.share, instruction.samples, instruction.stalls) == (0, 0, {})
assert (instruction.blamed_samples, instruction.waits_for) == (400, None)
assert instruction.chain == sourceline.chain and instruction.function is None
assert instruction.cubin and len(instruction.code) == 32 and "LDG" in (instruction.sass or "LDG")
assert (instruction.instructions_executed, instruction.threads_executed) == (4, 64)
assert (instruction.sectors, instruction.excess_sectors, instruction.local_sectors) == (64, 56, 0)
assert instruction.shared_wavefronts == instruction.excess_shared_wavefronts == 0

(pcsampling,) = report.pc_sampling
assert isinstance(pcsampling, gpuprof.PcSampling) and pcsampling.interval_cycles > 0
assert (pcsampling.device, pcsampling.samples, pcsampling.unselected) == (0, 400, 0)
assert pcsampling.non_user > 0 and pcsampling.dropped == pcsampling.overflows == 0

assert "__ldg" in report.annotate(kernels="gather")
assert report.to_csv("source").count("\n") == report.to_csv("instructions").count("\n") == 3

(checkup,) = gpuprof.doctor().devices
assert checkup.source_cause is None
