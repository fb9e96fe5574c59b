/* Finds the metric that a mistyped name was meant to be, and offers none that measures another
 * thing. */
#ifndef GP_METRICS_NEAREST_H
#define GP_METRICS_NEAREST_H

#include "base/spelling.h"
#include "base/text.h"

/*
 * As gp_nearest_offer(), for names without suffixes. It takes a candidate only if that has each
 * word of the wanted name, give or take a slip of the fingers, and few others.
 */
bool gp_nearest_metric_offer(gp_nearest *nearest, const char *candidate);

/* Adds ` Nearest: "name".`, unless `name` is NULL. */
void gp_nearest_metric_say(gp_text *text, const char *name);

#endif
