/* Range expressions select launches by ranges that real NVTX calls opened, in each of its forms. */
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

/*
 * Each letter of `open` opens a range of that name, outermost first. After '~' it is a start/end
 * range, and after '@' it is in the domain "D".
 */
static const struct {
    const char *include;
    const char *exclude;
    const char *open;
    bool selected;
} table[] = {
    {"A/", "", "XAY", true},      {"A/", "", "a", false},        {"A/", "", "@A", false},
    {"A/", "", "~A", false},      {"A", "", "A", true},          {"A", "", "~A", true},
    {"D@A/", "", "@A", true},     {"D@A/", "", "A", false},      {"regex:.*@A/", "", "@A", true},
    {"D@A", "", "~@A", true},     {"[A", "", "AX", true},        {"[A", "", "XA", false},
    {"[A", "", "@XA", true},      {"A]", "", "XA", true},        {"A]", "", "AX", false},
    {"[A]", "", "A", true},       {"A/B", "", "XABY", true},     {"A/B", "", "AXB", false},
    {"A/B", "", "A@XB", true},    {"A/B", "", "AXAB", true},     {"A/*/B", "", "AB", true},
    {"A/*/B", "", "AXYB", true},  {"A/+/B", "", "AXB", true},    {"A/+/B", "", "AB", false},
    {"A/+/B", "", "AXYB", false}, {"A/+/+/B", "", "AXYB", true}, {"A,B", "", "~B~X~A", true},
    {"A,B", "", "~A", false},     {"A/", "B]", "ABX", true},     {"A/", "B]", "AB", false},
    {"\\[", "", "~[", true},      {"", "A", "~A", false},
};

typedef enum form {
    ASCII,
    WIDE,
    EX_ASCII,
    EX_WIDE,
    REGISTERED_ASCII,
    REGISTERED_WIDE,
    FORM_COUNT
} form;

typedef struct range {
    nvtxDomainHandle_t domain;
    bool is_start_end;
    nvtxRangeId_t id;
} range;

static nvtxEventAttributes_t attributes(form how, nvtxDomainHandle_t domain, const char *name,
                                        const wchar_t *wide)
{
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};

    if (how == ASCII || how == EX_ASCII) {
        event.messageType = NVTX_MESSAGE_TYPE_ASCII;
        event.message.ascii = name;
    } else if (how == WIDE || how == EX_WIDE) {
        event.messageType = NVTX_MESSAGE_TYPE_UNICODE;
        event.message.unicode = wide;
    } else {
        event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        event.message.registered = how == REGISTERED_ASCII
                                       ? nvtxDomainRegisterStringA(domain, name)
                                       : nvtxDomainRegisterStringW(domain, wide);
    }
    return event;
}

static void begin_range(range *opened, form how, char letter)
{
    const char name[] = {letter, '\0'};
    const wchar_t wide[] = {letter, L'\0'};
    nvtxEventAttributes_t event = attributes(how, opened->domain, name, wide);

    if (opened->is_start_end)
        opened->id = opened->domain ? nvtxDomainRangeStartEx(opened->domain, &event)
                     : how == ASCII ? nvtxRangeStartA(name)
                     : how == WIDE  ? nvtxRangeStartW(wide)
                                    : nvtxRangeStartEx(&event);
    else
        CHECK((opened->domain ? nvtxDomainRangePushEx(opened->domain, &event)
               : how == ASCII ? nvtxRangePushA(name)
               : how == WIDE  ? nvtxRangePushW(wide)
                              : nvtxRangePushEx(&event)) >= 0);
}

static void end_range(const range *opened)
{
    if (opened->is_start_end && opened->domain)
        nvtxDomainRangeEnd(opened->domain, opened->id);
    else if (opened->is_start_end)
        nvtxRangeEnd(opened->id);
    else
        CHECK((opened->domain ? nvtxDomainRangePop(opened->domain) : nvtxRangePop()) >= 0);
}

static void launch_within(const program *gpu, const char *open, form how)
{
    range ranges[8] = {0};
    size_t count = 0;

    for (; *open; open++) {
        if (*open == '~')
            ranges[count].is_start_end = true;
        else if (*open == '@')
            ranges[count].domain = how == WIDE ? nvtxDomainCreateW(L"D") : nvtxDomainCreateA("D");
        else
            begin_range(&ranges[count++], how, *open);
    }
    program_launch(gpu, 0, 1, NULL);
    while (count > 0)
        end_range(&ranges[--count]);
}

