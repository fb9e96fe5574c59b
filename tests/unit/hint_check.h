/* What the tests of hints expect of a report that has been judged. */
#ifndef TESTS_HINT_CHECK_H
#define TESTS_HINT_CHECK_H

#include <math.h>

#include "check.h"
#include "model/report.h"

/* The report has this one hint. `kind` is NULL when it must have none. */
static inline void check_only_hint(const gpuprof_report *report, const char *kind,
                                   const char *subject, const char *message, double recoverable_ns)
{
    const gpuprof_hint *hint = report->hints.items;

    if (!kind) {
        CHECK_STRING(report->hints.count ? hint->message : "", "");
    } else if (CHECK(report->hints.count == 1)) {
        CHECK_STRING(hint->kind, kind);
        CHECK_STRING(hint->subject, subject);
        CHECK_CONTAINS(hint->message, message);
        CHECK(isnan(recoverable_ns) ? isnan(hint->recoverable_ns)
                                    : fabs(hint->recoverable_ns - recoverable_ns) < 1);
    }
}

#endif
