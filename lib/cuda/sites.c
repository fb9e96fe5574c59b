#include "cuda/sites.h"

#include <cupti.h>
#include <stdio.h>

#include "base/array.h"
#include "base/spelling.h"

/* Found by name, so that a CUPTI newer than our headers brings its new copy functions along. */
static const struct {
    const char *name; /* a final * stands for any ending */
    gp_site_kind kind;
} wanted[] = {
    {"cuLaunchKernel", GP_SITE_KERNEL},
    {"cuLaunchCooperativeKernel", GP_SITE_KERNEL},
    {"cuLaunchKernelEx", GP_SITE_KERNEL_EX},
    {"cuGraphLaunch", GP_SITE_GRAPH},
    {"cuMemcpy*", GP_SITE_TRANSFER},
    {"cuMemset*", GP_SITE_TRANSFER},
    {"cuStreamBeginCapture*", GP_SITE_BEGIN_CAPTURE},
    {"cuStreamEndCapture", GP_SITE_END_CAPTURE},
    {"cuModuleLoad*", GP_SITE_LOAD},
    {"cuLibraryLoad*", GP_SITE_LOAD},
    {"cuLibraryGetKernel", GP_SITE_LOAD},
    {"cuLibraryGetModule", GP_SITE_LOAD},
    {"cudaLaunchKernel*", GP_SITE_RUNTIME_LAUNCH},
    {"cudaLaunchCooperativeKernel", GP_SITE_RUNTIME_LAUNCH},
};

enum {
    MAX_IDS = 1536, /* 13.0 has under 900 in a domain */
    MAX_SITES = 256,
};

static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                               CUPTI_CB_DOMAIN_RUNTIME_API};

static gp_site sites[MAX_SITES]; /* the first is for every other function */
static uint8_t site_of[GP_COUNT_OF(domains)][MAX_IDS];
static size_t site_count;

static gp_site site_named(const char *name)
{
    gp_site site = {.per_thread = strstr(name, "_ptsz") != NULL};

    name += strspn(name, "_");
    snprintf(site.name, sizeof site.name, "%.*s", (int)strcspn(name, "_"), name);
    for (size_t i = 0; i < GP_COUNT_OF(wanted); i++) {
        bool is_prefix = gp_ends_with(wanted[i].name, "*");
        size_t length = is_prefix ? strlen(wanted[i].name) - 1 : sizeof site.name;
        if (strncmp(site.name, wanted[i].name, length) == 0)
            site.kind = wanted[i].kind;
    }
    return site;
}

static bool scan(size_t domain, gp_fault *fault)
{
    for (CUpti_CallbackId id = 1; id < MAX_IDS && site_count < MAX_SITES; id++) {
        const char *name = NULL;
        CUptiResult result = gp_cuda.cuptiGetCallbackName(domains[domain], id, &name);

        if (result == CUPTI_ERROR_INVALID_PARAMETER)
            continue;
        if (!gp_check(fault, GP_ATTEMPT_SUBSCRIBE, "cuptiGetCallbackName", (int)result))
            return false;
        sites[site_count] = site_named(name ? name : "");
        if (sites[site_count].kind != GP_SITE_NONE)
            site_of[domain][id] = (uint8_t)site_count++;
    }
    return true;
}

/* A CUPTI newer than the driver names functions that the driver lacks, and refuses those. */
static bool enable(CUpti_SubscriberHandle subscriber, size_t domain, CUpti_CallbackId id,
                   gp_fault *fault)
{
    CUptiResult result = gp_cuda.cuptiEnableCallback(1, subscriber, domains[domain], id);

    if (result == CUPTI_ERROR_INVALID_PARAMETER &&
        sites[site_of[domain][id]].kind != GP_SITE_KERNEL)
        return true;
    return gp_check(fault, GP_ATTEMPT_SUBSCRIBE, "cuptiEnableCallback", (int)result);
}

bool gp_sites_enable(CUpti_SubscriberHandle subscriber, gp_fault *fault)
{
    if (site_count == 0) {
        site_count = 1;
        if (!scan(0, fault) || !scan(1, fault)) {
            site_count = 0;
            return false;
        }
    }
    for (size_t domain = 0; domain < GP_COUNT_OF(domains); domain++) {
        for (CUpti_CallbackId id = 1; id < MAX_IDS; id++) {
            if (site_of[domain][id] && !enable(subscriber, domain, id, fault))
                return false;
        }
    }
    return true;
}

const gp_site *gp_site_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return &sites[id < MAX_IDS ? site_of[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id] : 0];
}

/* CUlaunchConfig and the arguments of the older functions name these fields alike. */
#define SHAPE_OF(from)                                                      \
    ((gp_shape){                                                            \
        .grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},     \
        .block = {(uint16_t)(from)->blockDimX, (uint16_t)(from)->blockDimY, \
                  (uint16_t)(from)->blockDimZ},                             \
        .registers = -1,                                                    \
        .shared_bytes = (int32_t)(from)->sharedMemBytes,                    \
    })

/* The _ptsz twins and the cooperative launch lay out their arguments in the same way. */
void gp_site_read_launch(const gp_site *site, const void *arguments, gp_call *call)
{
    const cuLaunchKernel_params *plain = arguments;
    const cuLaunchKernelEx_params *extended = arguments;
    const cuGraphLaunch_params *graph = arguments;

    call->work = site->kind == GP_SITE_GRAPH ? GP_WORK_GRAPH : GP_WORK_KERNEL;
    call->shape = (gp_shape){.registers = -1, .shared_bytes = -1};
    call->target = call->stream = NULL;
    if (site->kind == GP_SITE_KERNEL) {
        call->target = plain->f;
        call->stream = plain->hStream;
        call->shape = SHAPE_OF(plain);
    } else if (site->kind == GP_SITE_GRAPH) {
        call->target = graph->hGraph;
        call->stream = graph->hStream;
    } else if (extended->config) {
        call->target = extended->f;
        call->stream = extended->config->hStream;
        call->shape = SHAPE_OF(extended->config);
    }
}
