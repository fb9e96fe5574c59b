/* The NVTX tool: each copy of NVTX in the process asks us once for the functions to call. */
#include <string.h>
#include <wchar.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "base/utf8.h"
#include "model/resource_names.h"
#include "model/serial_numbers.h"
#include "nvtx/names.h"
#include "nvtx/payload.h"
#include "ranges/copies.h"
#include "ranges/nvtx_switch.h"

/* nvtxExtModuleInfo_t and its segments, which the headers of CUDA 12 lack. */
typedef struct extension_segment {
    size_t id;
    size_t slot_count;
    intptr_t *slots;
} extension_segment;

typedef struct extension {
    uint16_t nvtx_version;
    uint16_t size;
    uint16_t id;
    uint16_t version;
    size_t segment_count;
    extension_segment *segments;
} extension;

#define PAYLOAD_EXTENSION 2
#define PAYLOAD_EXTENSION_VERSION 0x0104
#define EXTENDED_PAYLOAD_TYPE 0xDFBD0009U

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
int InitializeInjectionNvtxExtension(void *module_info);

static const gp_domain default_domain;

typedef struct message {
    nvtxDomainHandle_t domain; /* of the call */
    const char *text;
    size_t length;
    char converted[GP_MAX_RANGE_NAME + 4];
} message;

static void read_narrow(message *read, const char *text)
{
    read->text = text ? text : "";
    read->length = strlen(read->text);
}

static void read_wide(message *read, const wchar_t *text)
{
    char *end = read->converted;

    for (; text && *text && end < read->converted + GP_MAX_RANGE_NAME; text++) {
        bool is_character = *text > 0 && *text <= 0x10ffff && (*text < 0xd800 || *text > 0xdfff);
        end = gp_utf8_put(end, is_character ? (uint32_t)*text : GP_REPLACEMENT);
    }
    read->text = read->converted;
    read->length = (size_t)(end - read->converted);
}

static void read_payloads(message *read, const gp_payload *payloads, size_t count)
{
    gp_payload_name name = gp_payload_find_name(read->domain, payloads, count);

    read->text = name.text;
    read->length = name.length;
}

static void read_event(message *read, const nvtxEventAttributes_t *event)
{
    bool has_message =
        event && event->size >= offsetof(nvtxEventAttributes_t, message) + sizeof event->message;

    switch (has_message ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        read_narrow(read, event->message.ascii);
        break;
    case NVTX_MESSAGE_TYPE_UNICODE:
        read_wide(read, event->message.unicode);
        break;
    case NVTX_MESSAGE_TYPE_REGISTERED:
        read_narrow(read, (const char *)event->message.registered);
        break;
    default:
        if (has_message && (uint32_t)event->payloadType == EXTENDED_PAYLOAD_TYPE) {
            const gp_payload *payloads;
            memcpy((void *)&payloads, &event->payload, sizeof(const gp_payload *));
            read_payloads(read, payloads, (size_t)GP_MAX(event->reserved0, 0));
        } else {
            read_narrow(read, NULL);
        }
    }
}

static const gp_domain *domain_of(nvtxDomainHandle_t handle)
{
    return handle ? (const gp_domain *)handle : &default_domain;
}

static int push(const message *read)
{
    (void)gp_copies_push(domain_of(read->domain), read->text,
                         gp_serial_kept_length(read->text, read->length));
    return gp_range_depth(domain_of(read->domain)) - 1;
}

/* A refused range gets an id that matches no range, since 0 would mean that no tool listens. */
static nvtxRangeId_t start(const message *read)
{
    uint64_t id = UINT64_MAX;

    (void)gp_copies_open(domain_of(read->domain), read->text, read->length, &id);
    return id;
}

static nvtxStringHandle_t register_string(const message *read)
{
    return (nvtxStringHandle_t)gp_nvtx_register_string(read->text, read->length);
}

static nvtxDomainHandle_t create_domain(const message *read)
{
    return (nvtxDomainHandle_t)gp_nvtx_create_domain(read->text, read->length);
}

/* Defines a function of NVTX's, which reads `argument` with `reader` and passes it to `action`. */
#define HANDLER(result, name, parameters, action, handle, reader) \
    static result name parameters                                 \
    {                                                             \
        message read;                                             \
        read.domain = handle;                                     \
        reader(&read, argument);                                  \
        return action(&read);                                     \
    }
#define READ_PAYLOADS(read, payloads) read_payloads(read, payloads, count)

/* clang-format off */
typedef const nvtxEventAttributes_t *event_pointer;
HANDLER(int, push_a, (const char *argument), push, NULL, read_narrow)
HANDLER(int, push_w, (const wchar_t *argument), push, NULL, read_wide)
HANDLER(int, push_ex, (event_pointer argument), push, NULL, read_event)
HANDLER(int, push_in, (nvtxDomainHandle_t domain, event_pointer argument), push, domain, read_event)
HANDLER(nvtxRangeId_t, start_a, (const char *argument), start, NULL, read_narrow)
HANDLER(nvtxRangeId_t, start_w, (const wchar_t *argument), start, NULL, read_wide)
HANDLER(nvtxRangeId_t, start_ex, (event_pointer argument), start, NULL, read_event)
HANDLER(nvtxRangeId_t, start_in, (nvtxDomainHandle_t domain, event_pointer argument),
        start, domain, read_event)
HANDLER(nvtxStringHandle_t, register_a, (nvtxDomainHandle_t domain, const char *argument),
        register_string, domain, read_narrow)
