/* Every format is the same, and loads the same, where the decimal mark is a comma. */
#include <locale.h>
#include <spawn.h>
#include <sys/wait.h>

#include "../scratch.h"
#include "format/load.h"
#include "sample.h"

/* Few machines have such a locale installed, but most can compile one. */
static bool use_decimal_comma(void)
{
    static const char *const command[] = {"localedef", "--quiet", "-c", "-i",
                                          "./source",  "./",      NULL};
    pid_t child;

    scratch_write("source", "LC_NUMERIC\n"
                            "decimal_point \"<U002C>\"\n"
                            "thousands_sep \"<U002E>\"\n"
                            "grouping 3\n"
                            "END LC_NUMERIC\n");
    if (posix_spawnp(&child, *command, NULL, NULL, (char *const *)command, environ) != 0)
        return false;
    waitpid(child, NULL, 0);
    unlink("LC_MESSAGES/SYS_LC_MESSAGES");
    rmdir("LC_MESSAGES");

    char *name = strrchr(scratch_folder, '/');
    *name = '\0';
    setenv("LOCPATH", scratch_folder, true);
    *name = '/';
    return setlocale(LC_NUMERIC, name + 1) && *localeconv()->decimal_point == ',';
}

int main(void)
{
    gpuprof_report *report = sample_traced_report(4, "/src/train.py");
    char *expected[GPUPROF_FORMAT_RANGE_CSV + 1];

    for (size_t format = 0; format < GP_COUNT_OF(expected); format++)
        expected[format] = sample_format(report, format);
    gp_report_free(report);

    scratch_enter();
    bool comma = use_decimal_comma();
    scratch_leave();

    const char *json = expected[GPUPROF_FORMAT_JSON];
    REQUIRE(gp_report_parse(json, strlen(json), &report) == GPUPROF_OK);
    for (size_t format = 0; format < GP_COUNT_OF(expected); format++) {
        char *text = sample_format(report, format);
        CHECK_STRING(text, expected[format]);
        free(text);
        free(expected[format]);
    }
    gp_report_free(report);
    if (!comma)
        puts("localedef could not make a locale with a decimal comma.");
    return comma || check_failures ? check_result() : EXIT_SKIP;
}
