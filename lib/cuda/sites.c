#include "cuda/sites.h"

#include <stdio.h>

#include "base/array.h"
#include "base/hot.h"
#include "base/spelling.h"

/*
 * Functions are matched by name, so that those of a CUPTI newer than our headers are hooked too.
 * The first row that matches counts.
 */
static const struct {
    const char *name; /* a final * stands for any ending */
    gp_site_kind kind;
    gp_idle_kind blocks_as;
    bool always_blocks;
} wanted[] = {
#define NEVER GP_IDLE_HOST, false
#define IF_SLOW(kind) GP_IDLE_##kind, false
#define ALWAYS(kind) GP_IDLE_##kind, true
    {"cuLaunchKernel", GP_SITE_KERNEL, NEVER},
    {"cuLaunchCooperativeKernel", GP_SITE_KERNEL, NEVER},
    {"cuLaunchKernelEx", GP_SITE_KERNEL_EX, NEVER},
    {"cuLaunchHostFunc*", GP_SITE_NONE, NEVER},
    {"cuLaunch*", GP_SITE_OPAQUE_LAUNCH, NEVER},
    {"cuGraphLaunch", GP_SITE_GRAPH, NEVER},
    {"cuMemcpyHtoD", GP_SITE_TRANSFER, ALWAYS(COPY)},
    {"cuMemcpyDtoH", GP_SITE_TRANSFER, ALWAYS(COPY)},
    {"cuMemcpyDtoD*", GP_SITE_TRANSFER, NEVER},
    {"cuMemcpy*", GP_SITE_TRANSFER, IF_SLOW(COPY)},
    {"cuMemset*", GP_SITE_TRANSFER, NEVER},
    {"cuStreamBeginCapture*", GP_SITE_BEGIN_CAPTURE, NEVER},
    {"cuStreamBeginRecapture*", GP_SITE_BEGIN_CAPTURE, NEVER},
    {"cuStreamEndCapture*", GP_SITE_END_CAPTURE, NEVER},
    {"cuStreamDestroy", GP_SITE_DESTROY_STREAM, NEVER},
    {"cuGreenCtxDestroy", GP_SITE_DESTROY_STREAMS, NEVER},
    {"cuGraphInstantiate*", GP_SITE_INSTANTIATE, NEVER},
    {"cuGraphExecUpdate", GP_SITE_UPDATE_GRAPH, NEVER},
    {"cuGraphExecKernelNodeSetParams", GP_SITE_CHANGE_NODE, NEVER},
    {"cuGraphExecChildGraphNodeSetParams", GP_SITE_CHANGE_NODE, NEVER},
    {"cuGraphExecNodeSetParams", GP_SITE_CHANGE_NODE, NEVER},
    {"cuGraphNodeSetEnabled", GP_SITE_CHANGE_NODE, NEVER},
    {"cuGraphExecDestroy", GP_SITE_DESTROY_GRAPH, NEVER},
    {"cuCtxSynchronize", GP_SITE_HOST_CALL, ALWAYS(SYNC)},
    {"cuStreamSynchronize", GP_SITE_HOST_CALL, ALWAYS(SYNC)},
    {"cuEventSynchronize", GP_SITE_HOST_CALL, ALWAYS(SYNC)},
    {"cuMemHostAlloc", GP_SITE_PIN, ALWAYS(ALLOCATION)},
    {"cuMemAllocHost", GP_SITE_PIN, ALWAYS(ALLOCATION)},
    {"cuMemHostRegister", GP_SITE_PIN, ALWAYS(ALLOCATION)},
    {"cuMemAllocManaged", GP_SITE_PIN, ALWAYS(ALLOCATION)}, /* the CPU writes to it too */
    {"cuMemAlloc", GP_SITE_HOST_CALL, ALWAYS(ALLOCATION)},
    {"cuMemFree", GP_SITE_HOST_CALL, ALWAYS(ALLOCATION)},
    {"cuMemFreeHost", GP_SITE_HOST_CALL, ALWAYS(ALLOCATION)},
    {"cuMemAlloc*", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemFreeAsync", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemHostUnregister", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemCreate", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemMap", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemSetAccess", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemUnmap", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuMemRelease", GP_SITE_HOST_CALL, IF_SLOW(ALLOCATION)},
    {"cuModuleLoad*", GP_SITE_LOAD, ALWAYS(MODULE_LOAD)},
    {"cuLibraryLoad*", GP_SITE_LOAD, ALWAYS(MODULE_LOAD)},
    {"cuLibraryGetKernel", GP_SITE_LOAD, IF_SLOW(MODULE_LOAD)},
    {"cuLibraryGetModule", GP_SITE_LOAD, IF_SLOW(MODULE_LOAD)},
    {"cuModuleGetFunction", GP_SITE_HOST_CALL, IF_SLOW(MODULE_LOAD)},
    {"cuModuleUnload", GP_SITE_UNLOAD, NEVER},
    {"cuLibraryUnload", GP_SITE_UNLOAD, NEVER},
    {"cuProfilerStart", GP_SITE_PROFILER_START, NEVER},
    {"cuProfilerStop", GP_SITE_PROFILER_STOP, NEVER},
    {"cudaLaunchKernel*", GP_SITE_RUNTIME_LAUNCH, NEVER},
    {"cudaLaunchCooperativeKernel", GP_SITE_RUNTIME_LAUNCH, NEVER},
#undef NEVER
#undef IF_SLOW
#undef ALWAYS
};

static const char *const plain_copies[] = {
    "cuMemcpy",      "cuMemcpyHtoD",      "cuMemcpyDtoH",
    "cuMemcpyAsync", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync",
};

#define STREAM_OF(function)                                  \
    {                                                        \
#function, (int)offsetof(function##_params, hStream) \
    }
static const struct {
    const char *name; /* with its version */
    int stream_at;
} asynchronous_transfers[] = {
    STREAM_OF(cuMemcpyAsync),        STREAM_OF(cuMemcpyHtoDAsync_v2),
    STREAM_OF(cuMemcpyDtoHAsync_v2), STREAM_OF(cuMemcpyDtoDAsync_v2),
    STREAM_OF(cuMemcpy2DAsync_v2),   STREAM_OF(cuMemcpy3DAsync_v2),
    STREAM_OF(cuMemcpyPeerAsync),    STREAM_OF(cuMemsetD8Async),
    STREAM_OF(cuMemsetD16Async),     STREAM_OF(cuMemsetD32Async),
};
#undef STREAM_OF

enum {
    MAX_IDS = 1536, /* 13.0 has under 900 in a domain */
    MAX_SITES = 256,
};

static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                               CUPTI_CB_DOMAIN_RUNTIME_API};

