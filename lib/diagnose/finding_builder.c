#include "diagnose/finding_builder.h"

#include <stdio.h>

void gp_say_option(gp_text *text, const char *option, const gp_words *values)
{
    bool list = values->count > 1;

    gp_say(text, "%s=%s", option, list ? "[" : "");
    for (size_t i = 0; i < values->count; i++)
        gp_text_printf(text, "%s\"%s\"", i ? ", " : "", values->items[i]);
    gp_text_add(text, list ? "]" : "");
}

bool gp_finding_builder_read(const gp_finding_builder *builder, gpuprof_severity severity,
                             gpuprof_finding *finding)
{
    *finding = (gpuprof_finding){
        .size = sizeof *finding,
        .cause = builder->cause,
        .severity = severity,
        .message = gp_text_string(&builder->message),
        .evidence = gp_text_string(&builder->evidence),
        .fix = gp_text_string(&builder->fix),
    };
    return !builder->message.failed && !builder->evidence.failed && !builder->fix.failed;
}

bool gp_finding_builder_file(gp_finding_builder *builder, gpuprof_severity severity,
                             gp_findings *findings)
{
    gpuprof_finding finding;
    bool filed =
        gp_finding_builder_read(builder, severity, &finding) && gp_findings_add(findings, &finding);

    gp_finding_builder_clear(builder);
    return filed;
}

void gp_finding_builder_clear(gp_finding_builder *builder)
{
    gp_text_clear(&builder->message);
    gp_text_clear(&builder->evidence);
    gp_text_clear(&builder->fix);
    builder->cause = GPUPROF_CAUSE_NONE;
}

gp_phrase gp_counted(uint64_t count, const char *one, const char *many)
{
    gp_phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " %s", count, count == 1 ? one : many);
    return phrase;
}

gp_phrase gp_launches(uint64_t count)
{
    return gp_counted(count, "launch", "launches");
}

gp_phrase gp_version(int version)
{
    gp_phrase phrase = {""};

    if (version)
        snprintf(phrase.text, sizeof phrase.text, "%d.%d", version / 1000, version % 1000 / 10);
    return phrase;
}
