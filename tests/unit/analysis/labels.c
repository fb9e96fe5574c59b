/* A generic launcher's label names its operation. Most names are PyTorch's, with less scope. */
#include "../check.h"
#include "analysis/kernel_label.h"

#define POINTERS "std::array<char*, 3ul> "
#define LAMBDA "(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(float)#1}"
#define MUL(wrapper, type)                                                                      \
    "void at::native::vectorized_elementwise_kernel<4, at::native::" wrapper "<" type ", " type \
    ", " type ", at::native::binary_internal::MulFunctor<float> >, " POINTERS ">(int)"
#define FILL(type) "void vectorized_elementwise_kernel<4, FillFunctor<" type ">, " POINTERS ">(int)"

typedef struct example {
    const char *demangled;
    const char *label;
} example;

static const example lone[] = {
    {MUL("BinaryFunctor", "float"), "vectorized_elementwise_kernel<MulFunctor>"},
    {MUL("AUnaryFunctor", "c10::Float4_e2m1fn_x2"), "vectorized_elementwise_kernel<MulFunctor>"},
    {"void unrolled_elementwise_kernel<at::direct_copy_kernel_cuda" LAMBDA ", " POINTERS ">(int)",
     "unrolled_elementwise_kernel<direct_copy_kernel_cuda>"},
    {"void elementwise_kernel<128, 2, gpu_kernel_impl_nocast<BUnaryFunctor<float, float, float, "
     "at::(anonymous namespace)::fmod_kernel_cuda" LAMBDA "> >(int)::{lambda(int)#1}>(int)",
     "elementwise_kernel<fmod_kernel_cuda>"},
    {"void index_elementwise_kernel<128, 4, gpu_index_kernel<index_kernel_impl<OpaqueType<4> "
     ">" LAMBDA ">(int)::{lambda(int)#1}>(long)",
     "index_elementwise_kernel<index_kernel_impl>"},
    {"void reduce_kernel<512, 1, ReduceOp<float, MeanOps<float, float>, unsigned int, 4> >(int)",
     "reduce_kernel<MeanOps>"},
    {"void reduce_kernel<128, 4, ReduceOp<c10::Half, func_wrapper_t<c10::Half, "
     "sum_functor<c10::Half>::operator()" LAMBDA ">, unsigned int, 4> >(int)",
     "reduce_kernel<sum_functor>"},
    {"void multi_tensor_apply_kernel<TensorListMetadata<1>, BinaryOpScalarFunctor<float, 1, 1, 0>, "
     "std::multiplies<float>, float>(int)",
     "multi_tensor_apply_kernel<multiplies>"},
    {"void multi_tensor_apply_kernel<TensorListMetadata<2>, FusedSgdMathFunctor<float, 2>, double, "
     "float*>(int)",
     "multi_tensor_apply_kernel<FusedSgdMathFunctor>"},
    {"void distribution_elementwise_grid_stride_kernel<unsigned int, 4, "
     "normal_and_transform<float, "
     "float, at::CUDAGeneratorImpl*, normal_kernel" LAMBDA ">(int)::{lambda(int)#2}>(long)",
     "distribution_elementwise_grid_stride_kernel<normal_kernel>"},

    /* CUTLASS and FlashAttention 3 */
    {"void cutlass::device_kernel<flash::FlashAttnBwd<128> >(flash::FlashAttnBwd<128>::Params)",
     "device_kernel<FlashAttnBwd>"},
    {"void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<int> > "
     ">(int)",
     "device_kernel<FlashAttnFwdSm90>"},
    {"void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64_16x6_tn_align4>(int)",
     "Kernel2<cutlass_80_tensorop_s1688gemm_64x64_16x6_tn_align4>"},

    /* The beginnings of names that were too long to demangle */
    {"_ZN7cutlassL6KernelINS_4gemm6kernel11GemmGroupedINS1_11threadblock", "Kernel<GemmGrouped>"},
    {"_ZN7cutlassL13device_kernelIN2at4cuda6detail25enable_3x_kernel_for_sm9xINS_4gemm6kernel13Gemm"
     "UniversalIN4cute",
     "device_kernel<GemmUniversal>"},
    {"_ZL13device_kernelI4GemmILi128E", "device_kernel<Gemm>"},
    {"_Z13device_kernelIL5Color1E", "device_kernel"},
    {"_Z13device_kernelI99999999999999999999999x", "device_kernel"},

    /* CUB and Thrust */
    {"void cub::DeviceScanKernel<policy_hub<int>::Policy1000, int const*, int*, ScanTileState<int, "
     "true>, std::plus<int>, NullType>(int)",
     "DeviceScanKernel<plus>"},
    {"void cub::static_kernel<policy_hub_t::policy_500_t, long, thrust::__tabulate::functor<long*> "
     ">(long)",
     "static_kernel<__tabulate>"},
    {"void thrust::_kernel_agent<ParallelForAgent<unary_transform_f<device_ptr<int>, int*, "
     "no_stencil_tag, thrust::negate<int>, always_true_predicate>, long>, long>(long)",
     "_kernel_agent<negate>"},

    /* libc++abi's lambdas, a pointer to a function, and a functor's own lambda */
    {"void elementwise_kernel<128, 2, void gpu_kernel_impl<void mish<float>(int)::'lambda'() "
     "const::'lambda'(float)>(int)::'lambda'(int)>(int)",
     "elementwise_kernel<mish>"},
    {"void reduce_kernel<(Mode)1, Cell const*, &(float largest<float>(float, float))>(int)",
     "reduce_kernel<largest>"},
    {"void apply_kernel<Blur::operator()(int) const::{lambda(int)#1}>(int)", "apply_kernel<Blur>"},

    /* A wrapper with nothing in it, launchers without an operation, and kernels that are none */
    {"void reduce_kernel<ReduceOp<float, 4> >(int)", "reduce_kernel<ReduceOp>"},
    {"void reduce_kernel<unsigned long long, __half, 256u, true>(int)", "reduce_kernel"},
    {"reduce_kernel(Matrix, float*)", "reduce_kernel"},
    {"void Kernel<float, 4>(float*)", "Kernel<float, 4>"},
    {"void softmax_warp_forward<Epilogue<float>, 8>(float*)", "softmax_warp_forward"},
};

