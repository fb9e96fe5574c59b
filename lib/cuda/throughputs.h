/* What a throughput metric is made of. CUPTI does not tell, so this asks libnvperf_host.so. */
#ifndef GP_CUDA_THROUGHPUTS_H
#define GP_CUDA_THROUGHPUTS_H

#include "base/error.h"
#include "base/words.h"

/*
 * Adds the counters of which `base` is the busiest, without suffixes. Call it once a catalog of
 * the chip has been opened. It sets no message: GPUPROF_ERROR_NOT_FOUND if the chip has no such
 * throughput, and GPUPROF_ERROR_UNAVAILABLE if the library cannot say.
 */
gpuprof_status gp_throughput_inputs(const char *chip, const char *base, gp_words *counters);

#endif
