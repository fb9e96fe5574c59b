/* The input is what `gpuprof attach` gets back. Success must come with a report. */
#include "fuzz.h"
#include "live/attach_client.h"
#include "model/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_text answer = {0};
    gpuprof_report *report = NULL;

    gp_text_add_bytes(&answer, (const char *)data, size);
    EXPECT(gp_answer_read(1, &answer, &report) != GPUPROF_OK || report);
    gp_report_free(report);
    gp_text_clear(&answer);
    return 0;
}
