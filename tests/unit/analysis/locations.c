/* Lines of different files never share a name, and a name has no more folders than it needs. */
#include "analysis/locations.h"
#include "../check.h"

static const struct {
    const char *file;
    uint32_t line;
    const char *name;
} cases[] = {
    {"/work/train.py", 16, "train.py:16"},
    {"/work/encoder/model.py", 7, "encoder/model.py:7"},
    {"/work/decoder/model.py", 7, "work/decoder/model.py:7"},
    {"/work/my-model.py", 7, "my-model.py:7"},
    {"/old/decoder/model.py", 9, "old/decoder/model.py:9"},
    {"/work/encoder/model.py", 8, "encoder/model.py:8"},
    {"model.py", 7, "model.py:7"},
    {"/model.py", 7, "/model.py:7"},
    {"/work/pretrain.py", 16, "pretrain.py:16"},
    {"", 0, "as saved"},
};

int main(void)
{
    gpuprof_report *report = gp_report_new();
    gp_locations locations = {0};

    REQUIRE(report);
    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        gpuprof_origin path = {
            .location = "as saved", .file = cases[i].file, .line = cases[i].line};
        REQUIRE(gp_array_push(&report->call_paths, path));
    }

    REQUIRE(gp_locations_find(&locations, report));
    for (size_t i = 0; i < GP_COUNT_OF(cases); i++)
        CHECK_STRING(gp_locations_get(&locations, (int64_t)i), cases[i].name);
    CHECK_STRING(gp_locations_get(&locations, -1), "");
    CHECK_STRING(gp_locations_get(&locations, GP_NO_PATH), "");
    gp_locations_clear(&locations);
    gp_report_free(report);
    return check_result();
}