static const example together[] = {
    {MUL("BinaryFunctor", "c10::BFloat16"), "vectorized_elementwise_kernel<MulFunctor, BFloat16>"},
    {MUL("AUnaryFunctor", "float"), "vectorized_elementwise_kernel<MulFunctor, AUnaryFunctor>"},
    {MUL("BinaryFunctor", "c10::Half"), "vectorized_elementwise_kernel<MulFunctor, Half>"},
    {FILL("float"), "vectorized_elementwise_kernel<FillFunctor, float>"},
    {FILL("long"), "vectorized_elementwise_kernel<FillFunctor, long>"},
    {"void vectorized_elementwise_kernel<8, CUDAFunctor_add<double>, " POINTERS ">(int)",
     "vectorized_elementwise_kernel<CUDAFunctor_add>"},
};

/* The kernel's name is that with which the expected label begins. The caller frees the result. */
static char *label_of(example kernel, const char *const *namesakes, size_t count)
{
    char *name = strndup(kernel.label, strcspn(kernel.label, "<"));
    gp_text text = {0};

    REQUIRE(name);
    gp_kernel_label_add_among(&text, name, kernel.demangled, namesakes, count);
    free(name);

    char *label = gp_text_take(&text);
    REQUIRE(label);
    return label;
}

static void expect(example kernel, const char *const *namesakes, size_t count)
{
    char *label = label_of(kernel, namesakes, count);

    CHECK_STRING(label, kernel.label);
    free(label);
}

static void test_lone_kernels(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(lone); i++) {
        expect(lone[i], NULL, 0);
        expect(lone[i], &lone[i].demangled, 1);
    }
}

static void test_namesakes(void)
{
    const char *names[GP_COUNT_OF(together)];

    for (size_t i = 0; i < GP_COUNT_OF(together); i++)
        names[i] = together[i].demangled;
    for (size_t i = 0; i < GP_COUNT_OF(together); i++)
        expect(together[i], names, GP_COUNT_OF(names));
}

static void test_other_operations_do_not_hide_a_twin(void)
{
    const char *names[200];

    for (size_t i = 0; i < GP_COUNT_OF(names); i++)
        names[i] = MUL("BinaryFunctor", "float");
    names[GP_COUNT_OF(names) - 1] = FILL("float");
    expect((example){FILL("long"), "vectorized_elementwise_kernel<FillFunctor, long>"}, names,
           GP_COUNT_OF(names));
}

/* A saved report can hold any text as a name. */
static void test_names_that_end_early(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(lone); i++) {
        for (size_t length = 0; lone[i].demangled[length]; length++) {
            char *cut = strndup(lone[i].demangled, length);
            REQUIRE(cut);

            char *label = label_of((example){cut, lone[i].label}, &lone[i].demangled, 1);
            CHECK(strncmp(label, lone[i].label, strcspn(lone[i].label, "<")) == 0);
            free(label);
            free(cut);
        }
    }
}

int main(void)
{
    test_lone_kernels();
    test_namesakes();
    test_other_operations_do_not_hide_a_twin();
    test_names_that_end_early();
    return check_result();
}
