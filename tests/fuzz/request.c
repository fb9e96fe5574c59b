/* The input is a request of `gpuprof attach`. One that is accepted must not name a file. */
#include "fuzz.h"
#include "live/attach_socket.h"

/* Writing and reading it again changes nothing. */
static void expect_round_trip(const gp_options *options)
{
    gp_options again = {0};
    gp_text first = {0};
    gp_text second = {0};

    gp_request_write(options, &first);
    EXPECT(gp_request_read(&first, &again) == GPUPROF_OK);
    gp_request_write(&again, &second);
    EXPECT(first.count == second.count && memcmp(first.items, second.items, first.count) == 0);
    gp_options_clear(&again);
    gp_text_clear(&first);
    gp_text_clear(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_text request = {0};
    gp_options options = {0};

    gp_text_add_bytes(&request, (const char *)data, size);

    gpuprof_status status = gp_request_read(&request, &options);
    EXPECT(status == GPUPROF_OK || status == GPUPROF_ERROR_INVALID_ARGUMENT);
    EXPECT(!gp_options_has(&options, "output"));
    if (status == GPUPROF_OK)
        expect_round_trip(&options);
    gp_options_clear(&options);
    gp_text_clear(&request);
    return 0;
}
