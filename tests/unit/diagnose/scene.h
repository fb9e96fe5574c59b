/* A capture that a test acts out on a healthy machine, through the real selector. */
#ifndef TESTS_DIAGNOSE_SCENE_H
#define TESTS_DIAGNOSE_SCENE_H

#include "diagnose/judge.h"
#include "select/selector.h"

typedef struct scene {
    gp_criteria criteria; /* set these before the first launch */
    gp_evidence machine;
    gp_observed observed;
    gpuprof_report *report;
    int device;

    gp_symbols symbols;
    gp_range_tree ranges;
    uint64_t symbol_launches[64];
    uint64_t range_launches[16];
    gp_selector *selector;
} scene;

/* Each test has the one scene. This frees the last test's. */
scene *scene_begin(void);

gp_range_node *scene_range(gp_range_node *parent, const char *name);
void scene_launch(const char *mangled_name, const gp_range_node *range, int times);
void scene_fail_launch(const char *mangled_name, int code);
void scene_lose(gp_loss loss, uint64_t count);

/* Gives the findings as lines: "severity cause: message | evidence | fix". Empty for none. */
const char *scene_judge(void);

/* Checks that there is exactly one finding, and that its line holds both texts. */
void scene_expect(const char *text, const char *other_text);

#endif
