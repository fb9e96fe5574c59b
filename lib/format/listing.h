/* The source of one kernel, with its samples, counts and hot instructions beside each line. */
#ifndef GP_FORMAT_LISTING_H
#define GP_FORMAT_LISTING_H

#include "base/text.h"
#include "model/report.h"

/* For a kernel that has lines. `nvdisasm` is its path, or NULL. False if it has no code for that.
 */
bool gp_listing_write(const gpuprof_report *report, size_t kernel, const char *nvdisasm,
                      gp_text *text);

#endif
