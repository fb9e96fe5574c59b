"""The doctor tries each mode on each device, and survives whatever is missing."""

import json
import re

import cuda_driver as cuda
import pytest
from harness import BUILD, ROOT

import gpuprof

WORKS = (None, None, None)


def examine():
    return gpuprof.doctor()


def causes(diagnosis):
    return [(d.trace_cause, d.exact_cause, d.sampled_cause) for d in diagnosis.devices]


def findings(diagnosis):
    return [(finding.severity, finding.cause) for finding in diagnosis.findings]


@pytest.mark.counters
def test_a_healthy_machine(gpu):
    diagnosis = gpu.run(examine)
    assert diagnosis
    assert diagnosis.findings == []
    assert set(causes(diagnosis)) == {WORKS}
    assert diagnosis.installation.library_version == gpuprof.__version__
    assert str(diagnosis).endswith("Everything works.")


@pytest.mark.counters
def test_each_visible_device_is_identified_and_really_tried(gpu):
    def scenario():
        return gpuprof.doctor(), cuda.sim_runs("gpuprof_probe")

    diagnosis, runs = gpu.run(
        scenario,
        sim={"devices": "H100,H100,A100"},
        sysroot={f"proc/driver/nvidia/gpus/0000:1{n}:00.0/information": "" for n in range(3)},
        env={"CUDA_VISIBLE_DEVICES": "2,0"},
    )
    assert [(d.ordinal, d.physical_index, d.chip, d.uuid[:6]) for d in diagnosis.devices] == [
        (0, 2, "GA100", "GPU-a2"),
        (1, 0, "GH100", "GPU-a0"),
    ]
    assert causes(diagnosis) == [WORKS, WORKS]
    assert runs == 8
    assert "device 0 (GPU 2 in nvidia-smi)" in str(diagnosis)


@pytest.mark.counters
def test_what_stops_every_device_is_said_once(gpu):
    diagnosis = gpu.run(examine, sim={"devices": 3, "counters_error": 35})
    assert causes(diagnosis) == [(None, "permission_denied", "permission_denied")] * 3
    assert findings(diagnosis) == [("error", "permission_denied")]
    assert "capture" not in diagnosis.findings[0].message


@pytest.mark.counters
def test_source_mode_is_tried_and_its_failure_is_a_warning(gpu):
    assert gpu.run(examine).devices[0].source_cause is None
    diagnosis = gpu.run(examine, sim={"fail": "cuptiPCSamplingStart=26"})
    assert diagnosis.ok and diagnosis.devices[0].source_cause == "counters_busy"
    assert "source   fails" in str(diagnosis) and "but source mode" in str(diagnosis)


@pytest.mark.counters
def test_old_chips_beside_a_new_one(gpu):
    diagnosis = gpu.run(examine, sim={"devices": "H100,V100,P40", "cupti": "12.8"})
    old = "unsupported_gpu"
    assert causes(diagnosis) == [WORKS, (None, None, old), (None, old, old)]
    assert findings(diagnosis) == [("error", old), ("warning", old)]


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"env": {"GPUPROF_LIBCUDA": "/none"}}, "no_driver"),
        ({"env": {"GPUPROF_LIBCUDA": "/none", "GPUPROF_LIBCUPTI": "/none"}}, "no_driver"),
        ({"env": {"GPUPROF_LIBCUPTI": "/none"}}, "cupti_missing"),
        ({"env": {"CUDA_VISIBLE_DEVICES": ""}}, "no_device"),
        ({"sim": {"init_error": 34}}, "no_driver"),
        ({"sim": {"init_error": 803}}, "driver_broken"),
        ({"sim": {"fail": "cuCtxCreate_v2=46"}}, "no_device"),
        ({"sim": {"driver": "12.8"}}, "cupti_mismatch"),
        ({"sim": {"cupti": "12.4"}}, "cupti_mismatch"),
        ({"sim": {"subscriber": "Kineto"}}, "other_profiler"),
    ],
)
def test_a_machine_that_cannot_profile(gpu, machine, cause):
    diagnosis = gpu.run(examine, **machine)
    assert findings(diagnosis) == [("error", cause)]
    assert diagnosis.findings[0].evidence
    assert diagnosis.findings[0].fix
    assert all(exact == cause for _, exact, _ in causes(diagnosis))


@pytest.mark.counters
def test_the_program_is_left_as_it_was(gpu):
    def scenario():
        before = cuda.init().value
        gpuprof.doctor()
        with gpuprof.profile(metrics="instructions") as p:
            with pytest.raises(gpuprof.Error, match="during a capture"):
                gpuprof.doctor()
            cuda.launch("saxpy")
        return cuda.current_context() == before, p.report

    same_context, report = gpu.run(scenario)
    assert same_context
    assert (report.findings, report.capture.mode, len(report.launches)) == ([], "exact", 1)


@pytest.mark.counters
@pytest.mark.parametrize(
    ("sim", "status"),
    [({}, 0), ({"devices": "V100", "cupti": "12.8"}, 0), ({"counters_error": 26}, 1)],
)
def test_exit_status(gpu, sim, status):
    command = gpu.python("-m", "gpuprof", "doctor", "--json", sim=sim)
    assert (command.returncode, json.loads(command.stdout)["ok"]) == (status, status == 0)
    example = gpu.command(BUILD / "examples" / "doctor", sim=sim)
    assert (example.returncode, example.stderr) == (status, "")
    assert "trace    works" in example.stdout


def test_the_manual_has_every_member_of_the_json(gpu):
    data = gpu.run(examine, sim={"cupti": "12.4"}).to_dict()
    manual = (ROOT / "docs/troubleshooting.md").read_text()
    table = manual.partition("| member |")[2].partition("\n\n")[0]
    members = {*data, *data["installation"], *data["devices"][0], *data["findings"][0]}
    assert set(re.findall(r"`(\w+)`", table)) == members


def test_a_diagnosis_with_an_error_is_false(gpu):
    assert not gpu.run(examine, sim={"init_error": 100})