HANDLER(nvtxStringHandle_t, register_w, (nvtxDomainHandle_t domain, const wchar_t *argument),
        register_string, domain, read_wide)
HANDLER(nvtxDomainHandle_t, create_a, (const char *argument), create_domain, NULL, read_narrow)
HANDLER(nvtxDomainHandle_t, create_w, (const wchar_t *argument), create_domain, NULL, read_wide)
HANDLER(int, push_payload, (nvtxDomainHandle_t domain, const gp_payload *argument, size_t count),
        push, domain, READ_PAYLOADS)
HANDLER(nvtxRangeId_t, start_payload,
        (nvtxDomainHandle_t domain, const gp_payload *argument, size_t count),
        start, domain, READ_PAYLOADS)
/* clang-format on */

static int pop_in(nvtxDomainHandle_t handle)
{
    return gp_copies_pop(domain_of(handle)) ? gp_range_depth(domain_of(handle)) : -1;
}

static int pop(void)
{
    return pop_in(NULL);
}

static int pop_payload(nvtxDomainHandle_t handle, const gp_payload *payloads, size_t count)
{
    (void)payloads;
    (void)count;
    return pop_in(handle);
}

static void end_in(nvtxDomainHandle_t handle, nvtxRangeId_t id)
{
    gp_copies_close(domain_of(handle), id);
}

static void end_range(nvtxRangeId_t id)
{
    end_in(NULL, id);
}

static void end_payload(nvtxDomainHandle_t handle, nvtxRangeId_t id, const gp_payload *payloads,
                        size_t count)
{
    (void)payloads;
    (void)count;
    end_in(handle, id);
}

static void name_resource(gp_resource_kind kind, const void *handle, const message *read)
{
    const char *name = gp_nvtx_register_string(read->text, read->length);

    if (name)
        gp_resource_set_name(kind, handle, name);
}

#define NAMER(name, kind, character, reader)                    \
    static void name(const void *handle, const character *text) \
    {                                                           \
        message read;                                           \
        reader(&read, text);                                    \
        name_resource(kind, handle, &read);                     \
    }
NAMER(name_context_a, GP_RESOURCE_CONTEXT, char, read_narrow)
NAMER(name_context_w, GP_RESOURCE_CONTEXT, wchar_t, read_wide)
NAMER(name_stream_a, GP_RESOURCE_STREAM, char, read_narrow)
NAMER(name_stream_w, GP_RESOURCE_STREAM, wchar_t, read_wide)

static uint8_t is_enabled(nvtxDomainHandle_t handle)
{
    (void)handle;
    return 1;
}

/* NVTX makes the functions that a tool leaves out do nothing. */
#define ENTRY(module, name, function)                                                         \
    {                                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)(function) \
    }
static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    ENTRY(CORE, RangePushA, push_a),
    ENTRY(CORE, RangePushW, push_w),
    ENTRY(CORE, RangePushEx, push_ex),
    ENTRY(CORE, RangePop, pop),
    ENTRY(CORE, RangeStartA, start_a),
    ENTRY(CORE, RangeStartW, start_w),
    ENTRY(CORE, RangeStartEx, start_ex),
    ENTRY(CORE, RangeEnd, end_range),
    ENTRY(CORE2, DomainRangePushEx, push_in),
    ENTRY(CORE2, DomainRangePop, pop_in),
    ENTRY(CORE2, DomainRangeStartEx, start_in),
    ENTRY(CORE2, DomainRangeEnd, end_in),
    ENTRY(CORE2, DomainRegisterStringA, register_a),
    ENTRY(CORE2, DomainRegisterStringW, register_w),
    ENTRY(CORE2, DomainCreateA, create_a),
    ENTRY(CORE2, DomainCreateW, create_w),
    ENTRY(CUDA, NameCuContextA, name_context_a),
    ENTRY(CUDA, NameCuContextW, name_context_w),
    ENTRY(CUDA, NameCuStreamA, name_stream_a),
    ENTRY(CUDA, NameCuStreamW, name_stream_w),
    ENTRY(CUDART, NameCudaStreamA, name_stream_a),
    ENTRY(CUDART, NameCudaStreamW, name_stream_w),
};

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table ? get_table(NVTX_ETID_CALLBACKS) : NULL;

    if (!callbacks)
        return 0;
    for (size_t i = 0; i < GP_COUNT_OF(handlers); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;

        /* The size does not count the unused first slot. */
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id <= size && table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    gp_nvtx_note_heard();
    return 1;
}

/* By NVTX3EXT_CBID_*. */
static const NvtxFunctionPointer payload_handlers[] = {
    [0] = (NvtxFunctionPointer)gp_payload_register_schema,
    [3] = (NvtxFunctionPointer)push_payload,
    [4] = (NvtxFunctionPointer)pop_payload,
    [5] = (NvtxFunctionPointer)start_payload,
    [6] = (NvtxFunctionPointer)end_payload,
    [7] = (NvtxFunctionPointer)is_enabled,
};

/*
 * NVTX calls this for each extension that the program uses. Only the payload extension has ranges.
 */
int InitializeInjectionNvtxExtension(void *module_info)
{
    const extension *module = module_info;

    if (!module || module->id != PAYLOAD_EXTENSION ||
        module->version != PAYLOAD_EXTENSION_VERSION || !module->segment_count)
        return 1;
    for (size_t i = 0; i < GP_MIN(GP_COUNT_OF(payload_handlers), module->segments->slot_count);
         i++) {
        if (payload_handlers[i])
            module->segments->slots[i] = (intptr_t)payload_handlers[i];
    }
    gp_nvtx_note_heard();
    return 1;
}
