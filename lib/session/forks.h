/* The contracts are those of gpuprof_before_fork() and gpuprof_after_fork(). */
#ifndef GP_SESSION_FORKS_H
#define GP_SESSION_FORKS_H

void gp_before_fork(void);
void gp_after_fork(void);

#endif
