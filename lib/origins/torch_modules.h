/* The names of the torch.nn.Module objects that are being called, as in named_modules(). */
#ifndef GP_ORIGINS_TORCH_MODULES_H
#define GP_ORIGINS_TORCH_MODULES_H

#include "origins/issuers.h"

/*
 * The name of the innermost, such as "layers.3.mlp"; the outermost has that of its class. NULL for
 * no module. A module that the thread has not met is looked up only with `may_take_gil`, and until
 * then has the name of the one around it.
 */
const char *gp_torch_module_name(gp_issuer *issuer, const gp_module_calls *calls,
                                 bool may_take_gil);

#endif
