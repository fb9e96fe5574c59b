/* Telling nvcc's stubs from the program's functions. The symbols are those of nvcc 13. */
#include "origins/native_frames.h"

#include "../check.h"
#include "base/array.h"

typedef struct caller {
    const char *symbol;
    const char *device_stub; /* what it calls */
    const char *kernel;
} caller;

static const caller stubs[] = {
    {"_Z6domainPi", "_Z25__device_stub__Z6domainPiPi", "_Z6domainPi"},
    {"plain", "_Z24__device_stub__Z5plainPiPi", "plain"},
    {"_ZL4statPi", "_ZL23__device_stub__Z4statPiPi", "_Z4statPi"},
    {"_ZN2ns4innsEPi", "_Z28__device_stub__ZN2ns4innsEPiPi", "_ZN2ns4innsEPi"},
    {"_Z4fillIiEvPT_", "_Z27__wrapper__device_stub_fillIiEvRPT_", "_Z4fillIiEvPT_"},
    {"_ZN2nsL3tplIiEEvPT_", "_ZN2nsL26__wrapper__device_stub_tplIiEEvRPT_", "_ZN2ns3tplIiEEvPT_"},
    {"_ZN2nsL3tplIiEEvPT_", "_ZL32__device_stub__ZN2ns3tplIiEEvPT_Pi", "_ZN2ns3tplIiEEvPT_"},

    /* Debug information does not mangle the names of static functions. */
    {"stat", "__device_stub__Z4statPi", "_Z4statPi"},
    {"tpl<int>", "__wrapper__device_stub_tpl<int>", "_ZN2ns3tplIiEEvPT_"},
};

/* Each has the kernel stub inlined. Its name is the kernel's, or a part of the device stub's. */
static const caller programs[] = {
    {"main", "_Z25__device_stub__Z6domainPiPi", "_Z6domainPi"},
    {"_Z6devicev", "_Z25__device_stub__Z6domainPiPi", "_Z6domainPi"},
    {"_Z4innsi", "_Z28__device_stub__ZN2ns4innsEPiPi", "_ZN2ns4innsEPi"},
    {"wrapper", "_Z27__wrapper__device_stub_fillIiEvRPT_", "_Z4fillIiEvPT_"},
};

/* A launch comes with its kernel's symbol, and a call that loads the kernel without. */
static void check_callers(const caller *callers, size_t count, bool are_stubs)
{
    for (const caller *at = callers; at < callers + count; at++) {
        if (!CHECK(gp_is_kernel_stub(at->symbol, at->device_stub, at->kernel) == are_stubs) ||
            !CHECK(gp_is_kernel_stub(at->symbol, at->device_stub, NULL) == are_stubs))
            fprintf(stderr, "  for %s, which calls %s\n", at->symbol, at->device_stub);
    }
}

/* app::clear<<<...>>>() inlined into main: addr2line calls the device stub's outer frame "main". */
static void check_a_stub_that_is_named_after_its_caller(void)
{
    const char *stub =
        gp_device_stub_name("_ZL35__device_stub__ZN3app5clearIfEEvPT_Pf", "a.cudafe1.stub.c", NULL);

    stub = gp_device_stub_name("main", "a.cudafe1.stub.c", stub);
    CHECK(gp_is_kernel_stub("clear<float>", stub, NULL));
    CHECK(!gp_device_stub_name("clear<float>", "a.cu", stub));
    CHECK(!gp_is_kernel_stub("main", stub, NULL));
}

int main(void)
{
    check_a_stub_that_is_named_after_its_caller();
    check_callers(stubs, GP_COUNT_OF(stubs), true);
    check_callers(programs, GP_COUNT_OF(programs), false);
    return check_result();
}
