/* The thread that runs captures for `gpuprof attach`. It serves one request at a time. */
#ifndef GP_LIVE_ATTACH_SERVER_H
#define GP_LIVE_ATTACH_SERVER_H

#include <gpuprof/status.h>

/* It listens for as long as anybody holds it. A forked child holds nothing. */
gpuprof_status gp_attach_server_hold(void);
void gp_attach_server_release(void);

/* That of gpuprof_allow_attach(). */
gpuprof_status gp_allow_attach(void);

#endif
