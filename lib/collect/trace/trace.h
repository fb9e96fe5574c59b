/* The collector of activity records: when each kernel, copy and memset ran. */
#ifndef GP_COLLECT_TRACE_TRACE_H
#define GP_COLLECT_TRACE_TRACE_H

#include "collect/trace/tracer.h"

extern const gp_collector gp_trace_collector;

/* For a collector that adds to the records, and comes after this one in its mode. */
gp_tracer *gp_trace_find_tracer(const gp_collector_spec *spec);

#endif
