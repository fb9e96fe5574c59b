/* Where CUPTI and NVIDIA's disassembler may be. */
#ifndef GP_CUDA_SEARCH_H
#define GP_CUDA_SEARCH_H

#include "base/words.h"

/* Adds a folder to try before conda and the toolkit. False when out of memory. */
bool gp_search_add_folder(const char *folder);

/*
 * The files to try for a driver of CUDA `driver_major` (0 without one), best first: a copy that is
 * mapped already, added folders, conda, the toolkit, and last the dynamic linker's own search.
 */
bool gp_search_cupti(int driver_major, gp_words *paths);

/* The path of nvdisasm, which the caller frees, or NULL if there is none. */
char *gp_search_nvdisasm(void);

#endif
