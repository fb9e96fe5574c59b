/* The input is a value of the option "kernel_id". */
#include "select/kernel_id.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t numbers[] = {0, 1, 7, 4096, UINT64_MAX};
    char *input = fuzz_string(data, size);
    gp_kernel_id *id;

    if (gp_kernel_id_new(input, &id) != GPUPROF_OK)
        EXPECT(!id && strstr(gp_error_message(), "kernel id"));
    for (gp_id_part part = 0; id && part < GP_ID_PARTS; part++) {
        const char *written = gp_kernel_id_part(id, part);

        EXPECT(strstr(input, written) && strlen(gp_kernel_id_name(id)) <= strlen(input));
        for (size_t i = 0; i < GP_COUNT_OF(numbers); i++)
            EXPECT(gp_kernel_id_matches(id, part, numbers[i]) || *written);
    }
    gp_kernel_id_free(id);
    free(input);
    return 0;
}