static void test_table(const program *gpu, gpuprof_profiler *profiler)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        gpuprof_report *report;

        OK(gpuprof_profiler_set(profiler, "nvtx_include", table[i].include));
        OK(gpuprof_profiler_set(profiler, "nvtx_exclude", table[i].exclude));
        OK(gpuprof_profiler_start(profiler));
        for (form how = 0; how < FORM_COUNT; how++)
            launch_within(gpu, table[i].open, how);
        OK(gpuprof_profiler_stop(profiler, &report));
        if (!CHECK(checked_accounting(report).measured == (table[i].selected ? FORM_COUNT : 0)))
            fprintf(stderr, "    \"%s\" within %s\n", table[i].include, table[i].open);
        gpuprof_report_free(report);
    }
}

/* Each domain has its own stack, so one domain's range may end inside another's. */
static void test_named_streams(const program *gpu, gpuprof_profiler *profiler)
{
    static const struct {
        const char *id;
        uint64_t measured;
    } cases[] = {
        {":side_a::", 2}, {":side.*::1", 2}, {":main::", 4}, {"ours:::", 7}, {"other:::", 0}};
    void *streams[] = {NULL, program_join(gpu), program_join(gpu)};

    nvtxNameCuContextA(gpu->context, "ours");
    nvtxNameCuStreamA(streams[0], "main");
    nvtxNameCuStreamA(streams[1], "side_a");
    nvtxNameCuStreamW(streams[2], L"side_b");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gpuprof_report *report;

        OK(gpuprof_profiler_set(profiler, "kernel_id", cases[i].id));
        OK(gpuprof_profiler_start(profiler));
        for (const char *stream = "0000112"; *stream; stream++)
            program_launch(gpu, 0, 1, streams[*stream - '0']);
        OK(gpuprof_profiler_stop(profiler, &report));
        check_at(checked_accounting(report).measured == cases[i].measured, __FILE__, __LINE__,
                 cases[i].id, NULL);
        gpuprof_report_free(report);
    }
    program_leave(streams[1]);
    program_leave(streams[2]);
}

static void test_paths(const program *gpu, gpuprof_profiler *profiler)
{
    static const char *const paths[] = {"D@A/ours", "ours", "größe😀"};
    range in_domain = {.domain = nvtxDomainCreateA("D")};
    gpuprof_launch launch = {.size = sizeof launch};
    gpuprof_report *report;

    OK(gpuprof_profiler_set(profiler, "nvtx_exclude", ""));
    OK(gpuprof_profiler_start(profiler));
    CHECK(nvtxRangePop() < 0);
    CHECK(nvtxRangePushW(L"größe😀") == 0);
    begin_range(&in_domain, ASCII, 'A');
    CHECK(nvtxRangePop() == 0);
    OK(gpuprof_range_begin("ours"));
    program_launch(gpu, 0, 1, NULL);
    end_range(&in_domain);
    program_launch(gpu, 0, 1, NULL);
    OK(gpuprof_range_end());
    nvtxRangePushW(L"größe😀");
    program_launch(gpu, 0, 1, NULL);
    nvtxRangePop();
    OK(gpuprof_profiler_stop(profiler, &report));

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        OK(gpuprof_report_launch(report, i, &launch));
        CHECK_STRING(launch.range, paths[i]);
    }
    gpuprof_report_free(report);
}

static void *use_locks(void *again)
{
    do {
        nvtxRangeEnd(0);
        nvtxDomainRegisterStringA(NULL, "registered");
    } while (*(atomic_bool *)again);
    return NULL;
}

/* The child of a fork must not inherit a lock that another thread holds, capture or none. */
static void test_forks(void)
{
    atomic_bool again = true;
    pthread_t thread;
    int status = 0;

    nvtxRangeEnd(nvtxRangeStartA("first"));
    REQUIRE(pthread_create(&thread, NULL, use_locks, &again) == 0);
    for (int i = 0; i < 20 && status == 0; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(5);
            again = false;
            use_locks(&again);
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    again = false;
    pthread_join(thread, NULL);
}

int main(void)
{
    program gpu = program_open();
    gpuprof_profiler *profiler = new_profiler("trace");

    /* Nothing calls gpuprof_nvtx_enable(): setting the first expression does. */
    OK(gpuprof_profiler_set(profiler, "nvtx_include", "A"));
    test_forks();
    test_table(&gpu, profiler);
    test_paths(&gpu, profiler);
    test_named_streams(&gpu, profiler);
    gpuprof_profiler_free(profiler);
    return check_result();
}
