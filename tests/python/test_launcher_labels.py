"""The label of a generic launcher names its operation, in each view of a report."""

from pathlib import Path

import captures as c
import cuda_driver as cuda

import gpuprof

RECORDED = Path(__file__).parents[2] / "examples/recorded/h100-training-step.json"
FLASH = "_ZN7cutlass13device_kernelIN5flash12FlashAttnBwdILi128EEEEEvNT_6ParamsE"


def test_a_lone_launcher_shows_its_operation(gpu):
    def scenario():
        return c.capture(lambda: cuda.launch(FLASH))

    report = gpu.run(scenario)
    assert report.kernels[0].name == "device_kernel"
    assert " device_kernel<FlashAttnBwd> " in str(report)
    assert "device_kernel&lt;FlashAttnBwd&gt;" in report.to_html()


def test_the_launchers_of_a_training_step():
    report = gpuprof.load(RECORDED)
    labels = {row.name for row in gpuprof.compare(report, report, scope="kernels").differences}
    assert len(labels) == len(report.kernels)
    assert labels >= {
        "elementwise_kernel<MulFunctor>",
        "multi_tensor_apply_kernel<Sqrt>",
        "multi_tensor_apply_kernel<multiplies, BinaryOpScalarFunctor>",
        "reduce_kernel<MeanOps>",
        "reduce_kernel<sum_functor>",
        "unrolled_elementwise_kernel<direct_copy_kernel_cuda>",
        "vectorized_elementwise_kernel<MulFunctor, BinaryFunctor>",
        "vectorized_layer_norm_kernel",
    }
