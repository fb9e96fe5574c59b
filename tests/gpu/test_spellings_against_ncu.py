"""The same filters select the same launches as in Nsight Compute, and launch__* have its values."""

import csv
import shutil

import pytest

import gpuprof

pytestmark = pytest.mark.skipif(not shutil.which("ncu"), reason="needs ncu")

DEMANGLED = {"kernel_name_base": "demangled"}
SELECTIONS = [
    {"kernel_id": ":::1|3"},
    {"kernel_id": "::regex:^(?!foo):1", **DEMANGLED},
    {"kernel_id": ":side_b::2"},
    {"kernel_id": ":side.*:foo:1"},
    {"kernel_id": ":::1", "nvtx_include": "late/"},
    {"kernel_id": ":::2", "launch_skip_before_match": "2"},
    {"kernels": r"regex:\(int\)48, \(bool\)1|<unnamed>::hidden\(float \*", **DEMANGLED},
    {"kernels": "void scale<float, (unsigned long)2, (Layout)1>(const T1 *)", **DEMANGLED},
    {"nvtx_include": "<default domain>@a,b/"},
    {"nvtx_include": "aten::mm, seq = 1/"},
]
LAUNCH_METRICS = (
    "regex:^launch__,sm__maximum_warps_per_active_cycle_pct,sm__maximum_warps_avg_per_active_cycle"
)

# Ids depend on what each tool creates for itself, and the others on the configured shared memory.
NOT_COMPARED = ("_id", "launch__shared_mem_config_size", "launch__occupancy_limit_shared_mem")


@pytest.fixture
def program(build_cuda):
    return build_cuda("spellings.cu")


def rows_of_ncu(run, command, options):
    flags = {"clock_control": "none", "page": "raw", "print_units": "base", **options}
    spelt = {"kernels": "kernel_name"}
    flags = [f"--{spelt.get(name, name).replace('_', '-')}={text}" for name, text in flags.items()]
    lines = run("ncu", "--csv", "--nvtx", *flags, *command).stdout.splitlines()
    return list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]


def our_launches(run, command, options, path):
    variables = {f"GPUPROF_{name.upper()}": text for name, text in options.items()}
    run(*command, env={**variables, "GPUPROF_OUTPUT": str(path)})
    return gpuprof.load(path).launches


@pytest.mark.parametrize("options", SELECTIONS, ids=str)
def test_a_filter_selects_what_it_does_in_ncu(run, program, options, tmp_path):
    rows = rows_of_ncu(run, [program], {**options, "metrics": "launch__grid_size"})
    theirs = [int(row["launch__grid_size"]) for row in rows]
    ours = our_launches(run, [program], options, tmp_path / "ours.json")
    assert theirs and [launch.grid[0] for launch in ours] == theirs


def test_launch_metrics_have_the_values_of_ncu(run, program, tmp_path):
    command = program, "shapes"
    rows = rows_of_ncu(run, command, {"set": "basic"})
    differences = []
    for mode in "trace", "exact":
        options = {"metrics": LAUNCH_METRICS, "mode": mode}
        launches = our_launches(run, command, options, tmp_path / f"{mode}.json")
        assert len(launches) == len(rows) >= 2
        for launch, row in zip(launches, rows):
            names = [name for name in launch.metrics if name in row]
            assert len(names) >= 30
            for name in names:
                ours, theirs = launch.metrics[name], float(row[name].replace(",", ""))
                if not name.endswith(NOT_COMPARED) and ours != pytest.approx(theirs, abs=0.011):
                    differences.append((mode, launch.grid, name, ours, theirs))
    assert not differences, "\n".join(map(str, differences))
