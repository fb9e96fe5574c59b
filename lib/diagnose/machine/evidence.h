/* The facts about this machine that explain an error. The rules judge them, and read no files. */
#ifndef GP_DIAGNOSE_MACHINE_EVIDENCE_H
#define GP_DIAGNOSE_MACHINE_EVIDENCE_H

#include <stddef.h>

#include "cuda/system.h"

/* GP_UNKNOWN when the file that would tell cannot be read. */
typedef enum gp_answer {
    GP_UNKNOWN,
    GP_NO,
    GP_YES,
} gp_answer;

typedef enum gp_container {
    GP_CONTAINER_NONE,
    GP_CONTAINER_DOCKER,
    GP_CONTAINER_PODMAN,
    GP_CONTAINER_KUBERNETES,
} gp_container;

/* The driver, as files and variables show it before cuInit. */
typedef struct gp_install {
    gp_library driver;
    char module_release[24];     /* such as "580.65.06"; empty when unknown */
    char library_release[24];    /* the same, from the name of libcuda's file */
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES; NULL when it is not set */
    int gpus;                    /* that this process may open; 0 without `visible_devices` */
    bool lacks_device_file;      /* /dev is there, and none of the driver's files may be opened */
} gp_install;

typedef struct gp_platform {
    gp_container container;
    bool wsl;
    bool gvisor;
} gp_platform;

typedef struct gp_rights {
    gp_answer admin_only; /* RmProfilingAdminOnly */
    gp_answer sys_admin;  /* the capability */
    bool perfmon;
    bool user_namespace; /* the driver ignores capabilities in a user namespace */
    unsigned user;

    /* From driver 610 on, whoever may read /dev/nvidia-caps/nvidia-cap<minor> may use counters. */
    gp_answer reads_profiler_device; /* unknown where the driver has no such file */
    unsigned profiler_device_minor;
} gp_rights;

/* A tool that started this process. */
typedef struct gp_launcher {
    const char *name;     /* NULL when there is none, or it is not one that we know */
    const char *variable; /* the variable that reveals the tool; NULL without a tool */
    const char *value;
} gp_launcher;

typedef struct gp_process {
    int pid; /* 0 for none */
    char name[16];
    const char *release; /* for a known tool: advice on making it release the counters */
} gp_process;

/* All zero is a machine of which nothing is known. */
typedef struct gp_evidence {
    gp_install install;
    gp_library cupti;
    gp_platform platform;
    gp_rights rights;
    gp_launcher launcher;

    bool initialized; /* cuInit has succeeded, without which no device is known */
    int device_count;
    const gp_device *devices[GP_MAX_DEVICES];
    int physical_indices[GP_MAX_DEVICES];
    const gp_device *device; /* the device that failed, or the first if all are alike; else NULL */
    gp_device_limits limits; /* of that device, when counters were refused */

    gp_process holder; /* when the counters are busy: another process that may have them */
} gp_evidence;

/* Takes some 100 microseconds, and more when the error calls for a look at other processes. */
void gp_evidence_gather(gp_evidence *evidence, const gp_cuda_error *error);

/* The parts that are also needed alone. */
gp_install gp_evidence_install(void);
gp_process gp_evidence_holder(void);

/*
 * Counts the GPUs that this process may open. `index` gets nvidia-smi's number for the one with
 * `pci_bus_id`, or -1.
 */
int gp_evidence_gpus(const char *pci_bus_id, int *index);

#endif
