/* The rows behind options.h. A new option is a row here and a field of gp_settings. */
#ifndef GP_OPTIONS_OPTION_TABLE_H
#define GP_OPTIONS_OPTION_TABLE_H

#include "options/options.h"

typedef struct gp_option_row {
    const char *name;
    gpuprof_option_type type;
    size_t offset; /* in gp_settings: of a gp_words, or for what has a number, of a uint64_t */
    const char *help;
    const char *default_value;
    const char *choices;
    const char *(*list_choices)(void); /* in their place, where another table has them */
    bool (*split)(const char *list, gp_words *items); /* of a list whose items may hold commas */
    gpuprof_status (*check)(const char *item);
    gpuprof_status (*parse)(const char *text, uint64_t *number); /* gives a text its number */
} gp_option_row;

extern const gp_option_row gp_option_rows[GP_OPTION_COUNT];

#endif
