/* Implements <gpuprof/doctor.h>, which has the contracts. No argument may be NULL. */
#ifndef GP_DOCTOR_DOCTOR_H
#define GP_DOCTOR_DOCTOR_H

#include <gpuprof/doctor.h>

#include "base/text.h"
#include "model/findings.h"

struct gpuprof_diagnosis {
    gp_strings strings;
    gpuprof_installation installation;
    GP_ARRAY(gpuprof_checkup) checkups;
    gp_findings findings;
};

gpuprof_status gp_doctor(gpuprof_diagnosis **diagnosis);

/* Accepts NULL. */
void gp_diagnosis_free(gpuprof_diagnosis *diagnosis);

/* The caller frees the text. NULL when out of memory. */
char *gp_diagnosis_table(const gpuprof_diagnosis *diagnosis);
char *gp_diagnosis_json(const gpuprof_diagnosis *diagnosis);

#endif
