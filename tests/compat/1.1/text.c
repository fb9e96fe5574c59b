/* Spelling numbers, kernels and option values as the library does. */
#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <string.h>

#include <gpuprof/gpuprof.h>

static char *text;

static void gives(gpuprof_status status, const char *expected)
{
    assert(status == GPUPROF_OK && strcmp(text, expected) == 0);
    gpuprof_string_free(text);
}

static void is_refused(gpuprof_status status)
{
    assert(status == GPUPROF_ERROR_INVALID_ARGUMENT && !text);
}

int main(void)
{
    const char *namesakes[] = {"void map<4, at::native::MulFunctor<float>>(int)",
                               "void map<4, at::native::AddFunctor<float>>(int)", NULL};

    gives(gpuprof_quantity_format(1.07e9, "byte", &text), "1.07 GB");
    gives(gpuprof_quantity_format(NAN, "ns", &text), "\xe2\x80\x93");
    is_refused(gpuprof_quantity_format(1, NULL, &text));

    gives(gpuprof_kernel_label("map", namesakes[0], namesakes, 2, &text), "map<MulFunctor>");
    gives(gpuprof_kernel_label("saxpy", "saxpy(float*)", NULL, 0, &text), "saxpy");
    is_refused(gpuprof_kernel_label("map", namesakes[0], namesakes, 3, &text));
    is_refused(gpuprof_kernel_label("map", namesakes[0], NULL, 1, &text));

    gives(gpuprof_option_normalize("strict", " Yes,", &text), "on");
    gives(gpuprof_option_normalize("strict", "0", &text), "off");
    gives(gpuprof_option_normalize("strict", " ", &text), "");
    gives(gpuprof_option_normalize("replay", "NEVER", &text), "never");
    gives(gpuprof_option_normalize("launch_skip", "007", &text), "7");
    gives(gpuprof_option_normalize("kernels", " Gemm*", &text), " Gemm*");
    is_refused(gpuprof_option_normalize("strict", "maybe", &text));
    is_refused(gpuprof_option_normalize("strikt", "on", &text));
    return 0;
}