static gp_site sites[MAX_SITES]; /* sites[0] stands for every function that is not hooked */
static uint8_t site_of[GP_COUNT_OF(domains)][MAX_IDS];
static size_t site_count;

static void classify(gp_site *site)
{
    for (size_t i = 0; i < GP_COUNT_OF(plain_copies); i++)
        site->is_plain_copy |= strcmp(site->name, plain_copies[i]) == 0;
    for (size_t i = 0; i < GP_COUNT_OF(wanted); i++) {
        size_t length = strcspn(wanted[i].name, "*");

        if (strncmp(site->name, wanted[i].name, length) == 0 &&
            (wanted[i].name[length] || !site->name[length])) {
            site->kind = wanted[i].kind;
            site->blocks_as = wanted[i].blocks_as;
            site->always_blocks = wanted[i].always_blocks;
            return;
        }
    }
}

static int find_stream(const char *full_name)
{
    for (size_t i = 0; i < GP_COUNT_OF(asynchronous_transfers); i++) {
        const char *known = asynchronous_transfers[i].name;
        const char *rest = gp_starts_with(full_name, known) ? full_name + strlen(known) : "?";
        if (!*rest || strcmp(rest, "_ptsz") == 0)
            return asynchronous_transfers[i].stream_at;
    }
    return strstr(full_name, "Async") ? GP_IN_UNKNOWN_STREAM : GP_IN_NULL_STREAM;
}

static gp_site site_named(const char *name)
{
    gp_site site = {.per_thread = strstr(name, "_ptsz") || strstr(name, "_ptds"),
                    .stream_at = find_stream(name)};

    name += strspn(name, "_");
    snprintf(site.name, sizeof site.name, "%.*s", (int)strcspn(name, "_"), name);
    classify(&site);
    return site;
}

static bool scan(size_t domain, gp_cuda_error *error)
{
    for (CUpti_CallbackId id = 1; id < MAX_IDS && site_count < MAX_SITES; id++) {
        const char *name = NULL;
        CUptiResult result = gp_cuda.cuptiGetCallbackName(domains[domain], id, &name);

        if (result == CUPTI_ERROR_INVALID_PARAMETER)
            continue;
        if (!gp_check(error, GP_ATTEMPT_SUBSCRIBE, "cuptiGetCallbackName", (int)result))
            return false;
        sites[site_count] = site_named(name ? name : "");
        if (sites[site_count].kind != GP_SITE_NONE)
            site_of[domain][id] = (uint8_t)site_count++;
    }
    return true;
}

/* A CUPTI newer than the driver names functions that the driver lacks, and refuses those. */
static bool enable(CUpti_SubscriberHandle subscriber, size_t domain, CUpti_CallbackId id,
                   gp_cuda_error *error)
{
    CUptiResult result = gp_cuda.cuptiEnableCallback(1, subscriber, domains[domain], id);

    if (result == CUPTI_ERROR_INVALID_PARAMETER &&
        sites[site_of[domain][id]].kind != GP_SITE_KERNEL)
        return true;
    return gp_check(error, GP_ATTEMPT_SUBSCRIBE, "cuptiEnableCallback", (int)result);
}

bool gp_sites_enable(CUpti_SubscriberHandle subscriber, gp_cuda_error *error)
{
    if (site_count == 0) {
        site_count = 1;
        if (!scan(0, error) || !scan(1, error)) {
            site_count = 0;
            return false;
        }
    }
    for (size_t domain = 0; domain < GP_COUNT_OF(domains); domain++) {
        for (CUpti_CallbackId id = 1; id < MAX_IDS; id++) {
            if (site_of[domain][id] && !enable(subscriber, domain, id, error))
                return false;
        }
    }
    return true;
}

