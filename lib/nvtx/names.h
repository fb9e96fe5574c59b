/* What NVTX's handles point to: registered strings and domains. They last for ever. */
#ifndef GP_NVTX_NAMES_H
#define GP_NVTX_NAMES_H

#include "ranges/ranges.h"

/* NULL when out of memory. */
const char *gp_nvtx_register_string(const char *text, size_t length);

/* One name is one domain, whichever copy of NVTX creates it. NULL stands for the default domain. */
const gp_domain *gp_nvtx_create_domain(const char *name, size_t length);

/* Guards the strings, the domains and the payload schemas. A fork waits for this lock. */
void gp_nvtx_lock(void);
void gp_nvtx_unlock(void);

#endif
