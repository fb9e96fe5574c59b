/* Numbers as people read them. */
#ifndef GP_BASE_QUANTITY_H
#define GP_BASE_QUANTITY_H

#include <stdint.h>

#include "base/text.h"

/* Three significant digits, with the unit scaled to suit: "1.07 GB". `value` is finite. */
void gp_quantity_add(gp_text *text, double value, const char *unit);

/* The same, to be used in the statement that makes it: gp_amount_of(bytes, "byte").text. */
typedef struct gp_amount {
    char text[32];
} gp_amount;

gp_amount gp_amount_of(double value, const char *unit);

/* With its thousands apart: "12,345". */
void gp_count_add(gp_text *text, uint64_t count);

/* "1 launch", "2 launches". */
void gp_count_add_of(gp_text *text, uint64_t count, const char *one, const char *many);

/* Whether gp_quantity_add() has a symbol of its own for the unit. */
bool gp_unit_has_symbol(const char *unit);

/* Whether these bytes are a word that belongs to the number before it, such as "kB" or "calls". */
bool gp_is_unit(const char *word, size_t length);

#endif
