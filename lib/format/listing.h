/* The source of one kernel, with its samples, counts and hot instructions beside each line. */
#ifndef GP_FORMAT_LISTING_H
#define GP_FORMAT_LISTING_H

#include "base/text.h"
#include "model/report.h"

/*
 * For a kernel that has lines. `nvdisasm` is that program's path, or NULL. Returns whether the
 * report has any of the kernel's code, which SASS is made from.
 */
bool gp_listing_write(const gpuprof_report *report, size_t kernel, const char *nvdisasm,
                      gp_text *text);

#endif
