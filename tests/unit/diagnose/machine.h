/* A healthy machine, for the tests to spoil. */
#ifndef TESTS_DIAGNOSE_MACHINE_H
#define TESTS_DIAGNOSE_MACHINE_H

#include "diagnose/machine/evidence.h"

static inline gp_evidence healthy_machine(void)
{
    static const gp_device h100 = {
        .name = "NVIDIA H100", .uuid = "GPU-a0a0a0a0-a0a0", .compute_major = 9};

    return (gp_evidence){
        .install = {.driver = {"/usr/lib/libcuda.so.580.65.06", 13000},
                    .module_release = "580.65.06",
                    .library_release = "580.65.06"},
        .cupti = {"/opt/cuda/lib64/libcupti.so.13", 13000},
        .rights = {.admin_only = GP_NO, .sys_admin = GP_NO, .user = 1000},
        .initialized = true,
        .device_count = 1,
        .devices = {&h100},
        .device = &h100,
    };
}

#endif