GP_HOT const gp_site *gp_site_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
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

static void *resolve(const gp_site *site, CUstream stream)
{
    if (stream)
        return stream;
    return site->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static void *stream_at(const gp_site *site, const void *arguments, int offset)
{
    CUstream stream = NULL;

    if (offset >= 0)
        memcpy((void *)&stream, (const char *)arguments + offset, sizeof(CUstream));
    return offset == GP_IN_UNKNOWN_STREAM ? NULL : resolve(site, stream);
}

/* The _ptsz twins and the cooperative launch lay out their arguments in the same way. */
GP_HOT void gp_site_read_work(const gp_site *site, const void *arguments, gp_call *call)
{
    const cuLaunchKernel_params *plain = arguments;
    const cuLaunchKernelEx_params *extended = arguments;
    const cuGraphLaunch_params *graph = arguments;

    call->work = GP_WORK_KERNEL;
    call->shape = (gp_shape){.registers = -1, .shared_bytes = -1};
    call->extended = call->target = call->stream = NULL;
    if (site->kind == GP_SITE_KERNEL) {
        call->target = plain->f;
        call->stream = resolve(site, plain->hStream);
        call->shape = SHAPE_OF(plain);
    } else if (site->kind == GP_SITE_GRAPH) {
        call->work = GP_WORK_GRAPH;
        call->target = graph->hGraph;
        call->stream = resolve(site, graph->hStream);
    } else if (site->kind == GP_SITE_TRANSFER) {
        call->work = GP_WORK_TRANSFER;
        call->stream = stream_at(site, arguments, site->stream_at);
    } else if (site->kind == GP_SITE_OPAQUE_LAUNCH) {
        call->work = GP_WORK_OPAQUE;
    } else if (extended->config) {
        call->target = extended->f;
        call->extended = extended->config;
        call->stream = resolve(site, extended->config->hStream);
        call->shape = SHAPE_OF(extended->config);
    }
}

cuMemcpy_params gp_site_read_copy(const void *arguments)
{
    cuMemcpy_params copy;

    memcpy(&copy, arguments, sizeof copy);
    return copy;
}

/*
 * Each function that begins or ends a stream capture, or destroys a stream, takes the stream first.
 */
void *gp_site_read_stream(const gp_site *site, const void *arguments)
{
    return stream_at(site, arguments, 0);
}

/* Every version of cuGraphInstantiate and cuGraphExecUpdate starts with the same two arguments. */
void gp_site_read_graphs(const gp_site *site, const void *arguments, void **executable,
                         void **graph)
{
    const cuGraphInstantiateWithFlags_params *made = arguments;
    const cuGraphExecUpdate_v2_params *updated = arguments;

    *executable = site->kind == GP_SITE_INSTANTIATE ? *made->phGraphExec : updated->hGraphExec;
    *graph = site->kind == GP_SITE_INSTANTIATE ? made->hGraph : updated->hGraph;
}

void *gp_site_read_instantiation(const gp_site *site, const void *arguments, uint64_t *flags)
{
    const cuGraphInstantiateWithFlags_params *with_flags = arguments;
    const cuGraphInstantiateWithParams_params *with_params = arguments;

    *flags = 0;
    if (strcmp(site->name, "cuGraphInstantiateWithFlags") == 0)
        *flags = with_flags->flags;
    else if (strcmp(site->name, "cuGraphInstantiateWithParams") == 0 &&
             with_params->instantiateParams)
        *flags = with_params->instantiateParams->flags;
    return with_flags->hGraph;
}

/* Each of these functions takes the executable graph, the node, and what is new. */
gp_node_change gp_site_read_node_change(const gp_site *site, const void *arguments)
{
    const cuGraphNodeSetEnabled_params *enabling = arguments;
    gp_node_change change = {.executable = enabling->hGraphExec, .node = enabling->hNode};

    if (strcmp(site->name, "cuGraphNodeSetEnabled") == 0) {
        change.enables = enabling->isEnabled;
        change.disables = !enabling->isEnabled;
    } else if (strcmp(site->name, "cuGraphExecKernelNodeSetParams") == 0) {
        change.kernel = ((const cuGraphExecKernelNodeSetParams_v2_params *)arguments)->nodeParams;
    } else if (strcmp(site->name, "cuGraphExecChildGraphNodeSetParams") == 0) {
        change.child = ((const cuGraphExecChildGraphNodeSetParams_params *)arguments)->childGraph;
    } else {
        const CUgraphNodeParams *any =
            ((const cuGraphExecNodeSetParams_params *)arguments)->nodeParams;
        change.kernel = any->type == CU_GRAPH_NODE_TYPE_KERNEL ? &any->kernel : NULL;
        change.child = any->type == CU_GRAPH_NODE_TYPE_GRAPH ? any->graph.graph : NULL;
    }
    return change;
}
