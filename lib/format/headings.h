#ifndef GP_FORMAT_HEADINGS_H
#define GP_FORMAT_HEADINGS_H

/*
 * The two lines above a portable metric's column. Together they name it, and its unit if need be.
 */
typedef struct gp_heading {
    const char *metric;
    const char *group;
    const char *label;
} gp_heading;

/* NULL for a metric that goes by its own name. */
const gp_heading *gp_heading_of(const char *metric);

#endif
